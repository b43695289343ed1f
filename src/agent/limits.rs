//! Steps, cost and time against their limits, and the offer to raise one.

use std::{sync::Arc, time::Duration};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use super::{
    Agent,
    cost_caps::{self, Cap, Spent},
    ending::Halt,
    model_call::Callee,
    task::TaskState,
};
use crate::protocol::{
    Command, Decider, Decision, EventKind, Limits, Outcome, Phase, Proposal, ProposalId, Status, Subject,
};

#[derive(Clone, Copy)]
struct Used {
    steps: u32,
    /// Absent where the next call is free, and so passes any cap.
    spent: Option<Spent>,
    /// Leaves out time spent waiting for the user.
    worked: Duration,
}

/// A limit that forbids another model call.
#[derive(Debug, PartialEq)]
struct Reached {
    /// For a task that ends here.
    message: String,
    offer: String,
    raised: Limits,
    /// It is the run's or the day's, and so holds for other tasks too.
    is_shared: bool,
}

/// A raised limit that waits for the user. No mode or rule can approve it. All agents share one.
#[derive(Clone, Default)]
pub struct Offer(Arc<Mutex<Option<Offered>>>);

type Offered = (ProposalId, oneshot::Sender<Decision>);

impl Agent {
    /// Ends a task that is at a limit, unless the user raises it.
    pub(super) async fn check_limits(&mut self, state: &mut TaskState) -> Result<(), Halt> {
        if let Some(why) = self.caps.batch.as_ref().and_then(|batch| batch.stop_signal.get()) {
            return Err(Halt::end(Status::Done, why.clone()));
        }
        let most = self.settings.crew.worker_steps;
        if self.shared.is_worker() && state.spent.steps >= most {
            return Err(Halt::end(Status::Limit, format!("It used all its {most} steps (deep.worker_steps).")));
        }
        let is_free = self.lead.as_ref().or(self.model.as_ref()).is_some_and(|model| model.is_free());
        self.check_limits_at(is_free, true, state).await
    }

    /// The same before a call to `callee`, whose step, if it has one, has been let through already.
    pub(super) async fn check_limits_for(&mut self, callee: Callee<'_>, state: &mut TaskState) -> Result<(), Halt> {
        self.check_limits_at(callee.is_free(), false, state).await
    }

    /// The same before an action that costs money, whatever the model costs.
    pub(super) async fn check_limits_for_paid_action(&mut self, state: &mut TaskState) -> Result<(), Halt> {
        self.check_limits_at(false, false, state).await
    }

    async fn check_limits_at(&mut self, is_free: bool, is_step: bool, state: &mut TaskState) -> Result<(), Halt> {
        if !is_free {
            cost_caps::can_record(&self.recorder).map_err(|problem| Halt::end(Status::Error, problem))?;
        }
        let _limits_lock = self.inbox.during(self.shared.limits_lock()).await?;
        self.take_limits(state);
        loop {
            let all = self.shared.spend(state.spent);
            // A task on a free model may still be paying, for a fallback.
            let is_free = is_free && all.cost.charged().nanos == 0;
            let spent = if is_free { None } else { Some(self.spent(all.cost, state).await?) };
            let used = Used { steps: if is_step { all.steps } else { 0 }, spent, worked: state.worked };
            let Some(Reached { message, offer, raised, is_shared }) = reached(&state.limits, &self.caps.own, used)
            else {
                spent.inspect(|spent| self.warn_of_caps(&state.limits, spent));
                if is_step {
                    self.shared.allow(state.spent.steps + 1);
                }
                return Ok(());
            };
            if let Some(batch) = self.caps.batch.as_ref().filter(|_| is_shared) {
                batch.capped.get_or_init(|| message.clone());
            }
            let ending = Halt::end(Status::Limit, message);
            if !self.in_app || !self.inbox.attended || !self.shared.may_offer_raise() {
                return Err(ending);
            }
            let (id, (answer, decision)) = (self.gate.approvals().next_id(), oneshot::channel());
            *self.inbox.offer.waiting() = Some((id, answer));
            let proposal = Proposal::new(id, offer, String::new(), Subject::Limit { raised });
            self.recorder.emit(EventKind::Proposed { step: None, proposal, waiting: true });
            self.recorder.phase(Phase::Idle);
            let decided = self.inbox.during(decision).await;
            self.inbox.offer.withdraw();
            let Ok(decision) = decided? else { return Err(ending) };
            self.recorder.emit(EventKind::Decided { proposal: id, decision: decision.clone(), by: Decider::Person });
            if decision != Decision::Approve {
                self.shared.refuse_raises();
                return Err(ending);
            }
            self.change_limits(state, raised);
            self.recorder.emit(EventKind::Acted { proposal: id, outcome: Outcome::done("Raised."), millis: 0 });
            self.gate.expire();
        }
    }

    /// A change to the run's or the day's cap outlasts the task.
    pub(super) fn change_limits(&mut self, state: &mut TaskState, limits: Limits) {
        self.shared.set_limits(limits);
        self.take_limits(state);
        self.recorder.emit(EventKind::LimitsChanged { limits });
    }

    /// Takes up the task's limits, which any of its agents may have had raised.
    pub(super) fn take_limits(&mut self, state: &mut TaskState) {
        let limits = self.shared.limits();
        let Limits { max_run_cost, max_day_cost, .. } = limits;
        (state.limits, self.settings.limits) = (limits, Limits { max_run_cost, max_day_cost, ..self.settings.limits });
    }
}

impl Offer {
    pub fn is_decided_by(&self, command: &Command) -> bool {
        use Command::{Allow, Approve, ApproveRest, Edit, Reject};
        matches!(command,
            Approve { proposal } | ApproveRest { proposal } | Allow { proposal, .. } | Edit { proposal, .. }
            | Reject { proposal, .. } if self.waiting().as_ref().is_some_and(|(id, _)| id == proposal))
    }

    pub fn decide(&mut self, command: Command) -> Result<(), String> {
        let decision = match command {
            Command::Approve { .. } | Command::ApproveRest { .. } => Decision::Approve,
            Command::Reject { reason, .. } => {
                Decision::Reject { reason: reason.filter(|text| !text.trim().is_empty()) }
            }
            _ => return Err("A raised limit can only be approved or rejected.".into()),
        };
        if let Some((_, answer)) = self.waiting().take() {
            let _ = answer.send(decision);
        }
        Ok(())
    }

    pub fn withdraw(&mut self) {
        *self.waiting() = None;
    }

    fn waiting(&self) -> MutexGuard<'_, Option<Offered>> {
        self.0.lock()
    }
}

/// A raise gives as much again as the run's `own` limit.
fn reached(limits: &Limits, own: &Limits, Used { steps, spent, worked }: Used) -> Option<Reached> {
    let found = |(what, flag), old: String, new: String, raised| {
        let message = format!("Stopped at the {what} limit of {old} ({flag}).");
        let offer = format!("raise this task's {what} limit from {old} to {new}");
        Some(Reached { message, offer, raised, is_shared: false })
    };
    if steps >= limits.max_steps {
        let max_steps = steps.saturating_add(own.max_steps);
        let (old, new) = (limits.max_steps.to_string(), max_steps.to_string());
        return found(("step", "--max-steps"), old, new, Limits { max_steps, ..*limits });
    }
    for (cap, spent) in Cap::ALL.into_iter().zip(spent.into_iter().flatten()) {
        let Some(most) = cap.of(limits) else { continue };
        let Some(message) = cap.refusal(most, spent) else { continue };
        let again = cap.of(own).filter(|own| own.nanos > 0).unwrap_or(Limits::default().max_cost);
        // Other runs may have taken the day far past its cap, and a raise must still leave room.
        let new = if most + again > spent.charged() { most } else { spent.charged() } + again;
        let offer = format!("raise {} cost limit from {most} to {new}", cap.words().0);
        return Some(Reached { message, offer, raised: cap.set(*limits, new), is_shared: cap != Cap::Task });
    }
    let seconds = limits.max_seconds.filter(|&seconds| worked.as_secs_f64() >= seconds)?;
    let more = (worked.as_secs_f64() + own.max_seconds.unwrap_or(seconds)).ceil();
    let raised = Limits { max_seconds: Some(more), ..*limits };
    found(("time", "--max-time"), format!("{seconds} s"), format!("{more} s"), raised)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Cost, Usd};

    #[test]
    fn each_limit_stops_at_its_value_names_its_flag_and_offers_enough() {
        let [max_cost, run, day] = [50, 70, 0].map(|nanos| Usd { nanos });
        let limits =
            Limits { max_steps: 3, max_cost, max_seconds: Some(1.5), max_run_cost: Some(run), max_day_cost: None };
        let check = |limits: Limits, steps, nanos: Option<[u64; 3]>, millis| {
            let spent = nanos.map(|all| all.map(|nanos| Cost { priced: Usd { nanos }, ..Cost::default() }));
            let used = Used { steps, spent, worked: Duration::from_millis(millis) };
            let found = reached(&limits, &limits, used)?;
            assert_eq!(reached(&found.raised, &limits, used), None, "{} is not enough", found.offer);
            Some(found.message)
        };
        assert_eq!(check(limits, 2, Some([49, 69, 9000]), 1499), None);
        for (steps, nanos, millis, flag) in [
            (3, [49, 69, 0], 1499, "--max-steps"),
            (2, [50, 69, 0], 1499, "--max-cost"),
            (2, [5000, 69, 0], 1499, "--max-cost"),
            (2, [49, 70, 0], 1499, "--max-run-cost"),
            (2, [49, 69, 0], 1500, "--max-time"),
        ] {
            assert!(check(limits, steps, Some(nanos), millis).unwrap().contains(flag), "{flag}");
        }
        let nothing = Cap::Day.set(limits, day);
        assert!(check(nothing, 0, Some([0; 3]), 0).unwrap().contains("--max-day-cost"));
        assert_eq!(check(nothing, 0, None, 0), None, "a cap of nothing still lets a free model work");
    }
}
