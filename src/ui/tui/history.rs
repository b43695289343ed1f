//! The messages that the user has sent, kept across restarts in a file of JSON lines.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    platform::{self, Durability},
    secrets::Secrets,
};

const FORMAT: u32 = 1;
const MAX_ENTRIES: usize = 500;
/// A longer message is a pasted document, which nobody looks for with the Up key.
const MAX_BYTES: usize = 4096;

#[derive(Serialize, Deserialize)]
struct HistoryLine {
    format: u32,
    text: String,
}

#[derive(Default)]
pub struct History {
    path: Option<PathBuf>,
    secrets: Secrets,
    /// The revision of `secrets` that the entries are masked with.
    masked: usize,
    /// Oldest first.
    pub entries: Vec<String>,
}

impl History {
    /// Lines that are damaged, or from a newer version, are passed over.
    pub fn load(path: PathBuf) -> Self {
        let bytes = fs::read(&path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
        let recent = &lines[lines.len().saturating_sub(MAX_ENTRIES)..];
        if lines.len() > 2 * MAX_ENTRIES {
            log_failure(
                platform::replace_file(&path, (recent.join("\n") + "\n").as_bytes(), Durability::Unsynced).map(drop),
            );
        }
        let entries = recent.iter().filter_map(|line| serde_json::from_str::<HistoryLine>(line).ok());
        Self {
            entries: entries.filter(|entry| entry.format == FORMAT).map(|entry| entry.text).collect(),
            path: Some(path),
            ..Self::default()
        }
    }

    pub fn masking(self, secrets: Secrets) -> Self {
        Self { masked: secrets.revision(), secrets, ..self }
    }

    /// Takes newly learned secrets out of the entries, and out of this run's texts that are `shown`. The run takes
    /// them out of the file.
    pub fn mask_again<'a>(&mut self, shown: impl Iterator<Item = &'a mut String>) {
        if std::mem::replace(&mut self.masked, self.secrets.revision()) != self.masked {
            let elsewhere = self.secrets.for_other_runs();
            self.entries.iter_mut().for_each(|entry| elsewhere.mask_in_place(entry));
            shown.for_each(|text| self.secrets.mask_in_place(text));
        }
    }

    pub fn add(&mut self, text: &str) {
        let text = &*self.secrets.mask(text);
        if text.len() > MAX_BYTES || self.entries.last().is_some_and(|last| last == text) {
            return;
        }
        self.entries.push(text.to_owned());
        if let Some(path) = &self.path {
            log_failure(append(path, &HistoryLine { format: FORMAT, text: text.to_owned() }));
        }
    }

    /// The entries that hold `query`, newest first.
    pub fn search(&self, query: &str) -> impl Iterator<Item = &String> + use<'_> {
        let query = query.to_lowercase();
        self.entries.iter().rev().filter(move |entry| entry.to_lowercase().contains(&query))
    }
}

/// One write for each line, so that two apps at once do not mix their lines.
fn append(path: &Path, entry: &HistoryLine) -> io::Result<()> {
    path.parent().map(platform::private_folder).transpose()?;
    let line = serde_json::to_string(entry)? + "\n";
    platform::private_file().create(true).append(true).open(path)?.write_all(line.as_bytes())
}

/// History is a convenience, so a disk that refuses it stops nothing.
fn log_failure(result: io::Result<()>) {
    if let Err(cause) = result {
        tracing::warn!("Could not save the message history: {cause}");
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn messages_come_back_after_a_restart() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/history.jsonl");
        let mut history = History::load(path.clone());
        for text in ["one\ntwo", "three", "three"] {
            history.add(text);
        }
        assert_eq!(History::load(path).entries, ["one\ntwo", "three"]);
    }

    #[test]
    fn the_file_is_for_its_owner_only() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("history.jsonl");
        History::load(path.clone()).add("one");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn format_1_loads_among_damaged_lines() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "x\n{\"format\":1,\"text\":\"kept\"}\r\n{\"format\":2,\"text\":\"newer\"}\n\n{\"form")
            .unwrap();
        assert_eq!(History::load(file.path().into()).entries, ["kept"]);
    }

    #[test]
    fn a_long_file_is_trimmed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "x\n".repeat(2 * MAX_ENTRIES + 1)).unwrap();
        History::load(file.path().into());
        assert_eq!(fs::read_to_string(&file).unwrap().lines().count(), MAX_ENTRIES);
    }
}
