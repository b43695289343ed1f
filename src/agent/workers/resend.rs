//! Keeps a later worker from sending again what one that did not finish its job may have sent. A planner can reword a
//! goal, so it is the action that is compared.

use std::collections::{BTreeSet, HashSet};

use crate::{
    agent::{Agent, may_have_sent},
    gate,
    protocol::{Action, ActionKind, EventKind, Observation, Status},
    store::{journal, run_log::RunLog},
};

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
        let address = match action.kind() {
            ActionKind::Navigate { url, .. } => url,
            _ => page.url.split(['?', '#']).next().unwrap_or_default(),
        };
        let label = gate::target(action, page).map_or("", |element| &element.label);
        gate::may_send(action, page).then(|| Self([address, action.tool.as_str(), label].map(str::to_owned)))
    }
}

impl Unconfirmed {
    /// It reads the journal, which also has the workers from before a kill.
    pub(super) fn read(parent: &Agent) -> impl Future<Output = Self> + use<> {
        let folder = journal::runs(&parent.settings.folders.data).join(parent.recorder.run());
        let reading = tokio::task::spawn_blocking(move || RunLog::open(&folder).ok().map(|log| Self::of(&log)));
        async { reading.await.ok().flatten().unwrap_or_default() }
    }

    pub(super) fn includes(&self, worker: u32) -> bool {
        self.workers.contains(&worker)
    }

    pub fn would_repeat(&self, action: &Action, page: &Observation) -> bool {
        !self.actions.is_empty() && Sending::of(action, page).is_some_and(|sending| self.actions.contains(&sending))
    }

    fn of(log: &RunLog) -> Self {
        let is_users =
            |kind: &EventKind| matches!(kind, EventKind::TaskStarted { .. } | EventKind::QuestionAnswered { .. });
        let since = log.kinds().rposition(is_users).unwrap_or(0);
        let events = || log.entries[since..].iter().map(|entry| &entry.event);
        let of = |agent: u32| events().filter(move |event| event.source.agent == agent).map(|event| &event.kind);
        let is_done = |kind: &EventKind| matches!(kind, EventKind::WorkerEnded { status: Status::Done, .. });
        let mut workers: BTreeSet<_> =
            events().filter(|event| event.source.parent.is_some()).map(|event| event.source.agent).collect();
        workers.retain(|&agent| !of(agent).any(is_done) && may_have_sent(of(agent)));

        let theirs = log
            .actions()
            .iter()
            .filter(|stored| stored.at > since && workers.contains(&stored.agent) && stored.was_approved());
        let theirs = theirs.map(|stored| (stored.action(), stored.before));
        let in_scripts = workers.iter().flat_map(|&agent| script_actions(log, since, agent));
        let actions =
            theirs.chain(in_scripts).filter_map(|(action, page)| Sending::of(action, &log.page_at(page).ok()?));
        let actions = actions.collect();
        Self { workers, actions }
    }
}

/// What the scripts of `agent` proposed outside `each`, which keeps its own record, with the position of each page.
fn script_actions(log: &RunLog, since: usize, agent: u32) -> impl Iterator<Item = (&Action, Option<usize>)> {
    let mut page = None;
    let own = log.entries.iter().enumerate().skip(since).filter(move |(_, entry)| entry.event.source.agent == agent);
    own.filter_map(move |(position, entry)| match &entry.event.kind {
        EventKind::Observed { .. } => {
            page = Some(position);
            None
        }
        EventKind::Proposed { proposal, .. } if proposal.script.as_ref()?.item.is_none() => {
            Some((proposal.action()?, page))
        }
        _ => None,
    })
}
