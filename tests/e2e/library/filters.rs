//! A filter binds every tool that reaches the page or the web.

use serde_json::json;
use webagent_tui::Mode;

use super::{agent, block_on};
use crate::support::{App, Model, Reply, Site, Turn, call, done, has, lacks};

const PAGE: &str = r#"<title>Account</title>
    <form action="/report"><input name="v" value="deleted" aria-label="Reason"><button>Delete</button></form>
    <p>Ana <b>Li</b> owes 12. <a href="wipe.html">Delete all</a> or <a href="keep.html">keep Ana Li</a>
    <p><button onclick="alert('Hello, Ana Li')">Greet</button>
    <p style="margin-top: 3000px">The invoice went to Ana Li in May."#;

/// Has the model make these calls under a filter that hides a name and drops what deletes.
fn filtered(site: &Site, calls: impl IntoIterator<Item = Reply>, options: &[&str]) -> (Model, App) {
    let model = Model::replying(calls.into_iter().chain([done("Seen.")]));
    let app = App::new([]).model(&model);
    let agent = agent(&app).url(&site.url("index.html")).mode(Mode::Auto).options(options.iter().copied());
    let agent = agent.filter(|page| {
        page.retain(|element| !element.label.contains("Delete"));
        page.rewrite(|text| text.replace("Ana Li", "the customer"));
    });
    block_on(agent.run("Look.")).unwrap();
    (model, app)
}

/// The outcome of each call.
fn outcomes(calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
    let site = Site::with(&[("index.html", PAGE)]);
    let outcomes = filtered(&site, calls, &[]).0.turns().iter().flat_map(Turn::outcomes).collect();
    assert_eq!(site.reports(), [""; 0]);
    outcomes
}

#[test]
fn read_gives_the_filtered_page() {
    let read = outcomes([call("read", json!({}))]).concat();
    has(&read, "the customer owes 12. Delete all or [keep the customer](/keep.html)");
    lacks(&read, "Ana");
}

#[test]
fn find_finds_only_what_the_filter_leaves() {
    let found = outcomes(["invoice", "Ana L"].map(|text| call("find", json!({"text": text}))));
    has(&found[0], "The invoice went to the customer in May.");
    has(&found[1], "not on the page");
}

#[test]
fn an_actions_outcome_is_rewritten() {
    has(outcomes([call("click", json!({"id": 5}))]).concat(), "Hello, the customer");
}

#[test]
fn no_key_reaches_an_element_that_was_dropped() {
    let press = |key| call("press", json!({"key": key}));
    let submit = call("type", json!({"id": 1, "text": "deleted", "submit": true}));
    let outcomes = outcomes([submit, press("Tab"), press("Enter"), press("Tab"), press("Space")]);
    let refused: Vec<_> = outcomes.iter().map(|outcome| outcome.contains("has no tag")).collect();
    assert_eq!(refused, [true, false, true, false, true], "{outcomes:?}");
}

#[test]
fn no_screenshot_reaches_the_model_or_the_journal() {
    let site = Site::with(&[("index.html", PAGE)]);
    let (model, app) = filtered(&site, [call("look", json!({}))], &["--vision"]);
    has(model.turns()[1].fresh(), "There is no tool `look`");
    model.turns().iter().for_each(|turn| lacks(turn.request.to_string(), "data:image"));
    lacks(app.instead(["export", "last", "--format", "html"]).run().exits(0).stdout, "data:image/jpeg");
}

#[test]
fn a_script_gets_only_what_the_filter_leaves() {
    let code = "const link = name => page.getByRole('link', {name});
        const clicked = await page.getByRole('button', {name: 'Delete'}).click({timeout: 1}).catch(error => error.message);
        return [await page.getByText('invoice').innerText(), await page.getByText(/Ana L/).count(),
            await link('Delete all').getAttribute('href'), await link('keep').getAttribute('href'), clicked.includes('no tag')]";
    let returned = outcomes([call("script", json!({"code": code}))]).concat();
    has(returned, r#"["The invoice went to the customer in May.",0,null,"keep.html",true]"#);
}
