//! Asks the page which elements could be taken for one another, when an action is recorded and when
//! it is done again. Nothing here reaches a model.

use super::{Gate, risk};
use crate::{
    gate::browser::{BrowserError, Effort},
    protocol::{Action, Observation, Twin, TwinQuery, Twins},
};

impl Gate {
    /// `None` if the page has changed since `page`, or does not answer.
    pub async fn twins(&mut self, query: &TwinQuery, page: &Observation) -> Result<Option<Twins>, BrowserError> {
        Ok(self.session.browser(&self.recorder).await?.twins(query, page, Effort::REPLAYING).await)
    }

    /// Scrolls to the twin at `place` in the list that [`Gate::twins`] gave.
    pub async fn show_twin(&mut self, query: &TwinQuery, page: &Observation, place: usize) -> Result<(), BrowserError> {
        self.expire();
        self.session.browser(&self.recorder).await?.show_twin(query, page, place).await;
        Ok(())
    }

    /// The twins of each element that `action` is about to reach, for the journal.
    pub(super) async fn twins_to_store(
        &mut self,
        action: &Action,
        seen: &Observation,
    ) -> Result<Vec<Twins>, BrowserError> {
        let onto = action.tag("to_id").and_then(|tag| seen.element(tag));
        let mut stored = Vec::new();
        for element in risk::target(action, seen).into_iter().chain(onto) {
            let browser = self.session.browser(&self.recorder).await?;
            let mut twins = browser.twins(&TwinQuery::like(element, seen), seen, Effort::RECORDING).await;
            // A filter keeps text out of the journal, and has not seen this.
            if let Some(twins) = twins.as_mut().filter(|_| !self.policy.extensions.filters.is_empty()) {
                twins.list.iter_mut().for_each(|twin| *twin = Twin { tag: twin.tag, ..Twin::default() });
            }
            stored.extend(twins.and_then(|twins| twins.closest_to(element.tag)));
        }
        Ok(stored)
    }
}
