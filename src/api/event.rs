//! What a library user hears of a run, and what they answer.

use serde_json::Value;

use super::Page;
use crate::{
    protocol::{self, HeldRequest, Offer, PreviewRow, ProposalId, Status, Subject},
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

/// An action, the requests that one set off, or a preview of what a script's items would send.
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
    /// Set when a running script asks for it.
    pub script: Option<ScriptPlace>,
    /// The decisions that it takes besides approving, rejecting and editing.
    pub offers: Vec<Decision>,
    /// After [`Decision::Preview`], the items, none of which has been sent. Empty for any other proposal.
    pub preview: Vec<PreviewItem>,
}

/// Where in a script a proposal comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScriptPlace {
    /// The line of the code, from 1.
    pub line: Option<u32>,
    /// Inside `each`: the item's number, from 1, and how many there are.
    pub item: Option<(u32, u32)>,
    /// Inside `each`: what tells the item from the others.
    pub label: Option<String>,
}

/// What one item of a script would send first. Its later requests are proposed as usual.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PreviewItem {
    /// Its number, for [`Decision::Apply`].
    pub number: u32,
    /// What tells it from the others.
    pub label: String,
    /// Empty if it sends nothing, or has a `problem`.
    pub requests: Vec<Request>,
    /// Why it could not be previewed. If it is applied, what it sends is proposed first.
    pub problem: Option<String>,
    /// An earlier script of the run sent it, or may have.
    pub sent_before: bool,
}

/// A field that is not as its form was loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Its name in the request.
    pub name: String,
    /// Its label on the page.
    pub label: String,
    /// What it held, with an option's name in place of its value.
    pub old: String,
    /// What it holds now, in the same form.
    pub new: String,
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
    /// The fields that were changed, where the page's form says so.
    pub changes: Vec<Change>,
}

/// What is to become of a proposal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Let it run. A script that waited then has each of its actions proposed in turn. A preview is applied without
    /// the items that were sent before.
    Approve,
    /// The model is told the reason, as the user's words.
    Reject(String),
    /// Run this action instead, in its one-line form: `type 3 steel`. One that cannot be used rejects the proposal.
    Edit(String),
    /// For a script, or an action of one: let the script go on under guarded mode's rules.
    ApproveRest,
    /// Approve it, and whatever is like it until its script ends.
    ApproveLike,
    /// Send nothing yet. A proposal follows with a [`Proposal::preview`] of this item and the later ones.
    Preview,
    /// Apply a preview.
    Apply {
        /// The numbers of the items to leave out.
        skip: Vec<u32>,
    },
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
        let offer = |offer: &Offer| match offer {
            Offer::StepThrough | Offer::ApproveRest => Decision::ApproveRest,
            Offer::Preview => Decision::Preview,
            Offer::ApproveLike => Decision::ApproveLike,
        };
        Self {
            id: proposal.id,
            agent,
            summary: proposal.summary.clone(),
            site: proposal.site.clone(),
            tool: proposal.action().map(|action| action.tool.to_string()),
            arguments: proposal.action().map(|action| action.args.clone()).unwrap_or_default().into(),
            href: proposal.element().and_then(|element| element.href.clone()),
            requests: match &proposal.subject {
                Subject::Requests { requests } => requests.iter().map(Request::of).collect(),
                _ => Vec::new(),
            },
            form: proposal.form.as_ref().map(Request::of),
            reasons: proposal.reasons.clone(),
            script: proposal.script.as_ref().map(|place| ScriptPlace {
                line: place.line,
                item: place.item.as_ref().map(|item| (item.number, item.of)),
                label: place.item.as_ref().map(|item| item.label.clone()),
            }),
            offers: proposal.offers.iter().map(offer).collect(),
            preview: match &proposal.subject {
                Subject::Preview { rows } => rows.iter().map(PreviewItem::of).collect(),
                _ => Vec::new(),
            },
        }
    }
}

impl Request {
    fn of(request: &HeldRequest) -> Self {
        let HeldRequest { method, site, path, fields, labelled, .. } = request.clone();
        let changes = labelled.into_iter().filter_map(|field| {
            Some(Change { old: field.old?, name: field.name, label: field.label, new: field.value })
        });
        Self { method, site, path, fields, changes: changes.collect() }
    }
}

impl PreviewItem {
    fn of(row: &PreviewRow) -> Self {
        Self {
            number: row.item,
            label: row.label.clone(),
            requests: row.requests.iter().map(Request::of).collect(),
            problem: row.problem.clone(),
            sent_before: row.sent_before,
        }
    }
}
