//! Plays one step of a recipe, for a replay or for a resumed run's way back to its page. An action is tried once, since
//! one that failed may have reached the page.

use super::{heal::heal, locate::await_element};
use crate::{
    agent::{Agent, Detail, Halt},
    gate::{self, Proposer, Submitted},
    protocol::Outcome,
    replay::{Recipe, Resolution},
};

/// What a way back does about an action that may send something.
#[derive(Clone, Copy, PartialEq)]
pub enum Resend {
    Never,
    Ask,
    /// The command line said yes, so only the mode asks.
    Allowed,
}

#[derive(Clone, Copy)]
enum Reason {
    Replay { may_heal: bool },
    WayBack(Resend),
}

pub struct Player<'a> {
    agent: &'a mut Agent,
    recipe: &'a Recipe,
    reason: Reason,
}

pub enum Played {
    /// With no outcome, nothing had to be done.
    Done(Option<Outcome>),
    /// Nothing ran.
    NotFound(String),
    Failed(String),
    Rejected(Option<String>),
    /// On a way back that may send nothing.
    WouldSend,
    /// On a way back, it needs a decision and nobody is there.
    Unattended,
}

impl<'a> Player<'a> {
    pub fn replaying(agent: &'a mut Agent, recipe: &'a Recipe, may_heal: bool) -> Self {
        Self { agent, recipe, reason: Reason::Replay { may_heal } }
    }

    pub fn returning(agent: &'a mut Agent, recipe: &'a Recipe, resend: Resend) -> Self {
        Self { agent, recipe, reason: Reason::WayBack(resend) }
    }

    pub async fn play(self, index: usize) -> Result<Played, Halt> {
        let Self { agent, recipe, reason } = self;
        let step = &recipe.steps[index];
        if step.code().is_some() && matches!(reason, Reason::WayBack(_)) {
            return Ok(Played::WouldSend);
        }
        let searcher =
            if let Reason::WayBack(_) = reason { Proposer::Repeat { sends: false } } else { Proposer::Replay };
        let located = match (await_element(agent, step, searcher).await?, reason) {
            (Err(_), _) if step.is_optional() => return Ok(Played::Done(None)),
            (Err(miss), Reason::Replay { may_heal: true }) if step.target.is_some() => {
                heal(agent, recipe, index, &miss.why()).await?
            }
            (located, _) => located.map_err(|miss| miss.why()),
        };
        let (action, view) = match located {
            Ok((Resolution::At(action), view)) => (action, view),
            Ok((Resolution::AlreadySo, _)) => return Ok(Played::Done(None)),
            Err(why) => return Ok(Played::NotFound(why)),
        };

        let looks_like_sending = gate::may_send(&action, &view.page);
        let sends = step.recorded.sends || looks_like_sending;
        let by = match reason {
            Reason::Replay { .. } | Reason::WayBack(Resend::Allowed) => Proposer::Replay,
            Reason::WayBack(Resend::Never) if sends => return Ok(Played::WouldSend),
            Reason::WayBack(Resend::Ask) if sends && !agent.control.is_attended() => return Ok(Played::Unattended),
            Reason::WayBack(_) => Proposer::Repeat { sends },
        };
        let why = match (reason, step.recorded.step) {
            (Reason::Replay { .. }, _) => {
                let how = action.why.as_deref().unwrap_or("replays");
                let warning = if looks_like_sending { ", and sends again" } else { "" };
                format!("{how} {} of {}{warning}", index + 1, recipe.steps.len())
            }
            (_, Some(number)) => format!("repeats step {number}"),
            (_, None) => "on the way back".into(),
        };
        Ok(match (agent.submit(action.because(&why), &view, by).await, reason) {
            (Err(Halt::End(ending)), Reason::WayBack(_)) if ending.detail == Detail::Unattended => Played::Unattended,
            (submitted, _) => match submitted? {
                Submitted::Ran(outcome) | Submitted::Edited(_, outcome) if outcome.ok || step.is_optional() => {
                    Played::Done(Some(outcome))
                }
                Submitted::Ran(outcome) | Submitted::Edited(_, outcome) => Played::Failed(outcome.text),
                Submitted::Refused(reason) => Played::Failed(reason.to_string()),
                Submitted::Rejected(reason) => Played::Rejected(reason),
            },
        })
    }
}
