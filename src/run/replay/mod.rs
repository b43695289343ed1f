//! A task that follows a recipe with no model. `crate::replay` has the recipes, and matches their elements.

mod heal;
mod locate;
mod player;

pub use self::player::{Played, Player, Resend};
use crate::{
    agent::{Agent, Detail, Ending, Halt},
    protocol::{EventKind, Level, Outcome, Status, ToolName},
    replay::{Recipe, RecipeStep},
};

/// With `heal`, a model is asked for a step whose element is not found.
pub async fn replay(agent: &mut Agent, recipe: &Recipe, heal: bool) -> Result<Ending, Halt> {
    recipe.said.iter().for_each(|text| agent.gate.policy().note_message(text));
    let text = if recipe.task.trim().is_empty() { "Replay." } else { &recipe.task };
    agent.recorder.emit(EventKind::TaskStarted { text: text.into() });
    let mut replay = Replay { agent, recipe, heal, done: 0, last_outcome: None };
    loop {
        match replay.play_rest().await {
            Err(Halt::Pause) if replay.agent.gate.abandon() => {
                return Err(replay.stopped("It was paused midway, and may have taken effect."));
            }
            Err(Halt::Pause) => replay.agent.pause().await?,
            Err(Halt::Retry) => {}
            ended => return ended,
        }
    }
}

struct Replay<'a> {
    agent: &'a mut Agent,
    recipe: &'a Recipe,
    heal: bool,
    done: usize,
    last_outcome: Option<Outcome>,
}

impl Replay<'_> {
    async fn play_rest(&mut self) -> Result<Ending, Halt> {
        // A model that is missing should show before the first action.
        if self.heal {
            self.agent.executor().await?;
        }
        while self.done < self.recipe.steps.len() {
            self.last_outcome = match Player::replaying(self.agent, self.recipe, self.heal).play(self.done).await? {
                Played::Done(outcome) => outcome,
                Played::NotFound(why) => return Err(self.stopped(&format!("Nothing ran: {why}."))),
                Played::Failed(why) => return Err(self.stopped(&why)),
                Played::Rejected(_) => return Err(self.stopped("You rejected it.")),
                Played::WouldSend | Played::Unattended => return Err(self.stopped("It was not run.")),
            };
            self.done += 1;
        }
        self.finish().await
    }

    /// The recorded answer may be stale, so the result is what the page says now.
    async fn finish(&mut self) -> Result<Ending, Halt> {
        let recipe = self.recipe;
        let page = locate::await_address(self.agent, &|address| recipe.wrong_end(address).is_none()).await?;
        if let Some(wrong) = recipe.wrong_end(&page.url) {
            return Ok(Ending::new(Status::Failed, format!("Every step of the replay ran. {wrong}")));
        }
        let count = recipe.steps.len();
        self.agent.recorder.notice(Level::Info, format!("Replayed {count} step{}.", if count == 1 { "" } else { "s" }));
        let ends_with_read = recipe.steps.last().is_some_and(|step| step.tool == ToolName::Read);
        let read = self.last_outcome.take().filter(|_| ends_with_read);
        Ok(Ending::new(Status::Done, read.map_or_else(|| page.text(), |outcome| outcome.text)).with(Detail::Replayed))
    }

    fn stopped(&self, why: &str) -> Halt {
        let line = self.recipe.steps.get(self.done).map(RecipeStep::line).unwrap_or_default();
        let (number, count) = (self.done + 1, self.recipe.steps.len());
        Halt::end(Status::Failed, format!("The replay stopped at step {number} of {count}, `{line}`. {why}"))
    }
}
