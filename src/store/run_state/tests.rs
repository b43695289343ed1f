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

/// The user's own script, which has begun.
fn own_script() -> Vec<Value> {
    let mut script = proposed(1, None);
    script["proposal"]["action"] = json!({"tool": "script", "args": {"code": "see('https://a.example/guess')"}});
    vec![script, json!({"type": "decided", "proposal": 1, "decision": "approve", "by": "person"})]
}

fn script_action(id: u32) -> [Value; 3] {
    let mut action = proposed(id, None);
    action["proposal"]["script"] = json!({"script": 1, "line": 2});
    [action, json!({"type": "decided", "proposal": id, "decision": "approve", "by": "mode"}), acted(id, "Done.")]
}

fn acted(id: u32, text: &str) -> Value {
    json!({"type": "acted", "proposal": id, "outcome": {"ok": true, "text": text}, "millis": 100})
}

fn item(number: u32, state: &str) -> Value {
    json!({"type": "item_changed", "item": number, "label": "Mug", "state": state})
}

#[test]
fn a_long_script_leaves_one_step_and_few_entries() {
    let state = fold(own_script().into_iter().chain((2..2000).flat_map(script_action)).chain([acted(1, "Ended.")]));
    let [Step { actions, millis: 100, .. }] = &state.steps[..] else { panic!("{:?}", state.steps.len()) };
    let script = actions[0].script.as_ref().unwrap();
    assert_eq!((script.entries.len(), script.actions()), (6, 1998));
}

#[test]
fn the_time_left_leaves_out_waits_for_the_user() {
    let mut state = fold(own_script().into_iter().chain([json!({"type": "each_started", "count": 10})]));
    let [mut asks, ..] = script_action(2);
    asks["waiting"] = true.into();
    for (seconds, kind) in [(0, item(1, "begun")), (1, asks), (60, item(2, "begun")), (62, item(3, "begun"))] {
        state.apply(&Event::new(seconds * 1000, serde_json::from_value(kind).unwrap()));
    }
    assert_eq!(state.script_of(0).unwrap().1.item.as_ref().unwrap().to_string(), "item 3 of 10 · 16 s left");
}

#[test]
fn the_end_of_a_script_withdraws_its_action() {
    let [mut asks, ..] = script_action(2);
    asks["waiting"] = true.into();
    assert_eq!(fold(own_script().into_iter().chain([asks, acted(1, "Stopped.")])).waiting, []);
}

#[test]
fn a_resumed_run_says_which_item_a_killed_script_may_have_sent() {
    let limits = crate::protocol::Limits::default();
    let reopened = json!({"type": "reopened", "run": "r", "task": false, "mode": "auto", "url": null, "limits": limits,
        "access": crate::protocol::Access::default()});
    let state = fold(own_script().into_iter().chain([
        json!({"type": "each_started", "count": 2}),
        item(1, "sending"),
        reopened,
    ]));
    let ChatEntry::Script { ok: false, details, .. } = &state.chat[0] else { panic!("{:?}", state.chat) };
    assert!(details.starts_with("May have been sent, so check (1)"), "{details}");
}

#[test]
fn a_script_gives_the_answer_one_source_for_each_kind_of_page() {
    let visit = |path| {
        json!({"type": "observed", "id": 1, "page": crate::protocol::Observation {
        url: format!("https://a.example/{path}"), ..Default::default() }})
    };
    let visits = ["list", "item/1", "list?p=2", "item/2", "list"].map(visit);
    let state = fold(own_script().into_iter().chain(visits).chain([acted(1, "Ended.")]));
    let pages = state.evidence.sources_of(Status::Done, "").pages;
    assert_eq!(
        Vec::from_iter(pages.iter().map(|page| &*page.url)),
        ["https://a.example/list", "https://a.example/item/1"]
    );
}

#[test]
fn an_address_that_a_script_returns_counts_as_seen_unless_it_is_in_its_code() {
    let both = "https://a.example/found https://a.example/guess";
    let state = fold(own_script().into_iter().chain([acted(1, both)]));
    assert_eq!(state.evidence.sources_of(Status::Done, both).unseen, ["https://a.example/guess"]);
}
