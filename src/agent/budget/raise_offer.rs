//! The proposal to raise a limit. Only the user can approve it: no mode or rule does. A run's agents share one.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{
    agent::control::CommandRefusal,
    gate::Approvals,
    protocol::{Command, Decider, Decision, EventKind, Limits, Outcome, Phase, Proposal, ProposalId, Subject},
    store::journal::Recorder,
};

#[derive(Clone)]
pub struct RaiseOffer {
    /// Numbers the proposal.
    approvals: Approvals,
    state: Arc<Mutex<OfferState>>,
}

#[derive(Default)]
struct OfferState {
    enabled: bool,
    waiting: Option<(ProposalId, oneshot::Sender<Decision>)>,
}

impl RaiseOffer {
    pub fn new(approvals: Approvals) -> Self {
        Self { approvals, state: Arc::default() }
    }

    /// Disabling it withdraws an offer that waits.
    pub fn enable(&self, enabled: bool) {
        let mut state = self.state.lock();
        state.enabled = enabled;
        state.waiting.take_if(|_| !enabled);
    }

    /// Gives the proposal and whether it was approved, or `None` if nobody decides it. Dropping the future withdraws it.
    pub(super) async fn ask(&self, recorder: &Recorder, summary: String, raised: Limits) -> Option<(ProposalId, bool)> {
        if !self.state.lock().enabled {
            return None;
        }
        let id = self.approvals.next_id();
        let (sender, receiver) = oneshot::channel();
        self.state.lock().waiting = Some((id, sender));
        let proposal = Proposal::new(id, summary, String::new(), Subject::Limit { raised });
        recorder.emit(EventKind::Proposed { step: None, proposal, waiting: true });
        recorder.phase(Phase::Idle);
        let decision = receiver.await.ok()?;
        let approved = decision == Decision::Approve;
        recorder.emit(EventKind::Decided { proposal: id, decision, by: Decider::Person });
        Some((id, approved))
    }

    pub fn is_decided_by(&self, command: &Command) -> bool {
        use Command::{Allow, Approve, ApproveRest, Edit, Reject};
        let (Approve { proposal }
        | ApproveRest { proposal }
        | Allow { proposal, .. }
        | Edit { proposal, .. }
        | Reject { proposal, .. }) = command
        else {
            return false;
        };
        self.state.lock().waiting.as_ref().is_some_and(|(id, sender)| id == proposal && !sender.is_closed())
    }

    pub fn decide(&self, command: Command) -> Result<(), CommandRefusal> {
        let decision = match command {
            Command::Approve { .. } | Command::ApproveRest { .. } => Decision::Approve,
            Command::Reject { reason, .. } => {
                Decision::Reject { reason: reason.filter(|text| !text.trim().is_empty()) }
            }
            _ => return Err(CommandRefusal::NotForLimit),
        };
        if let Some((_, sender)) = self.state.lock().waiting.take() {
            let _ = sender.send(decision);
        }
        Ok(())
    }
}

/// Gives an approved offer its outcome.
pub(super) fn confirm(recorder: &Recorder, proposal: ProposalId) {
    recorder.emit(EventKind::Acted { proposal, outcome: Outcome::done("Raised."), millis: 0 });
}
