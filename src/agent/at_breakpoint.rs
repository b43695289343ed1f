//! A task at a breakpoint: the wait for the user, their changes, and an answer that they adopt.

use std::time::Instant;

use serde_json::Value;

use super::{
    Agent,
    breakpoints::{Adopted, Release},
    ending::Halt,
    task::TaskState,
};
use crate::protocol::{Action, Changes, EventKind, Level, Observation, Phase, Reply, Status, Unsent, Usage, Usd};

impl Agent {
    /// Waits until the user lets `step` go on. `unsent` is its request, if that has yet to be made.
    pub(super) async fn stop(
        &mut self,
        step: u32,
        reason: String,
        unsent: Option<Box<Unsent>>,
        state: &mut TaskState,
    ) -> Result<Release, Halt> {
        let ending =
            Halt::end(Status::Stalled, format!("The task is at the breakpoint `{reason}`, and nobody is there."));
        if !self.inbox.attended {
            return Err(ending);
        }
        self.shared.claim(step);
        let (since, released) = (Instant::now(), self.inbox.breaks.stop(step));
        self.recorder.emit(EventKind::BreakpointHit { step, reason, unsent });
        self.recorder.phase(Phase::Idle);
        let released = self.inbox.during(released).await;
        self.inbox.breaks.withdraw();
        let release = released?.map_err(|_| ending)?;
        state.asking += since.elapsed();
        self.recorder.emit(EventKind::Continued);
        Ok(release)
    }

    /// Waits while another agent is at a breakpoint.
    pub(super) async fn lock_breakpoints(&mut self, state: &mut TaskState) -> Result<impl Send + use<>, Halt> {
        let since = Instant::now();
        let breakpoint_lock = self.inbox.during(self.shared.breakpoint_lock()).await?;
        state.asking += since.elapsed();
        Ok(breakpoint_lock)
    }

    /// Keeps the new instructions and task, and returns the page's text if that was changed.
    pub(super) fn take_changes(&mut self, changes: Changes) -> Option<String> {
        let Changes { instructions, task, page } = changes;
        let secrets = self.recorder.secrets();
        if let Some(text) = instructions {
            self.instructions = secrets.mask(&text).into_owned();
        }
        if let Some(text) = task {
            self.conversation.reword_task(&text);
            self.recorder.emit(EventKind::TaskReworded { text });
        }
        page.map(|text| secrets.mask(&text).into_owned())
    }

    /// The answer that the user chose in the step before, if its tags still mean what they did.
    pub(super) fn take_adopted(&mut self, page: &Observation) -> Option<Adopted> {
        let answered = self.inbox.breaks.current.take();
        let (adopted, (_, then)) = self.inbox.breaks.adopted.take().zip(answered)?;
        let actions = adopted
            .reply
            .calls
            .iter()
            .filter_map(|call| Action::new(&call.name, &serde_json::from_str::<Value>(&call.arguments).ok()?).ok());
        let mut tags = actions.flat_map(|action| [action.tag("id"), action.tag("to_id")]).flatten();
        let revision = |page: &Observation, tag| page.element(tag).map(|element| element.revision);
        if then.document == page.document && tags.all(|tag| revision(&then, tag) == revision(page, tag)) {
            return Some(adopted);
        }
        self.take_changes(adopted.changes);
        self.recorder.notice(Level::Warning, "The page has changed since that answer, so the model is asked afresh.");
        None
    }

    /// Records `reply` as this step's. It was paid for when it was asked for.
    pub(super) fn adopt(&mut self, from: u32, reply: Reply, state: &mut TaskState) -> Reply {
        let free = Reply { raw: Vec::new(), usage: Usage::default(), cost_usd: Some(Usd::default()), ..reply };
        let (step, mut reply) = (self.steps, self.recorder.secrets().mask_all(free));
        for (index, call) in reply.calls.iter_mut().enumerate() {
            // Another model's ids may repeat those in the history. Some providers want nine letters or digits.
            call.id = format!("a{step:05}{index:03}");
        }
        self.recorder.emit(EventKind::ReplyAdopted { step, from });
        self.recorder.emit(EventKind::ModelReplied { step, reply: reply.clone(), millis: 0 });
        state.spent.add(&reply);
        reply
    }
}
