//! The workers of a run, and whose page, plan and phase the run's state shows.

use std::{collections::BTreeMap, sync::Arc};

use super::{ChatEntry, RunState, Step, Totals};
use crate::protocol::{
    Action, Event, EventKind, Observation, Phase, Proposal, ProposalId, Source, Status, Subject, Todo,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workers {
    /// The first agent's role, if it leads others.
    pub leader: Option<String>,
    /// The workers of the latest task.
    pub workers: Vec<Worker>,
    pub todo: Vec<Todo>,
    /// The agent whose page, plan, text and phase are the run's.
    pub shown: u32,
    /// The one that the user chose. Otherwise the agent that needs the user is shown.
    pub pinned: Option<u32>,
    /// The last agent that asked a question or stopped at a breakpoint.
    last_asker: u32,
    /// The workers' proposals that may still wait.
    proposers: BTreeMap<ProposalId, u32>,
    /// The views of the agents that are not shown.
    hidden: BTreeMap<u32, AgentView>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Worker {
    pub agent: u32,
    /// Such as `worker 2` or `writer 3`.
    pub name: String,
    pub goal: String,
    pub started: bool,
    pub ended: Option<(Status, String)>,
    /// A reviewer's verdict.
    pub approved: Option<bool>,
    pub totals: Totals,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct AgentView {
    page: Option<Arc<Observation>>,
    plan: Vec<Action>,
    streamed: String,
    phase: Phase,
    phase_since: u64,
}

/// Such as `worker 2` or `writer 3`.
pub fn worker_name(Source { agent, role, .. }: &Source) -> String {
    format!("{} {agent}", if role == "executor" { "worker" } else { role })
}

impl Worker {
    pub fn is_running(&self) -> bool {
        self.started && self.ended.is_none()
    }
}

impl Workers {
    pub fn worker(&self, agent: u32) -> Option<&Worker> {
        self.workers.iter().find(|worker| worker.agent == agent)
    }

    pub fn proposer(&self, proposal: ProposalId) -> u32 {
        self.proposers.get(&proposal).copied().unwrap_or(0)
    }
}

impl RunState {
    /// The proposal to decide next. It is always about the page that is shown.
    pub fn due(&self) -> Option<&Proposal> {
        let is_shown = |proposal: &Proposal| self.workers.proposer(proposal.id) == self.workers.shown;
        self.waiting.iter().find(|proposal| is_shown(proposal) || matches!(proposal.subject, Subject::Limit { .. }))
    }

    /// The last step of the agent that is shown, which its plan belongs to.
    pub fn current_step(&self) -> Option<&Step> {
        self.steps.iter().rfind(|step| step.number.is_some() && step.agent == self.workers.shown)
    }

    /// Whether `agent` waits for the user.
    pub fn is_waiting(&self, agent: u32) -> bool {
        self.waiting.iter().any(|proposal| self.workers.proposer(proposal.id) == agent) || self.asker() == Some(agent)
    }

    pub fn phase_of(&self, agent: u32) -> Phase {
        self.workers.hidden.get(&agent).map_or(self.phase, |view| view.phase)
    }

    pub fn page_of(&self, agent: u32) -> Option<&Observation> {
        self.workers.hidden.get(&agent).map_or(&self.page, |view| &view.page).as_deref()
    }

    /// Keeps one agent shown. With `None`, whichever needs the user is shown.
    pub fn pin(&mut self, agent: Option<u32>) {
        self.workers.pinned = agent;
        self.choose_shown(self.workers.shown);
    }

    pub(super) fn choose_shown(&mut self, before: u32) {
        let running = || self.workers.workers.iter().filter(|worker| worker.is_running()).map(|worker| worker.agent);
        let waiting = self.waiting.first().map(|proposal| self.workers.proposer(proposal.id));
        let busy = running().find(|agent| *agent == before).or_else(|| running().next());
        self.show(self.workers.pinned.or(waiting).or(self.asker()).or(busy).unwrap_or(0));
    }

    pub(super) fn show(&mut self, agent: u32) {
        if agent == self.workers.shown {
            return;
        }
        let mut view = self.workers.hidden.remove(&agent).unwrap_or_default();
        std::mem::swap(&mut view.page, &mut self.page);
        std::mem::swap(&mut view.plan, &mut self.plan);
        std::mem::swap(&mut view.streamed, &mut self.streamed);
        std::mem::swap(&mut view.phase, &mut self.phase);
        std::mem::swap(&mut view.phase_since, &mut self.phase_since);
        self.workers.hidden.insert(std::mem::replace(&mut self.workers.shown, agent), view);
    }

    fn asker(&self) -> Option<u32> {
        (self.question.is_some() || self.stopped.is_some()).then_some(self.workers.last_asker)
    }

    /// Returns `true` if the event is a worker's own and must not be applied to the run. Its agent must be the one shown.
    pub(super) fn apply_to_workers(&mut self, event: &Event) -> bool {
        let Source { agent, ref role, .. } = event.source;
        let workers = &mut self.workers;
        if matches!(role.as_str(), "planner" | "supervisor") && workers.leader.is_none() {
            workers.leader = Some(role.clone());
        }
        match (&event.kind, workers.workers.iter_mut().find(|worker| worker.agent == agent)) {
            (EventKind::TaskStarted { .. }, _) => {
                *workers = Workers { leader: workers.leader.take(), ..Workers::default() }
            }
            (EventKind::TaskEnded { .. }, _) => workers.pinned = None,
            (EventKind::TodoChanged { items }, _) => workers.todo.clone_from(items),
            (EventKind::QuestionAsked { .. } | EventKind::BreakpointHit { .. }, _) => workers.last_asker = agent,
            (EventKind::WorkerHired { goal, .. }, _) => {
                let name = worker_name(&event.source);
                if let Some(step) = self.steps.iter_mut().rfind(|step| step.agent == 0 && step.number.is_some()) {
                    step.delegated.push(format!("{name}: {goal}"));
                }
                workers.workers.push(Worker { agent, name, goal: goal.clone(), ..Worker::default() });
            }
            (EventKind::WorkerStarted, Some(worker)) => worker.started = true,
            (EventKind::Reviewed { approved }, Some(worker)) => worker.approved = Some(*approved),
            (EventKind::Proposed { proposal, waiting: true, .. }, Some(_)) => {
                workers.proposers.insert(proposal.id, agent);
            }
            (EventKind::WorkerEnded { status, answer, .. }, Some(worker)) => {
                worker.ended = Some((*status, answer.clone()));
                if *status != Status::Interrupted {
                    self.chat.push(ChatEntry::Report(Box::new(worker.clone())));
                }
                workers.pinned.take_if(|pinned| *pinned == agent);
                self.withdraw(agent, |_| true);
                self.question.take_if(|_| self.workers.last_asker == agent);
                self.phase = Phase::Idle;
            }
            // The run is paused, and has its model, when its first agent says so.
            (EventKind::Paused, Some(_)) => {
                self.withdraw(agent, |proposal| !matches!(proposal.subject, Subject::Requests { .. }));
                return true;
            }
            (EventKind::Resumed | EventKind::ModelReady { .. }, Some(_)) => return true,
            (other, Some(worker)) => worker.totals.record(other),
            _ => {}
        }
        false
    }

    fn withdraw(&mut self, agent: u32, which: impl Fn(&Proposal) -> bool) {
        self.waiting.retain(|proposal| self.workers.proposer(proposal.id) != agent || !which(proposal));
        self.stopped.take_if(|_| self.workers.last_asker == agent);
        self.plan.clear();
        self.streamed.clear();
    }
}
