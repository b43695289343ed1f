//! The journal's screenshots, taken in the background once the browser is idle. One that a later
//! action overtakes is never taken.

use std::time::Duration;

use tokio::sync::watch;

use crate::{
    gate::browser::Screenshotter,
    protocol::{EventKind, ObservationId},
    store::journal::Recorder,
};

pub struct Screenshots(watch::Sender<PageState>);

#[derive(Clone, Default)]
struct PageState {
    /// Counts the page's changes, so that each gets at most one screenshot.
    version: u64,
    idle: Option<(ObservationId, Screenshotter)>,
}

impl Screenshots {
    /// With no `delay`, it takes none.
    pub fn new(recorder: Recorder, delay: Option<Duration>) -> Self {
        let (sender, receiver) = watch::channel(PageState::default());
        if let Some(delay) = delay {
            tokio::spawn(take_when_idle(receiver, recorder, delay));
        }
        Self(sender)
    }

    pub fn pause(&self, page_changes: bool) {
        self.0.send_modify(|state| *state = PageState { version: state.version + u64::from(page_changes), idle: None });
    }

    pub fn resume(&self, observation: ObservationId, screenshotter: Screenshotter) {
        self.0.send_modify(|state| state.idle = Some((observation, screenshotter)));
    }
}

async fn take_when_idle(mut states: watch::Receiver<PageState>, recorder: Recorder, delay: Duration) {
    let mut taken_version = 0;
    loop {
        let PageState { version, idle } = states.borrow_and_update().clone();
        let take = async {
            if let Some((observation, screenshotter)) = idle.filter(|_| version != taken_version) {
                tokio::time::sleep(delay).await;
                if let Some(image) = screenshotter.screenshot().await {
                    recorder.emit(EventKind::ScreenshotTaken { observation, image: recorder.blob(&image) });
                }
                taken_version = version;
            }
            std::future::pending().await
        };
        let changed = tokio::select! {
            biased;
            changed = states.changed() => changed,
            never = take => never,
        };
        if changed.is_err() {
            return;
        }
    }
}
