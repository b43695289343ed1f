//! The three caps on cost, for the task, the run and the day: what each has used, and the warning before it is reached.

use std::sync::Arc;

use chrono::{Local, NaiveDate};
use parking_lot::Mutex;

use super::{Agent, batch_task::BatchLimits, ending::Halt, task::TaskState};
use crate::{
    config::Settings,
    protocol::{ASSUMED_PER_CALL, Cost, Level, Limits, Usd},
    store::{
        cost::{self, Spending},
        journal::Recorder,
    },
};

const WARN_AT_PERCENT: u128 = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cap {
    Task,
    Run,
    Day,
}

/// What has been spent, in the order of [`Cap::ALL`].
pub type Spent = [Cost; 3];

impl Cap {
    pub const ALL: [Self; 3] = [Self::Task, Self::Run, Self::Day];

    pub fn of(self, limits: &Limits) -> Option<Usd> {
        match self {
            Self::Task => Some(limits.max_cost),
            Self::Run => limits.max_run_cost,
            Self::Day => limits.max_day_cost,
        }
    }

    pub fn set(self, limits: Limits, to: Usd) -> Limits {
        match self {
            Self::Task => Limits { max_cost: to, ..limits },
            Self::Run => Limits { max_run_cost: Some(to), ..limits },
            Self::Day => Limits { max_day_cost: Some(to), ..limits },
        }
    }

    /// Whose it is, and its flag.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Task => ("this task's", "--max-cost"),
            Self::Run => ("this run's", "--max-run-cost"),
            Self::Day => ("today's", "--max-day-cost"),
        }
    }

    /// Why a call is refused, if `spent` has reached `most`.
    pub fn refusal(self, most: Usd, spent: Cost) -> Option<String> {
        let (whose, flag) = self.words();
        let the = if self == Self::Task { "the" } else { whose };
        (spent.charged() >= most)
            .then(|| format!("Stopped at {the} cost limit of {most} ({flag}), after {}.", spent.charged_text()))
    }
}

/// The caps count what the journals hold, so nothing is paid for while this run's cannot be written.
pub fn can_record(recorder: &Recorder) -> Result<(), String> {
    recorder.flush().map_err(|error| format!("{error} Nothing is paid for that the cost limits could not count."))
}

/// Whether the run's and the day's caps allow a payment outside a task, where no raise is offered.
pub fn allow_outside_task(settings: &Settings, recorder: &Recorder) -> Result<(), String> {
    let Settings { limits, folders, .. } = settings;
    let of_run = limits.max_run_cost.and_then(|most| Cap::Run.refusal(most, cost::of_run(folders, &recorder.run())));
    let of_day = || Cap::Day.refusal(limits.max_day_cost?, cost::of_day(folders, Local::now().date_naive()));
    of_run.or_else(of_day).map_or_else(|| can_record(recorder), Err)
}

/// A clone is for a worker, and repeats no warning.
#[derive(Clone)]
pub struct Caps {
    /// The limits as they were set, before any raise.
    pub own: Limits,
    /// Present in a batch, over all of which the run's cap holds.
    pub batch: Option<Arc<BatchLimits>>,
    spending: Arc<Mutex<Spending>>,
    day: NaiveDate,
    warned: Arc<Mutex<Warned>>,
}

#[derive(Default)]
struct Warned {
    /// Which were near at the last look. A new task, a new day or a raise makes one far again.
    near: [bool; 3],
    told_of_uncounted: bool,
}

impl Caps {
    pub fn new(settings: &Settings, run: &str) -> Self {
        let (spending, day) = (Arc::new(Mutex::new(Spending::new(&settings.folders, run))), Local::now().date_naive());
        Self { own: settings.limits, batch: None, spending, day, warned: Arc::default() }
    }
}

impl Agent {
    /// Journals are read only for a cap that is set.
    pub(super) async fn spent(&mut self, task: Cost, state: &mut TaskState) -> Result<Spent, Halt> {
        let (today, own) = (Local::now().date_naive(), self.caps.own);
        if std::mem::replace(&mut self.caps.day, today) != today && state.limits.max_day_cost != own.max_day_cost {
            self.change_limits(state, Limits { max_day_cost: own.max_day_cost, ..state.limits });
        }
        let Limits { max_run_cost, max_day_cost, .. } = state.limits;
        let of_batch = self.caps.batch.as_ref().map(|batch| batch.share.note(task));
        if max_run_cost.is_none() && max_day_cost.is_none() {
            return Ok([task; 3]);
        }
        let (spending, folders) = (self.caps.spending.clone(), self.settings.folders.clone());
        let reading = tokio::task::spawn_blocking(move || {
            let mut spending = spending.lock();
            [
                task,
                of_batch.unwrap_or_else(|| max_run_cost.map_or(task, |_| spending.of_run())),
                max_day_cost.map_or(task, |_| cost::of_day(&folders, today)),
            ]
        });
        Ok(self.inbox.during(reading).await?.unwrap_or([task; 3]))
    }

    pub(super) fn warn_of_caps(&mut self, limits: &Limits, spent: &Spent) {
        let mut warned = self.caps.warned.lock();
        for (cap, (spent, was_near)) in Cap::ALL.into_iter().zip(spent.iter().zip(&mut warned.near)) {
            let share = cap.of(limits).and_then(|most| Some((most, percent(spent.charged(), most)?)));
            let near = share.filter(|(_, percent)| *percent >= WARN_AT_PERCENT);
            if let (false, Some((most, percent))) = (std::mem::replace(was_near, near.is_some()), near) {
                let ((whose, flag), spent) = (cap.words(), spent.charged_text());
                let text = format!("Past 80% of {whose} cost limit: {spent} of {most} is spent ({percent}%, {flag}).");
                self.recorder.notice(Level::Warning, text);
            }
        }
        // A model with no price has had its own warning.
        let is_priced = self.model.as_ref().is_some_and(|model| model.is_priced());
        if is_priced && spent[0].known().is_none() && !std::mem::replace(&mut warned.told_of_uncounted, true) {
            let text = format!(
                "The cost of some calls is unknown. The cost limits assume a high rate for their tokens, or \
                 {ASSUMED_PER_CALL} for a call whose tokens were not counted."
            );
            self.recorder.notice(Level::Warning, text);
        }
    }
}

fn percent(spent: Usd, most: Usd) -> Option<u128> {
    (u128::from(spent.nanos) * 100).checked_div(most.nanos.into())
}
