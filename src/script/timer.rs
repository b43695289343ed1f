//! The wait behind a script's `setTimeout`.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::runner::{CallResult, Runner};

/// How often the task's time limit is checked.
const CHECK_EVERY: Duration = Duration::from_secs(1);

impl Runner<'_> {
    pub async fn sleep(&mut self, millis: u32) -> CallResult {
        let end = Instant::now() + Duration::from_millis(millis.into());
        while Instant::now() < end {
            self.services.check_limits(self.gate.waited()).await?;
            tokio::time::sleep_until(end.min(Instant::now() + CHECK_EVERY)).await;
        }
        self.gate.session.mark_view_stale();
        Ok(Value::Null)
    }
}
