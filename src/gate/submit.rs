//! An action's way through the gate: admitted, ruled on, decided, checked again, and only then run.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    Gate, GateError, Proposer, Ranking, Submitted, View, destination,
    page_change::{self, Change},
    policy::{ActionContext, Turn, Verdict},
    risk, sites, web_search,
};
use crate::protocol::{
    Action, Decider, Decision, EventKind, Outcome, Phase, Proposal, ProposalId, Rule, Subject, ToolName, parse_address,
};

/// An action as it stands, which an edit or a change of the page may alter.
struct Pending {
    action: Action,
    /// The observation whose tags it uses.
    seen: View,
    by: Proposer,
    changed: Option<String>,
    edited: bool,
    /// Only for its first proposal, since the candidates belong to the page as it was.
    ranking: Ranking,
}

impl Gate {
    /// Takes an action through its decision to its outcome. `seen` is what its proposer saw.
    /// A caller that drops this future must call [`Gate::abandon`].
    pub async fn submit(&mut self, mut action: Action, seen: &View, by: Proposer) -> Result<Submitted, GateError> {
        let ranking = std::mem::take(&mut self.ranking);
        if by.step() == Some(self.plan.0) {
            self.plan.1.pop_front();
        }
        self.recorder.secrets().capture(&mut action, &seen.page, by == Proposer::Person);
        if let Err(reason) = self.admit(&action, &seen.page, by).await {
            return Ok(self.refuse(&action, by, reason));
        }
        // A proposal is put to the user only once there is a browser to run it.
        self.session.browser(&self.recorder).await?;
        // A request that the action before left behind is decided first.
        if by != Proposer::Person && self.held.cleared().await {
            self.expire();
        }
        let mut pending = Pending { action, seen: seen.clone(), by, changed: None, edited: false, ranking };
        loop {
            if let Some(submitted) = self.propose_once(&mut pending).await? {
                return Ok(submitted);
            }
        }
    }

    /// Proposes the case once. `None` if the page changed under the user, so that it comes back.
    async fn propose_once(&mut self, pending: &mut Pending) -> Result<Option<Submitted>, GateError> {
        let basis = self.basis(pending).await?;
        let (verdict, mut turn) = self.rule(pending, &basis, pending.by);
        // In the middle of a plan, the user sees a newer page than the model did.
        let shown = self.view.clone().unwrap_or_else(|| basis.clone());
        if matches!(verdict, Verdict::Ask { .. })
            && let Some(Change::Altered(what) | Change::Replaced(what)) =
                page_change::change(&pending.action, &basis.page, &shown.page)
        {
            return Ok(Some(self.refuse(&pending.action, pending.by, format!("Since you saw the page, {what}."))));
        }
        let mut proposal = propose(self.policy.approvals.next_id(), &pending.action, &basis);
        proposal.changed = pending.changed.take();
        let Ranking { candidates, doubt } = std::mem::take(&mut pending.ranking);
        proposal.candidates = candidates;
        if let Some(service) = web_search::query(&pending.action).and(self.policy.services.address()) {
            proposal.site = sites::name(service);
        }
        let (id, step, asks) = (proposal.id, pending.by.step(), matches!(verdict, Verdict::Ask { .. }));
        if asks {
            self.shown_form = self.form_ahead(&pending.action, step, &basis).await;
            proposal.form = self.shown_form.as_ref().map(|form| form.describe(&self.recorder.secrets()));
        }
        let submits = proposal.element().is_some_and(|element| risk::submits(&pending.action, element));
        if submits && (asks || matches!(verdict, Verdict::Pass(Decider::Plan))) {
            turn.form = self.shown_form.take();
        }

        let (mut decision, by) = match verdict {
            Verdict::Deny(rule) => {
                self.recorder.emit(EventKind::Proposed { step, proposal, waiting: false });
                let (decision, by) = (Decision::Reject { reason: None }, Decider::Rule(rule.to_string()));
                self.recorder.emit(EventKind::Decided { proposal: id, decision, by });
                return Ok(Some(Submitted::Refused(forbidden(&rule))));
            }
            Verdict::Pass(by) => {
                self.recorder.emit(EventKind::Proposed { step, proposal, waiting: false });
                (Decision::Approve, by)
            }
            Verdict::Ask { mut reasons, allows } => {
                reasons.extend(doubt);
                (self.ask(Proposal { reasons, allows, ..proposal }, step, &shown).await?, Decider::Person)
            }
        };
        if let Decision::Edit { action } = &mut decision {
            self.recorder.secrets().capture(action, &shown.page, true);
        }
        let written = self.recorder.commit(EventKind::Decided { proposal: id, decision: decision.clone(), by });
        let mut basis = basis;
        match decision {
            Decision::Reject { reason } => {
                self.picked = self.policy.approvals.take_pick(id);
                return Ok(Some(Submitted::Rejected(reason)));
            }
            Decision::Approve => {}
            Decision::Edit { action } => {
                (pending.action, pending.seen, pending.edited, basis) = (action, shown.clone(), true, shown);
                turn = Turn::after(step);
                if let Err(reason) = self.admit_edit(pending).await {
                    return Ok(Some(pending.ends(self.conclude(id, Outcome::failed(reason), Duration::ZERO))));
                }
            }
        }
        if asks && written.is_ok() {
            match self.recheck(id, pending, &basis).await? {
                Some((Change::Altered(what), now)) => {
                    self.conclude(id, Outcome::failed(format!("Nothing ran: {what}.")), Duration::ZERO);
                    (pending.seen, pending.changed) = (now, Some(what));
                    return Ok(None);
                }
                Some((Change::Replaced(what), _)) => {
                    let outcome = Outcome::failed(format!("Nothing ran: while the user decided, {what}."));
                    return Ok(Some(pending.ends(self.conclude(id, outcome, Duration::ZERO))));
                }
                None => {}
            }
        }
        self.policy.begin(pending.by, turn);
        self.held.take_unattended();
        let outcome = self.perform(id, &pending.action, &pending.seen.page, written).await;
        self.policy.acted();
        if self.held.take_unattended() {
            return Err(GateError::Unattended);
        }
        Ok(Some(pending.ends(outcome?)))
    }

    /// The observation that says what an action will reach. For one that names no tag, that is the
    /// page as it is now, since the focus or a dialog may have moved since its proposer looked.
    async fn basis(&mut self, pending: &Pending) -> Result<View, GateError> {
        let aims_itself = matches!(
            &pending.action.tool,
            ToolName::Press | ToolName::ClickAt | ToolName::Dialog | ToolName::Back | ToolName::CloseTab
        );
        Ok(if aims_itself && self.policy.may_ask_or_deny() { self.observe().await? } else { pending.seen.clone() })
    }

    fn rule(&self, pending: &Pending, basis: &View, by: Proposer) -> (Verdict, Turn) {
        let returned = pending.changed.is_some() || pending.ranking.doubt.is_some();
        self.policy.rule(
            &self.recorder.secrets().as_written(&pending.action),
            &ActionContext { page: &basis.page, by, returned },
        )
    }

    async fn ask(&mut self, proposal: Proposal, step: Option<u32>, shown: &View) -> Result<Decision, GateError> {
        let decision = self.policy.approvals.ask(&proposal, step, Some(shown.page.clone()));
        self.recorder.emit(EventKind::Proposed { step, proposal, waiting: true });
        self.recorder.phase(Phase::Idle);
        let since = Instant::now();
        let decision = decision.await.map_err(|_| GateError::Unattended)?;
        self.waited += since.elapsed();
        Ok(decision)
    }

    /// An edit is the user's own action, which site rules and deny rules bind too.
    async fn admit_edit(&self, pending: &Pending) -> Result<(), String> {
        self.admit(&pending.action, &pending.seen.page, Proposer::Person).await?;
        match self.rule(pending, &pending.seen, Proposer::Person).0 {
            Verdict::Deny(rule) => Err(forbidden(&rule)),
            Verdict::Pass(_) | Verdict::Ask { .. } => Ok(()),
        }
    }

    /// What has changed since the user was asked, with the page as it is now.
    async fn recheck(
        &mut self,
        id: ProposalId,
        pending: &Pending,
        basis: &View,
    ) -> Result<Option<(Change, View)>, GateError> {
        if !page_change::is_bound(&pending.action) {
            return Ok(None);
        }
        self.expire();
        let now = self.observe().await.inspect_err(|error| {
            self.conclude(id, Outcome::failed(error.to_string()), Duration::ZERO);
        })?;
        Ok(page_change::change(&pending.action, &basis.page, &now.page).map(|change| (change, now)))
    }

    fn refuse(&self, action: &Action, by: Proposer, reason: String) -> Submitted {
        if by != Proposer::Person {
            self.recorder.emit(EventKind::CallRefused { call: action.line(), reason: reason.clone() });
        }
        Submitted::Refused(reason)
    }
}

impl Pending {
    fn ends(&self, outcome: Outcome) -> Submitted {
        if self.edited { Submitted::Edited(self.action.clone(), outcome) } else { Submitted::Ran(outcome) }
    }
}

fn forbidden(rule: &Rule) -> String {
    format!("The user's rule \"{rule}\" forbids this.")
}

fn propose(id: ProposalId, action: &Action, seen: &View) -> Proposal {
    let element = risk::target(action, &seen.page);
    let address = destination(action).or_else(|| element?.frame.as_deref()).unwrap_or(&seen.page.url);
    let reached = element.filter(|_| action.target().is_none()).map(|element| format!(" at {}", element.name()));
    Proposal::new(
        id,
        action.describe(Some(&seen.page)) + &reached.unwrap_or_default(),
        parse_address(address).map_or_else(|_| String::new(), |url| sites::name(&url)),
        Subject::Action { action: action.clone(), observation: seen.id, element: element.cloned().map(Box::new) },
    )
}
