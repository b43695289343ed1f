//! One indexed reading of a journal: its tasks, model calls, actions and observations, each linked to the others.
//! The debugger, the exports and recipes read a run through it. A *position* is an index into the journal's entries.

mod index;
mod records;
#[cfg(test)]
mod tests;

use std::{ops::Deref, path::Path, sync::Arc};

use self::index::Index;
pub use self::records::{BrowserSession, StoredAction, StoredCall, StoredObservation, StoredTask};
use super::{
    journal::{Journal, ReadError},
    run_state::Totals,
};
use crate::protocol::{EventKind, Reply};

/// It dereferences to its [`Journal`], which has the events and blobs.
pub struct RunLog {
    journal: Journal,
    index: Index,
}

impl From<Journal> for RunLog {
    fn from(journal: Journal) -> Self {
        let mut index = Index::default();
        index.catch_up(&journal);
        Self { journal, index }
    }
}

impl Deref for RunLog {
    type Target = Journal;

    fn deref(&self) -> &Journal {
        &self.journal
    }
}

impl RunLog {
    pub fn open(folder: &Path) -> Result<Self, ReadError> {
        Journal::open(folder).map(Self::from)
    }

    /// Adds what has been written since, by this process or another.
    pub fn catch_up(&mut self) {
        self.journal.read_new();
        self.index.catch_up(&self.journal);
    }

    /// The user's tasks, without the jobs of workers.
    pub fn tasks(&self) -> impl DoubleEndedIterator<Item = &StoredTask> {
        self.index.tasks.iter().filter(|task| task.agent == 0)
    }

    pub fn last_task(&self) -> Option<&StoredTask> {
        self.tasks().next_back()
    }

    /// The task or job that `agent` had at `position`.
    pub fn task_at(&self, agent: u32, position: usize) -> Option<&StoredTask> {
        up_to(&self.index.tasks, position, |task| task.position).iter().rfind(|task| task.agent == agent)
    }

    /// The text of that task, as it was worded at `position`.
    pub fn task_text_at(&self, agent: u32, position: usize) -> Option<Arc<str>> {
        let task = self.task_at(agent, position)?;
        let reworded = task.rewordings.iter().rfind(|(since, _)| *since <= position);
        Some(reworded.map_or(&task.text, |(_, text)| text).clone())
    }

    /// One for each request of a step. A step that fell back to another model has several.
    pub fn calls(&self) -> &[StoredCall] {
        &self.index.calls
    }

    /// The call whose request is at `position`.
    pub fn call_at(&self, position: usize) -> Option<&StoredCall> {
        up_to(self.calls(), position, |call| call.position).last().filter(|call| call.position == position)
    }

    /// The reply to `call`, and the milliseconds that it took.
    pub fn reply(&self, call: &StoredCall) -> Option<(&Reply, u64)> {
        match &self.entries[call.reply?].event.kind {
            EventKind::ModelReplied { reply, millis, .. } => Some((reply, *millis)),
            _ => None,
        }
    }

    /// The positions of the consultations that belong to the request at `position`, which may still be unsent.
    pub fn consultations(&self, position: usize) -> &[usize] {
        match self.call_at(position) {
            Some(call) => &call.consultations,
            None => self.index.early_consultations(self.entries[position].event.source.agent),
        }
    }

    /// In the order in which they were proposed.
    pub fn actions(&self) -> &[StoredAction] {
        &self.index.actions
    }

    /// The action whose first proposal is at `position`.
    pub fn action_at(&self, position: usize) -> Option<&StoredAction> {
        up_to(self.actions(), position, |action| action.at).last().filter(|action| action.at == position)
    }

    /// The actions that the reply to `call` proposed.
    pub fn actions_of(&self, call: &StoredCall) -> impl Iterator<Item = &StoredAction> {
        call.actions.clone().into_iter().map(|index| &self.index.actions[index])
    }

    /// The latest observation that `agent` had made at `position`.
    pub fn observation_at(&self, agent: u32, position: usize) -> Option<&StoredObservation> {
        up_to(&self.index.observations, position, |seen| seen.position).iter().rfind(|seen| seen.agent == agent)
    }

    /// One for the run's start, and one for each time that it was resumed or forked. Never empty.
    pub fn sessions(&self) -> &[BrowserSession] {
        &self.index.sessions
    }

    /// The first agent's latest model.
    pub fn model(&self) -> Option<&str> {
        self.index.model.as_deref()
    }

    /// What the run paid for itself, and so not what a fork copied.
    pub fn spent(&self) -> Totals {
        self.index.spent
    }
}

/// The `records`, which are in order, that begin at or before `position`.
fn up_to<T>(records: &[T], position: usize, position_of: fn(&T) -> usize) -> &[T] {
    &records[..records.partition_point(|record| position_of(record) <= position)]
}
