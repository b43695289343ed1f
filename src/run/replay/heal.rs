//! Asks the model for one step of a replay whose element is not to be found. The model picks the
//! element, or clears the way to it. What is typed or chosen stays the recipe's.

use super::locate::locate;
use crate::{
    agent::{
        Agent, Halt, ask_model,
        budget::Expense,
        conversation::{CallOutcome, Conversation},
    },
    gate::{self, Proposer, View},
    protocol::{Action, ActionKind, Level, Reach, TwinQuery, plain, shorten},
    replay::{Recipe, RecipeStep, Resolution},
};

const MAX_CALLS: usize = 4;
/// The model begins the `why` of a call with this if the call only clears the way.
const CLEARING: &str = "first";

/// `miss` says why the step's element was not found. The inner error adds why the model found none either.
pub async fn heal(
    agent: &mut Agent,
    recipe: &Recipe,
    index: usize,
    miss: &str,
) -> Result<Result<(Resolution, View), String>, Halt> {
    let step = &recipe.steps[index];
    let model = agent.executor().await?;
    agent.recorder.notice(Level::Warning, format!("Asking the model for step {}: {miss}.", index + 1));
    agent.conversation = Conversation::new(agent.recorder.secrets());
    agent.conversation.begin_task(&request(recipe, index, miss));
    let gives_up = |said: &str| Ok(Err(format!("{miss}, and the model says \"{}\"", plain(&shorten(said, 300)))));
    for _ in 0..MAX_CALLS {
        agent.reserve(Expense::Step(&model)).await?;
        let view = agent.observe().await?;
        let reply = ask_model(agent, &model, &view, None).await?;
        agent.conversation.reply(reply.clone());
        let Some(call) = reply.calls.first() else { return gives_up(&reply.text) };
        let outcome = match agent.prompt.tools.parse(call) {
            Ok(action) if action.reach() == Reach::Chat => {
                return gives_up(match action.kind() {
                    ActionKind::Done { answer: said, .. } | ActionKind::AskUser { question: said, .. } => said,
                    _ => "",
                });
            }
            Ok(action) if action.tool == step.tool && !is_clearing(&action) => {
                return Ok(match doubtful_pick(agent, step, &action, &view).await? {
                    Some(pick) => Err(format!("{miss}, and nothing shows that the model's pick, {pick}, is it")),
                    None => Ok((healed(step, action, &view), view)),
                });
            }
            // If this were the step after all, the step would then be sent twice.
            Ok(action) if gate::may_send(&action, &view.page) => {
                CallOutcome::not_run("only the step itself may send anything")
            }
            Ok(action) => {
                let by = Proposer::Model { step: agent.control.steps.current() };
                CallOutcome::of_submitted(&agent.submit(action, &view, by).await?)
            }
            Err(problem) => CallOutcome::failed(&problem.to_string()),
        };
        agent.conversation.answer(outcome);
        agent.conversation.skip_rest("only one call runs at a time");
        if let (Ok(aim), view) = locate(agent, step).await? {
            return Ok(Ok((aim, view)));
        }
    }
    Ok(Err(format!("{miss}, and the model found nothing in {MAX_CALLS} calls")))
}

/// The name of an element that the model picked against the step's context, or from among twins. A model can tell that
/// "Remove" is the old "Delete", but not which of several it is.
async fn doubtful_pick(
    agent: &mut Agent,
    step: &RecipeStep,
    picked: &Action,
    view: &View,
) -> Result<Option<String>, Halt> {
    let page = &view.page;
    let picks = [gate::target(picked, page), picked.drop_target().and_then(|tag| page.element(tag))];
    for (target, pick) in [&step.target, &step.onto].into_iter().zip(picks) {
        let (Some(target), Some(pick)) = (target, pick) else { continue };
        let twins = agent.control.try_during(agent.gate.session.twins(&TwinQuery::like(pick, page), page)).await?;
        if !twins.is_some_and(|twins| target.is_renamed_to(pick, page, &twins)) {
            return Ok(Some(pick.name()));
        }
    }
    Ok(None)
}

fn request(recipe: &Recipe, index: usize, miss: &str) -> String {
    let step = &recipe.steps[index];
    let before = recipe.steps[index.saturating_sub(3)..index].iter().map(|step| format!("\nDone: {}", step.line()));
    format!(
        "A recording of this task is being replayed: {}{}\nIts next step is: {}\nBut {miss}.\n\
         Make one call. Call `{}` on the element that now serves the same purpose. If something must be closed, \
         opened or scrolled before that, do so, and begin `why` with \"{CLEARING}\". If no element serves that purpose, \
         do not pick another: call `done` with success false.",
        recipe.task,
        before.collect::<String>(),
        step.line(),
        step.tool,
    )
}

fn is_clearing(action: &Action) -> bool {
    action.why.as_ref().is_some_and(|why| why.to_lowercase().starts_with(CLEARING))
}

fn healed(step: &RecipeStep, picked: Action, view: &View) -> Resolution {
    let element = gate::target(&picked, &view.page);
    if step.checked.is_some() && element.is_some_and(|element| element.checked == step.checked) {
        return Resolution::AlreadySo;
    }
    let mut args = step.args.clone();
    args.extend(picked.args.into_iter().filter(|(name, _)| matches!(name.as_str(), "id" | "to_id" | "x" | "y")));
    Resolution::At(Action { tool: picked.tool, args, why: Some("the model's pick for".into()) })
}
