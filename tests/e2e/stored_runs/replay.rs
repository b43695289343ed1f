//! `replay`: a run done again with no model, on the same page and on changed ones.

use std::fs;

use serde_json::json;

use crate::support::{App, Finished, Model, Reply, Site, Turn, call, done, has, lacks};

const SCRIPT: &str = "<script>const tell = v => fetch('/report?v=' + encodeURIComponent(v), { method: 'POST' });
    const expel = name => confirm('Sure?') && tell(['removed', name, why.value, size.value, mail.checked].join(' '))</script>";
const FIELDS: [&str; 3] = [
    "<label>Reason <input id=why></label>",
    "<label>Size <select id=size><option>Small<option>Large</select></label>",
    "<label><input type=checkbox id=mail> Tell them</label>",
];

fn members(names: &[&str]) -> Site {
    let row = |name: &&str| {
        format!("<tr class=row><td>{name}<td>$10.00<td><button onclick=\"expel('{name}')\">Delete</button>")
    };
    page(&format!("<p>{}<table>{}</table>", FIELDS.join("<p>"), names.iter().map(row).collect::<String>()))
}

fn page(body: &str) -> Site {
    Site::with(&[("index.html", &format!("<title>Members</title>{body}{SCRIPT}"))])
}

/// The first "Delete" on the line of `name`.
fn delete(turn: &Turn, name: &str) -> Reply {
    let line = turn.page().lines().find(|line| line.contains(name)).unwrap().to_owned();
    call("click", json!({"id": crate::support::tag(&line, "Delete")}))
}

/// Fills in the fields, tries a tag that is not there, and deletes Ben.
fn record(site: &Site, reason: &'static str, more: &[&str]) -> (App, Model) {
    let model = Model::scripted(move |turn| match turn.index {
        0 => call("type", json!({"id": turn.tag("Reason"), "text": reason}))
            .and(call("select", json!({"id": turn.tag("Size"), "option": "Large"})))
            .and(turn.click("Tell them")),
        1 => call("click", json!({"id": 999})),
        2 => delete(turn, "Ben"),
        3 => call("dialog", json!({"accept": true})),
        _ => done("Ben is gone."),
    });
    let app = App::auto(&model, &site.url("index.html")).args(more).env("WORD", "hunter2-Zq7");
    app.run().exits(0);
    (app, model)
}

fn replay(app: &App, what: &str, site: &Site, more: &[&str]) -> Finished {
    app.instead(["replay", what, "--mode", "auto", "--json", "--url", &site.url("index.html")]).args(more).run()
}

fn name(app: &App) -> String {
    app.instead(["runs", "--json"]).run().lines().pop().unwrap()["run"].as_str().unwrap().into()
}

#[test]
fn a_replay_acts_with_no_model_only_on_the_recorded_elements() {
    const REMOVED: &str = "removed Ben left Large true";
    let site = members(&["Ana", "Ben", "Cy"]);
    let (app, model) = record(&site, "left", &[]);
    let run = name(&app);

    let again = app.instead(["replay", "last", "--mode", "auto", "--json"]).run().exits(0);
    assert_eq!(site.await_reports(2), [REMOVED, REMOVED]);
    assert_eq!((&again.result()["cost_usd"], &again.result()["steps"]), (&json!(0.0), &json!(0)));
    has(&again.stdout, "replays 4 of 5, and sends again");
    has(again.result()["answer"].as_str().unwrap(), "Reason = \"left\"");

    let item = |name| {
        format!(
            "<li class=x9{name}><button>Edit</button> <button onclick=\"expel('{name}')\">Delete</button> <b>$12.50</b> {name}"
        )
    };
    let redesigned = page(&format!(
        "<h1>New look</h1><div>{}</div><div>{}</div>{}<div style='height:3000px'></div>{}<ul>{}</ul>",
        FIELDS[2].replace("id=mail", "id=mail checked"),
        FIELDS[1],
        FIELDS[0],
        "<p>News. ".repeat(400),
        ["Cy", "Bennet", "Ben", "Ana"].map(item).concat(),
    ));
    // The last run is now the replay, which is a run like any other.
    replay(&app, "last", &redesigned, &[]).exits(0);
    assert_eq!(redesigned.await_reports(1), [REMOVED]);

    for (names, cause) in [
        (&["Ana", "Ben Two"][..], "there is no button \"Delete\" in the row \"Ben\""),
        (&["Ben", "Ben"], "2 elements could be"),
    ] {
        let changed = members(names);
        let stopped = replay(&app, &run, &changed, &[]).exits(1);
        has(stopped.result()["answer"].as_str().unwrap(), cause);
        assert!(changed.reports().is_empty() && !stopped.stdout.contains("Sure?"));
    }
    assert_eq!(model.turns().len(), 5, "only the recording asked the model");
}

#[test]
fn a_replay_passes_the_gate_under_the_runs_sites() {
    let site = Site::form();
    let elsewhere = site.other("next.html");
    let model = Model::scripted(move |turn| match turn.index {
        0 => turn.click("Delete"),
        1 => call("navigate", json!({"url": elsewhere})),
        _ => done("There."),
    });
    let app =
        App::auto(&model, &site.url("form.html")).args(["--allow-site", "localhost", "--block-site", "ads.example"]);
    app.run().exits(0);
    let run = name(&app);

    let again = app.instead(["replay", &run, "--mode", "auto", "--json"]).run().exits(0);
    assert_eq!(again.events("run_started")[0]["access"], json!({"allow": ["localhost"], "block": ["ads.example"]}));
    let narrowed =
        app.instead(["replay", &run, "--mode", "auto", "--json", "--allow-site", "a.example"]).run().exits(1);
    has(&narrowed.stdout, "is not among the sites");

    let mut supervised = app.instead(["replay", &run, "--json"]).spawn();
    let proposal = supervised.waiting();
    supervised.decide("reject", &proposal);
    has(&supervised.finish().exits(1).stdout, "You rejected it.");
    assert_eq!(site.reports().len(), 3);
    has(app.instead(["replay", &run]).run().exits(2).stderr, "--mode auto");
}

#[test]
fn a_recipe_takes_its_values_when_it_is_replayed() {
    let site = members(&["Ana", "Ben"]);
    let (app, _model) = record(&site, "{{WORD}}", &["--secret", "WORD@127.0.0.1"]);
    app.instead(["export", "last", "--output", "remove.toml", "--param", "who=Ben"]).run().exits(0);
    let recipe = fs::read_to_string(app.folder().join("remove.toml")).unwrap();
    has(&recipe, "[parameters]\nwho = \"Ben\"\nsize = \"Large\"\n");
    has(&recipe, "do = \"click\"\nrole = \"button\"\nlabel = \"Delete\"\nrow = \"${who} *\"\n");
    has(&recipe, "text = \"{{WORD}}\"");
    for format in ["recipe", "playwright", "html", "markdown", "sft"] {
        let export = app.instead(["export", "last", "--format", format]).run().exits(0).stdout;
        has(&export, "{{WORD}}");
        lacks(export, "Zq7");
    }

    has(replay(&app, "remove.toml", &site, &[]).exits(2).stderr, "Add --secret WORD@127.0.0.1");
    has(replay(&app, "remove.toml", &site, &["--param", "whom=Ana"]).exits(2).stderr, "The recipe has: size, who.");
    replay(&app, "remove.toml", &site, &["--secret", "WORD@127.0.0.1", "--param", "who=Ana", "--param", "size=Small"])
        .exits(0);
    assert_eq!(site.await_reports(2)[1], "removed Ana hunter2-Zq7 Small true");
}

#[test]
fn healing_asks_the_model_for_the_lost_step_only() {
    let (app, _) = record(&members(&["Ana", "Ben"]), "left", &[]);
    let run = name(&app);
    let rows = "<p>Ben <button onclick=\"expel('Ben')\">Delete</button><p>Ana <button>Delete</button>";
    let renamed = page(&format!("<p>{}{rows}", FIELDS.join("<p>").replace("Reason", "Motive")));

    let model = Model::scripted(|turn| call("type", json!({"id": turn.tag("Motive"), "text": "the model's own"})));
    let healed = replay(&app.clone().model(&model), &run, &renamed, &["--heal"]).exits(0);
    assert_eq!(renamed.await_reports(1), ["removed Ben left Large true"]);
    assert_eq!((model.turns().len(), &healed.result()["cost_usd"]), (1, &json!(0.0104)));
    has(model.turns()[0].whole(), r#"Its next step is: type text \"Reason\""#);

    let model = Model::replying([call("done", json!({"answer": "No such field.", "success": false}))]);
    has(replay(&app.model(&model), &run, &renamed, &["--heal"]).exits(1).stdout, "No such field.");
    assert_eq!(renamed.reports().len(), 1);
}
