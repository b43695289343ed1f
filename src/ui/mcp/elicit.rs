//! Puts a proposal to the user through the client's own form, in either of the protocol's ways: as a
//! request of ours, or from 2026-07-28 on as a result that the client answers by calling again.

use rmcp::{
    RoleServer,
    model::{
        CallToolRequestParams, CallToolResponse, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult,
        ElicitationAction, InputRequest, InputRequiredResult, ServerRequest,
    },
    service::{PeerRequestOptions, RequestContext, RequestHandle},
};
use serde_json::json;

use crate::{
    protocol::{Proposal, ProposalId, Subject, printable, shorten},
    ui::describe,
};

/// The form's one field, and the form's name among a result's requests.
const DECISION: &str = "decision";
const MAX_FORM_CHARS: usize = 6_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FormStyle {
    Request,
    Result,
}

/// A form that is open in the client.
pub struct OpenForm {
    pub proposal: ProposalId,
    handle: RequestHandle<RoleServer>,
}

/// A call that is made again, with the answer to a form.
pub struct FormRetry {
    /// `None` if it is not one that we could have sent.
    pub proposal: Option<ProposalId>,
    /// `None` if it brings no answer.
    pub approves: Option<bool>,
}

impl FormStyle {
    /// `None` if the client has no forms.
    pub fn of(context: &RequestContext<RoleServer>) -> Option<Self> {
        context.client_capabilities()?.elicitation.filter(|offer| offer.supports_form())?;
        let is_modern = context.protocol_version().is_some_and(|version| !version.has_initialize());
        Some(if is_modern { Self::Result } else { Self::Request })
    }
}

impl OpenForm {
    pub async fn open(proposal: &Proposal, context: &RequestContext<RoleServer>) -> Option<Self> {
        let request = ServerRequest::ElicitRequest(request(proposal));
        let handle = context.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await.ok()?;
        Some(Self { proposal: proposal.id, handle })
    }

    /// Whether the user approves, or `None` if the client could not ask.
    pub async fn answer(&mut self) -> Option<bool> {
        match (&mut self.handle.rx).await {
            Ok(Ok(ClientResult::ElicitResult(result))) => Some(approves(&result)),
            _ => None,
        }
    }

    pub async fn withdraw(self) {
        drop(self.handle.cancel(Some("It no longer waits for a decision.".into())).await);
    }
}

impl FormRetry {
    pub fn of(request: CallToolRequestParams) -> Option<Self> {
        let proposal = request.request_state?.parse().ok().map(ProposalId);
        let answer = request.input_responses.and_then(|mut answers| answers.remove(DECISION));
        let approves = answer.and_then(|answer| serde_json::from_value(answer).ok()).as_ref().map(approves);
        Some(Self { proposal, approves })
    }
}

pub fn as_result(proposal: &Proposal) -> CallToolResponse {
    let requests = [(DECISION.to_owned(), InputRequest::Elicitation(request(proposal)))];
    InputRequiredResult::new(Some(requests.into()), Some(proposal.id.to_string())).into()
}

/// The field has no default, so a client that accepts forms unseen approves nothing.
fn request(proposal: &Proposal) -> ElicitRequest {
    let is_request = matches!(proposal.subject, Subject::Requests { .. });
    let title = if is_request { "A page wants to send" } else { "The browser agent wants to" };
    let facts = describe::proposal_lines(proposal).join("\n");
    let shown = shorten(&facts, MAX_FORM_CHARS);
    let more = if shown == facts { "To see the page or edit" } else { "This is cut short. To see all of it" };
    let message = printable(&format!("{title}:\n{shown}\n{more}, run `webagent-tui attach`.")).into_owned();
    let field = json!({"type": "string", "title": "Decision", "enum": ["reject", "approve"]});
    let schema = json!({"type": "object", "properties": {DECISION: field}, "required": [DECISION]});
    let requested_schema = serde_json::from_value(schema).expect("the schema is one of plain fields");
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}

fn approves(result: &ElicitResult) -> bool {
    result.action == ElicitationAction::Accept
        && result.content.as_ref().is_some_and(|form| form[DECISION] == "approve")
}
