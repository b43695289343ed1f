//! How a task ends, and what can cut a step short.

use super::inbox::Stop;
use crate::{
    gate::{BrowserError, GateError},
    protocol::Status,
};

pub struct Ending {
    pub status: Status,
    pub answer: String,
    /// A proposal needed a decision and nobody was there, which any other agent of the run would meet too.
    pub unattended: bool,
}

/// What cuts a step short. It travels as an error, so that `?` leaves the step from anywhere.
pub enum Halt {
    /// The task cannot go on: it is at a limit, something failed, or the user stopped it.
    End(Ending),
    /// The user wants the browser. The task goes on afterwards, with a new step.
    Pause,
    /// The step's call failed, and a new step may do better: the model or its request has changed.
    Again,
}

impl Ending {
    pub fn new(status: Status, answer: impl Into<String>) -> Self {
        Self { status, answer: answer.into(), unattended: false }
    }

    pub fn interrupted() -> Self {
        Self::new(Status::Interrupted, "Stopped.")
    }
}

impl Halt {
    pub fn end(status: Status, why: String) -> Self {
        Self::End(Ending::new(status, why))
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
        let unattended = matches!(error, GateError::Unattended);
        let status = if unattended { Status::Stalled } else { Status::Error };
        Self::End(Ending { status, answer: error.to_string(), unattended })
    }
}
