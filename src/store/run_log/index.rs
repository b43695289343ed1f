//! The fold of a journal's events into the records of a [`RunLog`](super::RunLog).

use std::collections::HashMap;

use super::{BrowserSession, StoredAction, StoredCall, StoredObservation, StoredTask};
use crate::{
    protocol::{Decider, Decision, Event, EventKind, ObservationId, Proposal, ProposalId, Subject, ToolName},
    store::{
        journal::Journal,
        run_state::{ScriptProgress, Totals},
    },
};

#[derive(Default)]
pub struct Index {
    pub tasks: Vec<StoredTask>,
    pub calls: Vec<StoredCall>,
    pub actions: Vec<StoredAction>,
    pub observations: Vec<StoredObservation>,
    pub sessions: Vec<BrowserSession>,
    pub model: Option<String>,
    pub spent: Totals,
    cursors: HashMap<u32, Cursor>,
    /// How many entries have been folded.
    folded: usize,
}

/// The records of one agent that its next events add to.
#[derive(Default)]
struct Cursor {
    /// Indexes into `observations`.
    observations: HashMap<ObservationId, usize>,
    /// The position of its latest observation in this browser session.
    page: Option<usize>,
    /// An index into `calls`, until another task starts.
    call: Option<usize>,
    /// Consultations before a task's first call.
    early_consultations: Vec<usize>,
    action: Option<OpenAction>,
}

/// An agent's latest action, until its browser session ends.
struct OpenAction {
    /// An index into `actions`.
    index: usize,
    proposal: ProposalId,
    /// The page that the user saw with the proposal, whose tags an edit uses.
    shown: Option<usize>,
    /// The proposals of the requests that it caused.
    requests: Vec<ProposalId>,
}

impl Index {
    pub fn catch_up(&mut self, journal: &Journal) {
        if self.sessions.is_empty() {
            self.sessions.push(BrowserSession::default());
        }
        for (position, entry) in journal.entries.iter().enumerate().skip(self.folded) {
            self.add(position, &entry.event);
        }
        self.folded = journal.entries.len();
    }

    pub fn early_consultations(&self, agent: u32) -> &[usize] {
        self.cursors.get(&agent).map_or(&[], |cursor| &cursor.early_consultations)
    }

    fn add(&mut self, position: usize, event: &Event) {
        if !event.inherited {
            self.spent.record(&event.kind);
        }
        let agent = event.source.agent;
        let cursor = self.cursors.entry(agent).or_default();
        let call = cursor.call.map(|index| &mut self.calls[index]);
        let last_session = self.sessions.len() - 1;
        let mut tasks = self.tasks.iter_mut().rev().filter(|task| task.agent == agent);
        let action = cursor.action.as_ref().map(|open| &mut self.actions[open.index]);
        let script = action.filter(|action| action.outcome.is_none()).and_then(|action| action.script.as_mut());
        match &event.kind {
            EventKind::Reopened { forked, task, .. } => {
                if let Some(task) = tasks.next().filter(|_| *task) {
                    task.status = None;
                }
                self.reopen(position, forked.is_some());
            }
            EventKind::Retraced { .. } => self.sessions[last_session].is_retracing = false,
            EventKind::ModelReady { model, .. } if event.source.parent.is_none() => self.model = Some(model.clone()),
            EventKind::TaskStarted { text } | EventKind::WorkerHired { goal: text, .. } => {
                cursor.call = None;
                cursor.early_consultations.clear();
                let text = text.as_str().into();
                self.tasks.push(StoredTask { position, agent, text, rewordings: Vec::new(), status: None });
            }
            EventKind::TaskReworded { text } if let Some(task) = tasks.next() => {
                task.rewordings.push((position, text.as_str().into()));
            }
            EventKind::TaskEnded { status, .. } | EventKind::WorkerEnded { status, .. }
                if let Some(task) = tasks.next() =>
            {
                task.status = Some(*status);
            }
            EventKind::Observed { id, .. } => {
                cursor.observations.insert(*id, self.observations.len());
                cursor.page = Some(position);
                self.observations.push(StoredObservation { position, agent, screenshots: Vec::new() });
                self.sessions[last_session].last_page = Some(position);
                if let Some(open) = &cursor.action {
                    self.actions[open.index].after = Some(position);
                }
            }
            EventKind::ScreenshotTaken { observation, image }
                if let Some(&index) = cursor.observations.get(observation) =>
            {
                self.observations[index].screenshots.push((position, image.clone()));
            }
            EventKind::ModelRequested { step, .. } => {
                cursor.call = Some(self.calls.len());
                self.calls.push(StoredCall {
                    position,
                    agent,
                    step: *step,
                    page: cursor.page,
                    reply: None,
                    adopted_from: None,
                    consultations: std::mem::take(&mut cursor.early_consultations),
                    actions: Vec::new(),
                });
            }
            EventKind::ModelReplied { .. } if let Some(call) = call => call.reply = Some(position),
            EventKind::ReplyAdopted { from, .. } if let Some(call) = call => call.adopted_from = Some(*from),
            EventKind::Consulted { .. } | EventKind::ConsultReplied { .. } => {
                call.map_or(&mut cursor.early_consultations, |call| &mut call.consultations).push(position);
            }
            // What a script does belongs to the script's own action.
            kind if let Some(progress) = script.filter(|_| is_from_script(kind)) => progress.apply(kind),
            EventKind::Proposed { step, proposal, .. } => self.add_proposal(position, agent, *step, proposal),
            EventKind::Decided { proposal, decision, by } if let Some(open) = &cursor.action => {
                open.decide(&mut self.actions[open.index], *proposal, decision, by);
            }
            EventKind::Acted { proposal, outcome, .. }
                if let Some(open) = cursor.action.as_ref().filter(|open| open.proposal == *proposal) =>
            {
                self.actions[open.index].outcome = Some(outcome.clone());
            }
            _ => {}
        }
    }

    fn reopen(&mut self, position: usize, is_fork: bool) {
        self.sessions.push(BrowserSession { position, is_fork, is_retracing: true, last_page: None });
        for cursor in self.cursors.values_mut() {
            cursor.action = None;
            cursor.page = None;
        }
    }

    fn add_proposal(&mut self, position: usize, agent: u32, step: Option<u32>, proposal: &Proposal) {
        let cursor = self.cursors.entry(agent).or_default();
        let Subject::Action { action, observation, .. } = &proposal.subject else {
            if let (Subject::Requests { .. }, Some(open)) = (&proposal.subject, &mut cursor.action) {
                open.requests.push(proposal.id);
            }
            return;
        };
        let before = cursor.observations.get(observation).map(|&index| self.observations[index].position);
        let index = if let Some(open) = cursor.action.as_ref().filter(|_| proposal.changed.is_some()) {
            // It came back, so an approval no longer counts. An edit still does.
            let stored = &mut self.actions[open.index];
            stored.decision.take_if(|(decision, _)| *decision == Decision::Approve);
            stored.before = before;
            stored.outcome = None;
            open.index
        } else {
            if let Some(call) = cursor.call.map(|index| &mut self.calls[index]).filter(|call| Some(call.step) == step) {
                call.actions.push(self.actions.len());
            }
            let session = &self.sessions[self.sessions.len() - 1];
            self.actions.push(StoredAction {
                at: position,
                session: session.position,
                agent,
                step,
                proposed: action.clone(),
                summary: proposal.summary.clone(),
                decision: None,
                outcome: None,
                before,
                after: cursor.page,
                request_rejected: false,
                retraced: session.is_retracing,
                script: None,
            });
            self.actions.len() - 1
        };
        cursor.action = Some(OpenAction { index, proposal: proposal.id, shown: cursor.page, requests: Vec::new() });
    }
}

impl OpenAction {
    /// Applies a decision on the action itself, or on a request that it caused.
    fn decide(&self, stored: &mut StoredAction, proposal: ProposalId, decision: &Decision, by: &Decider) {
        if proposal != self.proposal {
            let is_users_rejection = matches!(decision, Decision::Reject { .. }) && *by == Decider::Person;
            stored.request_rejected |= is_users_rejection && self.requests.contains(&proposal);
            return;
        }
        if let Decision::Edit { .. } = decision {
            stored.before = self.shown;
        }
        // Approving an edit that came back leaves it an edit.
        if *decision != Decision::Approve || stored.decision.is_none() {
            stored.decision = Some((decision.clone(), by.clone()));
        }
        let starts_script = stored.was_approved() && stored.action().tool == ToolName::Script;
        stored.script = starts_script.then(|| ScriptProgress::new(proposal));
    }
}

fn is_from_script(event: &EventKind) -> bool {
    match event {
        EventKind::Proposed { proposal, .. } => proposal.script.is_some(),
        EventKind::EachStarted { .. } | EventKind::ItemChanged { .. } | EventKind::RequestSent { .. } => true,
        _ => false,
    }
}
