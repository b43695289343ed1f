//! The agent's loop: observe the page, ask a model, carry out its reply. `task` starts and ends it.

use std::time::{Duration, Instant};

use tracing::{Instrument, info_span};

use super::{
    Agent,
    ending::{Ending, Halt},
    task::TaskState,
};
use crate::{
    gate::{Proposer, Submitted, View},
    protocol::{Action, Jpeg},
};

impl Agent {
    /// Takes steps until a reply or the validator ends the task.
    pub(super) async fn take_steps(&mut self, state: &mut TaskState) -> Result<Ending, Halt> {
        self.await_model().await?;
        self.observe_afresh().await?;
        loop {
            if let Some(ending) = self.validate_progress(state).await? {
                return Ok(ending);
            }
            let model = self.step_model().await?;
            self.check_limits(state).await?;
            let clock = self.start_clock(state);
            let view = self.observe().await?;
            let span = info_span!("step", agent = self.shared.agent(), number = self.shared.next_step(self.steps));
            if let Some(ending) = self.take_step(&model, &view, state).instrument(span).await? {
                return Ok(ending);
            }
            self.check_progress(state).await?;
            self.stop_clock(clock, state);
        }
    }

    // Each of these hears the user's commands while it waits, and halts if one pauses or stops the task.

    pub(super) async fn observe(&mut self) -> Result<View, Halt> {
        Ok(self.inbox.during(self.gate.observe()).await??)
    }

    /// After a wait in which the page may have changed, or the browser died.
    pub(super) async fn observe_afresh(&mut self) -> Result<View, Halt> {
        Ok(self.inbox.during(self.gate.observe_afresh()).await??)
    }

    pub(super) async fn screenshot(&mut self) -> Result<Option<Jpeg>, Halt> {
        Ok(self.inbox.during(self.gate.screenshot()).await??)
    }

    /// Takes an action through its approval to its outcome.
    pub(super) async fn submit(&mut self, action: Action, view: &View, by: Proposer) -> Result<Submitted, Halt> {
        Ok(self.inbox.during(self.gate.submit(action, view, by)).await??)
    }

    /// Starts to measure time for the task's limit.
    pub(super) fn start_clock(&self, state: &mut TaskState) -> Clock {
        state.asking = Duration::ZERO;
        Clock { started: Instant::now(), waited: self.gate.waited() }
    }

    /// Time spent waiting for the user does not count.
    pub(super) fn stop_clock(&self, clock: Clock, state: &mut TaskState) {
        state.worked += clock.started.elapsed().saturating_sub(self.gate.waited() - clock.waited + state.asking);
    }
}

pub(super) struct Clock {
    started: Instant,
    waited: Duration,
}
