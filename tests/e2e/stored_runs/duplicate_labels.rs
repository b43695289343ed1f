//! A stored step among twins, which are elements with the same label: it reaches the one that was meant, or none.

use std::fs;

use serde_json::json;

use crate::support::{App, Finished, Model, Site, call, done, has, tag};

/// Enough to put whatever follows outside the page text.
fn gap() -> String {
    "<p>Some more words about the daily work here.</p>".repeat(150)
}

fn site(body: &str) -> Site {
    let script = "<script>addEventListener('click', event => {
        const meant = event.composedPath().find(each => each.title)?.title;
        if (meant) { event.preventDefault(); fetch('/report?v=' + meant) } })</script>";
    let inner =
        format!("<button>Edit</button>{}", script.replace("each.title)?.title", "each.type) && frameElement.title"));
    Site::with(&[("index.html", &format!("<!doctype html>{script}{body}")), ("inner.html", &inner)])
}

/// Each item far from the others. In `template`, `%` is its name, which a click reports from a `title`.
fn spread(template: &str, names: &[&str]) -> Site {
    site(&names.iter().map(|name| format!("{}{}{}", gap(), template.replace('%', name), gap())).collect::<String>())
}

const SECTION: &str = "<h2>%</h2><p>Rules apply.</p><span title=%><button>Edit</button></span>";

/// Clicks the first "Edit" that is shown after `find` has gone to that match of `text`.
fn record(site: &Site, text: &'static str, nth: usize) -> App {
    let model = Model::scripted(move |turn| match turn.index {
        0 => call("find", json!({"text": text, "nth": nth})),
        1 => turn.click("Edit"),
        _ => done("Done."),
    });
    let app = App::auto(&model, &site.url("index.html"));
    app.run().exits(0);
    site.await_reports(1);
    app.instead(["export", "last", "--output", "steps.toml"]).run().exits(0);
    app
}

fn replay(app: &App, site: &Site, more: &[&str]) -> Finished {
    app.instead(["replay", "steps.toml", "--mode", "auto", "--json", "--url", &site.url("index.html")]).args(more).run()
}

#[track_caller]
fn reaches(app: &App, site: &Site, meant: &str) {
    replay(app, site, &[]).exits(0);
    assert_eq!(site.await_reports(1), [meant]);
}

#[track_caller]
fn stops(app: &App, site: &Site, cause: &str) {
    has(replay(app, site, &[]).exits(1).result()["answer"].as_str().unwrap(), cause);
    assert_eq!(site.reports(), [""; 0]);
}

/// Records "Returns" beside "Keys", and replays it with the two swapped and with "Keys" alone.
#[track_caller]
fn tells_apart(template: &str) {
    let app = record(&spread(template, &["Keys", "Returns"]), "Rules apply", 2);
    reaches(&app, &spread(template, &["Returns", "Keys"]), "Returns");
    stops(&app, &spread(template, &["Keys"]), "there is no");
}

/// A recipe in the older format, of one click on "Edit" with these keys.
fn old_recipe(keys: &str) -> App {
    let app = App::new([]);
    let recipe = format!("version = 1\n[[step]]\ndo = \"click\"\nrole = \"button\"\nlabel = \"Edit\"\n{keys}\n");
    fs::write(app.folder().join("steps.toml"), recipe).unwrap();
    app
}

#[test]
fn a_heading_tells_twins_apart_that_are_never_in_view_together() {
    tells_apart(SECTION);
}

#[test]
fn a_row_tells_twins_apart_that_are_never_in_view_together() {
    tells_apart("<table><tr title=%><td>%<td>Rules apply.<td><button>Edit</button></table>");
}

#[test]
fn a_hidden_field_tells_twins_apart() {
    tells_apart(
        "<p>Rules apply.</p><form title=%><input type=hidden name='part[id]' value=%><button>Edit</button></form>",
    );
}

#[test]
fn an_address_tells_twins_apart() {
    tells_apart("<p>Rules apply.</p><form title=% action=/edit/%><button>Edit</button></form>");
    tells_apart("<p>Rules apply.</p><a title=% href=/edit/%>Edit</a>");
}

#[test]
fn twins_in_frames_count() {
    tells_apart("<h2>%</h2><p>Rules apply.</p><iframe title=% src=inner.html></iframe>");
}

#[test]
fn twins_in_closed_shadow_roots_count() {
    let host = "<p>Rules apply.</p><div title=% id=%></div>
        <script>%.attachShadow({ mode: 'closed' }).innerHTML = '<h2>%</h2><button>Edit</button>'</script>";
    tells_apart(host);
    stops(&old_recipe(""), &spread(host, &["Keys", "Returns"]), "2 elements could be");
}

#[test]
fn twins_that_only_a_script_makes_clickable_count() {
    tells_apart("<h2>%</h2><p>Rules apply.</p><span title=% onclick=0>Edit</span>");
}

#[test]
fn an_element_that_had_no_twin_is_not_taken_from_another_section() {
    let app = record(&spread(SECTION, &["Returns"]), "Rules apply", 1);
    reaches(&app, &spread(SECTION, &["Keys", "Returns"]), "Returns");
    stops(&app, &spread(SECTION, &["Keys"]), "there is no button \"Edit\" under \"Returns\"");
}

#[test]
fn a_field_that_had_no_twin_is_not_taken_from_another_row() {
    let row = "<table><tr title=%><td>%<td>Rules apply.<td><input aria-label=Edit></table>";
    stops(&record(&spread(row, &["Returns"]), "Rules apply", 1), &spread(row, &["Keys"]), "there is no");
}

#[test]
fn a_row_is_found_wherever_it_has_moved_in_a_long_table() {
    let table = |rows: &mut dyn Iterator<Item = u32>| {
        let row = |number| format!("<tr title={number}><td>Order {number}<td><button>Edit</button>");
        site(&format!("<table>{}</table>", rows.map(row).collect::<String>()))
    };
    let model = Model::scripted(|turn| match turn.index {
        0 => call(
            "click",
            json!({"id": tag(turn.page().lines().find(|line| line.contains("Order 3 ")).unwrap(), "Edit")}),
        ),
        _ => done("Done."),
    });
    let first = table(&mut (1..2000));
    let app = App::auto(&model, &first.url("index.html"));
    app.run().exits(0);
    app.instead(["export", "last", "--output", "steps.toml"]).run().exits(0);
    reaches(&app, &table(&mut (1..2000).rev()), "3");
}

#[test]
fn an_old_recipe_stops_at_a_twin_outside_the_window() {
    let page = site(&format!("{}{}{}", SECTION.replace('%', "Keys"), gap(), SECTION.replace('%', "Returns")));
    stops(&old_recipe(""), &page, "2 elements could be");
    reaches(&old_recipe("under = \"Returns\""), &page, "Returns");
}

#[test]
fn an_old_recipe_does_not_go_by_place_among_twins_that_differ() {
    stops(&old_recipe("nth = [1, 2]"), &spread(SECTION, &["Keys", "Returns"]), "only its place tells");
}

#[test]
fn what_lies_behind_a_dialog_is_no_twin() {
    let dialog = "<dialog id=box title=Dialog><button>Edit</button></dialog><script>box.showModal()</script>";
    let keys = SECTION.replace('%', "Keys");
    reaches(&old_recipe(""), &site(&format!("{keys}{}{keys}{dialog}", gap())), "Dialog");
}

#[test]
fn healing_does_not_let_the_model_take_a_twin() {
    let app = record(&spread(SECTION, &["Keys", "Returns"]), "Rules apply", 2);
    let changed = site(&SECTION.replace('%', "Keys").replace("Edit", "Change"));
    let model = Model::scripted(|turn| turn.click("Change"));
    has(replay(&app.model(&model), &changed, &["--heal"]).exits(1).stdout, "nothing shows that the model's pick");
    assert_eq!(changed.reports(), [""; 0]);
}

#[test]
fn a_fork_does_not_retrace_through_a_twin() {
    let folder = tempfile::TempDir::new().unwrap();
    let write = |names: &[&str]| {
        let section =
            |name| format!("<h2>{name}</h2><button onclick=\"fetch('/report?v={name}')\">Edit</button>{}", gap());
        fs::write(folder.path().join("index.html"), names.iter().map(section).collect::<String>()).unwrap();
    };
    write(&["Returns", "Keys"]);
    let site = Site::serve(folder.path());
    let model = Model::scripted(|turn| if turn.index == 0 { turn.click("Edit") } else { done("Done.") });
    let app = App::auto(&model, &site.url("index.html"));
    app.run().exits(0);
    write(&["Keys"]);
    let forked = app.instead(["fork", "last", "2", "--mode", "auto", "--resubmit", "--json"]).run();
    has(&forked.stdout, "The way back stops before");
    assert_eq!(site.reports(), ["Returns"]);
}

#[test]
fn a_twin_that_the_same_reply_added_is_known() {
    let page = site(
        "<div id=rows><p title=first><button>Pick</button></p></div>
        <button onclick=\"rows.insertAdjacentHTML('beforeend', '<p title=second><button>Pick</button>')\">More</button>",
    );
    let model = Model::scripted(|turn| match turn.index {
        0 => turn.click("More").and(turn.click("Pick")),
        _ => done("Done."),
    });
    let app = App::auto(&model, &page.url("index.html"));
    app.run().exits(0);
    app.instead(["replay", "last", "--mode", "auto"]).run().exits(0);
    assert_eq!(page.await_reports(2), ["first", "first"]);
}

#[test]
fn a_failed_choice_that_opened_its_list_is_replayed_as_a_click() {
    let page = site(
        "<div role=combobox tabindex=0 onclick='menu.hidden = false'>Customer</div>
        <ul id=menu role=listbox hidden><li role=option title=Zoe>Zoe</ul>",
    );
    let model = Model::scripted(|turn| match turn.index {
        0 => call("select", json!({"id": turn.tag("Customer"), "option": "Nobody"})),
        1 => turn.click("Zoe"),
        _ => done("Done."),
    });
    let app = App::auto(&model, &page.url("index.html"));
    app.run().exits(0);
    app.instead(["replay", "last", "--mode", "auto"]).run().exits(0);
    assert_eq!(page.await_reports(2), ["Zoe", "Zoe"]);
}

#[test]
fn a_hidden_token_stays_out_of_the_journal() {
    let form = |name| {
        format!(
            "<form title={name}><input type=hidden name=csrf_token value=Zq7{name}>
            <input type=hidden name=user value=Zq7><button>Edit</button></form>"
        )
    };
    let page = site(&[form("Keys"), form("Returns")].concat());
    let model = Model::scripted(|turn| if turn.index == 0 { turn.click("Edit") } else { done("Done.") });
    let run = App::auto(&model, &page.url("index.html")).run().exits(0);
    assert_eq!(run.events("acted")[0]["outcome"]["twins"][0]["count"], 2);
    crate::support::lacks(run.stdout, "Zq7");
}
