//! Keeps a later worker from sending again what one that did not finish its job may have sent. A planner can reword a
//! goal, so it is the action that is compared.

use std::collections::{BTreeSet, HashSet};

use crate::{
    agent::{Agent, may_have_sent},
    gate,
    protocol::{Action, EventKind, Observation, Status},
    store::journal::{self, Journal},
};

const REFUSAL: &str = "An earlier worker did this and then did not finish, so it may have been sent already. It is \
    not done again before the user has been asked. Check whether it took effect, and say so in your answer.";
const WARNING: &str = "(From the program: it may have sent something before it ended. Have that checked, or use \
    `ask_user`, before the job is tried again.)";

/// What the unfinished workers of this task may have sent, since the user last answered a question.
#[derive(Default)]
pub struct Unconfirmed {
    workers: BTreeSet<u32>,
    actions: HashSet<Sending>,
}

/// An action by what stays the same in another tab: its page without the query, its tool and its element's label.
#[derive(PartialEq, Eq, Hash)]
struct Sending([String; 3]);

impl Sending {
    fn of(action: &Action, page: &Observation) -> Option<Self> {
        let address = action.text("url").unwrap_or_else(|| page.url.split(['?', '#']).next().unwrap_or_default());
        let label = gate::target(action, page).map_or("", |element| &element.label);
        gate::may_send(action, page).then(|| Self([address, action.tool.as_str(), label].map(str::to_owned)))
    }
}

impl Unconfirmed {
    /// The journal also has the workers from before a kill.
    fn read(journal: &Journal) -> Self {
        let is_users =
            |kind: &EventKind| matches!(kind, EventKind::TaskStarted { .. } | EventKind::QuestionAnswered { .. });
        let since = journal.kinds().rposition(is_users).unwrap_or(0);
        let events = || journal.entries[since..].iter().map(|entry| &entry.event);
        let of = |agent: u32| events().filter(move |event| event.source.agent == agent).map(|event| &event.kind);
        let is_done = |kind: &EventKind| matches!(kind, EventKind::WorkerEnded { status: Status::Done, .. });
        let mut workers: BTreeSet<_> =
            events().filter(|event| event.source.parent.is_some()).map(|event| event.source.agent).collect();
        workers.retain(|&agent| !of(agent).any(is_done) && may_have_sent(of(agent)));

        let stored_actions = if workers.is_empty() { Vec::new() } else { journal.stored_actions() };
        let theirs = stored_actions
            .iter()
            .filter(|stored| stored.at > since && workers.contains(&stored.agent) && stored.was_approved());
        let actions =
            theirs.filter_map(|stored| Sending::of(stored.action(), &journal.page_at(stored.before).ok()?)).collect();
        Self { workers, actions }
    }
}

impl Agent {
    /// Called before and after workers run.
    pub(super) fn note_unconfirmed(&self) {
        if let Ok(journal) = Journal::open(&journal::runs(&self.settings.folders.data).join(self.recorder.run())) {
            *self.shared.unconfirmed() = Unconfirmed::read(&journal);
        }
    }

    /// What the report of the worker `agent` must add.
    pub(in crate::agent) fn resend_warning(&self, agent: u32) -> Option<&'static str> {
        self.shared.unconfirmed().workers.contains(&agent).then_some(WARNING)
    }

    pub(in crate::agent) fn refuse_resend(&self, action: &Action) -> Result<(), String> {
        let unconfirmed = self.shared.unconfirmed();
        let view = self.gate.last_view().filter(|_| self.shared.is_worker() && !unconfirmed.actions.is_empty());
        match view.and_then(|view| Sending::of(action, &view.page)) {
            Some(sending) if unconfirmed.actions.contains(&sending) => Err(REFUSAL.into()),
            _ => Ok(()),
        }
    }
}
