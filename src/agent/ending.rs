//! How a task ends, and what can cut a step short.

use super::{budget::BudgetError, control::Stop, models::UnusableModel};
use crate::{
    gate::{BrowserError, GateError},
    protocol::Status,
};

#[derive(Clone, Debug)]
pub struct Ending {
    pub status: Status,
    pub answer: String,
    pub detail: Detail,
}

/// What the owner of a task or a job must know of its ending besides the status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detail {
    None,
    /// A proposal needed a decision and nobody was there. Any other agent of the run would end the same way.
    Unattended,
    /// The settings name no model that can be used.
    WrongSettings,
    /// It is the end of a replay, whose answer is a page's text and no model's.
    Replayed,
    /// A reviewer's verdict on the draft.
    Reviewed {
        approved: bool,
    },
    /// A team reached a limit with this draft, which has been paid for.
    Draft(String),
}

/// What cuts a step short. It is an error so that `?` leaves the step from any depth.
pub enum Halt {
    /// The task is at a limit, something failed, or the user stopped it.
    End(Ending),
    /// The user wants the browser. The task goes on afterwards with a new step.
    Pause,
    /// The step's call failed, and a new step may succeed because the model or its request has changed.
    Retry,
}

impl Ending {
    pub fn new(status: Status, answer: impl Into<String>) -> Self {
        Self { status, answer: answer.into(), detail: Detail::None }
    }

    pub fn interrupted() -> Self {
        Self::new(Status::Interrupted, "Stopped.")
    }

    pub fn with(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }
}

impl Halt {
    pub fn end(status: Status, why: impl Into<String>) -> Self {
        Self::End(Ending::new(status, why))
    }

    pub fn paused_and_left() -> Self {
        Self::end(Status::Stalled, "The task was paused, and nobody is left to resume it.")
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Interrupted => Self::End(Ending::interrupted()),
            Stop::Paused => Self::Pause,
        }
    }
}

impl From<BrowserError> for Halt {
    fn from(error: BrowserError) -> Self {
        Self::end(Status::Error, error.to_string())
    }
}

impl From<GateError> for Halt {
    fn from(error: GateError) -> Self {
        match error {
            GateError::Unattended(_) => {
                Self::End(Ending::new(Status::Stalled, error.to_string()).with(Detail::Unattended))
            }
            _ => Self::end(Status::Error, error.to_string()),
        }
    }
}

impl From<BudgetError> for Halt {
    fn from(error: BudgetError) -> Self {
        let status = match error {
            BudgetError::Limit(_) => Status::Limit,
            BudgetError::Unrecorded(_) => Status::Error,
            BudgetError::BatchStopped(_) => Status::Done,
        };
        Self::end(status, error.to_string())
    }
}

impl From<UnusableModel> for Halt {
    fn from(error: UnusableModel) -> Self {
        Self::End(Ending::new(Status::Error, error.to_string()).with(Detail::WrongSettings))
    }
}
