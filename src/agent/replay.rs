//! A task that follows a recipe. An action is tried once, since one that failed may have reached the page.

use std::ops::ControlFlow;

use super::{
    Agent,
    ending::{Ending, Halt},
    task::TaskState,
};
use crate::{
    gate::{Proposer, Submitted},
    protocol::{EventKind, Level, Outcome, Status, ToolName},
    replay::{Aim, Recipe, Step},
};

impl Agent {
    pub(super) async fn replay(&mut self, recipe: &Recipe, heal: bool) {
        recipe.said.iter().for_each(|text| self.gate.policy().hear(text));
        let text = if recipe.task.trim().is_empty() { "Replay." } else { &recipe.task };
        self.recorder.emit(EventKind::TaskStarted { text: text.into() });
        let ended = self.follow(recipe, heal).await;
        self.run_task(ended.map(Some)).await;
    }

    async fn follow(&mut self, recipe: &Recipe, heal: bool) -> Result<Ending, Halt> {
        let mut state = TaskState { limits: self.settings.limits, ..TaskState::default() };
        let (mut done, mut last) = (0, None);
        loop {
            let next = async {
                if heal {
                    self.await_model().await?;
                }
                match recipe.steps.get(done) {
                    Some(step) => {
                        self.take(step, done + 1, recipe, heal.then_some(&mut state)).await.map(ControlFlow::Continue)
                    }
                    None => self.finish_replay(recipe, last.take()).await.map(ControlFlow::Break),
                }
            };
            match next.await {
                Ok(ControlFlow::Continue(outcome)) => (done, last) = (done + 1, outcome),
                Ok(ControlFlow::Break(ending)) => return Ok(ending),
                Err(Halt::Pause) if self.gate.abandon() => {
                    let why = "It was paused midway, and may have taken effect.";
                    return Err(stopped(done + 1, recipe, why));
                }
                Err(Halt::Pause) => self.pause().await?,
                Err(end) => return Err(end),
            }
        }
    }

    /// `healing` is what the model has used so far, if it may be asked.
    async fn take(
        &mut self,
        step: &Step,
        number: usize,
        recipe: &Recipe,
        healing: Option<&mut TaskState>,
    ) -> Result<Option<Outcome>, Halt> {
        let located = match (self.await_element(step, Proposer::Replay).await?, healing) {
            (Err(_), _) if step.is_optional() => return Ok(None),
            (Err(why), Some(state)) if step.target.is_some() => self.heal(step, number, recipe, why, state).await?,
            (Err(why), None) if step.target.is_some() => Err(format!("{why}. --heal asks a model for this step")),
            (located, _) => located,
        };
        let (mut action, view) = match located {
            Ok((Aim::At(action), view)) => (action, view),
            Ok((Aim::AlreadySo, _)) => return Ok(None),
            Err(why) => return Err(stopped(number, recipe, &format!("Nothing ran: {why}."))),
        };
        let sends = if crate::gate::may_send(&action, &view.page) { ", and sends again" } else { "" };
        let how = action.why.take().unwrap_or_else(|| "replays".into());
        action.why = Some(format!("{how} {number} of {}{sends}", recipe.steps.len()));
        let why = match self.submit(action, &view, Proposer::Replay).await? {
            Submitted::Ran(outcome) | Submitted::Edited(_, outcome) if outcome.ok || step.is_optional() => {
                return Ok(Some(outcome));
            }
            Submitted::Ran(outcome) | Submitted::Edited(_, outcome) => outcome.text,
            Submitted::Refused(reason) => reason,
            Submitted::Rejected(_) => "You rejected it.".into(),
        };
        Err(stopped(number, recipe, &why))
    }

    /// The old answer may be stale, so the result is what the page says now.
    async fn finish_replay(&mut self, recipe: &Recipe, last: Option<Outcome>) -> Result<Ending, Halt> {
        let page = self.last_page(|address| recipe.wrong_end(address).is_none()).await?;
        if let Some(wrong) = recipe.wrong_end(&page.url) {
            return Ok(Ending::new(Status::Failed, format!("Every step of the replay ran. {wrong}")));
        }
        let count = recipe.steps.len();
        self.recorder.notice(Level::Info, format!("Replayed {count} step{}.", if count == 1 { "" } else { "s" }));
        let read = last.filter(|_| recipe.steps.last().is_some_and(|step| step.tool == ToolName::Read));
        Ok(Ending::new(Status::Done, read.map_or_else(|| page.text(), |outcome| outcome.text)))
    }
}

fn stopped(number: usize, recipe: &Recipe, why: &str) -> Halt {
    let (count, line) = (recipe.steps.len(), recipe.steps.get(number - 1).map(Step::line).unwrap_or_default());
    Halt::end(Status::Failed, format!("The replay stopped at step {number} of {count}, `{line}`. {why}"))
}
