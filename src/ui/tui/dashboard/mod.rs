//! The dashboard of spending: over the app with `/cost`, alone with `cost --watch`, and printed by `cost`.
//!
//! This file is its state and what its `keys` do. `feed` does the I/O, `view` lays a screen out, and `run`, `tables` and
//! `chart` make rows of text.

mod chart;
mod feed;
pub(super) mod keys;
pub mod printed;
mod run;
mod standalone;
mod tables;
#[cfg(test)]
mod tests;
mod view;

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};

use self::keys::Intent;
pub use self::{
    feed::{Feed, Snapshot, Want},
    standalone::watch,
};
use super::{
    keys::{self as shared, Scope},
    scroll::Move,
};
use crate::{
    protocol::Usd,
    store::{
        cost::{self, By, Filter, Meter, Report, calendar},
        run_state::RunState,
    },
};

const PAGE: isize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Run,
    By(By),
    WhatIf,
}

impl Tab {
    const ALL: [Self; 7] = {
        let [day, model, site, role, run] = By::ALL;
        [Self::Run, Self::By(day), Self::By(model), Self::By(site), Self::By(role), Self::By(run), Self::WhatIf]
    };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Period {
    #[default]
    Ever,
    /// This many days, the last of which is today.
    Days(u32),
    Since(u64),
}

/// What a key asks of the screen that shows the dashboard.
#[derive(Debug, PartialEq)]
pub enum Wish {
    Stay,
    Close,
    /// Open this stored run in the debugger.
    Open(String),
}

/// The run of the app that the dashboard is shown over.
pub type Own<'a> = Option<(&'a Meter, &'a RunState)>;

pub struct Dashboard {
    tab: Tab,
    period: Period,
    only: Option<(By, String)>,
    snapshot: Snapshot,
    /// The run that the first tab shows when none is chosen: the app's own, or else the newest.
    usual: Want,
    chosen: Option<String>,
    /// With none, the last step.
    step: Option<usize>,
    row: usize,
    top: usize,
    /// A word to the user, until the next key.
    flash: Option<&'static str>,
    /// Kept between frames, since they take a pass over every call.
    sums: Option<Sums>,
}

struct Sums {
    made_for: (Tab, Filter),
    report: Report,
    days: Report,
    bills: Vec<(String, Usd)>,
}

impl Dashboard {
    /// Over the app, on its own run.
    pub fn new() -> Self {
        Self {
            tab: Tab::Run,
            period: Period::Ever,
            only: None,
            snapshot: Snapshot::default(),
            usual: Want::None,
            chosen: None,
            step: None,
            row: 0,
            top: 0,
            flash: None,
            sums: None,
        }
    }

    pub fn alone(tab: Tab, period: Period, run: Option<String>) -> Self {
        Self { tab, period, chosen: run, usual: Want::Newest, ..Self::new() }
    }

    pub fn want(&self) -> Want {
        match &self.chosen {
            _ if self.tab != Tab::Run => Want::None,
            Some(run) => Want::Named(run.clone()),
            None => self.usual.clone(),
        }
    }

    /// The choice stays on its row, wherever other terminals' runs move that.
    pub fn update(&mut self, snapshot: Snapshot) {
        let (is_same, key) = (Arc::ptr_eq(&self.snapshot.runs, &snapshot.runs), self.key_of_row());
        self.snapshot = snapshot;
        if !is_same {
            self.sums = None;
            if let Some(key) = key {
                self.row = self.sums().report.groups.iter().position(|group| group.key == key).unwrap_or(self.row);
            }
        }
    }

    pub fn key(&mut self, key: KeyEvent, own: Own) -> Wish {
        self.flash = None;
        let at = Tab::ALL.iter().position(|tab| *tab == self.tab).unwrap_or(0);
        let turn = |by| Tab::ALL[(at + Tab::ALL.len()).saturating_add_signed(by) % Tab::ALL.len()];
        match (shared::intent(&[Scope::Pane, Scope::Anywhere], key), keys::intent(key)) {
            (Some(shared::Intent::Scroll(to)), _) => self.go(to, own),
            (Some(shared::Intent::Escape), _) => return self.back(),
            (Some(shared::Intent::Cancel), _) | (_, Some(Intent::Close)) => return Wish::Close,
            (_, Some(Intent::Across(by))) if self.tab == Tab::Run => self.go(Move::Rows(by), own),
            (_, Some(Intent::Across(by) | Intent::Tab(by))) => self.show(turn(by)),
            (_, Some(Intent::Numbered)) if let KeyCode::Char(digit) = key.code => {
                self.show(Tab::ALL[digit as usize - '1' as usize]);
            }
            (_, Some(Intent::Period)) if self.tab != Tab::Run => self.next_period(),
            (_, Some(Intent::Charts)) if self.tab == Tab::By(By::Run) => {
                if let Some(run) = self.stored_run(own) {
                    (self.chosen, self.step, self.tab) = (Some(run), None, Tab::Run);
                }
            }
            (_, Some(Intent::WhatIf)) => {
                self.only = self.pointed_at(own).or(self.only.take());
                self.show(Tab::WhatIf);
            }
            (_, Some(Intent::Open)) => match self.pointed_at(own) {
                Some((By::Run, _)) => return self.stored_run(own).map_or(Wish::Stay, Wish::Open),
                Some(group) => {
                    self.only = Some(group);
                    self.show(Tab::By(By::Run));
                }
                None => {}
            },
            _ => {}
        }
        Wish::Stay
    }

    /// Esc undoes the last narrowing before it closes anything.
    pub fn back(&mut self) -> Wish {
        if self.tab == Tab::Run && self.chosen.is_some() {
            let key = self.chosen.take();
            self.point_at(By::Run, key);
        } else if let Some((by, key)) = self.only.take_if(|_| self.tab != Tab::Run) {
            self.point_at(by, Some(key));
        } else {
            return Wish::Close;
        }
        Wish::Stay
    }

    pub fn go(&mut self, to: Move, own: Own) {
        let count = match self.tab {
            Tab::Run => self.run(own).map_or(0, |(meter, _)| meter.steps.len()),
            Tab::By(_) => self.sums().report.groups.len(),
            Tab::WhatIf => self.sums().bills.len(),
        };
        let last = count.saturating_sub(1);
        let from = if self.tab == Tab::Run { self.step.unwrap_or(last) } else { self.row };
        let at = match to {
            Move::Rows(rows) => from.saturating_add_signed(rows),
            Move::Pages(pages) => from.saturating_add_signed(pages * PAGE),
            Move::Top => 0,
            Move::Bottom => last,
        };
        match self.tab {
            Tab::Run => self.step = (at < last).then_some(at),
            _ => self.row = at.min(last),
        }
    }

    fn show(&mut self, tab: Tab) {
        (self.tab, self.row, self.top) = (tab, 0, 0);
    }

    fn point_at(&mut self, by: By, key: Option<String>) {
        self.show(Tab::By(by));
        self.step = None;
        self.row = self.sums().report.groups.iter().position(|group| Some(&group.key) == key.as_ref()).unwrap_or(0);
    }

    fn next_period(&mut self) {
        self.period = match self.period {
            Period::Ever => Period::Days(1),
            Period::Days(1) => Period::Days(7),
            Period::Days(7) => Period::Days(30),
            Period::Days(_) | Period::Since(_) => Period::Ever,
        };
        self.show(self.tab);
    }

    /// The run on the first tab, once it has been read.
    fn run<'a>(&'a self, own: Own<'a>) -> Own<'a> {
        let stored = self.snapshot.stored.as_deref();
        match &self.chosen {
            Some(name) => stored.filter(|stored| stored.run.summary.name == *name),
            None if own.is_some() => return own,
            None => stored,
        }
        .map(|stored| (&stored.meter, &stored.state))
    }

    fn key_of_row(&mut self) -> Option<String> {
        let row = Some(self.row).filter(|_| matches!(self.tab, Tab::By(_)))?;
        self.sums().report.groups.get(row).map(|group| group.key.clone())
    }

    fn pointed_at(&mut self, own: Own) -> Option<(By, String)> {
        match self.tab {
            Tab::Run => Some((By::Run, self.chosen.clone().or_else(|| Some(self.run(own)?.1.run.clone()))?)),
            Tab::By(by) => Some((by, self.key_of_row()?)),
            Tab::WhatIf => None,
        }
    }

    /// The run that is pointed at, if it has a journal.
    fn stored_run(&mut self, own: Own) -> Option<String> {
        let (_, name) = self.pointed_at(own)?;
        self.flash = match self.snapshot.runs.iter().find(|run| run.summary.name == name) {
            Some(run) if run.summary.pruned => Some("That run was pruned. Only its spending is kept."),
            Some(_) => None,
            None => Some("This run has stored nothing yet."),
        };
        self.flash.is_none().then_some(name)
    }

    fn filter(&self) -> Filter {
        let since = match self.period {
            Period::Ever => None,
            Period::Days(days) => Some(calendar::days_back(self.snapshot.now, days - 1)),
            Period::Since(moment) => Some(moment),
        };
        Filter { since, only: self.only.clone() }
    }

    fn sums(&mut self) -> &Sums {
        let made_for = (self.tab, self.filter());
        self.sums.take_if(|sums| sums.made_for != made_for);
        let Snapshot { runs, prices, .. } = &self.snapshot;
        self.sums.get_or_insert_with(|| {
            let (tab, filter) = &made_for;
            let by = if let Tab::By(by) = tab { *by } else { By::Role };
            let models = if *tab == Tab::WhatIf { cost::usual_models(prices) } else { Vec::new() };
            let bills = cost::compare(filter.usages(runs), &models, prices);
            Sums { report: Report::new(runs, filter, by), days: Report::new(runs, filter, By::Day), bills, made_for }
        })
    }
}
