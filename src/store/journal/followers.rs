//! Following a run while it is written. A follower reads the journal itself, and is told only how far
//! that has got, so one that falls behind loses nothing lasting and holds nothing up.

use std::fs;

use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::{self, error::RecvError};

use super::{Inner, Recorder};
use crate::protocol::{Event, EventKind, SetupState};

/// A follower that is more beats behind than this skips to the present.
const BACKLOG: usize = 256;

/// The journal is now `length` bytes long, and then came these events, which no journal holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Update {
    pub length: u64,
    pub transient: Vec<Event>,
}

#[derive(Default)]
pub(super) struct Followers {
    /// Absent while nobody follows.
    beats: Option<broadcast::Sender<Update>>,
    setup: Option<SetupState>,
}

pub struct Follower {
    recorder: Recorder,
    beats: Option<broadcast::Receiver<Update>>,
}

impl Recorder {
    pub fn tap(&self) -> Follower {
        Follower { recorder: self.clone(), beats: None }
    }
}

impl Follower {
    /// The first beat tells of the present. Cancelling loses nothing.
    pub async fn next(&mut self) -> Update {
        if let Some(beats) = &mut self.beats {
            match beats.recv().await {
                Ok(beat) => return beat,
                Err(RecvError::Lagged(_) | RecvError::Closed) => {}
            }
        }
        let mut inner = self.recorder.lock();
        if !std::mem::replace(&mut inner.worth_keeping, true) && !inner.ended {
            // If the disk refuses, the next event tries again and says so.
            let _ = inner.store.flush();
        }
        self.beats = Some(inner.followers.beats.get_or_insert_with(|| broadcast::Sender::new(BACKLOG)).subscribe());
        let setup = inner.followers.setup.clone().map(|state| Event::new(0, EventKind::SetupChanged { state }));
        let phases = inner.phases.iter().map(|(&agent, &phase)| {
            let mut event = Event::new(0, EventKind::PhaseChanged { phase });
            event.source.agent = agent;
            event
        });
        Update { length: inner.length(), transient: setup.into_iter().chain(phases).collect() }
    }
}

impl Inner {
    /// `event` is masked, and written if it is to be.
    pub(super) fn beat(&mut self, event: &Event) {
        match &event.kind {
            EventKind::SetupChanged { state } => self.followers.setup = Some(state.clone()),
            EventKind::ModelReady { .. } => self.followers.setup = None,
            _ => {}
        }
        self.followers.beats.take_if(|beats| beats.receiver_count() == 0);
        if let Some(beats) = &self.followers.beats {
            let transient = Vec::from_iter(event.kind.is_transient().then(|| event.clone()));
            drop(beats.send(Update { length: self.length(), transient }));
        }
    }

    fn length(&self) -> u64 {
        fs::metadata(self.store.folder().join("journal.jsonl")).map_or(0, |file| file.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        protocol::{Level, Phase},
        store::journal::Journal,
    };

    #[tokio::test]
    async fn a_follower_that_falls_behind_skips_to_the_present_and_misses_no_lasting_event() {
        let data = tempfile::TempDir::new().unwrap();
        let recorder = Recorder::new(data.path(), None);
        let mut journal = Journal::unread(&data.path().join("runs").join(recorder.run()));
        recorder.notice(Level::Info, "before anyone followed");
        let mut tap = recorder.tap();
        let first = tap.next().await;

        recorder.phase(Phase::Thinking);
        (0..2 * BACKLOG).for_each(|count| recorder.notice(Level::Info, count.to_string()));
        journal.read_up_to(first.length);
        assert_eq!(journal.entries.len(), 1);

        let present = tap.next().await;
        journal.read_up_to(present.length);
        assert_eq!(journal.entries.len(), 1 + 2 * BACKLOG);
        assert_eq!(present.transient[0].kind, EventKind::PhaseChanged { phase: Phase::Thinking });

        drop(tap);
        recorder.notice(Level::Info, "after");
        assert!(recorder.lock().followers.beats.is_none());
    }
}
