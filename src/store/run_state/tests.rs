//! The fold, from events in their JSON form.

use serde_json::{Value, json};

use super::*;
use crate::protocol::{Decider, Status};

fn fold(events: impl IntoIterator<Item = Value>) -> RunState {
    let mut state = RunState::default();
    for kind in events {
        state.apply(&Event::new(7, serde_json::from_value(kind).unwrap()));
    }
    state
}

fn step(step: u32, reply: Value) -> [Value; 2] {
    let request = json!({"head": "h", "kept": 0, "added": []});
    [
        json!({"type": "model_requested", "step": step, "model": "m", "request": request}),
        json!({"type": "model_replied", "step": step, "reply": reply, "millis": 900}),
    ]
}

fn proposed(id: u32, step: Option<u32>) -> Value {
    let action = json!({"tool": "back", "args": {}});
    let proposal =
        json!({"id": id, "summary": "back", "site": "", "kind": "action", "action": action, "observation": 1});
    json!({"type": "proposed", "step": step, "proposal": proposal, "waiting": step.is_some()})
}

fn started() -> Value {
    json!({"type": "task_started", "text": "Shop"})
}

fn ended() -> Value {
    json!({"type": "task_ended", "status": "interrupted", "answer": "Stopped."})
}

#[test]
fn cost_adds_up_at_every_level() {
    let reply = |cost| json!({"usage": {"input": 100, "output": 10}, "cost_usd": cost});
    let first = [[started()].as_slice(), &step(1, reply(Some(0.01))), &step(2, reply(Some(0.02))), &[ended()]].concat();
    let state = fold(first.into_iter().chain([started()]).chain(step(3, reply(None))));
    assert_eq!(state.steps[1].totals.cost.to_string(), "$0.02");
    assert_eq!(state.tasks[0].totals.cost.to_string(), "$0.03");
    assert_eq!((state.totals.cost.to_string().as_str(), state.totals.usage.total()), ("$0.03+unknown", 330));
    assert_eq!(state.running_task().unwrap().totals.steps, 1);
}

/// Two proposals of which the second is edited and run, and then an action with no step.
fn after_an_edit() -> RunState {
    let action = json!({"tool": "wait", "args": {"seconds": 2}});
    fold(step(1, json!({})).into_iter().chain([
        proposed(1, Some(1)),
        proposed(2, Some(1)),
        json!({"type": "decided", "proposal": 2, "decision": "edit", "action": action, "by": "person"}),
        json!({"type": "acted", "proposal": 2, "outcome": {"ok": true, "text": "x".repeat(9000)}, "millis": 100}),
        proposed(3, None),
    ]))
}

#[test]
fn a_decision_settles_only_its_own_proposal() {
    assert_eq!(after_an_edit().waiting.iter().map(|proposal| proposal.id.0).collect::<Vec<_>>(), [1]);
}

#[test]
fn an_edited_action_shows_what_ran() {
    let state = after_an_edit();
    let edited = &state.steps[0].actions[1];
    assert_eq!((edited.summary.as_str(), edited.proposal.summary.as_str()), ("wait 2", "back"));
    assert!(matches!(edited.decision, Some((Decision::Edit { .. }, Decider::Person))));
    assert_eq!((edited.outcome.as_ref().unwrap().text.chars().count(), state.steps[0].millis), (500, 1000));
}

#[test]
fn an_action_with_no_model_call_gets_a_step_of_its_own() {
    assert_eq!(after_an_edit().steps[1].number, None);
}

#[test]
fn the_end_of_a_task_withdraws_all_that_waits_but_a_held_request() {
    let open = [
        started(),
        proposed(1, Some(1)),
        json!({"type": "question_asked", "question": "Which?"}),
        json!({"type": "text_streamed", "text": "Half a"}),
    ];
    let waiting = |state: &RunState| (state.waiting.len(), state.question.is_some(), state.streamed.len());
    assert_eq!(waiting(&fold(open.clone())), (1, true, 6));
    let held = json!({"id": 2, "summary": "POST", "site": "", "kind": "requests", "requests": []});
    let held = json!({"type": "proposed", "step": 1, "proposal": held, "waiting": true});
    let state = fold(open.into_iter().chain([held, ended()]));
    assert_eq!((waiting(&state), state.tasks[0].status), ((1, false, 0), Some(Status::Interrupted)));
    assert_eq!(state.waiting[0].id.0, 2);
}

#[test]
fn a_message_is_pending_until_it_is_read() {
    let queued = json!({"type": "message_queued", "text": "In blue"});
    let entry = |pending| [ChatEntry::Person { text: "In blue".into(), pending }];
    assert_eq!(fold([queued.clone()]).chat, entry(true));
    assert_eq!(fold([queued, json!({"type": "messages_read"})]).chat, entry(false));
}

#[test]
fn a_refused_call_is_never_charged_to_the_users_own_step() {
    let refused = json!({"type": "call_refused", "call": "click 9", "reason": "No tag."});
    let state = fold(step(1, json!({})).into_iter().chain([proposed(1, None), refused]));
    assert_eq!((state.steps[0].refused.len(), state.steps[1].refused.len()), (1, 0));
}
