//! Which choices the waiting proposal offers, and what each one does.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent};

use super::{
    App,
    arming::{REPEAT_DELAY, Stroke, Verdict},
};
use crate::{
    protocol::{Command, Level, ProposalId, Subject},
    store::run_state::ActionRecord,
    ui::tui::{
        field::{Field, typed},
        keys::{self, Binding, Choice, Intent, Scope},
        overlay::{Edit, Overlay, Reason},
        scroll::Scroll,
    },
};

impl App {
    /// The keys that the proposal on show answers to.
    pub fn decision_keys(&self) -> impl Iterator<Item = &'static Binding> {
        let bindings = self.decision_scope().into_iter().flat_map(Scope::bindings);
        bindings.filter(|binding| matches!(binding.intent, Intent::Decide(choice) if self.offers(choice)))
    }

    /// The place of the proposal on show among the actions of its plan.
    pub fn place_in_plan(&self) -> Option<usize> {
        let id = self.proposal_id()?;
        let step = self.run.current_step()?;
        step.planned().iter().position(|record| record.proposal.id == id).filter(|_| self.run.plan.len() > 1)
    }

    /// The action that set off the held requests on show, while it waits for them.
    pub fn cause(&self) -> Option<&ActionRecord> {
        let held = self.proposal().filter(|shown| matches!(shown.subject, Subject::Requests { .. }))?;
        let step = self.run.steps.iter().rfind(|step| step.actions.iter().any(|it| it.proposal.id == held.id))?;
        step.planned().pop().filter(|record| record.decision.is_some() && record.outcome.is_none())
    }

    pub(super) fn stroke(&self, key: KeyEvent) -> Stroke {
        match (typed(key), keys::intent(self.decision_scope().as_slice(), key)) {
            (Some(c), Some(Intent::Decide(Choice::Candidate(_)))) => {
                let choice = c.to_digit(10).map(|number| Choice::Candidate(number as usize));
                Stroke::Char(c, choice.filter(|choice| self.offers(*choice)))
            }
            (Some(c), Some(Intent::Decide(choice))) if self.offers(choice) => Stroke::Char(c, Some(choice)),
            (Some(c), _) => Stroke::Char(c, None),
            _ if key.code == KeyCode::Enter => Stroke::Enter,
            _ => Stroke::Other,
        }
    }

    pub(super) fn settle(&mut self, verdict: Verdict, now: Instant) {
        match verdict {
            Verdict::Decide(proposal, choice) => self.decide(proposal, choice, now),
            Verdict::Ignored if self.proposal().is_some() => {
                self.tell(Level::Warning, "That key came too soon or repeated, so it decided nothing. Tap it once.");
            }
            _ => {}
        }
    }

    /// Text closes the offer of rules. If it came at once, the key that opened the offer was its first letter.
    pub(super) fn leave_rules_for_text(&mut self, now: Instant) {
        if self.allowing.take().is_some_and(|since| now < since + REPEAT_DELAY) {
            self.draft.field.insert(&keys::key_for(Intent::Decide(Choice::OfferRules)));
        }
    }

    fn decision_scope(&self) -> Option<Scope> {
        Some(match self.proposal()?.subject {
            _ if self.allowing.is_some() => Scope::Allowing,
            Subject::Action { .. } => Scope::Proposal,
            Subject::Requests { .. } => Scope::Requests,
            Subject::Limit { .. } => Scope::Limit,
        })
    }

    fn offers(&self, choice: Choice) -> bool {
        match choice {
            Choice::OfferRules => self.proposal().is_some_and(|proposal| !proposal.allows.is_empty()),
            Choice::ApproveRest => self.place_in_plan().is_some_and(|place| place + 1 < self.run.plan.len()),
            Choice::Candidate(number) => self.proposal().is_some_and(|shown| shown.candidates.len() >= number.max(2)),
            _ => true,
        }
    }

    fn decide(&mut self, proposal: ProposalId, choice: Choice, now: Instant) {
        let Some(shown) = self.proposal().filter(|shown| shown.id == proposal) else { return };
        match choice {
            Choice::Approve => self.send(Command::Approve { proposal }),
            Choice::ApproveRest => self.send(Command::ApproveRest { proposal }),
            Choice::Allow(scope) => self.send(Command::Allow { proposal, scope }),
            Choice::Candidate(candidate) => self.send(Command::Pick { proposal, candidate }),
            Choice::Decline => self.send(Command::Reject { proposal, reason: None }),
            Choice::Edit => {
                let edit = shown.action().map(|action| Edit::new(Some(proposal), &action.line(), &self.run));
                self.overlays.extend(edit.map(Overlay::Edit));
            }
            Choice::Reject => self.overlays.push(Overlay::Reason(Reason { proposal, field: Field::default() })),
            Choice::OfferRules => {
                (self.allowing, self.proposal_scroll) = (Some(now), Scroll::at_top());
                self.arming.restart();
            }
        }
    }
}
