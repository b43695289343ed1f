//! The app on a run that is in another process, and began before it.

use std::time::{Duration, Instant};

use super::App;
use crate::{protocol::Event, ui::attach::Host};

impl App {
    /// The past rings no bell and opens nothing. `clock` is `now` in an event's terms.
    pub fn join(&mut self, host: Host, past: Vec<Event>, now: Instant, clock: u64) {
        self.host = Some(host);
        for event in past {
            self.meter.apply(&event, &self.run);
            self.run.apply(&event);
        }
        // A resumed run's journal holds its earlier ends.
        self.run.ended = false;
        let age = self.run.running_task().map(|task| Duration::from_millis(clock.saturating_sub(task.started_at)));
        self.task_since = age.map(|age| now.checked_sub(age).unwrap_or(now));
        self.page_lines =
            self.run.page.iter().flat_map(|page| page.body().lines().map(String::from).collect::<Vec<_>>()).collect();
        self.keep_up();
        self.offer_model();
    }

    /// Whether a message would go to an MCP client, with its next answer, and start no task.
    pub fn waits_for_caller(&self) -> bool {
        self.host == Some(Host::Mcp) && self.run.running_task().is_none()
    }
}
