//! Money: what a call costs, what the stored runs have spent, and the caps on both.
//!
//! The journals are the truth. `scan` reads one into a [`Run`], `index` caches those, and `retired` keeps the
//! spending of a run whose journal is gone. Nothing here knows models, browsers or screens.

mod batch_budget;
pub mod calendar;
mod caps;
mod compare;
mod export;
mod index;
mod ledger;
pub mod litellm;
pub mod meter;
pub mod prices;
mod pruned;
mod record;
mod report;
mod scan;
#[cfg(test)]
pub mod tests;

use std::{
    io::{self, Write},
    path::Path,
};

pub use self::{
    batch_budget::{BatchBudget, Share},
    caps::{Spending, no_price_warning, of_day, of_run, spent_on},
    compare::{compare, usual_models},
    export::Export,
    ledger::{Ledger, summaries},
    meter::Meter,
    pruned::{keep_spending, retire},
    record::{Entry, Kind, Run, Summary},
    report::{By, Filter, Group, Report, Sum},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    /// It can be made again, so it is not worth a wait for the disk.
    Loosely,
    Durably,
}

/// Replaces a file whole or not at all, so that another process never reads half of it. Only the owner can read it.
fn replace(path: &Path, content: &[u8], keep: Keep) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    crate::platform::private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    if keep == Keep::Durably {
        file.as_file().sync_all()?;
    }
    file.persist(path)?;
    if keep == Keep::Durably {
        std::fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}
