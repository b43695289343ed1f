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

use super::sources::values::{self, InvalidValue};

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

impl AgentKind {
    /// What `--agent`, its completions and the settings take.
    pub(crate) const NAMES: &[(&str, Self)] =
        &[("solo", Self::Solo), ("fast", Self::Fast), ("deep", Self::Deep), ("team", Self::Team)];
    /// Those that a planner's workers may be.
    pub(crate) const WORKER_NAMES: &[(&str, Self)] = &[("solo", Self::Solo), ("fast", Self::Fast)];
    pub(super) const HELP: &str = "One model (solo, the default), a classifier (fast), a planner with workers (deep) or a team that writes (team)";

    pub(super) fn parse(text: &str) -> Result<Self, InvalidValue> {
        values::one_of(text, Self::NAMES)
    }

    pub(super) fn parse_worker(text: &str) -> Result<Self, InvalidValue> {
        values::one_of(text, Self::WORKER_NAMES)
    }
}
