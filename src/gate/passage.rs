//! An action's way through the gate: admitted, ruled on, decided, checked again, and only then run.

use std::time::{Duration, Instant};

use super::{
    Gate, GateError, Passage, Proposer, Ranking, View,
    binding::{self, Change},
    destination,
    policy::{Circumstances, Turn, Verdict},
    risk, searching, sites,
};
use crate::protocol::{
    Action, Decider, Decision, EventKind, Outcome, Phase, Proposal, ProposalId, Rule, Subject, parse_address,
};

/// An action as it stands, which an edit or a change of the page may alter.
struct Case {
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
    /// Whoever drops this future must call [`Gate::abandon`].
    pub async fn submit(&mut self, mut action: Action, seen: &View, by: Proposer) -> Result<Passage, GateError> {
        let ranking = std::mem::take(&mut self.ranking);
        if by.step() == Some(self.plan.0) {
            self.plan.1.pop_front();
        }
        self.recorder.secrets().capture(&mut action, &seen.page, by == Proposer::Person);
        if let Err(reason) = self.admit(&action, &seen.page, by).await {
            return Ok(self.refuse(&action, by, reason));
        }
        // A proposal is put to the person only once there is a browser to run it.
        self.session.browser(&self.recorder).await?;
        // A request that the action before left behind is decided first.
        if by != Proposer::Person && self.desk.cleared().await {
            self.expire();
        }
        let mut case = Case { action, seen: seen.clone(), by, changed: None, edited: false, ranking };
        loop {
            if let Some(passage) = self.put(&mut case).await? {
                return Ok(passage);
            }
        }
    }

    /// Proposes the case once. `None` if the page changed under the person, so that it comes back.
    async fn put(&mut self, case: &mut Case) -> Result<Option<Passage>, GateError> {
        let basis = self.basis(case).await?;
        let (verdict, mut turn) = self.rule(case, &basis, case.by);
        // In the middle of a plan, the person sees a newer page than the model did.
        let shown = self.view.clone().unwrap_or_else(|| basis.clone());
        if matches!(verdict, Verdict::Ask { .. })
            && let Some(Change::Altered(what) | Change::Replaced(what)) =
                binding::change(&case.action, &basis.page, &shown.page)
        {
            return Ok(Some(self.refuse(&case.action, case.by, format!("Since you saw the page, {what}."))));
        }
        let mut proposal = propose(self.policy.approvals.next_id(), &case.action, &basis);
        proposal.changed = case.changed.take();
        let Ranking { candidates, doubt } = std::mem::take(&mut case.ranking);
        proposal.candidates = candidates;
        if let Some(service) = searching::query(&case.action).and(self.policy.services.address()) {
            proposal.site = sites::name(service);
        }
        let (id, step, asks) = (proposal.id, case.by.step(), matches!(verdict, Verdict::Ask { .. }));
        if asks {
            self.shown_form = self.form_ahead(&case.action, step, &basis).await;
            proposal.form = self.shown_form.as_ref().map(|form| form.describe(&self.recorder.secrets()));
        }
        let submits = proposal.element().is_some_and(|element| risk::submits(&case.action, element));
        if submits && (asks || matches!(verdict, Verdict::Pass(Decider::Plan))) {
            turn.form = self.shown_form.take();
        }

        let (mut decision, by) = match verdict {
            Verdict::Deny(rule) => {
                self.recorder.emit(EventKind::Proposed { step, proposal, waiting: false });
                let (decision, by) = (Decision::Reject { reason: None }, Decider::Rule(rule.to_string()));
                self.recorder.emit(EventKind::Decided { proposal: id, decision, by });
                return Ok(Some(Passage::Refused(forbidden(&rule))));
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
                return Ok(Some(Passage::Rejected(reason)));
            }
            Decision::Approve => {}
            Decision::Edit { action } => {
                (case.action, case.seen, case.edited, basis) = (action, shown.clone(), true, shown);
                turn = Turn::after(step);
                if let Err(reason) = self.admit_edit(case).await {
                    return Ok(Some(case.ends(self.conclude(id, Outcome::failed(reason), Duration::ZERO))));
                }
            }
        }
        if asks && written.is_ok() {
            match self.recheck(id, case, &basis).await? {
                Some((Change::Altered(what), now)) => {
                    self.conclude(id, Outcome::failed(format!("Nothing ran: {what}.")), Duration::ZERO);
                    (case.seen, case.changed) = (now, Some(what));
                    return Ok(None);
                }
                Some((Change::Replaced(what), _)) => {
                    let outcome = Outcome::failed(format!("Nothing ran: while the user decided, {what}."));
                    return Ok(Some(case.ends(self.conclude(id, outcome, Duration::ZERO))));
                }
                None => {}
            }
        }
        self.policy.begin(case.by, turn);
        self.desk.take_unattended();
        let outcome = self.perform(id, &case.action, &case.seen.page, written).await;
        self.policy.acted();
        if self.desk.take_unattended() {
            return Err(GateError::Unattended);
        }
        Ok(Some(case.ends(outcome?)))
    }

    /// The observation that says what an action will reach. For one that names no tag, that is the
    /// page as it is now, since the focus or a dialog may have moved since its proposer looked.
    async fn basis(&mut self, case: &Case) -> Result<View, GateError> {
        let aims_itself = matches!(case.action.tool.as_str(), "press" | "click_at" | "dialog" | "back" | "close_tab");
        Ok(if aims_itself && self.policy.is_wary() { self.look().await? } else { case.seen.clone() })
    }

    fn rule(&self, case: &Case, basis: &View, by: Proposer) -> (Verdict, Turn) {
        let returned = case.changed.is_some() || case.ranking.doubt.is_some();
        self.policy
            .rule(&self.recorder.secrets().as_written(&case.action), &Circumstances { page: &basis.page, by, returned })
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

    /// An edit is the person's own action, which site rules and deny rules bind too.
    async fn admit_edit(&self, case: &Case) -> Result<(), String> {
        self.admit(&case.action, &case.seen.page, Proposer::Person).await?;
        match self.rule(case, &case.seen, Proposer::Person).0 {
            Verdict::Deny(rule) => Err(forbidden(&rule)),
            Verdict::Pass(_) | Verdict::Ask { .. } => Ok(()),
        }
    }

    /// What has changed since the person was asked, with the page as it is now.
    async fn recheck(
        &mut self,
        id: ProposalId,
        case: &Case,
        basis: &View,
    ) -> Result<Option<(Change, View)>, GateError> {
        if !binding::is_bound(&case.action) {
            return Ok(None);
        }
        self.expire();
        let now = self.look().await.inspect_err(|error| {
            self.conclude(id, Outcome::failed(error.to_string()), Duration::ZERO);
        })?;
        Ok(binding::change(&case.action, &basis.page, &now.page).map(|change| (change, now)))
    }

    fn refuse(&self, action: &Action, by: Proposer, reason: String) -> Passage {
        if by != Proposer::Person {
            self.recorder.emit(EventKind::CallRefused { call: action.line(), reason: reason.clone() });
        }
        Passage::Refused(reason)
    }
}

impl Case {
    fn ends(&self, outcome: Outcome) -> Passage {
        if self.edited { Passage::Edited(self.action.clone(), outcome) } else { Passage::Ran(outcome) }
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
