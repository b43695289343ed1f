//! A journal that goes on from a stored one: the same file for a resumed run, a copy of its start for a fork.

use std::{fs, io, path::Path};

use serde_json::Value;
use tokio::sync::mpsc;

use super::{Journal, JournalLock, ReadError, Recorder, json, store::Store};
use crate::protocol::{BlobId, Event, EventKind};

/// The lines of a run that a fork takes over, and the blobs that they need.
pub struct ForkPrefix {
    lines: Vec<Vec<u8>>,
    blobs: Vec<BlobId>,
}

impl Journal {
    /// What came before `step`. Lines are copied as they stand, so that what a later version added is kept.
    pub fn fork_prefix(&self, step: u32) -> Result<ForkPrefix, ReadError> {
        let path = self.folder.join("journal.jsonl");
        let unreadable = |error: io::Error| ReadError::Unreadable(path.display().to_string(), error.to_string());
        let bytes = fs::read(&path).map_err(unreadable)?;
        let events = bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        let before = events.take_while(|event| !(event["type"] == "model_requested" && event["step"] == step));
        let mut fork_prefix = ForkPrefix { lines: Vec::new(), blobs: Vec::new() };
        for mut event in before.filter(|event| event["type"].as_str().is_some_and(is_inheritable)) {
            named_blobs(&event, &mut fork_prefix.blobs);
            // A stored message names its picture.
            for message in event["prompt"]["added"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                let content = self.blob(&BlobId(message.into())).unwrap_or_default();
                named_blobs(
                    &serde_json::from_slice::<Value>(&content).unwrap_or_default()["image"],
                    &mut fork_prefix.blobs,
                );
            }
            event["inherited"] = true.into();
            fork_prefix.lines.push(json(&event));
        }
        Ok(fork_prefix)
    }

    /// The events as a front end is told them. One whose page is missing is left out.
    pub fn past(&self) -> Vec<Event> {
        let events = self.entries.iter().filter_map(|entry| self.event(entry).ok());
        events.filter(|event| event.kind != EventKind::RunEnded).collect()
    }
}

impl Recorder {
    /// Goes on at the end of a stored run.
    pub fn resuming(claim: JournalLock, listener: mpsc::UnboundedSender<Event>) -> Self {
        let recorder = Self::new(Path::new(""), Some(listener));
        let mut inner = recorder.lock();
        inner.run = claim.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        (inner.store, inner.worth_keeping) = (Store::reopened(claim), true);
        drop(inner);
        recorder
    }

    /// Adds the start of the run in `parent`, in a way that outlasts that run.
    pub fn inherit(&self, parent: &Path, fork_prefix: ForkPrefix) {
        let mut inner = self.lock();
        inner.worth_keeping = true;
        fork_prefix.blobs.into_iter().for_each(|id| inner.store.adopt_blob(parent, id));
        fork_prefix.lines.iter().for_each(|line| inner.store.add_line(line));
    }

    /// Hands the front end events that the journal already has.
    pub fn retell(&self, past: Vec<Event>) {
        let secrets = self.secrets();
        past.iter().filter_map(|event| event.kind.users_words()).for_each(|words| secrets.hear(words));
        past.iter().for_each(|event| secrets.reserve_names(&String::from_utf8_lossy(&json(event))));
        self.emit(EventKind::Retelling { events: past.len() });
        if let Some(listener) = &self.lock().listener {
            past.into_iter().for_each(|event| drop(listener.send(event)));
        }
    }
}

fn is_inheritable(kind: &str) -> bool {
    !matches!(kind, "run_started" | "run_ended")
}

fn named_blobs(value: &Value, found: &mut Vec<BlobId>) {
    match value {
        Value::String(text) if text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            found.push(BlobId(text.clone()));
        }
        Value::Array(items) => items.iter().for_each(|item| named_blobs(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| named_blobs(field, found)),
        _ => {}
    }
}
