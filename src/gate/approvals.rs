//! The mode, and the proposals that wait for the user. A decision names its proposal and counts once.

use std::{collections::HashMap, sync::Arc};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use crate::protocol::{Candidate, Decision, Mode, Observation, Proposal, ProposalId, Rule};

/// Shared between the gate, which asks, and the inbox, which receives the user's decisions.
#[derive(Clone)]
pub struct Approvals {
    inner: Arc<Mutex<Inner>>,
    /// Whose proposals it makes and withdraws. Any handle decides those of all.
    agent: u32,
}

struct Inner {
    mode: Mode,
    last: ProposalId,
    waiting: HashMap<ProposalId, Waiting>,
    /// For each agent, the step whose remaining actions the user approved at once.
    rest_of: HashMap<u32, Option<u32>>,
    attended: bool,
    /// The last action that was put to the user, until they decide it.
    unanswered: Option<ProposalId>,
    /// The proposals that were rejected for another candidate, with that one's place.
    picks: HashMap<ProposalId, usize>,
}

struct Waiting {
    agent: u32,
    /// What the user sees, and so what an edit may name. Held requests have none.
    page: Option<Arc<Observation>>,
    step: Option<u32>,
    allows: Vec<Rule>,
    candidates: Vec<Candidate>,
    answer: oneshot::Sender<Decision>,
}

impl Approvals {
    pub(super) fn new(mode: Mode) -> Self {
        let inner = Inner {
            mode,
            last: ProposalId(0),
            waiting: HashMap::new(),
            rest_of: HashMap::new(),
            attended: true,
            unanswered: None,
            picks: HashMap::new(),
        };
        Self { inner: Arc::new(Mutex::new(inner)), agent: 0 }
    }

    pub(super) fn for_agent(&self, agent: u32) -> Self {
        Self { agent, ..self.clone() }
    }

    /// Applies to later proposals, also those of an approved plan. Those that wait go on waiting.
    pub fn set_mode(&self, mode: Mode) {
        let mut inner = self.lock();
        (inner.mode, inner.rest_of) = (mode, HashMap::new());
    }

    /// The error is for the user. A proposal that was waiting still is.
    pub fn decide(&self, id: ProposalId, decision: Decision) -> Result<(), String> {
        let mut inner = self.lock();
        let waiting = inner.waiting(id)?;
        match (&decision, &waiting.page) {
            (Decision::Edit { action }, Some(page)) => super::check(action, page)?,
            (Decision::Edit { .. }, None) => return Err("A request cannot be edited. Send it or drop it.".into()),
            _ => {}
        }
        // The rest of a plan was approved as it stood.
        if decision != Decision::Approve {
            inner.rest_of.clear();
        }
        inner.answer(id, decision)
    }

    /// A candidate that is a whole action runs as an edit. For any other, the proposal is rejected.
    pub fn pick(&self, id: ProposalId, number: usize) -> Result<(), String> {
        let candidate = self.lock().waiting(id)?.candidates.get(number.wrapping_sub(1)).cloned();
        let decision = match candidate.ok_or_else(|| format!("Proposal {id} has no candidate {number}."))?.action {
            _ if number == 1 => Decision::Approve,
            Some(action) => Decision::Edit { action },
            None => {
                self.lock().picks.insert(id, number - 1);
                // It passes for the user's words, so it holds none of the page's.
                Decision::Reject { reason: Some(format!("Candidate {number} takes its place.")) }
            }
        };
        self.decide(id, decision)
    }

    pub(super) fn take_pick(&self, id: ProposalId) -> Option<usize> {
        self.lock().picks.remove(&id)
    }

    pub fn approve_rest(&self, id: ProposalId) -> Result<(), String> {
        let mut inner = self.lock();
        let &Waiting { agent, step, .. } = inner.waiting(id)?;
        inner.rest_of.insert(agent, step);
        inner.answer(id, Decision::Approve)
    }

    /// What is proposed from now on is no part of a plan that was approved whole.
    pub fn end_plan(&self) {
        self.lock().rest_of.remove(&self.agent);
    }

    /// Nobody will decide any more, so no proposal may wait.
    pub fn leave(&self) {
        let mut inner = self.lock();
        inner.attended = false;
        inner.waiting.clear();
    }

    pub fn join(&self) {
        self.lock().attended = true;
    }

    /// The last action that was put to the user, if it got no decision.
    pub fn take_unanswered(&self) -> Option<ProposalId> {
        self.lock().unanswered.take()
    }

    pub fn next_id(&self) -> ProposalId {
        let mut inner = self.lock();
        inner.last.0 += 1;
        inner.last
    }

    pub(super) fn continue_from(&self, id: ProposalId) {
        let mut inner = self.lock();
        inner.last = inner.last.max(id);
    }

    pub(super) fn mode(&self) -> Mode {
        self.lock().mode
    }

    pub(super) fn is_attended(&self) -> bool {
        self.lock().attended
    }

    pub(super) fn covers_rest_of(&self, step: u32) -> bool {
        self.lock().rest_of.get(&self.agent) == Some(&Some(step))
    }

    /// The rules that a waiting proposal offers.
    pub(super) fn allows(&self, id: ProposalId) -> Result<Vec<Rule>, String> {
        let allows = self.lock().waiting(id)?.allows.clone();
        if allows.is_empty() {
            Err(format!("No rule can allow proposal {id}. Approve or reject it."))
        } else {
            Ok(allows)
        }
    }

    /// The receiver fails if no decision will come.
    pub(super) fn ask(
        &self,
        proposal: &Proposal,
        step: Option<u32>,
        page: Option<Arc<Observation>>,
    ) -> oneshot::Receiver<Decision> {
        let (answer, decision) = oneshot::channel();
        let mut inner = self.lock();
        inner.unanswered = page.as_ref().map(|_| proposal.id).or(inner.unanswered);
        if inner.attended {
            let (allows, candidates) = (proposal.allows.clone(), proposal.candidates.clone());
            inner.waiting.insert(proposal.id, Waiting { agent: self.agent, page, step, allows, candidates, answer });
        }
        decision
    }

    /// A held request outlasts its task, since the page goes on without the agent.
    pub(super) fn withdraw_actions(&self) {
        self.lock().waiting.retain(|_, waiting| waiting.agent != self.agent || waiting.page.is_none());
    }

    pub fn withdraw_all(&self) {
        self.lock().waiting.retain(|_, waiting| waiting.agent != self.agent);
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock()
    }
}

impl Inner {
    fn waiting(&self, id: ProposalId) -> Result<&Waiting, String> {
        self.waiting.get(&id).ok_or_else(|| late(id))
    }

    fn answer(&mut self, id: ProposalId, decision: Decision) -> Result<(), String> {
        self.unanswered.take_if(|last| *last == id);
        self.waiting.remove(&id).and_then(|waiting| waiting.answer.send(decision).ok()).ok_or_else(|| late(id))
    }
}

fn late(id: ProposalId) -> String {
    format!("Proposal {id} is not waiting for a decision.")
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
    use tokio::sync::oneshot::error::TryRecvError::{Closed, Empty};

    use super::*;
    use crate::protocol::{Action, Subject};

    fn ask(
        approvals: &Approvals,
        step: u32,
        page: Option<Arc<Observation>>,
    ) -> (ProposalId, oneshot::Receiver<Decision>) {
        let subject = Subject::Requests { requests: Vec::new() };
        let proposal = Proposal::new(approvals.next_id(), String::new(), String::new(), subject);
        (proposal.id, approvals.ask(&proposal, Some(step), page))
    }

    #[test]
    fn a_bad_edit_decides_nothing() {
        let approvals = Approvals::new(Mode::Supervised);
        for (page, line, cause) in [
            (Some(Arc::default()), "click 7", "no tag 7"),
            (Some(Arc::default()), "done yes", "not an action"),
            (None, "back", "cannot be edited"),
        ] {
            let (id, mut decision) = ask(&approvals, 1, page);
            let edit = Decision::Edit { action: Action::parse(line).unwrap() };
            assert!(approvals.decide(id, edit).unwrap_err().contains(cause));
            assert_eq!(decision.try_recv(), Err(Empty));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..Default::default() })]

        /// Proposal `n` is of step `n`, and the odd ones are held requests.
        #[test]
        fn only_the_first_answer_to_a_waiting_proposal_counts(commands in vec((0..24u32, 1..8u32), 0..60)) {
            let approvals = Approvals::new(Mode::Supervised);
            let (mut asked, mut expected, mut rests, mut left) = (Vec::new(), Vec::new(), Vec::new(), false);
            for (command, number) in commands {
                let (id, no) = (ProposalId(number), Decision::Reject { reason: None });
                let open = expected.get_mut(number as usize - 1).filter(|state| **state == Err(Empty));
                match command {
                    0..8 => {
                        let step = asked.len() as u32 + 1;
                        asked.push(ask(&approvals, step, step.is_multiple_of(2).then(Arc::default)).1);
                        expected.push(Err(if left { Closed } else { Empty }));
                    }
                    8..20 => {
                        let decision = if command < 12 { no } else { Decision::Approve };
                        let heard = if command < 16 { approvals.decide(id, decision.clone()) } else { approvals.approve_rest(id) };
                        prop_assert_eq!(heard.is_ok(), open.is_some());
                        rests.extend((command >= 16 && open.is_some()).then_some(number));
                        open.into_iter().for_each(|state| *state = Ok(decision.clone()));
                    }
                    20 | 21 => approvals.set_mode([Mode::Auto, Mode::Guarded][command as usize - 20]),
                    _ => {
                        left |= command == 23;
                        if left { approvals.leave() } else { approvals.withdraw_actions() }
                        let gone = (1..).zip(&mut expected).filter(|(n, state)| **state == Err(Empty) && (left || n % 2 == 0));
                        gone.for_each(|(_, state)| *state = Err(Closed));
                    }
                }
                prop_assert!((1..8).all(|step| !approvals.covers_rest_of(step) || rests.last() == Some(&step)));
            }
            prop_assert_eq!(asked.iter_mut().map(oneshot::Receiver::try_recv).collect::<Vec<_>>(), expected);
        }
    }
}
