//! Sums of steps, tokens and money. [`Totals::record`] is the one place that knows which events cost something.

use std::iter::Sum;

use crate::protocol::{Cost, EventKind, Usage, Usd};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Model calls that were answered.
    pub steps: u32,
    pub usage: Usage,
    pub cost: Cost,
}

impl Totals {
    /// Adds what `event` cost, if anything.
    pub fn record(&mut self, event: &EventKind) {
        match event {
            EventKind::ModelReplied { reply, .. } => {
                self.steps += 1;
                self.bill(reply.usage, reply.cost_usd);
            }
            EventKind::CallBilled { usage, cost_usd, .. } => self.bill(*usage, *cost_usd),
            _ => {}
        }
    }

    /// Adds a call without counting a step.
    pub fn bill(&mut self, usage: Usage, cost: Option<Usd>) {
        self.usage += usage;
        self.cost.bill(usage, cost);
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.steps = self.steps.saturating_add(other.steps);
        self.usage += other.usage;
        self.cost = self.cost.plus(other.cost);
        self
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Self::plus)
    }
}
