//! The index, on journals that are written here line by line.

use serde_json::{Value, json};

use super::RunLog;
use crate::{
    protocol::{Decision, Status},
    store::cost::tests::{Home, Script},
};

fn log_of(write: impl FnOnce(&mut Script) -> &mut Script) -> RunLog {
    let home = Home::new();
    RunLog::open(&write(home.run("a", "today").task("Shop").visit("https://shop.example/")).folder).unwrap()
}

fn proposed(id: u32, changed: Option<&str>) -> Value {
    let action = json!({"tool": "back", "args": {}});
    let proposal = json!({"id": id, "summary": "back", "site": "", "kind": "action", "action": action, "observation": 1, "changed": changed});
    json!({"type": "proposed", "step": 1, "proposal": proposal, "waiting": true})
}

fn decided(id: u32, decision: &str) -> Value {
    json!({"type": "decided", "proposal": id, "decision": decision, "by": "person"})
}

fn acted(id: u32) -> Value {
    json!({"type": "acted", "proposal": id, "outcome": {"ok": true, "text": ""}, "millis": 1})
}

#[test]
fn a_call_links_its_page_to_its_actions() {
    let log = log_of(|run| run.step("m", 1).say(proposed(1, None)).say(decided(1, "approve")).say(acted(1)));
    let call = &log.calls()[0];
    let actions: Vec<_> = log.actions_of(call).map(|action| (action.before, action.worked())).collect();
    assert_eq!((call.page, actions), (Some(3), vec![(Some(3), true)]));
}

#[test]
fn a_proposal_that_came_back_is_one_action_with_its_last_decision() {
    let log = log_of(|run| {
        run.say(proposed(1, None)).say(decided(1, "approve")).say(proposed(2, Some("moved"))).say(decided(2, "reject"))
    });
    assert!(matches!(log.actions(), [only] if matches!(only.decision, Some((Decision::Reject { .. }, _)))));
}

#[test]
fn an_action_whose_request_the_user_rejected_did_not_work() {
    let held = json!({"id": 2, "summary": "POST", "site": "", "kind": "requests", "requests": []});
    let log = log_of(|run| {
        run.say(proposed(1, None)).say(decided(1, "approve"));
        run.say(json!({"type": "proposed", "proposal": held, "waiting": true})).say(decided(2, "reject")).say(acted(1))
    });
    assert!(!log.actions()[0].worked());
}

#[test]
fn a_task_has_the_wording_of_its_time() {
    let log = log_of(|run| run.step("m", 1).say(json!({"type": "task_reworded", "text": "Buy"})).step("m", 1));
    let texts: Vec<_> = log.calls().iter().map(|call| log.task_text_at(0, call.position).unwrap()).collect();
    assert_eq!(texts, ["Shop".into(), "Buy".into()]);
}

#[test]
fn a_resumed_task_has_no_status_until_it_ends_again() {
    let reopened = json!({
        "type": "reopened", "run": "a", "task": true, "mode": "auto", "access": {},
        "limits": {"max_steps": 9, "max_cost": 1},
    });
    let status = |log: RunLog| log.last_task().unwrap().status;
    assert_eq!(status(log_of(|run| run.end("interrupted").say(reopened.clone()))), None);
    assert_eq!(status(log_of(|run| run.end("interrupted").say(reopened.clone()).end("done"))), Some(Status::Done));
}
