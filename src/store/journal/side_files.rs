//! The files beside the journals that hold text from many runs: the message history, the log, the text
//! that the debugger last copied, and the cost index.

use std::{collections::HashSet, fs, io, path::Path};

use chrono::DateTime;
use serde_json::Value;

use super::Journal;
use crate::{
    platform::{Durability, replace_file},
    protocol::{Action, EventKind},
    secrets::Secrets,
};

pub const HISTORY: &str = "history.jsonl";
pub const LOG: &str = "webagent-tui.log";
pub const OLD_LOG: &str = "webagent-tui.old.log";
pub const COPIED: &str = "copied.txt";
/// It is rebuilt from the journals.
pub const COST_INDEX: &str = "cost-index";
/// A run still logs while its browser closes.
const CLOSING_MILLIS: u64 = 10_000;

pub fn mask(data: &Path, secrets: &Secrets) -> io::Result<()> {
    edit_lines(data, HISTORY, |line| {
        let mut entry: Value = serde_json::from_str(line).unwrap_or_default();
        Some(if secrets.mask_json(&mut entry, |_| true) { format!("{entry}\n") } else { line.into() })
    })?;
    for name in [LOG, OLD_LOG, COPIED] {
        edit_lines(data, name, |line| {
            Some(if secrets.may_be_in(line) { secrets.mask(line).into() } else { line.into() })
        })?;
    }
    remove(&data.join(COST_INDEX))
}

/// Drops what the user wrote in the run in `folder`, and what was logged until its end.
pub fn forget_run(data: &Path, folder: &Path) -> io::Result<()> {
    let Ok(journal) = Journal::open(folder) else { return Ok(()) };
    let mut written = HashSet::new();
    for kind in journal.kinds() {
        written.extend(kind.user_text().map(|words| words.trim().to_owned()));
        if let EventKind::Proposed { step: None, proposal, .. } = kind {
            written.extend(proposal.action().map(Action::line));
        }
    }
    edit_lines(data, HISTORY, |line| {
        let entry: Value = serde_json::from_str(line).unwrap_or_default();
        let text = entry["text"].as_str().unwrap_or_default();
        let action = text.strip_prefix('/').and_then(|line| Action::parse(line).ok());
        (!written.contains(text) && !action.is_some_and(|it| written.contains(&it.line()))).then(|| line.into())
    })?;

    let end = journal.entries.last().map_or(0, |entry| entry.event.at).saturating_add(CLOSING_MILLIS);
    for name in [LOG, OLD_LOG] {
        let mut is_later = false;
        edit_lines(data, name, |line| {
            // A line with no time continues the one before.
            if let Some(Ok(time)) = line.split(' ').next().map(DateTime::parse_from_rfc3339) {
                is_later = u64::try_from(time.timestamp_millis()).is_ok_and(|time| time > end);
            }
            is_later.then(|| line.into())
        })?;
    }
    remove(&data.join(COPIED))
}

/// `edit` gets each line with its line break, and returns `None` to drop it.
fn edit_lines(data: &Path, name: &str, edit: impl FnMut(&str) -> Option<String>) -> io::Result<()> {
    let path = data.join(name);
    let before = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        read => String::from_utf8_lossy(&read?).into_owned(),
    };
    match before.split_inclusive('\n').filter_map(edit).collect::<String>() {
        after if after == before => Ok(()),
        // Running processes have it open, and must go on writing to the same file.
        after if name == LOG => fs::write(path, after),
        after => replace_file(&path, after.as_bytes(), Durability::Synced).map(drop),
    }
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
