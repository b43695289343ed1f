//! One line of `results.jsonl`: what came of one task.

use std::fmt;

use color_eyre::eyre::{Result, bail, eyre};
use serde::{Deserialize, Serialize};

use crate::{
    config::AgentKind,
    protocol::{Cost, Status, Usage, Usd},
};

pub const VERSION: u32 = 1;
/// Ends the reason of an unfinished task that will not run again.
pub const MAY_HAVE_SENT: &str = "The task may have sent something before.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResultRecord {
    pub version: u32,
    pub id: String,
    pub site: String,
    pub task: String,
    pub url: Option<String>,
    pub grade: TaskGrade,
    /// Absent where nothing tried to grade it.
    pub graded_by: Option<Grader>,
    pub reason: String,
    pub status: Status,
    pub answer: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reward: Option<f64>,
    pub steps: u32,
    /// The agent's time, without the grading.
    pub seconds: f64,
    pub usage: Usage,
    /// Of the calls that have a price, the judge's included.
    pub cost_usd: Usd,
    pub unpriced_calls: u32,
    /// What was spent on the tries that this one replaces.
    pub earlier_cost_usd: Usd,
    /// What the caps charged for the calls that have no price, in those tries too. It is not a cost.
    #[serde(default)]
    pub assumed_usd: Usd,
    /// Running the task again might order, post or delete twice. Where this is absent, the run's journal must tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub may_have_sent: Option<bool>,
    pub run: String,
    /// Milliseconds since the Unix epoch.
    pub started_at: u64,
    #[serde(flatten)]
    pub setup: Setup,
    pub set: String,
    /// How many tasks were chosen from the set, over all shards.
    pub of: usize,
    /// Of the task and its checks.
    pub fingerprint: String,
}

/// What is being measured. One folder holds the results of one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub model: String,
    pub agent: AgentKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskGrade {
    Fail,
    /// Something other than the agent cut it short, and it runs again unless it may have sent something.
    Unfinished,
    Ungraded,
    Pass,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grader {
    Checks,
    Reward,
    /// A judge, by its model's name.
    #[serde(untagged)]
    Judge(String),
}

impl ResultRecord {
    /// The error is a clause.
    pub fn parse(line: &[u8]) -> Result<Self> {
        let value: serde_json::Value = serde_json::from_slice(line).map_err(|_| eyre!("this is not JSON"))?;
        if let Some(version) = value["version"].as_u64().filter(|version| *version > VERSION.into()) {
            bail!("this is version {version}, and this webagent-tui reads {VERSION}. Upgrade webagent-tui");
        }
        let record: Self = serde_json::from_value(value).map_err(|error| eyre!("this is not a result: {error}"))?;
        // It becomes a file's name and a link, and the line may come from someone else.
        let is_name = record.run.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if is_name { Ok(record) } else { Err(eyre!("`run` is not the name of a run")) }
    }

    pub fn cost(&self) -> Cost {
        Cost { priced: self.cost_usd, unpriced_calls: self.unpriced_calls, ..Cost::default() }
    }

    /// With every earlier try.
    pub fn spent(&self) -> Cost {
        self.cost().plus(Cost { priced: self.earlier_cost_usd, assumed: self.assumed_usd, unpriced_calls: 0 })
    }

    /// Records what its run spent.
    pub fn set_cost(&mut self, cost: Cost) {
        self.cost_usd = cost.priced;
        self.unpriced_calls = cost.unpriced_calls;
        self.assumed_usd = self.assumed_usd + cost.assumed;
    }
}

/// An enum's value as the file spells it.
pub fn json_name(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}

impl fmt::Display for TaskGrade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&json_name(self))
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.model, json_name(self.agent))
    }
}

impl fmt::Display for Grader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checks => f.write_str("exact checks"),
            Self::Reward => f.write_str("the page's reward"),
            Self::Judge(model) => write!(f, "a model judge, {model}"),
        }
    }
}
