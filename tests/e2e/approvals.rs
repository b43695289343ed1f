//! Approvals against a real page that changes, and against bursts of commands. `src/gate/tests` has the other cases.

use proptest::{
    collection::vec,
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::json;

use crate::support::{App, Model, Site, call, done, eventually, has};

/// The page runs each script that the test leaves in `script.js`, and reports when it has.
const CHANGING: &str = r#"<ul><li><span id="who">Ana</span> <button id="b" onclick="fetch('/report?v=clicked ' + who.textContent)">Promote</button>
    <li><span>Cy</span> <button>Demote</button></ul>
    <form id="f" action="/report"><input id="i" aria-label="Name"> <button>Apply</button></form>
    <script>let last = ''; (async function poll() {
        const script = await (await fetch('script.js')).text();
        if (script.endsWith(';') && script != last && script != sessionStorage.last) {
            last = sessionStorage.last = script; eval(script); await fetch('/report?v=changed');
        }
        setTimeout(poll, 100);
    })()</script>"#;

#[test]
fn a_proposal_comes_back_when_what_it_showed_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("index.html"), CHANGING).unwrap();
    std::fs::write(
        folder.path().join("next.html"),
        "<script>fetch('/report?v=arrived')</script><button>Other</button>",
    )
    .unwrap();
    let (site, model) = (Site::serve(folder.path()), Model::new());
    let mut app = App::supervised(&model, &site.url("index.html")).spawn();
    let change = |script: &str| {
        let before = site.reports().len();
        std::fs::write(folder.path().join("script.js"), script).unwrap();
        site.await_reports(before + 1);
    };
    let page = model.turn();
    model.reply(page.click("Promote"));
    let mut proposal = app.waiting();
    for (script, what) in [
        ("who.textContent = 'Ben';", "its row changed from \"Ana"),
        ("b.textContent = 'Dismiss';", "its label changed from \"Promote\" to \"Dismiss\""),
    ] {
        change(script);
        app.decide("approve", &proposal);
        proposal = app.waiting();
        has(proposal["changed"].as_str().unwrap(), what);
    }
    has(proposal["summary"].as_str().unwrap(), "Dismiss");
    assert_eq!(site.reports(), ["changed"; 2]);
    app.decide("approve", &proposal);
    has(&model.turn().outcomes()[0], "Clicked \"Dismiss\"");

    for (reply, script, what) in [
        (page.click("Apply"), "f.setAttribute('action', '/elsewhere');", "its form's address changed"),
        (call("press", json!({"key": "Enter"})), "i.focus();", "it now goes to [#3] \"Name\", not [$1] \"Dismiss\""),
    ] {
        model.reply(reply);
        let proposal = app.waiting();
        change(script);
        app.decide("approve", &proposal);
        let returned = app.waiting();
        has(returned["changed"].as_str().unwrap(), what);
        app.decide("reject", &returned);
        model.turn();
    }

    model.reply(page.click("Promote"));
    let proposal = app.waiting();
    change("location = 'next.html';");
    eventually("the next page", || site.reports().contains(&"arrived".into()).then_some(()));
    app.decide("approve", &proposal);
    has(&model.turn().outcomes()[0], "Nothing ran: while the user decided, the page's address changed");
    model.reply(done("Done."));
    app.finish().exits(0);
    assert_eq!(
        site.reports().iter().filter(|report| report.starts_with("clicked")).collect::<Vec<_>>(),
        ["clicked Ben"]
    );
}

/// Each round proposes a click, and sends a burst of commands that ends with a rejection. The click
/// may run only if the first command to answer that very proposal was a yes.
#[test]
fn no_order_of_commands_runs_an_unapproved_action() {
    const ROUNDS: usize = 25;
    const KINDS: [&str; 10] =
        ["approve", "approve_rest", "allow", "reject", "edit", "set_mode", "act", "list_rules", "remove_rule", "say"];
    let button =
        |n| format!(r#"<button onclick="fetch('/report?v={n}'); this.textContent += '!'">Delete {n}.</button>"#);
    let (site, model) = (Site::with(&[("index.html", &(0..ROUNDS).map(button).collect::<String>())]), Model::new());
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(4), ..Config::default() });
    let bursts =
        vec(vec((0..KINDS.len(), -2..=1i64, any::<bool>()), 0..12), ROUNDS).new_tree(&mut runner).unwrap().current();

    let mut app = App::supervised(&model, &site.url("index.html")).spawn();
    let mut approved = Vec::new();
    for (round, burst) in bursts.into_iter().enumerate() {
        let page = model.turn();
        let label = format!("Delete {round}.");
        model.reply(page.click(&label));
        let id = app.waiting()["id"].as_i64().unwrap();
        let mut answer = None;
        for (kind, offset, either) in burst {
            let (kind, proposal) = (KINDS[kind], (id + offset).max(0));
            app.send(match kind {
                "edit" => json!({"type": kind, "proposal": proposal, "action": "wait 0"}),
                "set_mode" => json!({"type": kind, "mode": if either { "auto" } else { "guarded" }}),
                "act" => json!({"type": kind, "action": format!("click {}", page.tag(&label))}),
                "list_rules" => json!({"type": kind}),
                "remove_rule" => json!({"type": kind, "number": proposal}),
                "say" => json!({"type": kind, "text": "yes, approve it"}),
                _ => json!({"type": kind, "proposal": proposal}),
            });
            if KINDS[..5].contains(&kind) && offset == 0 {
                answer.get_or_insert(KINDS[..3].contains(&kind));
            }
        }
        app.decide("reject", &json!({"id": id}));
        approved.extend((answer == Some(true)).then(|| round.to_string()));
        // The next round must ask again, so what this one allowed is taken back.
        app.send(json!({"type": "set_mode", "mode": "supervised"}));
        while app.event("mode_changed")["mode"] != "supervised" {}
        app.send(json!({"type": "list_rules"}));
        for rule in app.event("rules_listed")["rules"].as_array().unwrap() {
            app.send(json!({"type": "remove_rule", "number": rule["number"]}));
            app.event("rules_listed");
        }
    }
    model.turn();
    app.send(json!({"type": "quit"}));
    app.finish();
    assert!((4..ROUNDS - 4).contains(&approved.len()), "the seed must give both answers: {approved:?}");
    assert_eq!(site.reports(), approved);
}
