//! Numbers the steps of all a run's agents in one sequence, and remembers whose each is, to route commands about it.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

#[derive(Default)]
pub struct StepNumbers {
    agent: u32,
    /// This agent's latest step.
    current: u32,
    sequence: Arc<Mutex<Sequence>>,
}

#[derive(Default)]
struct Sequence {
    last: u32,
    owners: HashMap<u32, u32>,
}

impl StepNumbers {
    pub(super) fn for_worker(&self, agent: u32) -> Self {
        Self { agent, current: 0, sequence: self.sequence.clone() }
    }

    /// For a run that goes on from one whose last step was `step`.
    pub fn continue_from(&mut self, step: u32) {
        self.current = step;
        self.sequence.lock().last = step;
    }

    pub fn current(&self) -> u32 {
        self.current
    }

    /// The number that the next step of any agent will get.
    pub fn peek_next(&self) -> u32 {
        self.sequence.lock().last.saturating_add(1)
    }

    pub fn begin(&mut self) -> u32 {
        let mut sequence = self.sequence.lock();
        self.current = sequence.last.saturating_add(1);
        sequence.last = self.current;
        sequence.owners.insert(self.current, self.agent);
        self.current
    }

    /// Commands about `step` go to this agent, even before the step has begun.
    pub fn claim(&self, step: u32) {
        self.sequence.lock().owners.insert(step, self.agent);
    }

    pub(super) fn owner(&self, step: u32) -> Option<u32> {
        self.sequence.lock().owners.get(&step).copied()
    }

    pub(super) fn end_task(&self) {
        self.sequence.lock().owners.clear();
    }
}
