//! `export`. The Playwright script is run by `tests/suites/playwright`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{App, Model, Site, call, done, has, lacks};

const MARKUP: &str = "</pre></title><img src=/report?v=leak><script>document.title='Run'</script>";

#[test]
fn the_html_page_shows_its_screenshots_in_a_browser_and_keeps_page_text_as_text() {
    let escaped = MARKUP.replace('<', "&lt;");
    let site = Site::with(&[("index.html", &format!("<body style='background:#0c0'><button>{escaped}</button>"))]);
    let model = Model::new();
    let app = App::new(["run", MARKUP, "--mode", "auto", "--json", "--url", &site.url("index.html")]).model(&model);
    let mut running = app.spawn();
    running.event("screenshot_taken");
    model.turn();
    model.step(call("click", json!({"id": 1, "why": MARKUP})));
    model.reply(done(MARKUP));
    running.finish().exits(0);
    app.instead(["export", "last", "-o", "run.html"]).run().exits(0);

    let served = Site::serve(app.folder());
    let shown = app.instead(["read", &served.url("run.html"), "--screenshot", "shown.png"]).run().exits(0).stdout;
    has(&shown, &format!("Tab 1 of 1: {MARKUP}\n"));
    has(&shown, &format!("✓ click ($1) \"{MARKUP}\""));
    let picture = image::open(app.folder().join("shown.png")).unwrap().into_rgb8();
    let green = picture.pixels().filter(|pixel| pixel[0] < 40 && pixel[1] > 180 && pixel[2] < 40).count();
    assert!(green > 100_000, "only {green} pixels are the page's green");
    assert!(served.requests().iter().all(|path| path.ends_with("run.html") || path.ends_with("favicon.ico")));
    let html = fs::read_to_string(app.folder().join("run.html")).unwrap();
    assert!(!html.contains("<script") && !html.contains("<img src=/"));

    // A run that has lost its blobs still exports.
    let run = fs::read_dir(app.home().join("runs")).unwrap().next().unwrap().unwrap().path();
    fs::remove_dir_all(run.join("blobs")).unwrap();
    has(app.instead(["export", "last", "--format", "HTML"]).run().exits(0).stdout, "The screenshot is missing.");
    has(app.instead(["export", "last", "--format", "sft"]).run().exits(0).stderr, "2 steps were left out");
    has(app.instead(["export", "last", "-o", "run.jsonl"]).run().exits(2).stderr, "Add --format.");
    has(app.instead(["export", "last", "-o", "no/run.md"]).run().exits(2).stderr, "there is no folder");
}

fn calls(message: &Value) -> Vec<String> {
    let call = |call: &Value| {
        format!("{} {}", call["function"]["name"].as_str().unwrap(), call["function"]["arguments"].as_str().unwrap())
    };
    message["tool_calls"].as_array().unwrap().iter().map(call).collect()
}

#[test]
fn an_edit_is_a_pair_and_a_rejected_action_is_never_taught() {
    let site = Site::form();
    let model = Model::scripted(|turn| match turn.index {
        0 => turn.click("Delete"),
        1 => call("type", json!({"id": turn.tag("Name"), "text": "Ada"})).and(turn.click("Delete")),
        2 => call("hover", json!({"id": turn.tag("Save")})).and(turn.click("Delete")),
        _ => done("Saved."),
    });
    let app = App::supervised(&model, &site.url("form.html"));
    let mut running = app.spawn();
    for answer in ["reject", "approve", "edit", "approve", "reject"] {
        let proposal = running.waiting();
        match answer {
            "edit" => running.send(json!({"type": "edit", "proposal": proposal["id"], "action": "click 2"})),
            _ => running.decide(answer, &proposal),
        }
    }
    running.finish().exits(0);
    let export = |format| app.instead(["export", "last", "--format", format]).run().exits(0);
    let (typing, save, delete) = (r#"type {"id":1,"text":"Ada"}"#, r#"click {"id":2}"#, r#"click {"id":3}"#);

    let examples = export("sft").lines();
    let messages = || examples.iter().flat_map(|example| example["messages"].as_array().unwrap());
    let taught = messages().filter(|message| message["role"] == "assistant" && message["weight"] != 0);
    let finish = r#"done {"answer":"Saved.","success":true}"#;
    assert_eq!(taught.map(calls).collect::<Vec<_>>(), [vec![typing, save], vec![r#"hover {"id":2}"#], vec![finish]]);
    let (first, asked) = (examples[0]["messages"].as_array().unwrap(), &model.turns()[1]);
    assert_eq!((&first[0], &first[first.len() - 2]), (&asked.messages()[0], asked.messages().last().unwrap()));
    assert_eq!(examples[0]["tools"], asked.request["tools"]);

    let [pair] = &export("dpo").lines()[..] else { panic!("one edit is one pair") };
    assert_eq!(
        [calls(&pair["preferred_output"][0]), calls(&pair["non_preferred_output"][0])],
        [[typing, save], [typing, delete]]
    );
    assert_eq!(pair["input"]["messages"].as_array().unwrap().last(), asked.messages().last());

    let markdown = export("markdown").stdout;
    has(&markdown, "- ✗ `click [$3] \"Delete\"`\n  - Decision: `rejected by you`\n");
    has(&markdown, "  - Ran: `click [$2] \"Save\"`\n");
    has(&markdown, "## Result: done\n\n```text\nSaved.\n```\n");
    lacks(export("recipe").stdout, "label = \"Delete\"");
}
