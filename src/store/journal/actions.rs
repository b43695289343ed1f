//! A stored run's actions, each gathered from its proposal, its decision and its outcome.

use std::collections::{BTreeSet, HashMap};

use super::{Journal, ReadError};
use crate::protocol::{Action, Decider, Decision, EventKind, Observation, Outcome, Subject};

/// Places are indexes of the journal's entries.
#[derive(Clone, Debug)]
pub struct StoredAction {
    /// The place of its proposal.
    pub at: usize,
    /// The place at which its browser began: 0, or that of a `Reopened` event.
    pub reopened_at: usize,
    pub agent: u32,
    pub step: Option<u32>,
    pub proposed: Action,
    /// Names what was proposed.
    pub summary: String,
    /// Absent if it was withdrawn, or still waited when the run ended.
    pub decision: Option<(Decision, Decider)>,
    pub outcome: Option<Outcome>,
    /// The observation whose tags [`StoredAction::action`] uses.
    pub before: Option<usize>,
    /// The last observation that followed it, or else the one that still held.
    pub after: Option<usize>,
    /// The user dropped a request that it set off.
    pub dropped: bool,
    /// A resumed or forked run did it on its way back to the page.
    pub retraced: bool,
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
        self.was_approved() && !self.dropped && self.outcome.as_ref().is_some_and(|outcome| outcome.ok)
    }
}

impl Journal {
    /// In order. A proposal that came back after a change is one action with the one that it followed.
    pub fn stored_actions(&self) -> Vec<StoredAction> {
        let agents: BTreeSet<_> = self.entries.iter().map(|entry| entry.event.source.agent).collect();
        let mut stored_actions: Vec<_> = agents.into_iter().flat_map(|agent| self.actions_of(agent)).collect();
        stored_actions.sort_by_key(|stored| stored.at);
        stored_actions
    }

    fn actions_of(&self, agent: u32) -> Vec<StoredAction> {
        let (mut stored_actions, mut pages) = (Vec::<StoredAction>::new(), HashMap::new());
        // The last action's proposal and the page that the user saw with it, while its browser lives.
        let (mut current, mut shown) = (None, None);
        let (mut latest, mut reopened_at, mut retracing, mut requests) = (None, 0, false, Vec::new());
        for (at, entry) in self.entries.iter().enumerate() {
            let open = stored_actions.last_mut().filter(|_| current.is_some());
            match (&entry.event.kind, open) {
                (EventKind::Reopened { .. }, _) => (current, latest, reopened_at, retracing) = (None, None, at, true),
                (EventKind::Retraced { .. }, _) => retracing = false,
                _ if entry.event.source.agent != agent => {}
                (EventKind::Observed { id, .. }, open) => {
                    pages.insert(*id, at);
                    latest = Some(at);
                    open.into_iter().for_each(|stored| stored.after = latest);
                }
                (EventKind::Proposed { step, proposal, .. }, open) => {
                    let Subject::Action { action, observation, .. } = &proposal.subject else {
                        requests.extend(matches!(proposal.subject, Subject::Requests { .. }).then_some(proposal.id));
                        continue;
                    };
                    let before = pages.get(observation).copied();
                    (current, shown) = (Some(proposal.id), latest);
                    requests.clear();
                    match open.filter(|_| proposal.changed.is_some()) {
                        Some(stored) => {
                            stored.decision.take_if(|(decision, _)| *decision == Decision::Approve);
                            (stored.before, stored.outcome) = (before, None);
                        }
                        None => stored_actions.push(StoredAction {
                            at,
                            reopened_at,
                            agent,
                            step: *step,
                            proposed: action.clone(),
                            summary: proposal.summary.clone(),
                            decision: None,
                            outcome: None,
                            before,
                            after: latest,
                            dropped: false,
                            retraced: retracing,
                        }),
                    }
                }
                (EventKind::Decided { proposal, decision, by }, Some(stored)) if current == Some(*proposal) => {
                    if let Decision::Edit { .. } = decision {
                        stored.before = shown;
                    }
                    // To approve an edit that came back leaves it an edit.
                    if *decision != Decision::Approve || stored.decision.is_none() {
                        stored.decision = Some((decision.clone(), by.clone()));
                    }
                }
                (EventKind::Decided { proposal, decision: Decision::Reject { .. }, by }, Some(stored)) => {
                    stored.dropped |= *by == Decider::Person && requests.contains(proposal);
                }
                (EventKind::Acted { proposal, outcome, .. }, Some(stored)) if current == Some(*proposal) => {
                    stored.outcome = Some(outcome.clone());
                }
                _ => {}
            }
        }
        stored_actions
    }

    /// The observation at a place. With no place, it is an empty page.
    pub fn page_at(&self, place: Option<usize>) -> Result<Observation, ReadError> {
        let Some(blob) = place.and_then(|place| self.entries[place].page.as_ref()) else {
            return Ok(Observation::default());
        };
        serde_json::from_slice(&self.blob(blob)?).map_err(|_| ReadError::Missing(blob.0.clone()))
    }

    pub fn kinds(&self) -> impl DoubleEndedIterator<Item = &EventKind> + ExactSizeIterator + Clone {
        self.entries.iter().map(|entry| &entry.event.kind)
    }

    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Leaves only the events of the run's first agent.
    pub fn without_workers(mut self) -> Self {
        self.entries.retain(|entry| entry.event.source.parent.is_none());
        self
    }

    /// The place at which `step` begins.
    pub fn place_of(&self, wanted: u32) -> Option<usize> {
        self.kinds().position(|kind| matches!(kind, EventKind::ModelRequested { step, .. } if *step == wanted))
    }
}
