//! The agent's loop: observe the page, ask a model, carry out its reply. `task` starts and ends it.

use std::time::{Duration, Instant};

use super::{
    Agent,
    ending::{Ending, Halt},
    task::Tally,
};
use crate::{
    gate::{Passage, Proposer, View},
    protocol::{Action, Jpeg},
};

impl Agent {
    /// Takes steps until a reply or the validator ends the task.
    pub(super) async fn take_steps(&mut self, tally: &mut Tally) -> Result<Ending, Halt> {
        self.await_model().await?;
        self.observe_afresh().await?;
        loop {
            if let Some(ending) = self.check_in(tally).await? {
                return Ok(ending);
            }
            let model = self.thinker().await?;
            self.keep_limits(tally).await?;
            let clock = self.start_clock(tally);
            let view = self.observe().await?;
            if let Some(ending) = self.take_step(&model, &view, tally).await? {
                return Ok(ending);
            }
            self.check_progress(tally).await?;
            self.stop_clock(clock, tally);
        }
    }

    // Each of these hears the user's commands while it waits, and halts if one pauses or stops the task.

    pub(super) async fn observe(&mut self) -> Result<View, Halt> {
        Ok(self.inbox.during(self.gate.look()).await??)
    }

    /// After a wait in which the page may have changed, or the browser died.
    pub(super) async fn observe_afresh(&mut self) -> Result<View, Halt> {
        Ok(self.inbox.during(self.gate.look_afresh()).await??)
    }

    pub(super) async fn screenshot(&mut self) -> Result<Option<Jpeg>, Halt> {
        Ok(self.inbox.during(self.gate.screenshot()).await??)
    }

    /// Takes an action through its approval to its outcome.
    pub(super) async fn submit(&mut self, action: Action, view: &View, by: Proposer) -> Result<Passage, Halt> {
        Ok(self.inbox.during(self.gate.submit(action, view, by)).await??)
    }

    /// Starts to measure time for the task's limit.
    pub(super) fn start_clock(&self, tally: &mut Tally) -> Clock {
        tally.asking = Duration::ZERO;
        Clock { started: Instant::now(), waited: self.gate.waited() }
    }

    /// Time spent waiting for the user does not count.
    pub(super) fn stop_clock(&self, clock: Clock, tally: &mut Tally) {
        tally.worked += clock.started.elapsed().saturating_sub(self.gate.waited() - clock.waited + tally.asking);
    }
}

pub(super) struct Clock {
    started: Instant,
    waited: Duration,
}
