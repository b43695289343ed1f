//! Batches that are cut short or split, and go on or are joined.

use serde_json::{Value, json};

use super::{batch, grades, read, results, task_of, write_tasks};
use crate::support::{Model, Reply, call, done, has};

fn tasks(ids: &str) -> Vec<Value> {
    ids.chars().map(|id| json!({"id": id, "task": id, "answer": "yes"})).collect()
}

#[test]
fn a_restart_goes_on_from_the_stored_results_under_the_same_cap() {
    // Each call costs $0.0104, and task b needs two.
    let model = Model::scripted(|turn| match task_of(turn) {
        "b" if super::is_first(turn) => call("note", json!({"text": "soon"})),
        _ => done("yes"),
    });
    let app = batch(&model, &tasks("abc"));
    let capped = app.clone().args(["--max-run-cost", "0.02"]);
    has(capped.run().exits(3).stderr, "cost limit of $0.02 (--max-run-cost), after $0.0208");
    assert_eq!(grades(&app), "a:pass b:unfinished");
    capped.run().exits(3);
    assert_eq!(model.turns().len(), 2, "what was spent before the restart counts");

    has(app.run().exits(0).stdout, "Spent in all: $0.0520");
    assert_eq!(grades(&app), "a:pass b:pass c:pass");
    has(app.clone().args(["--model", "gpt-6-luna"]).run().exits(2).stderr, "holds results of gpt-5.5");

    let mut edited = tasks("abc");
    edited[2]["answer"] = "no".into();
    write_tasks(&app, &edited);
    assert_eq!(app.clone().args(["--dry-run"]).run().exits(0).stdout, "c\tno site\texact\t-\tc\n");
    assert_eq!(model.turns().len(), 5);
}

#[test]
fn a_signal_loses_neither_a_finished_task_nor_what_was_spent() {
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let model = Model::new();
        let app = batch(&model, &tasks("ab"));
        let running = app.spawn();
        model.turn();
        model.step(done("yes"));
        model.step(call("note", json!({"text": "soon"})));
        has(app.instead(["eval", "tasks.jsonl", "--out", "out"]).run().exits(2).stderr, "Another eval is writing");
        running.signal(signal);
        assert_eq!(running.finish().code, (signal == libc::SIGINT).then_some(130));

        let again = app.spawn();
        assert_eq!(task_of(&model.turn()), "b");
        model.reply(done("yes"));
        again.finish().exits(0);
        assert_eq!(grades(&app), "a:pass b:pass");
        assert_eq!(results(&app)[1]["earlier_cost_usd"], 0.0104);
    }
}

#[test]
fn a_model_that_always_fails_stops_the_batch_ungraded() {
    let model = Model::scripted(|_| Reply::Status(401, r#"{"error":{"message":"Incorrect API key"}}"#.into()));
    let app = batch(&model, &tasks("abcdefg"));
    let run = app.run().exits(4);
    has(run.stderr, "Stopped after 5 errors in a row");
    has(run.stdout, "No task was graded.\nNeither pass nor fail: 5 unfinished, 2 not run here.");
}

#[test]
fn merged_shards_work_like_the_results_of_one_batch() {
    let model = Model::scripted(|turn| done(if task_of(turn) == "b" { "no" } else { "yes" }));
    let app = batch(&model, &tasks("abc"));
    let eval = |words: &str| app.instead(["eval"].into_iter().chain(words.split(' '))).run();
    eval("tasks.jsonl --shard 0/2 --out zero").exits(0);
    has(eval("tasks.jsonl --shard 1/2 --out one").exits(0).stdout, "1 not run here");
    has(eval("merge zero one/results.jsonl --out out").exits(0).stdout, "2 of 3 passed");
    assert_eq!(grades(&app), "b:fail a:pass c:pass");
    has(read(&app, &format!("out/runs/{}.html", results(&app)[0]["run"].as_str().unwrap())), "The answer lacks");

    let better = read(&app, "out/results.jsonl").replace("\"fail\"", "\"pass\"").replace("gpt-5.5", "other");
    std::fs::write(app.folder().join("better.jsonl"), better).unwrap();
    let compared = eval("compare out better.jsonl").exits(0).stdout;
    has(&compared, "B against A: +33.3 points, which could be chance");
    has(&compared, "Passed only in B, with the other's run and why it failed:\n  b  ");
    has(eval("merge out better.jsonl --out both").exits(2).stderr, "do not merge");
}
