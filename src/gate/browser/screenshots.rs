//! Pictures of the current tab: single screenshots, and a preview that follows the page.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use chromiumoxide_cdp::cdp::browser_protocol::page::{
    CaptureScreenshotFormat, CaptureScreenshotParams, ScreencastFrameAckParams, StartScreencastFormat,
    StartScreencastParams, StopScreencastParams,
};
use serde::Deserialize;
use tokio::sync::watch;

use super::{
    error::{PageError, PageResult},
    redact,
    state::{Shared, State, Tab},
};
use crate::protocol::Jpeg;

const QUALITY: i64 = 70;
const MAX_ATTEMPTS: usize = 3;
const CAPTURE_TIME: Duration = Duration::from_secs(5);
/// The pause between preview frames grows to this while a page repaints by itself, so that a
/// blinking caret or a spinner does not keep an idle app busy.
const MAX_PAUSE: Duration = Duration::from_secs(3);
const MIN_PAUSE: Duration = Duration::from_millis(150);

/// Takes pictures without holding the `Browser`.
#[derive(Clone)]
pub struct Screenshotter {
    shared: Arc<Shared>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ScreencastFrame {
    data: String,
    session_id: i64,
}

impl Screenshotter {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { shared }
    }

    /// `None` while a dialog is open or the tab does not answer, and where a picture would show what a filter hides.
    pub async fn screenshot(&self) -> Option<Jpeg> {
        if !self.shared.settings.filters.is_empty() {
            return None;
        }
        let tab = self.shared.current_tab().ok().filter(|tab| tab.dialog.is_none())?;
        capture(&self.shared, &tab, CaptureScreenshotFormat::Jpeg).await.map(Into::into)
    }

    /// Resolves when its browser has closed.
    pub async fn closed(&self) {
        self.shared.connection.closed.cancelled().await;
    }

    /// Sends a frame whenever the current tab repaints, a few a second at most, until the browser
    /// closes or nobody listens.
    pub async fn follow(self, frames: watch::Sender<Option<Jpeg>>) {
        tokio::select! {
            _ = self.stream_frames(&frames) => {}
            // Otherwise a screencast that waits for a frame keeps running with no viewer.
            () = frames.closed() => if let Ok(tab) = self.shared.current_tab() {
                self.shared.connection.send(Some(&tab.session), StopScreencastParams::default());
            },
        }
    }

    /// The screencast is stopped after each frame and started again after a pause. Left running it
    /// would encode every frame of an animation, and held back it would drop the last one.
    async fn stream_frames(&self, frames: &watch::Sender<Option<Jpeg>>) -> PageResult<()> {
        let Shared { connection, .. } = &*self.shared;
        let mut shown = None;
        let mut pause = MIN_PAUSE;
        let current_document = |state: &State| state.current_tab().map(|tab| (tab.session.clone(), tab.document));
        loop {
            let source = self.shared.wait_for(current_document).await?;
            let start = StartScreencastParams {
                format: Some(StartScreencastFormat::Jpeg),
                quality: Some(QUALITY),
                ..Default::default()
            };
            let starting = connection.call(Some(&source.0), start);
            let document_changed = |state: &State| current_document(state).as_ref() != Some(&source);
            let next_frame = self
                .shared
                .wait_for(|state| (state.frame != shown || document_changed(state)).then(|| state.frame.clone()));
            let next = tokio::select! {
                biased;
                // A start is refused while a new document takes over, and that page would then send no frame.
                Err(PageError::Stale) = starting => {
                    tokio::time::sleep(pause).await;
                    pause = MAX_PAUSE.min(pause * 3 / 2);
                    continue;
                }
                next = next_frame => next?,
            };
            connection.send(Some(&source.0), StopScreencastParams::default());
            if next != shown {
                shown = next;
                if self.shared.settings.secrets.is_empty() {
                    let frame = shown.as_ref().and_then(|data| BASE64_STANDARD.decode(&**data).ok());
                    frames.send_replace(frame.map(Into::into));
                } else {
                    // The screencast's frame only says that the page moved. Looking for secrets keeps
                    // the page busy, so it is then left alone for twice as long.
                    let since = Instant::now();
                    frames.send_replace(self.screenshot().await);
                    tokio::time::sleep(MAX_PAUSE.min(since.elapsed() * 2)).await;
                }
                tokio::time::sleep(MIN_PAUSE).await;
                let busy = self
                    .shared
                    .wait_up_to(pause - MIN_PAUSE, |state| state.effects.acting || document_changed(state))
                    .await?;
                pause = if busy { MIN_PAUSE } else { MAX_PAUSE.min(pause * 3 / 2) };
            }
        }
    }
}

pub(super) fn on_frame(shared: &Shared, session: Option<&str>, frame: ScreencastFrame) {
    shared.connection.send(session, ScreencastFrameAckParams::new(frame.session_id));
    shared.change(|state| {
        if state.current_tab().map(|tab| tab.session.as_str()) == session {
            state.frame = Some(frame.data.into());
        }
    });
}

/// A picture with every secret blanked, or none if they cannot be found or keep moving.
pub(super) async fn capture(shared: &Shared, tab: &Tab, format: CaptureScreenshotFormat) -> Option<Vec<u8>> {
    if shared.settings.secrets.is_empty() {
        return capture_unredacted(shared, tab, format).await;
    }
    let mut before = redact::find(shared, tab).await?;
    for _ in 0..MAX_ATTEMPTS {
        let picture = capture_unredacted(shared, tab, format.clone()).await?;
        let after = redact::find(shared, tab).await?;
        if after != before {
            before = after;
        } else if after.is_empty() {
            return Some(picture);
        } else {
            return tokio::task::spawn_blocking(move || redact::paint(&picture, &after)).await.ok()?;
        }
    }
    None
}

async fn capture_unredacted(shared: &Shared, tab: &Tab, format: CaptureScreenshotFormat) -> Option<Vec<u8>> {
    let quality = (format == CaptureScreenshotFormat::Jpeg).then_some(QUALITY);
    let params =
        CaptureScreenshotParams { format: Some(format), quality, optimize_for_speed: Some(true), ..Default::default() };
    let reply = shared.connection.call_within(CAPTURE_TIME, Some(&tab.session), params).await.ok()?;
    BASE64_STANDARD.decode(String::from(reply.data)).ok()
}
