//! A task at a breakpoint: the wait for the user, their changes to the prompt, and a reply that they adopt.

use tokio::sync::OwnedMutexGuard;

use super::{
    Agent, Halt,
    ask_model::record_reply,
    control::{Adopted, Release},
};
use crate::protocol::{Changes, EventKind, Level, Observation, Phase, Reply, Status, UnsentRequest, Usage, Usd};

/// Waits while another agent is at a breakpoint. The guard is held until the step has its number, so that one agent's
/// breakpoint stops them all.
pub async fn await_turn(agent: &mut Agent) -> Result<OwnedMutexGuard<()>, Halt> {
    let _waiting = agent.budget.stopwatch().hold();
    let turn = agent.control.breakpoints.turn();
    Ok(agent.control.during(turn.lock_owned()).await?)
}

/// Waits until the user lets `step` go on. `unsent` is its request, if that has yet to be sent.
pub async fn stop(
    agent: &mut Agent,
    step: u32,
    reason: String,
    unsent: Option<Box<UnsentRequest>>,
) -> Result<Release, Halt> {
    let nobody = Halt::end(Status::Stalled, format!("The task is at the breakpoint `{reason}`, and nobody is there."));
    if !agent.control.is_attended() {
        return Err(nobody);
    }
    let _waiting = agent.budget.stopwatch().hold();
    agent.control.steps.claim(step);
    let released = agent.control.breakpoints.stop(step);
    agent.recorder.emit(EventKind::BreakpointHit { step, reason, unsent });
    agent.recorder.phase(Phase::Idle);
    let released = agent.control.during(released).await;
    agent.control.breakpoints.withdraw();
    let release = released?.map_err(|_| nobody)?;
    agent.recorder.emit(EventKind::Continued);
    Ok(release)
}

/// Keeps the new instructions and task. Gives the page's text if that was changed, which holds for one request.
pub fn apply_changes(agent: &mut Agent, Changes { instructions, task, page }: Changes) -> Option<String> {
    let secrets = agent.recorder.secrets();
    if let Some(text) = instructions {
        agent.prompt.instructions.replace(secrets.mask(&text).into_owned());
    }
    if let Some(text) = task {
        agent.record(EventKind::TaskReworded { text });
    }
    page.map(|text| secrets.mask(&text).into_owned())
}

/// The reply that the user chose over the last step's proposal, if its tags still mean what they did.
pub fn take_adopted(agent: &mut Agent, page: &Observation) -> Option<Adopted> {
    let (adopted, answered_page) = agent.control.breakpoints.take_adopted()?;
    let actions: Vec<_> = adopted.reply.calls.iter().filter_map(|call| agent.prompt.tools.parse(call).ok()).collect();
    let revision = |page: &Observation, tag| page.element(tag).map(|element| element.revision);
    let is_unchanged = |tag| revision(&answered_page, tag) == revision(page, tag);
    if answered_page.document == page.document && actions.iter().flat_map(|action| action.tags()).all(is_unchanged) {
        return Some(adopted);
    }
    apply_changes(agent, adopted.changes);
    agent.recorder.notice(Level::Warning, "The page has changed since that answer, so the model is asked afresh.");
    None
}

/// Records `reply`, which answered step `from`, as the current step's. It was paid for when it was asked for.
pub fn adopt(agent: &mut Agent, from: u32, reply: Reply) -> Reply {
    let step = agent.control.steps.current();
    let free = Reply { raw: Vec::new(), usage: Usage::default(), cost_usd: Some(Usd::default()), ..reply };
    let mut reply = agent.recorder.secrets().mask_all(free);
    for (index, call) in reply.calls.iter_mut().enumerate() {
        // Another model's ids may repeat those in the history. Some providers want nine letters or digits.
        call.id = format!("a{step:05}{index:03}");
    }
    agent.recorder.emit(EventKind::ReplyAdopted { step, from });
    record_reply(agent, &agent.recorder, &reply, 0);
    reply
}
