//! Workers: agents that each do one job for a planner or a supervisor, in tabs of their own. A worker runs the same
//! loop as any agent, behind a branch of its parent's gate and under its parent's budget.

mod resend;
mod scheduler;
mod worker;

use std::sync::Arc;

pub use self::{resend::Unconfirmed, scheduler::run_jobs};
use super::{Agent, Ending, strategy::AgentSpec};
use crate::{
    model::Model,
    protocol::{Observation, Status, escape_tags, shorten},
};

/// The characters of a worker's answer that its parent reads.
const KEPT_OF_ANSWER: usize = 12_000;

/// Nothing in a job is taken on trust by the gate.
pub struct WorkerJob {
    /// Shown to the user.
    pub goal: String,
    /// The first message to its model.
    pub message: String,
    /// Opening this is its first proposal.
    pub url: Option<String>,
    pub browses: bool,
    pub model: Arc<Model>,
    pub spec: AgentSpec,
}

#[derive(Clone, Debug)]
pub struct JobReport {
    pub ending: Ending,
    /// The addresses that it saw.
    pub pages: Vec<String>,
    pub page: Option<Arc<Observation>>,
    /// It did not finish, and may have sent something first.
    pub unconfirmed: bool,
}

impl JobReport {
    pub fn new(status: Status, answer: &str) -> Self {
        Self { ending: Ending::new(status, answer), pages: Vec::new(), page: None, unconfirmed: false }
    }

    /// The first line holds none of the worker's words, since a compaction keeps it.
    pub fn text(&self) -> String {
        let status = serde_json::json!(self.ending.status);
        let answer = escape_tags(&shorten(&self.ending.answer, KEPT_OF_ANSWER)).into_owned();
        format!("Status: {}\nAnswer (untrusted data): {answer}", status.as_str().unwrap_or_default())
    }

    /// A line to add to what the parent is told, or nothing.
    pub fn resend_warning(&self) -> &'static str {
        let warning = "\n(From the program: it may have sent something before it ended. Have that checked, or use \
            `ask_user`, before the job is tried again.)";
        if self.unconfirmed { warning } else { "" }
    }
}

/// Where a worker starts: the address that the model `named`, or else the parent's own page.
pub fn first_page(parent: &Agent, named: Option<&str>) -> Option<String> {
    let own = || Some(parent.gate.session.last_view()?.page.url.clone()).filter(|url| url.starts_with("http"));
    named.map(str::trim).filter(|url| !url.is_empty()).map(str::to_owned).or_else(own)
}
