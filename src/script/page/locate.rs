//! Finds a locator's matches, waits a little for one that is not there yet, and words a miss.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::{PageResult, query_failure, thrown};
use crate::{
    gate::{Found, Query, Read},
    protocol::{plain, shorten},
    script::runner::Runner,
};

/// Each action has already waited for what it started, so only a page's own slow work is left to wait for.
const AUTO_WAIT: Duration = Duration::from_secs(3);
const MAX_WAIT: Duration = Duration::from_secs(60);
pub(super) const RETRY_MILLIS: u32 = 100;
const MAX_CANDIDATE: usize = 120;
const MAX_CANDIDATES: usize = 8;

#[derive(Deserialize)]
pub struct Locator {
    steps: Vec<Value>,
    /// Each step as the script wrote it.
    words: Vec<String>,
    /// In milliseconds.
    timeout: Option<f64>,
}

impl Locator {
    pub(super) fn name(&self) -> String {
        self.name_up_to(self.words.len())
    }

    fn name_up_to(&self, steps: usize) -> String {
        let words: Vec<_> = self.words.iter().take(steps).filter(|word| !word.is_empty()).map(String::as_str).collect();
        shorten(&words.join("."), 300).into()
    }

    pub(super) fn deadline(&self) -> Instant {
        let asked = self.timeout.filter(|millis| *millis > 0.0).map(|millis| Duration::from_millis(millis as u64));
        Instant::now() + asked.unwrap_or(AUTO_WAIT).min(MAX_WAIT)
    }

    fn miss(&self, found: &Found) -> String {
        if self.steps.get(found.missed_step).is_some_and(|step| step["kind"] == "table") {
            return "There is no table there. For a list or cards, use page.like(n) or getByRole(\"listitem\").".into();
        }
        let near = if found.near.is_empty() { String::new() } else { format!(" Nearest: {}.", listed(&found.near)) };
        let rule = found.left_out.as_ref().map(|rule| format!(" A frame was not searched. {rule}")).unwrap_or_default();
        let place = plain(&shorten(&found.source.url, 120));
        format!("Nothing visible matches {} at {place}.{near}{rule}", self.name_up_to(found.missed_step + 1))
    }

    fn ambiguity(&self, found: &Found) -> String {
        let more = if found.count > found.near.len().min(MAX_CANDIDATES) { "; and more" } else { "" };
        let (name, count, list) = (self.name(), found.count, listed(&found.near));
        format!(
            "{name} matches {count} elements: {list}{more}. Narrow it with exact: true, a row's locator or first()."
        )
    }
}

fn listed(candidates: &[String]) -> String {
    let lines = candidates.iter().take(MAX_CANDIDATES).map(|line| plain(&shorten(line, MAX_CANDIDATE)));
    lines.collect::<Vec<_>>().join("; ")
}

impl Runner<'_> {
    pub(super) async fn read(&mut self, locator: &Locator, read: Read, one: bool) -> PageResult {
        // The page's main table is the largest of those that its frames offer.
        let is_main_table = read == Read::Table && locator.steps.len() == 1;
        let query = Query { one: one && !is_main_table, ..Query::new(locator.steps.clone(), read, self.page.epoch) };
        if one {
            return self.await_one(locator, query, "read", locator.deadline()).await;
        }
        let found = self.gate.query(&query).await;
        let found = found.map_err(|error| query_failure(&format!("read {}", locator.name()), error))?;
        Ok(if query.read == Read::Count { found.count.into() } else { found.values.into() })
    }

    pub(super) async fn read_one(&mut self, locator: &Locator, read: Read, verb: &str, until: Instant) -> PageResult {
        let query = Query { one: true, ..Query::new(locator.steps.clone(), read, self.page.epoch) };
        self.await_one(locator, query, verb, until).await
    }

    /// Waits for exactly one match that has no reason to `wait`, and gives what was read of it.
    async fn await_one(&mut self, locator: &Locator, mut query: Query, verb: &str, until: Instant) -> PageResult {
        let doing = || format!("{verb} {}", locator.name());
        loop {
            (query.epoch, query.explain) = (self.page.epoch, Instant::now() >= until);
            let mut found = self.gate.query(&query).await.map_err(|error| query_failure(&doing(), error))?;
            if found.count > 1 {
                return Err(thrown(locator.ambiguity(&found)));
            }
            let problem = match found.values.pop() {
                None => locator.miss(&found),
                Some(value) => match value["wait"].as_str() {
                    Some(reason) => format!("Could not {}: {}.", doing(), plain(reason)),
                    None => return Ok(value),
                },
            };
            if query.explain {
                return Err(thrown(problem));
            }
            self.pause(RETRY_MILLIS).await?;
        }
    }
}
