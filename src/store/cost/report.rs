//! The ledger's entries, chosen by time and summed by day, model, site, role or run.

use std::{collections::HashMap, ops::Range, sync::Arc};

use super::{
    EntryKind, LedgerEntry, Run,
    calendar::{local, range_of_day},
};
use crate::protocol::{Cost, Status, Usage, Usd};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    Day,
    Model,
    Site,
    Role,
    Run,
}

impl By {
    pub const ALL: [Self; 5] = [Self::Day, Self::Model, Self::Site, Self::Role, Self::Run];

    pub fn word(self) -> &'static str {
        ["day", "model", "site", "role", "run"][self as usize]
    }
}

/// Which entries count.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub since: Option<u64>,
    /// Only those of the group with this key.
    pub only: Option<(By, String)>,
}

impl Filter {
    /// Each run, with those of its entries that count.
    fn select<'a>(
        &'a self,
        runs: &'a [Arc<Run>],
    ) -> impl Iterator<Item = (&'a Arc<Run>, impl Iterator<Item = &'a LedgerEntry>)> {
        let day = self.only.as_ref().filter(|(by, _)| *by == By::Day).and_then(|(_, day)| day.parse().ok());
        let period = day.map_or(0..u64::MAX, range_of_day);
        let period = period.start.max(self.since.unwrap_or(0))..period.end;
        runs.iter().map(move |run| {
            let period = period.clone();
            let is_selected = move |entry: &&LedgerEntry| {
                period.contains(&entry.at)
                    && self
                        .only
                        .as_ref()
                        .is_none_or(|(by, key)| group_key(*by, run, entry).is_none_or(|own| own == key))
            };
            (run, run.entries.iter().filter(is_selected))
        })
    }

    pub fn usages<'a>(&'a self, runs: &'a [Arc<Run>]) -> impl Iterator<Item = Usage> {
        self.select(runs).flat_map(|(_, entries)| entries).map(|entry| entry.usage)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sum {
    pub runs: u64,
    /// Tasks that have ended. One counts in every group that it made a call in.
    pub tasks: u64,
    pub done: u64,
    pub calls: u64,
    pub usage: Usage,
    pub cost: Cost,
    /// The run and the task that were counted last. Entries come in order, so that is enough to count each once.
    last_run: Option<usize>,
    last_task: Option<(usize, u32)>,
}

impl Sum {
    fn add(&mut self, position: usize, run: &Run, entry: &LedgerEntry) {
        self.runs += u64::from(self.last_run.replace(position) != Some(position));
        if let Some(task) = entry.task
            && self.last_task.replace((position, task)) != Some((position, task))
        {
            let status = run.tasks[task as usize];
            self.tasks += u64::from(status.is_some());
            self.done += u64::from(status == Some(Status::Done));
        }
        self.calls += u64::from(entry.kind == EntryKind::Call);
        self.usage += entry.usage;
        self.cost = self.cost.plus(entry.bill());
    }

    /// All that was spent, on failures too, over the tasks that were done.
    pub fn per_done_task(&self) -> Option<Cost> {
        let nanos = self.cost.priced.nanos.saturating_add(self.done / 2).checked_div(self.done)?;
        Some(Cost { priced: Usd { nanos }, ..self.cost })
    }
}

pub struct Group {
    /// Empty for calls that were on no site.
    pub key: String,
    pub sum: Sum,
    /// The newest run in it, which is the only one of a group by run.
    pub run: Arc<Run>,
}

pub struct Report {
    pub by: By,
    pub total: Sum,
    /// Days and runs come newest first, and the others most expensive first.
    pub groups: Vec<Group>,
}

impl Report {
    /// `runs` come newest first.
    pub fn new(runs: &[Arc<Run>], filter: &Filter, by: By) -> Self {
        let mut report = Self { by, total: Sum::default(), groups: Vec::new() };
        let mut group_indexes = HashMap::<String, usize>::new();
        let mut day = DayCache::default();
        for (position, (run, entries)) in filter.select(runs).enumerate() {
            let mut current: Option<usize> = None;
            for entry in entries {
                let key = group_key(by, run, entry).unwrap_or_else(|| day.of(entry.at));
                // Most entries are in the same group as the one before.
                let known = current
                    .filter(|&group| report.groups[group].key == key)
                    .or_else(|| group_indexes.get(key).copied());
                let group = known.unwrap_or_else(|| {
                    group_indexes.insert(key.into(), report.groups.len());
                    report.groups.push(Group { key: key.into(), sum: Sum::default(), run: run.clone() });
                    report.groups.len() - 1
                });
                current = Some(group);
                report.groups[group].sum.add(position, run, entry);
                report.total.add(position, run, entry);
            }
        }
        let weight = |group: &Group| (group.sum.cost.priced, group.sum.usage.total());
        match by {
            By::Run => {}
            By::Day => report.groups.sort_by(|a, b| b.key.cmp(&a.key)),
            _ => report.groups.sort_by(|a, b| weight(b).cmp(&weight(a)).then_with(|| a.key.cmp(&b.key))),
        }
        report
    }
}

/// An entry's key, unless that is its day.
fn group_key<'a>(by: By, run: &'a Run, entry: &LedgerEntry) -> Option<&'a str> {
    match by {
        By::Day => None,
        By::Model => Some(run.name(entry.model)),
        By::Site => Some(run.name(entry.site)),
        By::Role => Some(run.name(entry.role)),
        By::Run => Some(&run.summary.name),
    }
}

/// Remembers the last day, since asking the time zone about every entry would take most of the time.
#[derive(Default)]
struct DayCache {
    period: Range<u64>,
    key: String,
}

impl DayCache {
    fn of(&mut self, at: u64) -> &str {
        if !self.period.contains(&at) {
            let day = local(at).date_naive();
            (self.period, self.key) = (range_of_day(day), day.to_string());
        }
        &self.key
    }
}
