//! Stored runs read back as they were recorded.

use std::{fs, sync::Arc};

use serde_json::json;
use tempfile::TempDir;
use tokio::sync::mpsc;

use super::*;
use crate::{
    protocol::{Call, Decision, Event, EventKind, Level, Message, Observation, ObservationId, Reply, Source, Status},
    secrets::Secrets,
    store::run_state::RunState,
};

fn read(run: &Path) -> Vec<Event> {
    let journal = Journal::open(run).unwrap();
    journal.entries.iter().map(|entry| journal.event(entry).unwrap()).collect()
}

fn fold(events: &[Event]) -> RunState {
    let mut state = RunState::default();
    events.iter().for_each(|event| state.apply(event));
    state
}

fn sample() -> Vec<Event> {
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/journals/format-1"))
}

fn task() -> EventKind {
    EventKind::TaskStarted { text: "Shop".into() }
}

#[test]
fn a_journal_of_format_1_still_loads() {
    let events = sample();
    assert!(matches!(events[0].kind, EventKind::RunStarted { format: 1, .. }));
    let state = fold(&events);
    assert_eq!((state.tasks[0].status, state.ended), (Some(Status::Done), true));
    assert_eq!((state.totals.steps, state.totals.cost.to_string().as_str()), (3, "$0.0312"));
    let decisions: Vec<_> = state.steps[0].actions.iter().map(|action| &action.decision.as_ref().unwrap().0).collect();
    assert!(matches!(decisions[..], [Decision::Edit { .. }, Decision::Approve, Decision::Reject { reason: Some(_) }]));
    assert!(state.page.unwrap().text().contains("= \"Grace\""));
}

#[test]
fn an_outcome_of_the_first_release_gets_the_facts_that_only_its_text_held() {
    for (text, http_error, final_page) in [
        ("The server answered with 404 Not Found.", true, None),
        ("Status: done\nAt nine.\n\nFinal page:\nHours", false, Some("\nHours")),
        ("Now at https://shop.example/", false, None),
    ] {
        let run = TempDir::new().unwrap();
        let outcome = json!({"ok": true, "text": text, "navigated": true});
        let line = json!({"at": 0, "agent": 0, "role": "executor", "type": "acted", "proposal": 1, "outcome": outcome, "millis": 0});
        fs::write(events_file(run.path()), line.to_string()).unwrap();
        let EventKind::Acted { outcome, .. } = read(run.path()).remove(0).kind else { panic!("{text}") };
        assert_eq!((outcome.http_error, outcome.final_page.as_deref()), (http_error, final_page));
    }
}

#[test]
fn folding_the_journal_gives_the_live_state() {
    let (data, (listener, mut received)) = (TempDir::new().unwrap(), mpsc::unbounded_channel());
    let recorder = Recorder::new(data.path(), Some(listener));
    for event in sample() {
        if matches!(event.kind, EventKind::ModelReplied { .. }) {
            recorder.emit(EventKind::TextStreamed { text: "Passing".into() });
        }
        recorder.emit(event.kind);
    }
    recorder.notice(Level::Info, "After the end");
    let live: Vec<_> = std::iter::from_fn(|| received.try_recv().ok()).collect();
    let stored = read(&data.path().join("runs").join(recorder.run()));
    assert_eq!((stored.len(), live.len()), (sample().len(), sample().len() + 3));
    assert_eq!(fold(&stored), fold(&live));
}

fn observed(id: u32) -> EventKind {
    EventKind::Observed { id: ObservationId(id), page: Arc::new(Observation::default()) }
}

#[test]
fn nothing_is_written_until_something_happens() {
    let data = TempDir::new().unwrap();
    Recorder::new(data.path(), None).emit(observed(1));
    assert!(!data.path().join("runs").exists());
}

#[test]
fn content_is_stored_once_under_its_hash() {
    let data = TempDir::new().unwrap();
    let recorder = Recorder::new(data.path(), None);
    recorder.emit(observed(1));
    recorder.emit(task());
    recorder.emit(observed(2));
    let run = data.path().join("runs").join(recorder.run());
    assert_eq!((read(&run).len(), fs::read_dir(run.join("blobs")).unwrap().count()), (3, 1));
    assert_eq!(recorder.blob(b"abc").0, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

#[test]
fn a_disk_that_recovers_leaves_no_gap() {
    let data = TempDir::new().unwrap();
    let (recorder, runs) = (Recorder::new(data.path(), None), data.path().join("runs"));
    fs::write(&runs, "in the way").unwrap();
    assert!(recorder.commit(task()).is_err() && recorder.commit(EventKind::MessagesRead).is_err());
    fs::remove_file(&runs).unwrap();
    recorder.commit(EventKind::RunEnded).unwrap();
    let kinds: Vec<_> = read(&runs.join(recorder.run())).iter().map(|event| json!(event)["type"].clone()).collect();
    assert_eq!(kinds, ["task_started", "notice", "messages_read", "run_ended"]);
}

/// A run in which the user says `message`, and the model answers with a call that types `typed`.
fn run_saying(data: &Path, message: &str, typed: &str) -> Recorder {
    let recorder = Recorder::new(data, None).masking(Secrets::default());
    recorder.emit(EventKind::TaskStarted { text: message.into() });
    let request = recorder.prompt("Browse.", &[Message::user(message, None)]);
    let (model, prompt, parts) = ("m".into(), Some(request.clone()), Default::default());
    recorder.emit(EventKind::ModelRequested { step: 1, model, request, prompt, parts, template: None });
    let call = Call { id: "c".into(), name: "type".into(), arguments: json!({"id": 123, "text": typed}).to_string() };
    recorder.emit(EventKind::ModelReplied {
        step: 1,
        reply: Reply { calls: vec![call], ..Reply::default() },
        millis: 123,
    });
    recorder
}

fn learn(recorder: &Recorder, value: &str) {
    recorder.secrets().capture_from_window(value);
    recorder.emit(EventKind::MessagesRead);
}

fn first_message(data: &Path, recorder: &Recorder) -> String {
    let prompt = Journal::open(&runs(data).join(recorder.run())).unwrap().prompt(1).unwrap();
    json!(prompt.messages[0])["text"].as_str().unwrap().into()
}

#[test]
fn a_secret_that_looks_like_syntax_or_one_of_our_words_leaves_the_journal_whole() {
    for value in ["123", "\":\"", "{\"id\":", "type", "text", "user", "true", "executor", "task_started", "a\\\"b"] {
        let data = TempDir::new().unwrap();
        let recorder = run_saying(data.path(), &format!("Use {value} there"), value);
        learn(&recorder, value);
        assert_eq!(first_message(data.path(), &recorder), "Use {{TYPED-1}} there", "{value}");
        let events = read(&runs(data.path()).join(recorder.run()));
        let EventKind::ModelReplied { reply, millis: 123, .. } = &events[2].kind else { panic!("{value}") };
        assert_eq!((&*reply.calls[0].name, &*reply.calls[0].arguments), ("type", r#"{"id":123,"text":"{{TYPED-1}}"}"#));
        assert!(events.len() == 4 && events.iter().all(|event| event.source == Source::default()), "{value}");
    }
}

#[test]
fn a_short_number_is_removed_only_where_it_was_given() {
    let (data, task) = (TempDir::new().unwrap(), "Pay $123.00 for 123 Main Street, CVC 123.");
    let (unrelated, same) =
        (run_saying(data.path(), "Find 123 Main Street", "123"), run_saying(data.path(), task, "x"));
    [&unrelated, &same].iter().for_each(|run| run.emit(EventKind::RunEnded));
    let before = read(&runs(data.path()).join(unrelated.run()));
    let recorder = run_saying(data.path(), task, "123");
    learn(&recorder, "123");
    for run in [&recorder, &same] {
        assert_eq!(first_message(data.path(), run), "Pay $123.00 for 123 Main Street, CVC {{TYPED-1}}.");
    }
    assert_eq!(read(&runs(data.path()).join(unrelated.run())), before);
}

#[test]
fn a_rewritten_run_stays_locked() {
    let data = TempDir::new().unwrap();
    let recorder = run_saying(data.path(), "Use hunter22", "x");
    learn(&recorder, "hunter22");
    assert!(in_progress(&runs(data.path()).join(recorder.run())));
}

#[test]
fn readers_of_a_rewritten_run_get_each_event_once() {
    let data = TempDir::new().unwrap();
    let recorder = run_saying(data.path(), "My password is plover-9-curlew-and-more", "x");
    let folder = runs(data.path()).join(recorder.run());
    let (mut keeping, mut taking) = (Journal::open(&folder).unwrap(), Journal::open(&folder).unwrap());
    taking.entries.clear();
    learn(&recorder, "plover-9-curlew-and-more");
    keeping.read_new();
    taking.read_new();
    assert_eq!((keeping.entries.len(), taking.entries.len()), (4, 1));
    assert!(keeping.prompt(1).is_ok());
}

#[test]
fn a_run_in_progress_that_holds_a_secret_is_named_in_a_warning() {
    let data = TempDir::new().unwrap();
    let (busy, recorder) = (run_saying(data.path(), "Use hunter22", "x"), run_saying(data.path(), "Go", "x"));
    learn(&recorder, "hunter22");
    assert!(json!(read(&runs(data.path()).join(recorder.run()))).to_string().contains(&busy.run()));
}

#[test]
fn signed_reasoning_that_holds_a_secret_is_left_out() {
    let secrets = Secrets::default();
    secrets.capture_from_window("hunter22");
    let raw = json!([{"thinking": "hunter22", "signature": "a"}, {"thinking": "b", "signature": "b"}, "hunter22"]);
    assert_eq!(secrets.mask_all(raw), json!([{"thinking": "b", "signature": "b"}, "{{TYPED-1}}"]));
}
