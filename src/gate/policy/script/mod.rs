//! What the policy keeps while a script runs: the user's decisions that last until its end, and the current item.
//!
//! `requests` rules on the script's requests, and `items` recognises what an earlier script has sent.

mod each;
mod items;
mod requests;

use self::{each::Each, items::EarlierSends};
pub use self::{
    each::{ItemEnd, ItemStop, Pass},
    items::SentItems,
};
use super::{
    Policy,
    rules::{Concern, Kind},
    visited::{Visited, site},
};
use crate::{
    gate::classify::same_request::RequestPattern,
    protocol::{
        Action, ActionKind, EventKind, LEAVE_PAGE, Observation, Offer, ProposalId, Risk, ScriptPlace, ToolName,
    },
    store::{journal::JournalError, run_state::ScriptProgress},
};

pub(super) struct ScriptPolicy {
    progress: ScriptProgress,
    /// The user decides each action.
    pub is_stepping: bool,
    line: Option<u32>,
    /// The document that it last gave input to. A warning against leaving that is about the script's own changes.
    typed_in: Option<u32>,
    action_grants: Vec<(ActionPattern, ProposalId)>,
    request_grants: Vec<RequestGrant>,
    carry_grants: Vec<CarryGrant>,
    /// The user dropped a request since this was last taken, with their reason.
    rejection: Option<Option<String>>,
    earlier: EarlierSends,
    each: Option<Each>,
}

/// Actions are alike if they come from one line of the script and have the same concerns on the same sites.
#[derive(Clone, PartialEq)]
struct ActionPattern {
    line: Option<u32>,
    tool: ToolName,
    concerns: Vec<(Kind, String)>,
}

struct RequestGrant {
    pattern: RequestPattern,
    /// It was given for an item that had been sent before, and so covers others of those.
    covers_repeats: bool,
    by: ProposalId,
}

/// The user let the script bring to `site` what the run had seen by then. A loop would otherwise ask at each field.
struct CarryGrant {
    site: String,
    sources: usize,
    by: ProposalId,
}

impl ScriptPolicy {
    /// Takes out of `open` what an earlier decision of this script covers, and gives that decision.
    pub fn cover(
        &self,
        action: &Action,
        page: &Observation,
        open: &mut Vec<Concern>,
        visited: &Visited,
    ) -> Option<ProposalId> {
        let leaves_own_text = matches!(action.kind(), ActionKind::Dialog { .. })
            && page.dialog.as_ref().is_some_and(|dialog| dialog.kind == LEAVE_PAGE)
            && self.typed_in.is_some();
        let mut by = None;
        open.retain(|concern| {
            let covers = |grant: &&CarryGrant| grant.site == site(&concern.url) && grant.sources == visited.sources();
            let grant = self.carry_grants.iter().find(covers).filter(|_| concern.is(Risk::Carry));
            by = by.or(grant.map(|grant| grant.by));
            grant.is_none()
        });
        let pattern = self.pattern(action, open);
        let like = self.action_grants.iter().find(|(granted, _)| *granted == pattern).map(|(_, by)| *by);
        let like = like.or(leaves_own_text.then_some(self.progress.proposal)).filter(|_| !open.is_empty());
        if like.is_some() {
            open.clear();
        }
        like.or(by)
    }

    fn pattern(&self, action: &Action, open: &[Concern]) -> ActionPattern {
        let concerns = open.iter().map(|concern| (concern.kind.clone(), site(&concern.url))).collect();
        ActionPattern { line: self.line, tool: action.tool.clone(), concerns }
    }
}

impl Policy {
    pub(in crate::gate) fn begin_script(&self, proposal: ProposalId, is_stepping: bool) {
        let earlier = EarlierSends::new(self.run.lock().sent_items.clone());
        *self.script.lock() = Some(ScriptPolicy {
            progress: ScriptProgress::new(proposal),
            is_stepping,
            line: None,
            typed_in: None,
            action_grants: Vec::new(),
            request_grants: Vec::new(),
            carry_grants: Vec::new(),
            rejection: None,
            earlier,
            each: None,
        });
    }

    /// Every decision that was for the rest of the script ends here.
    pub(in crate::gate) fn end_script(&self) -> Option<ScriptProgress> {
        self.script.lock().take().map(|script| script.progress)
    }

    pub(in crate::gate) fn set_script_line(&self, line: Option<u32>) {
        self.with_script(|script| script.line = line);
    }

    pub(in crate::gate) fn script_place(&self) -> Option<ScriptPlace> {
        self.with_script(|script| ScriptPlace {
            script: script.progress.proposal,
            line: script.line,
            item: script.each.as_ref().and_then(Each::place),
        })
    }

    /// The user approved an action of the script with the concerns `open`, perhaps by taking `offer`.
    pub(in crate::gate) fn note_script_approval(
        &self,
        proposal: ProposalId,
        action: &Action,
        open: &[Concern],
        offer: Option<Offer>,
    ) {
        let sources = self.run.lock().visited.sources();
        self.with_script(|script| {
            let (carried, rest): (Vec<_>, Vec<_>) = open.iter().cloned().partition(|concern| concern.is(Risk::Carry));
            let grant = |concern: &Concern| CarryGrant { site: site(&concern.url), sources, by: proposal };
            script.carry_grants.extend(carried.iter().map(grant));
            let grant = (script.pattern(action, &rest), proposal);
            match (offer, &mut script.each) {
                (Some(Offer::ApproveRest), _) => script.is_stepping = false,
                (Some(Offer::ApproveLike), _) => script.action_grants.push(grant),
                (_, Some(each)) => each.note_approved_action(grant),
                _ => {}
            }
        });
    }

    /// An action of the script is about to run on `page`.
    pub(in crate::gate) fn note_script_action(&self, action: &Action, page: &Observation) {
        self.with_script(|script| {
            script.progress.actions += 1;
            script.rejection = None;
            // A page behind a dialog has no document.
            script.typed_in = script.typed_in.filter(|document| page.dialog.is_some() || *document == page.document);
            if matches!(action.tool, ToolName::Type | ToolName::Select | ToolName::Upload | ToolName::Click) {
                script.typed_in = Some(page.document);
            }
        });
    }

    pub(in crate::gate) fn take_script_rejection(&self) -> Option<Option<String>> {
        self.with_script(|script| script.rejection.take()).flatten()
    }

    /// Writes an event that the script's account depends on.
    pub(super) fn record_for_script(&self, event: EventKind) -> Result<(), JournalError> {
        self.with_script(|script| script.progress.apply(&event));
        self.recorder.commit(event)
    }

    fn with_script<T>(&self, read: impl FnOnce(&mut ScriptPolicy) -> T) -> Option<T> {
        self.script.lock().as_mut().map(read)
    }
}
