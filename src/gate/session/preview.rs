//! Who watches a run, and the live preview of the agent that they follow.

use std::time::Duration;

use tokio::sync::watch;

use super::driver::Driver;
use crate::protocol::Jpeg;

/// Who watches the run, which decides when screenshots are taken.
#[derive(Clone)]
pub enum Watcher {
    /// A screen with a live preview.
    Preview(watch::Sender<Option<Jpeg>>),
    /// Only the journal.
    Journal,
    /// The journal and any attached screen, while an outside caller's next request may come at any moment.
    Caller(watch::Sender<Option<Jpeg>>),
    Nobody,
}

impl Watcher {
    /// How long the page must be idle before the journal's screenshot, which would slow down an
    /// action that followed at once. `None` takes no screenshots.
    pub(super) fn screenshot_delay(&self) -> Option<Duration> {
        match self {
            Self::Preview(_) | Self::Journal => Some(Duration::from_millis(60)),
            Self::Caller(_) => Some(Duration::from_millis(750)),
            Self::Nobody => None,
        }
    }

    fn frames(&self) -> Option<&watch::Sender<Option<Jpeg>>> {
        if let Self::Preview(frames) | Self::Caller(frames) = self { Some(frames) } else { None }
    }
}

/// Chooses the agent whose tab the preview shows.
#[derive(Clone)]
pub struct Follower {
    pub(super) watcher: Watcher,
    followed: watch::Sender<u32>,
}

impl Follower {
    pub(super) fn new(watcher: Watcher) -> Self {
        Self { watcher, followed: watch::Sender::default() }
    }

    pub fn followed(&self) -> u32 {
        *self.followed.borrow()
    }

    pub fn follow(&self, agent: u32) {
        // The last frame of one agent's page would pass for the next one's.
        if let Some(frames) = self.watcher.frames() {
            frames.send_replace(None);
        }
        self.followed.send_replace(agent);
    }

    /// Sends frames of `agent`'s browser whenever that agent is followed, until the browser closes.
    pub(super) fn stream(&self, agent: u32, driver: &dyn Driver) {
        let Some((frames, screenshotter)) = self.watcher.frames().cloned().zip(driver.screenshotter()) else { return };
        let mut followed = self.followed.subscribe();
        tokio::spawn(async move {
            loop {
                let is_followed = *followed.borrow_and_update() == agent && !frames.is_closed();
                tokio::select! {
                    biased;
                    changed = followed.changed() => if changed.is_err() { return },
                    () = screenshotter.clone().follow(frames.clone()), if is_followed => if !frames.is_closed() { return },
                    () = screenshotter.closed() => return,
                }
            }
        });
    }
}
