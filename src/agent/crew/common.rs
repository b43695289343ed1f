//! What all the agents of a run have in common: the numbering of steps, the task's limits and
//! spending, and the person's attention.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::sync::{Mutex as Turnstile, OwnedMutexGuard};

use super::resend::Unconfirmed;
use crate::{protocol::Limits, run::Totals};

/// One agent's handle. An agent that works alone never waits for any of its turns.
#[derive(Clone, Default)]
pub struct Common {
    agent: u32,
    book: Arc<Mutex<Book>>,
    unconfirmed: Arc<Mutex<Unconfirmed>>,
    floor: Arc<Turnstile<()>>,
    till: Arc<Turnstile<()>>,
    ear: Arc<Turnstile<()>>,
}

#[derive(Default)]
struct Book {
    last_step: u32,
    last_agent: u32,
    asking: Option<u32>,
    task: Task,
}

#[derive(Default)]
struct Task {
    limits: Limits,
    /// The person would not raise a limit, and is not asked again.
    refused: bool,
    spent: HashMap<u32, Totals>,
    /// By agent, its steps with the one that it has been allowed to take next.
    allowed: HashMap<u32, u32>,
    worked: Duration,
    /// The agent of each step.
    steps: HashMap<u32, u32>,
}

/// While it lives, what the person writes is the answer to this agent's question.
pub struct Asking {
    common: Common,
    _turn: OwnedMutexGuard<()>,
}

impl Common {
    /// The handle of a new agent.
    pub fn hire(&self) -> Self {
        let mut book = self.book();
        book.last_agent = book.last_agent.saturating_add(1);
        Self { agent: book.last_agent, ..self.clone() }
    }

    pub fn agent(&self) -> u32 {
        self.agent
    }

    pub fn is_worker(&self) -> bool {
        self.agent != 0
    }

    /// For a run that goes on from one whose agents reached this number.
    pub fn go_on_from(&self, agent: u32) {
        self.book().last_agent = agent;
    }

    /// Held from the check for a breakpoint until the step has its number, so that a breakpoint stops everyone.
    pub fn floor(&self) -> impl Future<Output = OwnedMutexGuard<()>> + use<> {
        self.floor.clone().lock_owned()
    }

    /// Held while limits are checked, so that a raise is offered once.
    pub fn till(&self) -> impl Future<Output = OwnedMutexGuard<()>> + use<> {
        self.till.clone().lock_owned()
    }

    /// The person is asked one question at a time.
    pub fn ear(&self) -> impl Future<Output = Asking> + use<> {
        let common = self.clone();
        async move {
            let turn = common.ear.clone().lock_owned().await;
            common.book().asking = Some(common.agent);
            Asking { common, _turn: turn }
        }
    }

    pub fn asking(&self) -> Option<u32> {
        self.book().asking
    }

    /// The number that the next step will get. `own` is this agent's last.
    pub fn next_step(&self, own: u32) -> u32 {
        self.book().last_step.max(own).saturating_add(1)
    }

    pub fn take_step(&self, own: u32) -> u32 {
        let mut book = self.book();
        let step = book.last_step.max(own).saturating_add(1);
        book.last_step = step;
        book.task.steps.insert(step, self.agent);
        step
    }

    /// Commands about `step` are for this agent, even before the step has begun.
    pub fn claim(&self, step: u32) {
        self.book().task.steps.insert(step, self.agent);
    }

    pub fn agent_of(&self, step: u32) -> Option<u32> {
        self.book().task.steps.get(&step).copied()
    }

    pub fn begin_task(&self, limits: Limits) {
        self.book().task = Task { limits, ..Task::default() };
    }

    /// Notes what this agent has spent on the task, and gives what all have. The steps that others have been
    /// allowed count as taken.
    pub fn spend(&self, own: Totals) -> Totals {
        let task = &mut self.book().task;
        task.spent.insert(self.agent, own);
        task.spent.iter().fold(Totals::default(), |all, (agent, one)| {
            let allowed = task.allowed.get(agent).copied().filter(|_| *agent != self.agent);
            all.plus(Totals { steps: one.steps.max(allowed.unwrap_or(0)), ..*one })
        })
    }

    /// This agent may have so many steps.
    pub fn allow(&self, steps: u32) {
        self.book().task.allowed.insert(self.agent, steps);
    }

    /// This agent takes no step for now.
    pub fn rest(&self, own: Totals, worked: Duration) {
        self.allow(0);
        self.spend(own);
        self.work(worked);
    }

    /// Notes how far into the task this agent is, and gives the furthest. Time side by side counts once.
    pub fn work(&self, own: Duration) -> Duration {
        let task = &mut self.book().task;
        task.worked = task.worked.max(own);
        task.worked
    }

    pub fn limits(&self) -> Limits {
        self.book().task.limits
    }

    pub fn set_limits(&self, limits: Limits) {
        self.book().task.limits = limits;
    }

    pub fn refuse_raises(&self) {
        self.book().task.refused = true;
    }

    pub fn may_offer_raise(&self) -> bool {
        !self.book().task.refused
    }

    pub(super) fn unconfirmed(&self) -> MutexGuard<'_, Unconfirmed> {
        self.unconfirmed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Asking {
    fn drop(&mut self) {
        self.common.book().asking = None;
    }
}
