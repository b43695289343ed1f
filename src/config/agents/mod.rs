//! The kinds of agent, and the settings of each.

pub mod fast;
pub mod validator;
pub mod workers;

use serde::{Deserialize, Serialize};

pub use self::{
    fast::{FastSettings, Unsure},
    validator::ValidatorSettings,
    workers::WorkerSettings,
};

/// A way to run a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentKind {
    /// One model sees each page and chooses each action.
    #[default]
    Solo,
    /// A classifier chooses each action.
    Fast,
    /// A planner hands goals to workers.
    Deep,
    /// A supervisor routes among the members of a team.
    Team,
}
