//! What all the agents of a run have in common: the numbering of steps, the task's limits and
//! spending, and the user's attention.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use super::resend::Unconfirmed;
use crate::{protocol::Limits, store::run_state::Totals};

/// One agent's handle. An agent that works alone never waits for any of its turns.
#[derive(Clone, Default)]
pub struct SharedState {
    agent: u32,
    counters: Arc<Mutex<Counters>>,
    unconfirmed: Arc<Mutex<Unconfirmed>>,
    breakpoint_lock: Arc<AsyncMutex<()>>,
    limits_lock: Arc<AsyncMutex<()>>,
    question_lock: Arc<AsyncMutex<()>>,
}

#[derive(Default)]
struct Counters {
    last_step: u32,
    last_agent: u32,
    asking: Option<u32>,
    task: Task,
}

#[derive(Default)]
struct Task {
    limits: Limits,
    /// The user would not raise a limit, and is not asked again.
    refused: bool,
    spent: HashMap<u32, Totals>,
    /// By agent, its steps with the one that it has been allowed to take next.
    allowed: HashMap<u32, u32>,
    worked: Duration,
    /// The agent of each step.
    steps: HashMap<u32, u32>,
}

/// While it lives, what the user writes is the answer to this agent's question.
pub struct Asking {
    shared: SharedState,
    _turn: OwnedMutexGuard<()>,
}

impl SharedState {
    /// The handle of a new agent.
    pub fn add_worker(&self) -> Self {
        let mut counters = self.counters();
        counters.last_agent = counters.last_agent.saturating_add(1);
        Self { agent: counters.last_agent, ..self.clone() }
    }

    pub fn agent(&self) -> u32 {
        self.agent
    }

    pub fn is_worker(&self) -> bool {
        self.agent != 0
    }

    /// For a run that goes on from one whose agents reached this number.
    pub fn continue_from(&self, agent: u32) {
        self.counters().last_agent = agent;
    }

    /// Held from the check for a breakpoint until the step has its number, so that a breakpoint stops everyone.
    pub fn breakpoint_lock(&self) -> impl Future<Output = OwnedMutexGuard<()>> + use<> {
        self.breakpoint_lock.clone().lock_owned()
    }

    /// Held while limits are checked, so that a raise is offered once.
    pub fn limits_lock(&self) -> impl Future<Output = OwnedMutexGuard<()>> + use<> {
        self.limits_lock.clone().lock_owned()
    }

    /// The user is asked one question at a time.
    pub fn question_lock(&self) -> impl Future<Output = Asking> + use<> {
        let shared = self.clone();
        async move {
            let turn = shared.question_lock.clone().lock_owned().await;
            shared.counters().asking = Some(shared.agent);
            Asking { shared, _turn: turn }
        }
    }

    pub fn asking(&self) -> Option<u32> {
        self.counters().asking
    }

    /// The number that the next step will get. `own` is this agent's last.
    pub fn next_step(&self, own: u32) -> u32 {
        self.counters().last_step.max(own).saturating_add(1)
    }

    pub fn take_step(&self, own: u32) -> u32 {
        let mut counters = self.counters();
        let step = counters.last_step.max(own).saturating_add(1);
        counters.last_step = step;
        counters.task.steps.insert(step, self.agent);
        step
    }

    /// Commands about `step` are for this agent, even before the step has begun.
    pub fn claim(&self, step: u32) {
        self.counters().task.steps.insert(step, self.agent);
    }

    pub fn agent_of(&self, step: u32) -> Option<u32> {
        self.counters().task.steps.get(&step).copied()
    }

    pub fn begin_task(&self, limits: Limits) {
        self.counters().task = Task { limits, ..Task::default() };
    }

    /// Notes what this agent has spent on the task, and gives what all have. The steps that others have been
    /// allowed count as taken.
    pub fn spend(&self, own: Totals) -> Totals {
        let task = &mut self.counters().task;
        task.spent.insert(self.agent, own);
        task.spent.iter().fold(Totals::default(), |all, (agent, one)| {
            let allowed = task.allowed.get(agent).copied().filter(|_| *agent != self.agent);
            all.plus(Totals { steps: one.steps.max(allowed.unwrap_or(0)), ..*one })
        })
    }

    /// This agent may have so many steps.
    pub fn allow(&self, steps: u32) {
        self.counters().task.allowed.insert(self.agent, steps);
    }

    /// This agent takes no step for now.
    pub fn rest(&self, own: Totals, worked: Duration) {
        self.allow(0);
        self.spend(own);
        self.work(worked);
    }

    /// Notes how far into the task this agent is, and gives the furthest. Time side by side counts once.
    pub fn work(&self, own: Duration) -> Duration {
        let task = &mut self.counters().task;
        task.worked = task.worked.max(own);
        task.worked
    }

    pub fn limits(&self) -> Limits {
        self.counters().task.limits
    }

    pub fn set_limits(&self, limits: Limits) {
        self.counters().task.limits = limits;
    }

    pub fn refuse_raises(&self) {
        self.counters().task.refused = true;
    }

    pub fn may_offer_raise(&self) -> bool {
        !self.counters().task.refused
    }

    pub(super) fn unconfirmed(&self) -> MutexGuard<'_, Unconfirmed> {
        self.unconfirmed.lock()
    }

    fn counters(&self) -> MutexGuard<'_, Counters> {
        self.counters.lock()
    }
}

impl Drop for Asking {
    fn drop(&mut self) {
        self.shared.counters().asking = None;
    }
}
