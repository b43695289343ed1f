//! The record of a run. Every event passes the [`Recorder`], which masks it, writes it down and
//! then hands it to the front end. It knows nothing of what the events mean.

mod actions;
mod continuation;
mod find;
mod flush;
mod followers;
mod lock;
pub mod prune;
mod read;
mod scrub;
pub mod side_files;
mod store;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

pub use self::read::{Journal, ReadError, StoredPrompt};
use self::store::Store;
pub use self::{
    actions::StoredAction,
    continuation::ForkPrefix,
    find::{find, names},
    followers::Update,
    lock::{JournalLock, in_progress},
};
use crate::protocol::{BlobId, Event, EventKind, Level, Message, ObservationId, Phase, RequestRecord, Source};
use crate::secrets::Secrets;

/// The version of the stored format.
pub const FORMAT: u32 = 1;
/// The role in which prompts are asked again and checked. A journal that starts in it holds only their bills.
pub const DEBUGGER: &str = "debugger";

/// Holds a folder for each run, under its name.
pub fn runs(data: &Path) -> PathBuf {
    data.join("runs")
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("The journal in {folder} cannot be written: {cause}.")]
pub struct JournalError {
    folder: String,
    cause: String,
}

/// One agent's handle on a run's events. All the handles of a run share one journal and one order.
#[derive(Clone)]
pub struct Recorder {
    inner: Arc<Mutex<Inner>>,
    source: Source,
}

struct Inner {
    run: String,
    store: Store,
    secrets: Secrets,
    /// The revisions of `secrets` that the run began with, and that nothing stored holds any more.
    first_revision: usize,
    scrubbed: usize,
    /// Nothing is written until a task, an action or a bill shows that the run is worth keeping.
    worth_keeping: bool,
    failing: bool,
    ended: bool,
    phases: HashMap<u32, Phase>,
    last: HashMap<Source, Last>,
    listener: Option<mpsc::UnboundedSender<Event>>,
    followers: followers::Followers,
}

/// The messages that an agent last sent in one role.
#[derive(Clone, Default)]
struct Last {
    request: Vec<BlobId>,
    prompt: Vec<BlobId>,
}

/// An `Observed` event as it is stored, with a blob in place of its page.
#[derive(Serialize)]
struct StoredObservation<'a> {
    at: u64,
    #[serde(flatten)]
    source: &'a Source,
    r#type: &'static str,
    id: ObservationId,
    page: BlobId,
}

/// The head of a stored prompt.
#[derive(Serialize, Deserialize)]
struct StoredHead {
    instructions: String,
}

/// A message as it is stored, with a blob in place of its picture.
#[derive(Serialize, Deserialize)]
struct StoredMessage<M> {
    #[serde(flatten)]
    message: M,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    image: Option<BlobId>,
}

impl Recorder {
    /// Names a new run under the `data` folder. It touches no file yet.
    pub fn new(data: &Path, listener: Option<mpsc::UnboundedSender<Event>>) -> Self {
        let salt = RandomState::new().hash_one(std::process::id()) & 0xff_ffff;
        let run = format!("{}-{salt:06x}", chrono::Utc::now().format("%Y%m%d-%H%M%S"));
        let inner = Inner {
            store: Store::new(runs(data).join(&run)),
            run,
            secrets: Secrets::default(),
            first_revision: 0,
            scrubbed: 0,
            worth_keeping: false,
            failing: false,
            ended: false,
            phases: HashMap::new(),
            last: HashMap::new(),
            listener,
            followers: followers::Followers::default(),
        };
        Self { inner: Arc::new(Mutex::new(inner)), source: Source::default() }
    }

    /// The same agent's handle for what it does in another role.
    pub fn in_role(&self, role: &str) -> Self {
        Self { inner: self.inner.clone(), source: Source { role: role.into(), ..self.source.clone() } }
    }

    /// The handle of an agent that works for this one.
    pub fn of_worker(&self, agent: u32, role: &str) -> Self {
        Self { inner: self.inner.clone(), source: Source { agent, parent: Some(self.source.agent), role: role.into() } }
    }

    pub fn agent(&self) -> u32 {
        self.source.agent
    }

    /// Masks `secrets` in every event from now on. One that is learned later is also removed from what is stored.
    pub fn masking(self, secrets: Secrets) -> Self {
        let mut inner = self.lock();
        (inner.first_revision, inner.scrubbed) = (secrets.revision(), secrets.revision());
        inner.secrets = secrets;
        drop(inner);
        self
    }

    pub fn secrets(&self) -> Secrets {
        self.lock().secrets.clone()
    }

    pub fn run(&self) -> String {
        self.lock().run.clone()
    }

    /// Records an event. If the disk refuses it, it is written with the next one that succeeds.
    pub fn emit(&self, kind: EventKind) {
        let _ = self.commit(kind);
    }

    /// Records an event, and says whether it and all before it have been written.
    pub fn commit(&self, kind: EventKind) -> Result<(), JournalError> {
        let mut inner = self.lock();
        let written = inner.record(&self.source, kind);
        if let Err(error) = &written
            && !std::mem::replace(&mut inner.failing, true)
        {
            let _ = inner.record(&self.source, EventKind::Notice { level: Level::Warning, text: error.to_string() });
        }
        written
    }

    pub fn notice(&self, level: Level, text: impl Into<String>) {
        self.emit(EventKind::Notice { level, text: text.into() });
    }

    pub fn phase(&self, phase: Phase) {
        let before = self.lock().phases.insert(self.source.agent, phase).unwrap_or_default();
        if before != phase {
            self.emit(EventKind::PhaseChanged { phase });
        }
    }

    /// Stores content for an event that is about to name it.
    pub fn blob(&self, content: &[u8]) -> BlobId {
        self.lock().store.add_blob(content)
    }

    /// Stores a model request, leaving out the messages that it shares with the one before.
    pub fn request(&self, head: &Value, messages: &[impl Serialize]) -> RequestRecord {
        let mut inner = self.lock();
        let head = inner.add_json(head);
        let all: Vec<_> = messages.iter().map(|message| inner.add_json(message)).collect();
        difference(head, all, &mut inner.last.entry(self.source.clone()).or_default().request)
    }

    /// Like `request`, for the prompt that the request was made from.
    pub fn prompt(&self, instructions: &str, messages: &[Message]) -> RequestRecord {
        let mut inner = self.lock();
        let head = inner.add_json(&StoredHead { instructions: instructions.into() });
        let all = messages.iter().map(|message| {
            let image = match message {
                Message::User { image: Some(image), .. } => Some(inner.store.add_blob(image)),
                _ => None,
            };
            inner.add_json(&StoredMessage { message, image })
        });
        let all = all.collect();
        difference(head, all, &mut inner.last.entry(self.source.clone()).or_default().prompt)
    }

    /// Lets `store` record a request that may never be sent, which the next one therefore does not build on.
    pub fn aside<T>(&self, store: impl FnOnce() -> T) -> T {
        let before = self.lock().last.get(&self.source).cloned().unwrap_or_default();
        let stored = store();
        self.lock().last.insert(self.source.clone(), before);
        stored
    }

    pub fn has_ended(&self) -> bool {
        self.lock().ended
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock()
    }
}

impl Inner {
    fn record(&mut self, source: &Source, kind: EventKind) -> Result<(), JournalError> {
        // A background task may still finish after the end, which must stay the last event.
        if self.ended {
            return Ok(());
        }
        kind.users_words().inspect(|words| self.secrets.hear(words));
        self.scrub(source);
        self.ended = kind == EventKind::RunEnded;
        self.worth_keeping |=
            matches!(kind, EventKind::TaskStarted { .. } | EventKind::Proposed { .. } | EventKind::CallBilled { .. });
        let at = u64::try_from(chrono::Utc::now().timestamp_millis()).unwrap_or_default();
        // The browser has masked a page, and the model's view of it must stay the same as this one.
        let kind = if let EventKind::Observed { .. } = kind { kind } else { self.secrets.mask_all(kind) };
        let event = Event { at, source: source.clone(), inherited: false, kind };
        let written = if event.kind.is_transient() { Ok(()) } else { self.write(&event) };
        self.beat(&event);
        if let Some(listener) = &self.listener {
            let _ = listener.send(event);
        }
        if self.ended {
            self.listener = None;
            self.store.release();
        }
        written
    }

    /// Removes the secrets that were learned since the last event from this run, and from whatever else holds them.
    fn scrub(&mut self, source: &Source) {
        let revision = self.secrets.revision();
        if revision == self.scrubbed || !self.worth_keeping || self.store.flush().is_err() {
            return;
        }
        self.scrubbed = revision;
        let failed = self.store.scrub(&self.secrets).err();
        let mut problems =
            Vec::from_iter(failed.map(|cause| format!("A secret could not be removed from this run: {cause}.")));
        if let Some(data) =
            self.store.folder().ancestors().nth(2).filter(|data| self.store.folder().starts_with(runs(data)))
        {
            problems.extend(scrub::others(data, &self.run, &self.secrets));
        }
        for text in problems {
            let _ = self.record(source, EventKind::Notice { level: Level::Warning, text });
        }
    }

    /// Until a secret is learned, all that is sent to a model was masked on its way in.
    fn add_json(&mut self, value: &impl Serialize) -> BlobId {
        if self.secrets.revision() == self.first_revision {
            return self.store.add_blob(&json(value));
        }
        self.store.add_masked(&json(value), &self.secrets)
    }

    fn write(&mut self, event: &Event) -> Result<(), JournalError> {
        let line = match &event.kind {
            EventKind::Observed { id, page } => {
                let page = self.add_json(page);
                json(&StoredObservation { at: event.at, source: &event.source, r#type: "observed", id: *id, page })
            }
            _ => json(event),
        };
        self.store.add_line(&line);
        if self.worth_keeping {
            self.store.flush().map_err(|cause| JournalError {
                folder: self.store.folder().display().to_string(),
                cause: cause.to_string(),
            })?;
            self.failing = false;
        }
        Ok(())
    }
}

fn difference(head: BlobId, all: Vec<BlobId>, last: &mut Vec<BlobId>) -> RequestRecord {
    let kept = all.iter().zip(&*last).take_while(|(new, old)| new == old).count();
    let added = all[kept..].to_vec();
    *last = all;
    RequestRecord { head, kept, added }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("protocol types have only text keys")
}
