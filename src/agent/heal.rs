//! Asks the model for one step of a replay whose element is not to be found. The model picks the
//! element, or clears the way to it. What is typed or chosen stays the recipe's.

use serde_json::Value;

use super::{Agent, call_outcome::CallOutcome, ending::Halt, locate::Located, task::TaskState};
use crate::{
    gate::{self, Proposer, Submitted, View},
    protocol::{Action, Level, Reach, Reply, TwinQuery, plain, shorten},
    replay::{Aim, Recipe, Step},
};

const MOST_CALLS: usize = 4;
/// Marks a call that is not the step itself.
const CLEARING: &str = "first";

impl Agent {
    pub(super) async fn heal(
        &mut self,
        step: &Step,
        number: usize,
        recipe: &Recipe,
        why: String,
        state: &mut TaskState,
    ) -> Result<Located, Halt> {
        let model = self.await_model().await?;
        self.recorder.notice(Level::Warning, format!("Asking the model for step {number}: {why}."));
        self.conversation.restore(Vec::new(), Default::default());
        self.conversation.begin_task(&request(step, number, recipe, &why));
        for _ in 0..MOST_CALLS {
            self.check_limits(state).await?;
            let view = self.observe().await?;
            let reply = self.ask_model(&model, &view, state).await?;
            let action = first_action(&reply);
            self.conversation.reply(reply);
            let outcome = match action {
                Ok(action) if action.reach() == Reach::Chat => {
                    let said = action.text("answer").or(action.text("question")).unwrap_or_default();
                    return Ok(Err(format!("{why}, and the model says \"{}\"", plain(&shorten(said, 300)))));
                }
                Ok(action) if action.tool == step.tool && !is_clearing(&action) => {
                    return Ok(match self.doubtful_pick(step, &action, &view).await? {
                        Some(pick) => Err(format!("{why}, and nothing shows that the model's pick, {pick}, is it")),
                        None => Ok((healed(step, action, &view), view)),
                    });
                }
                Ok(action) => self.clear_way(action, &view).await?,
                Err(problem) => CallOutcome::failed(&problem),
            };
            self.conversation.answer(outcome);
            self.conversation.skip_rest("only one call runs at a time");
            if let (Ok(aim), view) = self.locate(step).await? {
                return Ok(Ok((aim, view)));
            }
        }
        Ok(Err(format!("{why}, and the model found nothing in {MOST_CALLS} calls")))
    }

    /// The name of an element that the model picked against the step's context, or from among twins.
    /// A model can tell that "Remove" is the old "Delete", but knows no more than we do of which one.
    async fn doubtful_pick(&mut self, step: &Step, picked: &Action, view: &View) -> Result<Option<String>, Halt> {
        let page = &view.page;
        let picks = [gate::target(picked, page), picked.tag("to_id").and_then(|tag| page.element(tag))];
        for (target, pick) in [&step.target, &step.onto].into_iter().zip(picks) {
            let (Some(target), Some(pick)) = (target, pick) else { continue };
            let twins = self.inbox.during(self.gate.twins(&TwinQuery::like(pick, page), page)).await??;
            if !twins.is_some_and(|twins| target.is_renamed_to(pick, page, &twins)) {
                return Ok(Some(pick.name()));
            }
        }
        Ok(None)
    }

    /// Gives the outcome for the model.
    async fn clear_way(&mut self, action: Action, view: &View) -> Result<CallOutcome, Halt> {
        // If this were the step after all, the step would then be sent twice.
        if gate::may_send(&action, &view.page) {
            return Ok(CallOutcome::not_run("only the step itself may send anything"));
        }
        let by = Proposer::Model { step: self.steps };
        Ok(match self.submit(action, view, by).await? {
            Submitted::Ran(outcome) | Submitted::Edited(_, outcome) => CallOutcome::of(&outcome),
            Submitted::Refused(reason) => CallOutcome::failed(&reason),
            Submitted::Rejected(reason) => CallOutcome::rejected(reason.as_deref()),
        })
    }
}

fn request(step: &Step, number: usize, recipe: &Recipe, why: &str) -> String {
    let (task, line, tool) = (&recipe.task, step.line(), &step.tool);
    let before = recipe.steps[..number - 1].iter().rev().take(3).rev().map(|step| format!("\nDone: {}", step.line()));
    format!(
        "A recording of this task is being replayed: {task}{}\nIts next step is: {line}\nBut {why}.\n\
         Make one call. Call `{tool}` on the element that now serves the same purpose. If something must be closed, \
         opened or scrolled before that, do so, and begin `why` with \"{CLEARING}\". If no element serves that purpose, \
         do not pick another: call `done` with success false.",
        before.collect::<String>()
    )
}

fn first_action(reply: &Reply) -> Result<Action, String> {
    let Some(call) = reply.calls.first() else {
        return Action::new("done", &serde_json::json!({"answer": reply.text}));
    };
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    Action::new(&call.name, &arguments)
}

fn is_clearing(action: &Action) -> bool {
    action.why.as_ref().is_some_and(|why| why.to_lowercase().starts_with(CLEARING))
}

fn healed(step: &Step, picked: Action, view: &View) -> Aim {
    let element = gate::target(&picked, &view.page);
    if step.checked.is_some() && element.is_some_and(|element| element.checked == step.checked) {
        return Aim::AlreadySo;
    }
    let mut args = step.args.clone();
    args.extend(picked.args.into_iter().filter(|(name, _)| matches!(name.as_str(), "id" | "to_id" | "x" | "y")));
    Aim::At(Action { tool: picked.tool, args, why: Some("the model's pick for".into()) })
}
