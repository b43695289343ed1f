//! The spending that a run's cap and a day's cap are checked against. Both are read from the journals, so a
//! call counts whichever process made it. Callers must therefore make no paid call while their journal is unwritable.

use chrono::NaiveDate;
use parking_lot::Mutex;

use super::{Ledger, LedgerEntry, Run, calendar::range_of_day, keep_spending, scan::Scanner};
use crate::{
    config::{Folders, Settings},
    protocol::{ASSUMED_INPUT_RATE, ASSUMED_OUTPUT_RATE, Cost},
    store::journal,
};

/// One for the process, so that the runs of a batch or of a library's user do not each read and hold every stored run.
static LEDGER: Mutex<Option<Ledger>> = Mutex::new(None);

/// Says how the caps treat `model`, which has no price.
pub fn no_price_warning(settings: &Settings, model: &str) -> String {
    format!(
        "{model} has no known price, so the cost limits assume ${ASSUMED_INPUT_RATE} for a million input tokens and \
         ${ASSUMED_OUTPUT_RATE} for a million output tokens. Try `webagent-tui prices --refresh`, or put its `input` \
         and `output` rates under [prices.{}] in {}.",
        serde_json::Value::from(model),
        settings.folders.config.join("config.toml").display(),
    )
}

/// Follows a live run's spending, for a caller that asks before every call. Dropping it saves that spending apart
/// from the journal.
pub struct Spending {
    folders: Folders,
    name: String,
    scanner: Scanner,
    /// The last successful reading.
    last: Cost,
}

impl Spending {
    pub fn new(folders: &Folders, run: &str) -> Self {
        let scanner = Scanner::new(&journal::runs(&folders.data).join(run));
        Self { folders: folders.clone(), name: run.into(), scanner, last: Cost::default() }
    }

    /// All that the run has spent, before a resumption too.
    pub fn of_run(&mut self) -> Cost {
        self.last = self.scanner.read().map_or(self.last, |run| run.summary.cost);
        self.last
    }
}

impl Drop for Spending {
    fn drop(&mut self) {
        keep_spending(&self.folders, &self.name);
    }
}

/// What a run's journal says that it has spent.
pub fn of_run(folders: &Folders, run: &str) -> Cost {
    Scanner::new(&journal::runs(&folders.data).join(run)).read().map(|run| run.summary.cost).unwrap_or_default()
}

/// What all runs have spent on `day`.
pub fn of_day(folders: &Folders, day: NaiveDate) -> Cost {
    let mut cached = LEDGER.lock();
    cached.take_if(|ledger| ledger.data != folders.data);
    if let Some(ledger) = &mut *cached {
        ledger.refresh();
    }
    spent_on(day, cached.get_or_insert_with(|| Ledger::open(folders)).runs().map(|run| &**run))
}

pub fn spent_on<'a>(day: NaiveDate, runs: impl Iterator<Item = &'a Run>) -> Cost {
    let day = range_of_day(day);
    runs.flat_map(|run| &run.entries).filter(|entry| day.contains(&entry.at)).map(LedgerEntry::bill).sum()
}
