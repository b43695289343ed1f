//! The working time of a task, for its time limit. Time spent waiting for the user does not count.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

#[derive(Clone, Default)]
pub struct Stopwatch(Arc<Mutex<Reading>>);

#[derive(Default)]
struct Reading {
    counted: Duration,
    running_since: Option<Instant>,
    /// The gate's total wait for decisions at the last `discount`.
    decisions: Duration,
}

/// Puts the stopwatch back as it was when this is dropped.
#[must_use]
pub struct StopwatchGuard {
    stopwatch: Stopwatch,
    was_running: bool,
}

impl Stopwatch {
    pub fn run(&self) -> StopwatchGuard {
        StopwatchGuard { stopwatch: self.clone(), was_running: self.0.lock().switch(true) }
    }

    pub fn hold(&self) -> StopwatchGuard {
        StopwatchGuard { stopwatch: self.clone(), was_running: self.0.lock().switch(false) }
    }

    /// Takes off the time that proposals have waited for decisions. `total` is for the whole run so far.
    pub fn discount(&self, total: Duration) {
        let mut reading = self.0.lock();
        let waited = total.saturating_sub(std::mem::replace(&mut reading.decisions, total));
        if reading.running_since.is_some() {
            reading.switch(true);
            reading.counted = reading.counted.saturating_sub(waited);
        }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.0.lock().elapsed()
    }

    pub(super) fn set(&self, elapsed: Duration) {
        let mut reading = self.0.lock();
        reading.counted = elapsed;
        reading.running_since = reading.running_since.map(|_| Instant::now());
    }
}

impl Reading {
    fn elapsed(&self) -> Duration {
        self.counted + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Says whether it was running.
    fn switch(&mut self, running: bool) -> bool {
        self.counted = self.elapsed();
        std::mem::replace(&mut self.running_since, running.then(Instant::now)).is_some()
    }
}

impl Drop for StopwatchGuard {
    fn drop(&mut self) {
        self.stopwatch.0.lock().switch(self.was_running);
    }
}
