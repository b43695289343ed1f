//! What a library user hears of a run, and what they answer.

use serde_json::Value;

use super::Page;
use crate::{
    protocol::{self, HeldRequest, ProposalId, Status, Subject},
    store::run_state::Source,
};

/// Something that happened in a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// An agent sees a new page, or a change in one.
    Page(Page),
    /// Something waits for [`Run::decide`](super::Run::decide). Several may wait at once.
    Proposal(Proposal),
    /// An action ran.
    #[non_exhaustive]
    Acted {
        /// One line that names it.
        summary: String,
        /// Whether it worked.
        ok: bool,
        /// What the model is told.
        outcome: String,
    },
    /// The agent waits for [`Run::say`](super::Run::say).
    Question(String),
    /// A warning or a remark for a person.
    Notice(String),
    /// The task has ended.
    Answer(Answer),
    /// Any other event, as `run --json` writes it.
    Other(Value),
}

/// An action, or the requests that one set off.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    pub(super) id: ProposalId,
    /// Whose it is: 0 for the run's first agent, or else a worker's number.
    pub agent: u32,
    /// One line that names it, such as `click [$8] "Add to basket"`.
    pub summary: String,
    /// The host that it touches.
    pub site: String,
    /// The tool's name. Held requests have none.
    pub tool: Option<String>,
    /// The tool's arguments, as an object.
    pub arguments: Value,
    /// Where the link leads that it acts on.
    pub href: Option<String>,
    /// What the page wants to send. Approving sends all, and rejecting drops all.
    pub requests: Vec<Request>,
    /// The form that the action or its plan submits. A request that matches it is sent with no further proposal.
    pub form: Option<Request>,
    /// Why it waits, beyond the mode, such as `looks like paying`.
    pub reasons: Vec<String>,
}

/// A request that is held in the browser.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// Such as `POST`.
    pub method: String,
    /// The host, with any unusual port.
    pub site: String,
    /// The path, without the query.
    pub path: String,
    /// The names and values in its query and its body, with secrets masked.
    pub fields: Vec<(String, String)>,
}

/// What is to become of a proposal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Let it run.
    Approve,
    /// The model is told the reason, as the user's words.
    Reject(String),
    /// Run this action instead, in its one-line form: `type 3 steel`. One that cannot be used rejects the proposal.
    Edit(String),
}

/// How a task ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// Whether the task was done, or why not.
    pub status: Status,
    /// The answer, or else what went wrong.
    pub text: String,
    /// The answer as data, if there is a schema and the task was done.
    pub data: Option<Value>,
    /// The pages that it rests on.
    pub sources: Vec<Source>,
    /// Addresses in it that the run never saw.
    pub unseen: Vec<String>,
    /// The page that the run's first agent ended on.
    pub page: Option<Page>,
    /// The files that the run has written so far.
    pub files: Vec<std::path::PathBuf>,
    /// The task's steps.
    pub steps: u32,
    /// The task's cost in dollars, if every call has a known price.
    pub cost_usd: Option<f64>,
    /// The name of the run's journal, for `webagent-tui open`.
    pub run: String,
}

impl Proposal {
    pub(super) fn of(proposal: &protocol::Proposal, agent: u32) -> Self {
        let request = |HeldRequest { method, site, path, fields, .. }| Request { method, site, path, fields };
        Self {
            id: proposal.id,
            agent,
            summary: proposal.summary.clone(),
            site: proposal.site.clone(),
            tool: proposal.action().map(|action| action.tool.to_string()),
            arguments: proposal.action().map(|action| action.args.clone()).unwrap_or_default().into(),
            href: proposal.element().and_then(|element| element.href.clone()),
            requests: match &proposal.subject {
                Subject::Requests { requests } => requests.iter().cloned().map(request).collect(),
                _ => Vec::new(),
            },
            form: proposal.form.clone().map(request),
            reasons: proposal.reasons.clone(),
        }
    }
}
