//! Reads a stored run. Blobs are read only on demand, so that a long run opens quickly.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{FORMAT, Tail, blob_file, events_file, newer_format, run_name};
use crate::protocol::{BlobId, Event, EventKind, Observation, ObservationId, Outcome, Source};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ReadError {
    #[error("Could not read {0}: {1}.")]
    Unreadable(String, String),
    #[error("{0} is in format {1}, and this webagent-tui reads up to format {FORMAT}. Upgrade webagent-tui.")]
    Newer(String, u64),
    #[error("The blob {0} is missing or damaged.")]
    Missing(String),
}

/// A run's events. An event's *position* is its index in `entries`.
#[derive(Clone)]
pub struct Journal {
    pub folder: PathBuf,
    pub entries: Vec<Entry>,
    tail: Tail,
    /// How many entries have been read, including those that the caller has removed from `entries`.
    count: usize,
}

#[derive(Clone)]
pub struct Entry {
    /// An `Observed` event holds an empty page here. [`Journal::event`] fills it in.
    pub event: Event,
    page: Option<BlobId>,
}

/// An `Observed` event as it is stored, with a blob in place of its page.
#[derive(Serialize, Deserialize)]
pub(super) struct ObservedLine {
    pub at: u64,
    #[serde(flatten)]
    pub source: Source,
    #[serde(default, skip_serializing)]
    pub inherited: bool,
    pub r#type: String,
    pub id: ObservationId,
    pub page: BlobId,
}

impl ReadError {
    pub(super) fn unreadable(run: &Path, cause: io::Error) -> Self {
        Self::Unreadable(events_file(run).display().to_string(), cause.to_string())
    }
}

impl Journal {
    /// Skips a line that is cut short, and an event that a later version added.
    pub fn open(folder: &Path) -> Result<Self, ReadError> {
        let mut journal = Self::unread(folder);
        let bytes = journal.new_bytes(u64::MAX).map_err(|cause| ReadError::unreadable(folder, cause))?.0;
        if let Some(format) = bytes.split(|&byte| byte == b'\n').next().and_then(newer_format) {
            return Err(ReadError::Newer(events_file(folder).display().to_string(), format));
        }
        journal.add_lines(&bytes);
        Ok(journal)
    }

    pub fn unread(folder: &Path) -> Self {
        Self { folder: folder.into(), entries: Vec::new(), tail: Tail::default(), count: 0 }
    }

    /// Adds the events that have been written since the last read.
    pub fn read_new(&mut self) {
        self.read_up_to(u64::MAX);
    }

    /// Like `read_on`, within the file's first `length` bytes.
    pub fn read_up_to(&mut self, length: u64) {
        let Ok((bytes, is_rewritten)) = self.new_bytes(length) else { return };
        let mut removed = 0;
        if is_rewritten {
            removed = std::mem::take(&mut self.count).saturating_sub(self.entries.len());
            self.entries.clear();
        }
        self.add_lines(&bytes);
        self.entries.drain(..removed.min(self.entries.len()));
    }

    /// The unread bytes up to `length`, or the whole file and `true` if it was rewritten. A failure changes nothing.
    fn new_bytes(&mut self, length: u64) -> io::Result<(Vec<u8>, bool)> {
        let mut tail = self.tail.clone();
        let (file, is_rewritten) = tail.open(&self.folder)?;
        let limit = if is_rewritten { u64::MAX } else { length.saturating_sub(tail.offset) };
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes)?;
        self.tail = tail;
        Ok((bytes, is_rewritten))
    }

    fn add_lines(&mut self, bytes: &[u8]) {
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            let entry = parse_line(line);
            // The rest of an incomplete last line may still be written.
            if entry.is_some() || line.ends_with(b"\n") {
                self.tail.offset += line.len() as u64;
            }
            self.count += usize::from(entry.is_some());
            self.entries.extend(entry);
        }
    }

    pub fn name(&self) -> String {
        run_name(&self.folder)
    }

    /// The events, in which every observed page is empty.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> + ExactSizeIterator + Clone {
        self.entries.iter().map(|entry| &entry.event)
    }

    pub fn kinds(&self) -> impl DoubleEndedIterator<Item = &EventKind> + ExactSizeIterator + Clone {
        self.events().map(|event| &event.kind)
    }

    /// The event as it was emitted, with its page.
    pub fn event(&self, entry: &Entry) -> Result<Event, ReadError> {
        let mut event = entry.event.clone();
        if let (EventKind::Observed { page, .. }, Some(blob)) = (&mut event.kind, &entry.page) {
            *page = Arc::new(self.json(blob)?);
        }
        Ok(event)
    }

    /// The events that the front end of a resumed or forked run is sent again. One whose page is missing is left out.
    pub fn past(&self) -> Vec<Event> {
        let events = self.entries.iter().filter_map(|entry| self.event(entry).ok());
        events.filter(|event| event.kind != EventKind::RunEnded).collect()
    }

    /// The observation at `position`. With none, it is an empty page.
    pub fn page_at(&self, position: Option<usize>) -> Result<Observation, ReadError> {
        let blob = position.and_then(|position| self.entries[position].page.as_ref());
        blob.map_or_else(|| Ok(Observation::default()), |blob| self.json(blob))
    }

    /// Keeps only the events of the run's first agent.
    pub fn without_workers(mut self) -> Self {
        self.entries.retain(|entry| entry.event.source.parent.is_none());
        self
    }

    pub fn blob(&self, id: &BlobId) -> Result<Vec<u8>, ReadError> {
        let content = blob_file(&self.folder, &id.0).and_then(|file| fs::read(file).ok());
        content.ok_or_else(|| ReadError::Missing(id.0.clone()))
    }

    pub fn json<T: DeserializeOwned>(&self, id: &BlobId) -> Result<T, ReadError> {
        serde_json::from_slice(&self.blob(id)?).map_err(|_| ReadError::Missing(id.0.clone()))
    }
}

fn parse_line(line: &[u8]) -> Option<Entry> {
    if let Ok(mut event) = serde_json::from_slice::<Event>(line) {
        if let EventKind::Acted { outcome, .. } = &mut event.kind {
            upgrade(outcome);
        }
        return Some(Entry { event, page: None });
    }
    let ObservedLine { at, source, inherited, id, page, .. } = serde_json::from_slice(line).ok()?;
    let kind = EventKind::Observed { id, page: Arc::default() };
    Some(Entry { event: Event { at, source, inherited, kind }, page: Some(page) })
}

/// The first release stored these two facts only in an outcome's text. Its wording is fixed, whatever today's is.
fn upgrade(outcome: &mut Outcome) {
    outcome.http_error |= outcome.navigated && outcome.text.contains("The server answered with");
    if outcome.final_page.is_none() && outcome.text.starts_with("Status: ") {
        outcome.final_page = outcome.text.rsplit_once("\nFinal page:").map(|(_, page)| page.to_owned());
    }
}
