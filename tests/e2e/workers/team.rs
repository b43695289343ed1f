//! A supervisor and its members, from the task to the article.

use std::fs;

use serde_json::json;

use crate::support::{App, Model, Reply, Site, Turn, call, done, has, lacks};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/teams/version-1.toml");

fn assign(member: &str) -> Reply {
    call("assign", json!({"member": member, "task": "Do your part."}))
}

fn is(turn: &Turn, who: &str) -> bool {
    turn.messages()[0]["content"].as_str().unwrap().starts_with(who)
}

#[test]
fn a_team_file_shapes_the_whole_run() {
    let site = Site::form();
    let model = Model::scripted(|turn| match turn.replies() {
        replies if is(turn, "You run a small newsroom") => assign(["scout", "poet", "editor"][replies % 3]),
        0 if is(turn, "You are a scout") => turn.click("Delete"),
        _ if is(turn, "You are a scout") => done(&turn.outcomes()[0]),
        _ if is(turn, "You are a poet") => done("Roses are red"),
        _ => call("request_changes", json!({"changes": "Make it rhyme."})),
    });
    let app = App::auto(&model, &site.url("form.html")).args(["--team", SAMPLE, "--output", "poem.md"]);
    let run = app.run().exits(3);
    has(run.result()["answer"].as_str().unwrap(), "limit of 4 rounds. This draft was not approved");
    assert_eq!(fs::read_to_string(app.folder().join("poem.md")).unwrap(), "Roses are red\n");
    assert_eq!((run.events("worker_ended").len(), site.reports().len()), (4, 0));
    let turns = model.turns();
    let poet = turns.iter().find(|turn| is(turn, "You are a poet")).unwrap();
    has(poet.goal(), "There is no tool `click`");
    lacks(poet.whole(), "Current page");
    assert_eq!(poet.request["model"], "gpt-6.1-terra");

    // A resumed task has the draft and the verdict on it, and its rounds anew.
    let model = Model::replying([assign("editor"), call("approve", json!({}))]);
    let resumed = app.instead(["resume", "last", "--json", "--mode", "auto", "--team", SAMPLE]).model(&model);
    assert_eq!(resumed.run().exits(0).result()["answer"], "Roses are red");
    has(model.turns()[1].goal(), "Make it rhyme.");
}

#[test]
fn a_wrong_file_or_output_stops_the_start() {
    let model = Model::new();
    for (args, cause) in [
        (["--team", "none.toml"], "none.toml: there is no such file"),
        (["--output", "none/a.md"], "there is no folder"),
        (["--output", "."], "it is a folder"),
        (["--workers", "17"], "from 1 to 16"),
        (["--worker", "deep"], "solo, fast"),
    ] {
        has(App::auto(&model, "about:blank").args(args).run().exits(2).stderr, cause);
    }
}
