//! Which of a run's scripts its recipe keeps, and what a replay or a way back does with them.

use serde_json::json;

use super::*;
use crate::{
    replay::{OnFailure, Recipe, RecipeStep},
    store::{journal, run_log::RunLog},
};

const LOOK: &str = "return page.url()";
const ONWARD: &str = "await page.goto('https://club.example/next')";
const DELETE: &str = "await page.goto('https://club.example/members/delete?name=' + name)";

fn script(code: &str) -> String {
    format!("script {}", json!({"code": code}))
}

/// Deletes each of `names`, a JavaScript list, after running `check`.
fn deleting(names: &str, check: &str) -> String {
    script(&format!("await each({names}, async name => {{ {check}; {DELETE} }})"))
}

/// What `make` makes of the journal of a run whose model calls these `lines`.
async fn recorded<T>(lines: &[String], make: impl FnOnce(&RunLog) -> T) -> T {
    let (run, ..) = finished(FakeModel::replying(lines.iter().map(|line| calls([line.as_str()]))), as_is).await;
    make(&RunLog::open(&journal::find(&run.settings.folders.data, "last").unwrap()).unwrap())
}

/// Each kept script as its place among `lines`, and each other step as its line.
async fn kept(lines: &[String]) -> Vec<String> {
    let name = |step: &RecipeStep| match lines.iter().position(|line| step.code().is_some_and(|it| *line == script(it)))
    {
        Some(place) if step.script.on_failure == OnFailure::Stop => place.to_string(),
        Some(place) => format!("{place} {:?}", step.script.on_failure),
        None => step.line(),
    };
    recorded(lines, Recipe::record).await.unwrap().steps.iter().map(name).collect()
}

async fn replaying(lines: &[String], change: impl FnOnce(&mut Settings)) -> TestRun {
    let recipe = Box::new(recorded(lines, Recipe::record).await.unwrap());
    let home = tempfile::tempdir().unwrap();
    let mut settings = test_settings(home.path());
    change(&mut settings);
    TestRun::start_from(Origin::Replay { recipe, heal: false }, club(), FakeModel::replying([]), settings, home).await
}

#[tokio::test(start_paused = true)]
async fn scripts_that_only_looked_or_did_nothing_are_left_out() {
    let lines = [script(LOOK), script(ONWARD), script("throw 1"), deleting("['Ann']", ""), script("throw 2")];
    assert_eq!(kept(&lines).await, ["3"]);
}

#[tokio::test(start_paused = true)]
async fn a_script_that_leads_to_the_next_steps_page_is_kept() {
    assert_eq!(kept(&[script(ONWARD), script(LOOK)]).await, ["0", "1"]);
}

#[tokio::test(start_paused = true)]
async fn what_a_failed_script_did_for_the_next_step_is_kept() {
    let lines = [script(&format!("{ONWARD}; throw 1")), script(LOOK)];
    assert_eq!(kept(&lines).await, ["navigate \"https://club.example/next\"", "1"]);
}

#[tokio::test(start_paused = true)]
async fn a_check_after_the_changes_may_fail() {
    assert_eq!(kept(&[deleting("['Ann']", ""), script(LOOK)]).await, ["0", "1 Ignore"]);
}

#[tokio::test(start_paused = true)]
async fn a_corrected_script_takes_the_place_of_a_trial_and_of_one_that_stopped_halfway() {
    let all = "['Ann', 'Bo', 'Cy', 'Di', 'Ed', 'Flo']";
    let lines = [deleting("['Ann']", ""), deleting(all, "if (name > 'C') throw 1"), deleting(all, "")];
    assert_eq!(kept(&lines).await, ["2"]);
}

#[tokio::test(start_paused = true)]
async fn a_script_that_took_only_the_rest_follows_the_first() {
    let all = "['Ann', 'Bob', 'Cyd']";
    let lines = [deleting(all, "if (name > 'C') throw 1"), deleting(&format!("{all}.slice(2)"), "")];
    assert_eq!(kept(&lines).await, ["0 Continue", "1"]);
}

#[tokio::test(start_paused = true)]
async fn a_script_that_spells_out_the_failed_items_is_left_out() {
    let lines = [deleting("'Ann Bob Cyd'.split(' ')", "if (name > 'C') throw 1"), deleting("['Cyd']", "")];
    assert_eq!(kept(&lines).await, ["0"]);
}

#[tokio::test(start_paused = true)]
async fn a_plain_loop_that_stopped_halfway_makes_no_recipe() {
    let first = script(&format!("for (const name of ['Ann', 'Bo']) {DELETE}; throw 1"));
    let error = recorded(&[first, deleting("['Cy']", "")], Recipe::record).await.unwrap_err();
    has(error.to_string(), "The script of step 1 made some of its changes outside `each` and then failed");
}

#[tokio::test(start_paused = true)]
async fn a_replay_that_ends_in_a_script_gives_its_outcome() {
    let mut run = replaying(&[script("return 6 * 7")], as_is).await;
    let (status, answer) = run.ending().await;
    assert_eq!((status, run.calls_made()), (Status::Done, 0));
    has(answer, "42");
}

#[tokio::test(start_paused = true)]
async fn a_replay_goes_on_after_a_script_that_may_fail_and_sends_no_item_twice() {
    let all = "['Ann', 'Bob', 'Cyd']";
    let lines = [deleting(all, "if (name > 'C') throw 1"), deleting(&format!("{all}.slice(2)"), "")];
    let mut run = replaying(&lines, as_is).await;
    assert_eq!(run.ending().await.0, Status::Failed);
    assert_eq!(run.browser.requests().iter().filter(|request| request.contains("delete")).count(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_replayed_script_sends_nothing_with_nobody_there_to_ask() {
    let mut run = replaying(&[deleting("['Ann']", "")], |settings| settings.mode = Mode::Guarded).await.unattended();
    assert_eq!(run.ending().await.0, Status::Stalled);
    assert!(!run.browser.requests().iter().any(|request| request.contains("delete")));
}

#[tokio::test(start_paused = true)]
async fn a_way_back_opens_the_address_where_a_script_left_off() {
    let ways = |log: &RunLog| [Recipe::for_fork(log), Recipe::for_resume(log)];
    for way in recorded(&[script(ONWARD), script(LOOK)], ways).await {
        let lines: Vec<_> = way.unwrap().steps.iter().map(RecipeStep::line).collect();
        assert_eq!(lines, ["navigate \"https://club.example/next\""]);
    }
}
