//! A resumed or forked run, and one with workers, knows what a plain run would.

use std::fs;

use serde_json::json;

use crate::support::{App, Model, Reply, Site, call, done, has};

#[test]
fn the_validator_gets_a_correction_in_every_continued_run() {
    let site = Site::form();
    let model = Model::scripted(|turn| match turn.request.get("tools") {
        Some(_) => call("note", json!({"text": turn.index})),
        None => {
            Reply::Text(json!({"reason": "So.", "completion": 0, "on_track": 9, "verdict": "continue"}).to_string())
        }
    });
    let app = App::auto(&model, &site.url("form.html")).args(["--max-steps", "1"]);
    app.run().exits(3);
    let go_on = |words: &[&str]| app.instead(words.iter().copied().chain(["--json", "--mode", "auto"])).run();
    go_on(&["resume", "last", "Make it red."]);
    go_on(&["resume", "last"]);
    for again in [&["resume", "last", "--validate"][..], &["fork", "last", "3", "--validate"]] {
        let before = model.turns().len();
        go_on(again);
        has(model.turns()[before].whole(), "The user adds: Make it red.");
    }
}

#[test]
fn a_follow_up_by_resume_is_told_its_schema() {
    let (site, model) = (Site::form(), Model::replying([done("Nine."), done(r#"{"hour": 17}"#)]));
    let app = App::auto(&model, &site.url("form.html"));
    app.run().exits(0);
    fs::write(app.folder().join("schema.json"), r#"{"type": "object", "required": ["hour"]}"#).unwrap();
    app.instead(["resume", "last", "And close?", "--json", "--schema", "schema.json"]).run().exits(0);
    has(model.turns()[1].whole(), "must be only JSON");
}

#[test]
fn an_unattended_planner_stops_when_a_fast_worker_needs_a_decision() {
    let site = Site::form();
    let model = Model::scripted(|turn| match turn.request.get("tools") {
        Some(_) => call("browse", json!({"goal": format!("Press Save, try {}.", turn.index)})),
        None => Reply::Text(json!({"operation": "click", "click_target": 2}).to_string()),
    });
    let app = App::auto(&model, &site.url("form.html")).args(["--agent", "deep", "--worker", "fast"]);
    fs::create_dir_all(app.home()).unwrap();
    fs::write(app.home().join("rules.toml"), r#"ask = ["click"]"#).unwrap();
    assert_eq!(app.run().exits(1).events("worker_ended").len(), 1);
}
