//! Reads a stored run. Blobs are read only when asked for, so that a long run opens quickly.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{FORMAT, StoredHead, StoredMessage};
use crate::{
    platform::FileId,
    protocol::{BlobId, Event, EventKind, Message, ObservationId, RequestRecord, Source},
};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ReadError {
    #[error("Could not read {0}: {1}.")]
    Unreadable(String, String),
    #[error("{0} is in format {1}, and this webagent-tui reads up to format {FORMAT}. Upgrade webagent-tui.")]
    Newer(String, u64),
    #[error("The blob {0} is missing or damaged.")]
    Missing(String),
}

pub struct Journal {
    pub folder: PathBuf,
    pub entries: Vec<Entry>,
    /// How many bytes `entries` stands for.
    taken: u64,
    /// How many entries that was, with those that the caller has taken away, and of which file.
    count: usize,
    file: Option<FileId>,
}

pub struct Entry {
    /// An `Observed` event holds an empty page here. [`Journal::event`] fills it in.
    pub event: Event,
    pub page: Option<BlobId>,
}

/// What a step asked, in no provider's form. The last message is the page.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredPrompt {
    pub instructions: String,
    pub messages: Vec<Message>,
}

#[derive(Deserialize)]
struct StoredObservation {
    at: u64,
    #[serde(flatten)]
    source: Source,
    #[serde(default)]
    inherited: bool,
    id: ObservationId,
    page: BlobId,
}

impl Journal {
    /// Passes over a line that is cut short, and an event that a later version added.
    pub fn open(folder: &Path) -> Result<Self, ReadError> {
        let path = folder.join("journal.jsonl");
        let name = path.display().to_string();
        let file = path.metadata().ok().map(|file| FileId::of(&file));
        let bytes = fs::read(&path).map_err(|error| ReadError::Unreadable(name.clone(), error.to_string()))?;
        let first: Option<Value> =
            bytes.split(|&byte| byte == b'\n').next().and_then(|line| serde_json::from_slice(line).ok());
        if let Some(format) = first.and_then(|first| first["format"].as_u64()).filter(|&n| n > FORMAT.into()) {
            return Err(ReadError::Newer(name, format));
        }
        let mut journal = Self { file, ..Self::unread(folder) };
        journal.take(&bytes);
        Ok(journal)
    }

    pub fn unread(folder: &Path) -> Self {
        Self { folder: folder.into(), entries: Vec::new(), taken: 0, count: 0, file: None }
    }

    /// Adds the events that have been written since.
    pub fn read_on(&mut self) {
        self.read_up_to(u64::MAX);
    }

    /// Like `read_on`, within the file's first `length` bytes.
    pub fn read_up_to(&mut self, length: u64) {
        let Ok(mut file) = File::open(self.folder.join("journal.jsonl")) else { return };
        let id = file.metadata().ok().map(|file| FileId::of(&file));
        // Removing a secret makes a new file with the same events, at other offsets and with other blobs.
        let is_rewritten = self.file.is_some() && self.file != id;
        let (from, length) = if is_rewritten { (0, u64::MAX) } else { (self.taken, length) };
        let mut bytes = Vec::new();
        if file.seek(SeekFrom::Start(from)).is_err()
            || file.take(length.saturating_sub(from)).read_to_end(&mut bytes).is_err()
        {
            return;
        }
        let mut gone = 0;
        if is_rewritten {
            gone = self.count.saturating_sub(self.entries.len());
            *self = Self::unread(&self.folder);
        }
        self.file = id;
        self.take(&bytes);
        self.entries.drain(..gone.min(self.entries.len()));
    }

    fn take(&mut self, bytes: &[u8]) {
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            let entry = entry(line);
            // The rest of a last line may be on its way.
            if entry.is_some() || line.ends_with(b"\n") {
                self.taken += line.len() as u64;
            }
            self.count += usize::from(entry.is_some());
            self.entries.extend(entry);
        }
    }

    /// The event as it was lived.
    pub fn event(&self, entry: &Entry) -> Result<Event, ReadError> {
        let mut event = entry.event.clone();
        if let (EventKind::Observed { page, .. }, Some(blob)) = (&mut event.kind, &entry.page) {
            *page = Arc::new(self.json(blob)?);
        }
        Ok(event)
    }

    pub fn blob(&self, id: &BlobId) -> Result<Vec<u8>, ReadError> {
        // A journal may come from someone else, and must not name a file outside its folder.
        let is_hash = id.0.bytes().all(|byte| byte.is_ascii_hexdigit());
        let content = is_hash.then(|| fs::read(self.folder.join("blobs").join(&id.0)).ok()).flatten();
        content.ok_or_else(|| ReadError::Missing(id.0.clone()))
    }

    /// The head and the messages of the exact request of `step`.
    pub fn request(&self, step: u32) -> Result<(Value, Vec<Value>), ReadError> {
        let (head, messages) = self.blobs_of(step, |request, _| Some(request))?;
        Ok((self.json(head)?, messages.into_iter().map(|id| self.json(id)).collect::<Result<_, _>>()?))
    }

    pub fn prompt(&self, step: u32) -> Result<StoredPrompt, ReadError> {
        let (head, messages) = self.blobs_of(step, |_, prompt| prompt)?;
        self.prompt_of(head, messages)
    }

    pub fn prompt_of(&self, head: &BlobId, messages: Vec<&BlobId>) -> Result<StoredPrompt, ReadError> {
        let messages = messages.into_iter().map(|id| {
            let json: Value = self.json(id)?;
            let is_typed = json.get("author").or(json.get("result")).is_some();
            let StoredMessage::<Message> { message, image: stored } =
                serde_json::from_value(json).map_err(|_| ReadError::Missing(id.0.clone()))?;
            let mut message = if is_typed { message } else { message.upgraded() };
            if let (Message::User { image, .. }, Some(stored)) = (&mut message, stored) {
                *image = Some(self.blob(&stored)?.into());
            }
            Ok(message)
        });
        let StoredHead { instructions } = self.json(head)?;
        Ok(StoredPrompt { instructions, messages: messages.collect::<Result<_, _>>()? })
    }

    fn blobs_of<'a>(
        &'a self,
        wanted: u32,
        pick: impl Fn(&'a RequestRecord, Option<&'a RequestRecord>) -> Option<&'a RequestRecord>,
    ) -> Result<(&'a BlobId, Vec<&'a BlobId>), ReadError> {
        let mut sent: HashMap<&Source, Vec<_>> = HashMap::new();
        for entry in &self.entries {
            if let EventKind::ModelRequested { step, request, prompt, .. } = &entry.event.kind
                && let Some(record) = pick(request, prompt.as_ref())
            {
                let messages = sent.entry(&entry.event.source).or_default();
                messages.truncate(record.kept);
                messages.extend(&record.added);
                if *step == wanted {
                    return Ok((&record.head, std::mem::take(messages)));
                }
            }
        }
        Err(ReadError::Missing(format!("of step {wanted}")))
    }

    pub fn json<T: DeserializeOwned>(&self, id: &BlobId) -> Result<T, ReadError> {
        serde_json::from_slice(&self.blob(id)?).map_err(|_| ReadError::Missing(id.0.clone()))
    }
}

fn entry(line: &[u8]) -> Option<Entry> {
    if let Ok(event) = serde_json::from_slice(line) {
        return Some(Entry { event, page: None });
    }
    let StoredObservation { at, source, inherited, id, page } = serde_json::from_slice(line).ok()?;
    let kind = EventKind::Observed { id, page: Arc::default() };
    Some(Entry { event: Event { at, source, inherited, kind }, page: Some(page) })
}
