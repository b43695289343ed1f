//! The agent's loop: observe the page, ask the strategy what to do, do it through the gate.
//!
//! `ask_model` builds a step's request, compacts it and sends it with retries. `perform_reply` runs the reply's calls:
//! browser actions go through the gate for approval. A `done` or plain text that the strategy accepts gives the
//! [`Ending`], which `task` still sends back if it does not fit the user's schema or output file.
//! Any `?` here may be a [`Halt`]. `task` starts the loop again after a pause or a retry, and ends the task at a limit,
//! a lasting failure or a stop.

use std::sync::Arc;

use tracing::{Instrument, info_span};

use super::{
    Agent, Ending, Halt, budget::Expense, perform_reply::perform_reply, strategy::Strategy, task::handle_stall,
};
use crate::{gate::View, model::Model};

/// Takes steps until a reply or the strategy ends the task.
pub async fn take_steps(agent: &mut Agent, strategy: &mut dyn Strategy) -> Result<Ending, Halt> {
    // Finding a model and launching the browser do not count towards the time limit.
    agent.executor().await?;
    agent.observe_afresh().await?;
    let _counting = agent.budget.stopwatch().run();
    loop {
        if let Some(ending) = strategy.before_step(agent).await? {
            return Ok(ending);
        }
        let model = agent.model_for(agent.models.step_role()).await?;
        agent.reserve(Expense::Step(&model)).await?;
        let view = agent.observe().await?;
        let span = info_span!("step", agent = agent.recorder.agent(), number = agent.control.steps.peek_next());
        if let Some(ending) = take_step(agent, strategy, &model, &view).instrument(span).await? {
            return Ok(ending);
        }
        // Warns the model, and then asks the user or stops, if the steps lead nowhere.
        handle_stall(agent).await?;
    }
}

/// One model call, and the actions of its reply.
async fn take_step(
    agent: &mut Agent,
    strategy: &mut dyn Strategy,
    model: &Arc<Model>,
    view: &View,
) -> Result<Option<Ending>, Halt> {
    if agent.control.has_steering() {
        agent.task.stall.reset();
    }
    // With no reply the step does nothing, as when the fast agent hands the page to the full model.
    let mut next = strategy.next(agent, model, view).await?;
    while let Some(reply) = next {
        if let Some(ending) = perform_reply(agent, strategy, reply, view).await? {
            return Ok(Some(ending));
        }
        // The user may have picked another of the fast agent's candidates.
        next = strategy.after_reply(agent, model, view).await?;
    }
    Ok(None)
}
