//! The life of an action: proposal, decision, outcome.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::{
    Action, Candidate, Element, Jpeg, Limits, ObservationId, Offer, PreviewRow, ProposalId, Rule, ScriptPlace, Todo,
    Twins,
};

/// Something that waits for a decision. Several may wait at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub id: ProposalId,
    /// One line that names it, such as `click [$8] "Add to basket"`.
    pub summary: String,
    /// The host that it touches: the element's frame, the address to open, or else the page.
    pub site: String,
    #[serde(flatten)]
    pub subject: Subject,
    /// Why it asks, beyond the mode, each as a phrase such as `submits a form to shop.example`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// The form that this action submits, or that the rest of its plan does. A request that matches it asks no more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<HeldRequest>,
    /// Set when an action is proposed again: what changed on the page since the first proposal was shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<String>,
    /// The rules that `Command::Allow` would add. With none, it can only be approved once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allows: Vec<Rule>,
    /// What a classifier found likeliest, this action first. `Command::Pick` takes another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    /// Set when a running script asks for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<ScriptPlace>,
    /// Further ways to decide it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<Offer>,
}

impl Proposal {
    pub fn new(id: ProposalId, summary: String, site: String, subject: Subject) -> Self {
        Self {
            id,
            summary,
            site,
            subject,
            reasons: Vec::new(),
            form: None,
            changed: None,
            allows: Vec::new(),
            candidates: Vec::new(),
            script: None,
            offers: Vec::new(),
        }
    }

    /// What it would do in the browser.
    pub fn action(&self) -> Option<&Action> {
        if let Subject::Action { action, .. } = &self.subject { Some(action) } else { None }
    }

    pub fn element(&self) -> Option<&Element> {
        if let Subject::Action { element, .. } = &self.subject { element.as_deref() } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    Action {
        action: Action,
        /// The observation that the proposer was looking at.
        observation: ObservationId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        element: Option<Box<Element>>,
    },
    /// The task reached a limit, and goes on under `raised` if the user approves. It has no site.
    Limit { raised: Limits },
    /// What a page wants to send, held in the browser. Approving sends all, and rejecting drops all.
    Requests { requests: Vec<HeldRequest> },
    /// The first requests of a loop's remaining items, none of which has been sent. Approving runs the items, and
    /// lets each send what its row shows.
    Preview { rows: Vec<PreviewRow> },
    /// A task's first to-do list, before any of it is done. An edit is a `todo` action. Only the app is asked, and it
    /// has no site.
    Todo { items: Vec<Todo> },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldRequest {
    pub method: String,
    /// The host, with any unusual port.
    pub site: String,
    pub path: String,
    /// The names and values in its query and its body, decoded.
    pub fields: Vec<(String, String)>,
    /// Set where the answer is a file that waits to be saved: the file's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub download: Option<String>,
    /// Those of `fields` that the page shows, as a person knows them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labelled: Vec<LabelledField>,
}

/// A field of a request, under the page's label and with option names in place of their values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelledField {
    /// Its name in the request. A checkbox that is off has one although it is not sent.
    pub name: String,
    pub label: String,
    pub value: String,
    /// What the form held when it was loaded, if that was something else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
}

impl HeldRequest {
    /// Such as `POST shop.example/checkout`.
    pub fn line(&self) -> String {
        match &self.download {
            Some(name) => format!("download \"{name}\" from {}", self.site),
            None => format!("{} {}{}", self.method, self.site, self.path),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    Approve,
    /// Run this action instead.
    Edit {
        action: Action,
    },
    Reject {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// The requests are not sent, and become the first row of a preview.
    Preview,
}

impl Decision {
    /// The reason with which the app rejects a proposal that the user answered with a message.
    pub const WITHDRAWN: &str = "My message takes its place, so propose this again if it still fits.";

    pub fn is_withdrawal(&self) -> bool {
        matches!(self, Self::Reject { reason: Some(reason) } if Self::withdraws(reason))
    }

    /// Whether a rejection with this reason is a withdrawal.
    pub fn withdraws(reason: &str) -> bool {
        reason == Self::WITHDRAWN
    }
}

/// Who made a decision. An automatic approval is recorded like any other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Person,
    Mode,
    /// The user approved it with the rest of its plan.
    Plan,
    /// The rule, or the rules, in words.
    Rule(String),
    /// The user's decision on this earlier proposal of the same script covers it.
    Earlier(ProposalId),
}

/// What came of an action. A miss is an outcome, not an error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub ok: bool,
    /// What happened, in words for the model and the user.
    pub text: String,
    /// The sentences that end `text` and say what the page did: a message, a refused field, a copy, a failed request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<String>,
    /// Among the effects is that the page refused a field.
    #[serde(skip)]
    pub refused_field: bool,
    /// Another document, tab or dialog is now in front, so the rest of a plan must not run.
    #[serde(default)]
    pub navigated: bool,
    /// For each element that it reached, what the whole page had like it just before. Replays need it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub twins: Vec<Twins>,
    /// A page came with a status of 400 or more.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub http_error: bool,
    /// It is not `ok` only because its request was recorded for a preview.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub previewed: bool,
    /// The text of the page that a library user's `browse` tool ended on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub final_page: Option<String>,
    /// The screenshot that `look` took.
    #[serde(skip)]
    pub image: Option<Jpeg>,
}

impl Outcome {
    pub fn done(text: impl Into<String>) -> Self {
        Self { ok: true, text: text.into(), ..Self::default() }
    }

    pub fn failed(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}
