//! The start of a stored run, copied for a fork of it.

use std::fs;

use serde_json::Value;

use super::{Journal, ReadError, events_file, json};
use crate::protocol::BlobId;

/// The lines that a fork takes over, and the blobs that they name.
#[derive(Default)]
pub struct ForkPrefix {
    pub(super) lines: Vec<Vec<u8>>,
    pub(super) blobs: Vec<BlobId>,
}

impl Journal {
    /// What came before `step`. Lines are copied as plain JSON, so that fields of a later version are kept.
    pub fn fork_prefix(&self, step: u32) -> Result<ForkPrefix, ReadError> {
        let bytes = fs::read(events_file(&self.folder)).map_err(|cause| ReadError::unreadable(&self.folder, cause))?;
        let events = bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        let before = events.take_while(|event| !(event["type"] == "model_requested" && event["step"] == step));
        let mut prefix = ForkPrefix::default();
        for mut event in before.filter(|event| event["type"].as_str().is_some_and(is_inheritable)) {
            collect_blobs(&event, &mut prefix.blobs);
            // A stored message is a blob that may name another: its screenshot.
            for id in event["prompt"]["added"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                let message: Value = self.json(&BlobId(id.into())).unwrap_or_default();
                collect_blobs(&message["image"], &mut prefix.blobs);
            }
            event["inherited"] = true.into();
            prefix.lines.push(json(&event));
        }
        Ok(prefix)
    }
}

fn is_inheritable(kind: &str) -> bool {
    !matches!(kind, "run_started" | "run_ended")
}

fn collect_blobs(value: &Value, found: &mut Vec<BlobId>) {
    match value {
        Value::String(text) if text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            found.push(BlobId(text.clone()));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_blobs(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| collect_blobs(field, found)),
        _ => {}
    }
}
