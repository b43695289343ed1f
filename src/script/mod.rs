//! Runs the JavaScript of a `script` action in a sandbox. All that it does to a page is an action through the gate.
//!
//! | Where | What |
//! |---|---|
//! | `runner` | Answers the sandbox's calls until the script ends. Start here |
//! | `sandbox` | The engine on its own thread, with its limits |
//! | `page`, `files`, `ask`, `timer` | The calls behind those objects and `setTimeout` |
//! | `each` | The order of a loop's items: previewed, applied, skipped |
//! | `output` | What the script returned and logged, cut to a budget |
//!
//! The objects that a script sees are written in JavaScript, in `assets/script`.

mod ask;
mod each;
mod files;
mod output;
mod page;
mod runner;
mod sandbox;
mod timer;

use std::time::Duration;

use async_trait::async_trait;

#[cfg(feature = "cli")]
pub use self::sandbox::prelude_source;
pub use self::{ask::Question, runner::run};
use crate::protocol::{Action, Observation};

/// What a script needs of the agent that runs it.
#[async_trait]
pub trait Services: Send {
    /// Called before each action, with the time that the gate has waited for the user in all.
    async fn check_limits(&mut self, waited: Duration) -> Result<(), ServiceError>;

    /// Why the agent must not take this action, if it must not.
    fn refusal(&self, action: &Action, page: &Observation) -> Option<&'static str>;

    /// One model call. Gives the text of its reply.
    async fn ask(&mut self, question: &Question) -> Result<String, ServiceError>;
}

pub enum ServiceError {
    /// The script gets it as an error that it may catch.
    Failed(String),
    /// A limit was reached, so the script ends.
    Limit(String),
}
