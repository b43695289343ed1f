//! The caps on cost for the task, the run and the day: what has been spent under each, and the warning before it is reached.

use std::{collections::HashSet, sync::Arc};

use chrono::{Local, NaiveDate};
use parking_lot::Mutex;

use crate::{
    config::Folders,
    protocol::{ASSUMED_PER_CALL, Cost, Level, Limits, Usd},
    store::{
        cost::{self, Spending},
        journal::Recorder,
    },
};

const WARN_AT_PERCENT: u128 = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cap {
    Task,
    Run,
    Day,
}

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

    pub fn owner(self) -> &'static str {
        match self {
            Self::Task => "this task's",
            Self::Run => "this run's",
            Self::Day => "today's",
        }
    }

    fn flag(self) -> &'static str {
        match self {
            Self::Task => "--max-cost",
            Self::Run => "--max-run-cost",
            Self::Day => "--max-day-cost",
        }
    }

    /// Why a call is refused, if `spent` has reached `most`.
    pub fn refusal(self, most: Usd, spent: Cost) -> Option<String> {
        let owner = if self == Self::Task { "the" } else { self.owner() };
        (spent.charged() >= most).then(|| {
            format!("Stopped at {owner} cost limit of {most} ({}), after {}.", self.flag(), spent.charged_text())
        })
    }
}

#[derive(Clone, Copy)]
pub struct CapSpending {
    pub task: Cost,
    pub run: Cost,
    pub day: Cost,
}

impl CapSpending {
    pub fn of(&self, cap: Cap) -> Cost {
        match cap {
            Cap::Task => self.task,
            Cap::Run => self.run,
            Cap::Day => self.day,
        }
    }
}

/// Reads the run's and the day's spending from the journals, so that calls by other processes count too.
pub struct RecordedSpending {
    folders: Folders,
    run: Arc<Mutex<Spending>>,
    day: Mutex<NaiveDate>,
}

impl RecordedSpending {
    pub fn new(folders: &Folders, recorder: &Recorder) -> Self {
        let run = Arc::new(Mutex::new(Spending::new(folders, &recorder.run())));
        Self { folders: folders.clone(), run, day: Mutex::new(Local::now().date_naive()) }
    }

    /// True once after each midnight.
    pub fn is_new_day(&self) -> bool {
        let today = Local::now().date_naive();
        std::mem::replace(&mut *self.day.lock(), today) != today
    }

    /// Journals are read only for a cap that is set. What a `batch` has spent replaces the run's own.
    pub async fn read(&self, limits: &Limits, task: Cost, batch: Option<Cost>) -> CapSpending {
        let Limits { max_run_cost, max_day_cost, .. } = *limits;
        let unread = CapSpending { task, run: task, day: task };
        if max_run_cost.is_none() && max_day_cost.is_none() {
            return unread;
        }
        let (run, folders) = (self.run.clone(), self.folders.clone());
        let reading = tokio::task::spawn_blocking(move || CapSpending {
            task,
            run: batch.unwrap_or_else(|| max_run_cost.map_or(task, |_| run.lock().of_run())),
            day: max_day_cost.map_or(task, |_| cost::of_day(&folders, Local::now().date_naive())),
        });
        reading.await.unwrap_or(unread)
    }
}

/// Remembers which warnings the user has had.
#[derive(Default)]
pub struct CapWarnings {
    /// The caps that were nearly reached at the last check. A new task, a new day or a raise removes one.
    near: HashSet<Cap>,
    told_of_unknown_cost: bool,
}

impl CapWarnings {
    /// A model that is not `priced` has had its own warning about unknown costs.
    pub fn warn(&mut self, recorder: &Recorder, limits: &Limits, spent: &CapSpending, priced: bool) {
        for cap in Cap::ALL {
            let share = cap.of(limits).and_then(|most| Some((most, percent(spent.of(cap).charged(), most)?)));
            match share.filter(|(_, percent)| *percent >= WARN_AT_PERCENT) {
                Some((most, percent)) if self.near.insert(cap) => {
                    let text = format!(
                        "Past {WARN_AT_PERCENT}% of {} cost limit: {} of {most} is spent ({percent}%, {}).",
                        cap.owner(),
                        spent.of(cap).charged_text(),
                        cap.flag()
                    );
                    recorder.notice(Level::Warning, text);
                }
                Some(_) => {}
                None => drop(self.near.remove(&cap)),
            }
        }
        if priced && spent.task.known().is_none() && !std::mem::replace(&mut self.told_of_unknown_cost, true) {
            let text = format!(
                "The cost of some calls is unknown. The cost limits assume a high rate for their tokens, or \
                 {ASSUMED_PER_CALL} for a call whose tokens were not counted."
            );
            recorder.notice(Level::Warning, text);
        }
    }
}

fn percent(spent: Usd, most: Usd) -> Option<u128> {
    (u128::from(spent.nanos) * 100).checked_div(most.nanos.into())
}
