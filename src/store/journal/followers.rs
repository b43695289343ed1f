//! Follows a run while it is written. A follower reads the journal itself and is sent only its length, so a slow
//! follower loses no stored event and blocks nothing.

use std::{fs, path::Path};

use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;

use super::{Recorder, events_file};
use crate::protocol::{Event, EventKind, SetupState};

/// A follower that is more updates behind than this skips to the present.
const BACKLOG: usize = 256;

/// The journal is now `length` bytes long, and was followed by these events, which no journal holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Update {
    pub length: u64,
    pub transient: Vec<Event>,
}

#[derive(Default)]
pub(super) struct Followers {
    /// Absent while there is no follower.
    updates: Option<broadcast::Sender<Update>>,
    setup: Option<SetupState>,
}

pub struct Follower {
    recorder: Recorder,
    updates: Option<broadcast::Receiver<Update>>,
}

impl Recorder {
    pub fn follow(&self) -> Follower {
        Follower { recorder: self.clone(), updates: None }
    }
}

impl Follower {
    /// The first update describes the present. Cancelling loses nothing.
    pub async fn next(&mut self) -> Update {
        if let Some(updates) = &mut self.updates
            && let Ok(update) = updates.recv().await
        {
            return update;
        }
        let mut inner = self.recorder.lock();
        // If the write fails, the next event tries again and reports it.
        let _ = inner.keep();
        self.updates = Some(inner.followers.updates.get_or_insert_with(|| broadcast::Sender::new(BACKLOG)).subscribe());
        let setup = inner.followers.setup.clone().map(|state| Event::new(0, EventKind::SetupChanged { state }));
        let phases = inner.phases.iter().map(|(&agent, &phase)| {
            let mut event = Event::new(0, EventKind::PhaseChanged { phase });
            event.source.agent = agent;
            event
        });
        Update { length: journal_length(inner.writer.folder()), transient: setup.into_iter().chain(phases).collect() }
    }
}

impl Followers {
    /// `event` has been masked, and written to the journal of `run` unless it is transient.
    pub(super) fn notify(&mut self, event: &Event, run: &Path) {
        match &event.kind {
            EventKind::SetupChanged { state } => self.setup = Some(state.clone()),
            EventKind::ModelReady { .. } => self.setup = None,
            _ => {}
        }
        self.updates.take_if(|updates| updates.receiver_count() == 0);
        if let Some(updates) = &self.updates {
            let transient = Vec::from_iter(event.kind.is_transient().then(|| event.clone()));
            drop(updates.send(Update { length: journal_length(run), transient }));
        }
    }
}

fn journal_length(run: &Path) -> u64 {
    fs::metadata(events_file(run)).map_or(0, |file| file.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        protocol::{Level, Phase},
        store::journal::Journal,
    };

    #[tokio::test]
    async fn a_follower_that_falls_behind_misses_no_stored_event() {
        let data = tempfile::TempDir::new().unwrap();
        let recorder = Recorder::new(data.path(), None);
        let mut journal = Journal::unread(&data.path().join("runs").join(recorder.run()));
        recorder.notice(Level::Info, "before anyone followed");
        let mut follower = recorder.follow();
        let first = follower.next().await;

        recorder.phase(Phase::Thinking);
        (0..2 * BACKLOG).for_each(|count| recorder.notice(Level::Info, count.to_string()));
        journal.read_up_to(first.length);
        assert_eq!(journal.entries.len(), 1);

        let present = follower.next().await;
        journal.read_up_to(present.length);
        assert_eq!(journal.entries.len(), 1 + 2 * BACKLOG);
        assert_eq!(present.transient[0].kind, EventKind::PhaseChanged { phase: Phase::Thinking });
    }

    #[tokio::test]
    async fn updates_stop_when_the_last_follower_leaves() {
        let data = tempfile::TempDir::new().unwrap();
        let recorder = Recorder::new(data.path(), None);
        recorder.follow().next().await;
        recorder.notice(Level::Info, "after");
        assert!(recorder.lock().followers.updates.is_none());
    }
}
