//! The records of a [`RunLog`](super::RunLog). Each gathers the events that belong together, mostly by their positions.

use std::sync::Arc;

use crate::{
    protocol::{Action, BlobId, Decider, Decision, Outcome, Status},
    store::run_state::ScriptProgress,
};

/// A task of the user's, or a worker's job.
pub struct StoredTask {
    pub position: usize,
    pub agent: u32,
    pub text: Arc<str>,
    /// Each later wording, with the position from which it applies.
    pub(super) rewordings: Vec<(usize, Arc<str>)>,
    /// Absent while it runs, and if the process was killed.
    pub status: Option<Status>,
}

/// A step's request to a model, with what came of it.
pub struct StoredCall {
    pub position: usize,
    pub agent: u32,
    pub step: u32,
    /// The position of the observation that the model was shown.
    pub page: Option<usize>,
    /// The position of the reply.
    pub reply: Option<usize>,
    /// The earlier step whose alternative answer the user chose as this one's reply.
    pub adopted_from: Option<u32>,
    /// The positions of the validator's and the typist's requests and replies. A task's first call also has those
    /// that came before it.
    pub(super) consultations: Vec<usize>,
    /// Indexes into the log's actions.
    pub(super) actions: Vec<usize>,
}

pub struct StoredObservation {
    pub position: usize,
    pub agent: u32,
    /// Each with its position. After an action, the same text may get another screenshot.
    pub screenshots: Vec<(usize, BlobId)>,
}

/// The part of a run that one browser served.
#[derive(Default)]
pub struct BrowserSession {
    /// 0, or the position of its `Reopened` event.
    pub position: usize,
    pub is_fork: bool,
    /// It has not finished repeating the actions that lead back to the page.
    pub is_retracing: bool,
    /// The position of its last observation.
    pub last_page: Option<usize>,
}

/// An action with its decision and outcome. A proposal that came back because the page changed is the same action.
#[derive(Clone, Debug)]
pub struct StoredAction {
    /// The position of its first proposal.
    pub at: usize,
    /// The position of its [`BrowserSession`].
    pub session: usize,
    pub agent: u32,
    pub step: Option<u32>,
    pub proposed: Action,
    /// One line that describes what was proposed.
    pub summary: String,
    /// Absent if it was withdrawn, or still waited when the run ended.
    pub decision: Option<(Decision, Decider)>,
    pub outcome: Option<Outcome>,
    /// The position of the observation whose tags [`StoredAction::action`] uses.
    pub before: Option<usize>,
    /// The position of the last observation that followed it, or else of the one that was still current.
    pub after: Option<usize>,
    /// The user rejected a request that it caused.
    pub request_rejected: bool,
    /// A resumed or forked run repeated it to get back to the page.
    pub retraced: bool,
    /// For a script that was started, how far it got.
    pub script: Option<ScriptProgress>,
}

impl StoredAction {
    /// What ran, or would have.
    pub fn action(&self) -> &Action {
        match &self.decision {
            Some((Decision::Edit { action }, _)) => action,
            _ => &self.proposed,
        }
    }

    pub fn was_approved(&self) -> bool {
        matches!(self.decision, Some((Decision::Approve | Decision::Edit { .. }, _)))
    }

    pub fn worked(&self) -> bool {
        self.was_approved() && !self.request_rejected && self.outcome.as_ref().is_some_and(|outcome| outcome.ok)
    }
}
