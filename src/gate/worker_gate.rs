//! A gate for a worker. It has tabs of its own, and shares all that decides: the mode, the queue of
//! proposals, the rules, the allowed sites, and what the run has seen and the user has said.
//! A task of a batch shares only the browser.

use std::sync::Arc;

use tokio::sync::watch;

use super::{BrowserSource, Gate, Policy, Sites, Watcher};
use crate::{config::Settings, gate::browser::BrowserError, protocol::shorten, store::journal::Recorder};

/// Chooses the agent whose tab the preview shows.
pub struct Follower {
    followed: watch::Sender<u32>,
    watcher: Watcher,
}

impl Follower {
    pub fn followed(&self) -> u32 {
        *self.followed.borrow()
    }

    pub fn follow(&self, agent: u32) {
        // The picture of one agent's page would pass for the next one's.
        if let Watcher::Preview(frames) | Watcher::Caller(frames) = &self.watcher {
            frames.send_replace(None);
        }
        self.followed.send_replace(agent);
    }
}

impl Gate {
    /// Like `open`, for a run that nobody attends, in a new context of `host`.
    pub fn open_in(settings: &Settings, sites: Sites, recorder: Recorder, host: BrowserSource) -> Self {
        let policy = Arc::new(Policy::new(settings, Arc::new(sites), recorder.clone()));
        policy.approvals.leave();
        Self::assemble(settings, policy, recorder, Watcher::Journal, Some(host), watch::Sender::default())
    }

    /// This gate's browser, once it is up.
    pub async fn host(&mut self) -> Result<BrowserSource, BrowserError> {
        Ok(self.session.browser(&self.recorder).await?.contexts())
    }

    /// A gate for the agent that `recorder` belongs to, on a blank page in a new context of `host`.
    /// With no host it has no browser, and sees only an empty page.
    pub fn branch(&self, settings: &Settings, host: Option<BrowserSource>, recorder: Recorder) -> Self {
        let (source, watcher) = match host {
            Some(host) => (Some(host), self.session.watcher()),
            None => (None, Watcher::Nobody),
        };
        let policy = Arc::new(self.policy.branch(recorder.clone()));
        let mut gate = Self::assemble(settings, policy, recorder, watcher, source, self.followed.clone());
        gate.observed = self.observed.clone();
        gate
    }

    pub fn has_browser(&self) -> bool {
        !self.session.is_nowhere()
    }

    pub fn follower(&self) -> Follower {
        Follower { followed: self.followed.clone(), watcher: self.session.watcher() }
    }

    /// The addresses of the first pages that it showed.
    pub fn visited(&self) -> &[String] {
        &self.visited
    }

    pub(super) fn note_visit(&mut self, address: &str) {
        const MOST: usize = 25;
        let address = shorten(address, 500);
        if address.starts_with("http") && self.visited.len() < MOST && self.visited.iter().all(|old| *old != address) {
            self.visited.push(address.into());
        }
    }

    /// Drops whatever it still holds, and closes its tabs.
    pub async fn leave(self) {
        self.close().await;
    }
}
