//! Looks for what a recorded step needs on the live page: waits for it, then searches and scrolls.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{Agent, ending::Halt};
use crate::{
    gate::{Proposer, Submitted, View},
    protocol::{Action, Observation, ToolName},
    replay::{Aim, Miss, Step},
};

/// How long a page gets to bring an element by itself. A page tells nobody when it is done, so it is asked.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(100);
const MOST_MATCHES: u32 = 5;
const MOST_SCROLLS: usize = 30;

/// The action with the page whose tags it uses, or why there is none.
pub type Located = Result<(Aim, View), String>;

impl Agent {
    pub(super) async fn await_element(&mut self, step: &Step, by: Proposer) -> Result<Located, Halt> {
        let (since, mut searched) = (Instant::now(), false);
        loop {
            let (aimed, view) = self.locate(step).await?;
            let miss = match aimed {
                Ok(aim) => return Ok(Ok((aim, view))),
                Err(miss) if step.is_optional() || since.elapsed() >= PATIENCE => return Ok(Err(miss.why())),
                Err(miss) => miss,
            };
            let may_be_out_of_view = matches!(miss, Miss::Absent(_)) && scrolls(&view.page);
            if may_be_out_of_view
                && since.elapsed() >= PATIENCE / 6
                && !std::mem::replace(&mut searched, true)
                && let Some(found) = self.search(step, view, by).await?
            {
                return Ok(Ok(found));
            }
            self.inbox.during(tokio::time::sleep(POLL)).await?;
            self.gate.expire();
        }
    }

    /// Aims `step` at the whole page as it is now, and scrolls to its element if that is out of view.
    pub(super) async fn locate(&mut self, step: &Step) -> Result<(Result<Aim, Miss>, View), Halt> {
        // A key goes wherever the focus is, so scrolling is of no use to it.
        let mut may_scroll = step.tool != ToolName::Press;
        loop {
            let view = self.observe().await?;
            let mut twins = Vec::new();
            for target in step.targets() {
                twins.push(self.inbox.during(self.gate.twins(&target.query(&view.page), &view.page)).await??);
            }
            match step.aim(&view.page, &twins) {
                Err(Miss::OutOfView { query, place, .. }) if may_scroll => {
                    self.inbox.during(self.gate.show_twin(&query, &view.page, place)).await??;
                    may_scroll = false;
                }
                aimed => return Ok((aimed, view)),
            }
        }
    }

    /// The page, once its address `is_due` or it has had its time to get there.
    pub(super) async fn last_page(&mut self, is_due: impl Fn(&str) -> bool) -> Result<Arc<Observation>, Halt> {
        let since = Instant::now();
        loop {
            let page = self.observe().await?.page;
            if is_due(&page.url) || since.elapsed() >= PATIENCE {
                return Ok(page);
            }
            self.inbox.during(tokio::time::sleep(POLL)).await?;
            self.gate.expire();
        }
    }

    async fn search(&mut self, step: &Step, mut view: View, by: Proposer) -> Result<Option<(Aim, View)>, Halt> {
        let Some(target) = step.target.as_ref().filter(|_| step.tool != ToolName::Press) else {
            return Ok(None);
        };
        let finds = (1..=MOST_MATCHES).map(|nth| ("find", json!({"text": target.landmark(), "nth": nth}))).collect();
        // A placeholder, an icon and what has yet to load are not text to be found.
        let scrolls = |direction| vec![("scroll", json!({"direction": direction})); MOST_SCROLLS];
        let ways: [Vec<(&str, Value)>; 3] = [finds, scrolls("down"), scrolls("up")];
        for way in ways {
            for (tool, mut arguments) in way {
                arguments["why"] = format!("looks for the {}", target.name()).into();
                let Ok(action) = Action::new(tool, &arguments) else { break };
                let moved = match self.submit(action, &view, by).await? {
                    Submitted::Ran(outcome) | Submitted::Edited(_, outcome) => outcome.ok,
                    Submitted::Refused(_) | Submitted::Rejected(_) => return Ok(None),
                };
                let (aimed, now) = self.locate(step).await?;
                let before = std::mem::replace(&mut view, now);
                match aimed {
                    Ok(aim) => return Ok(Some((aim, view))),
                    Err(Miss::Unclear(_)) => return Ok(None),
                    Err(Miss::Absent(_) | Miss::OutOfView { .. }) => {}
                }
                if !moved || (tool == "scroll" && before.id == view.id) {
                    break;
                }
            }
        }
        Ok(None)
    }
}

fn scrolls(page: &Observation) -> bool {
    page.screen.1 > 1 || page.elements.iter().any(|element| element.role == "panel")
}
