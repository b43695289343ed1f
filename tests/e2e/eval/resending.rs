//! A task that may have sent something runs again only when that is asked for.

use std::fs;

use serde_json::{Value, json};

use super::{batch, grades, is_first, read, results, task_of, write_tasks};
use crate::support::{App, Model, Reply, Site, done, has};

fn task(site: &Site, id: &str) -> Value {
    json!({"id": id, "task": id, "url": site.url("form.html"), "answer": "Saved"})
}

fn saving() -> Model {
    Model::scripted(|turn| if is_first(turn) { turn.click("Save") } else { done("Saved.") })
}

/// A batch whose model failed in `save` after its click, and in `look` before any.
fn cut_short(site: &Site) -> App {
    let model = Model::scripted(|turn| match task_of(turn) {
        "save" if is_first(turn) => turn.click("Save"),
        _ => Reply::Status(401, "The key has expired.".into()),
    });
    let app = batch(&model, &[task(site, "save"), task(site, "look")]);
    app.run().exits(4);
    app
}

#[test]
fn a_restart_runs_only_the_unfinished_tasks_that_sent_nothing() {
    let (site, model) = (Site::form(), saving());
    let app = cut_short(&site).model(&model);
    has(app.run().exits(4).stderr, "save does not run again, since it may have sent something");
    assert_eq!(grades(&app), "save:unfinished look:pass");
    assert_eq!(results(&app)[0]["may_have_sent"], true);
    has(read(&app, "out/report.html"), "The task may have sent something before.");
}

#[test]
fn resubmit_runs_a_task_that_was_held_back() {
    let (site, model) = (Site::form(), saving());
    let app = cut_short(&site).model(&model).args(["--resubmit", "--only", "save"]);
    app.run().exits(0);
    assert_eq!(grades(&app), "save:pass look:unfinished");
}

#[test]
fn results_that_do_not_say_what_was_sent_are_judged_by_their_journals() {
    let site = Site::form();
    let app = cut_short(&site).args(["--dry-run"]);
    let mut older = results(&app);
    older.iter_mut().for_each(|result| drop(result.as_object_mut().unwrap().remove("may_have_sent")));
    fs::write(app.folder().join("out/results.jsonl"), format!("{}\n{}\n", older[0], older[1])).unwrap();
    has(app.run().exits(0).stderr, "1 of 2 tasks would run");
    fs::remove_dir_all(app.home().join("runs")).unwrap();
    has(app.run().exits(0).stderr, "0 of 2 tasks would run");
}

#[test]
fn a_task_that_was_killed_after_a_click_does_not_run_again() {
    let (site, model) = (Site::form(), Model::new());
    let app = batch(&model, &[task(&site, "save")]);
    let running = app.spawn();
    model.step(model.turn().click("Save"));
    running.signal(libc::SIGKILL);
    running.finish();
    has(app.run().exits(4).stderr, "1 of 1 tasks are held back");
    assert_eq!(model.turns().len(), 2);
}

#[test]
fn a_changed_check_does_not_repeat_a_task_that_clicked() {
    let (site, model) = (Site::form(), saving());
    let mut task = task(&site, "save");
    let app = batch(&model, &[task.clone()]);
    app.run().exits(0);
    task["answer"] = "Stored".into();
    write_tasks(&app, &[task]);
    app.run().exits(4);
    assert_eq!(site.reports().len(), 1);
}
