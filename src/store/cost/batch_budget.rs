//! The total that the runs of a batch have spent. Only the sum is kept, so memory does not grow with the batch.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::protocol::{Cost, Usd};

#[derive(Clone)]
pub struct BatchBudget(Arc<Mutex<Cost>>);

/// One run's part of a batch's spending.
pub struct Share {
    budget: BatchBudget,
    own: Mutex<Cost>,
}

impl BatchBudget {
    pub fn after(spent: Cost) -> Self {
        Self(Arc::new(spent.into()))
    }

    pub fn spent(&self) -> Cost {
        *self.0.lock()
    }

    pub fn share(&self) -> Share {
        Share { budget: self.clone(), own: Mutex::default() }
    }
}

impl Share {
    /// Records the run's spending so far, and returns the batch's.
    pub fn note(&self, own: Cost) -> Cost {
        let mut noted = self.own.lock();
        let mut total = self.budget.0.lock();
        let gain = |now: Usd, before: Usd| Usd { nanos: now.nanos.saturating_sub(before.nanos) };
        let more = Cost {
            priced: gain(own.priced, noted.priced),
            unpriced_calls: own.unpriced_calls.saturating_sub(noted.unpriced_calls),
            assumed: gain(own.assumed, noted.assumed),
        };
        *noted = noted.plus(more);
        *total = total.plus(more);
        *total
    }
}
