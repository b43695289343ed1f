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
    fault::{Attempt, Fault},
    redact,
    state::{Shared, State, Tab},
};
use crate::protocol::Jpeg;

const QUALITY: i64 = 70;
const RETAKES: usize = 3;
const CAPTURE_TIME: Duration = Duration::from_secs(5);
/// The preview slows from the first pause to the second while a page moves by itself, so that a
/// blinking caret or a spinner does not keep an idle app busy.
const PAUSES: (Duration, Duration) = (Duration::from_millis(150), Duration::from_secs(3));

/// Takes pictures without holding the `Browser`.
#[derive(Clone)]
pub struct Camera {
    shared: Arc<Shared>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Frame {
    data: String,
    session_id: i64,
}

impl Camera {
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
            _ = self.film(&frames) => {}
            // The run may go on unwatched, and a screencast that was waiting for its frame would too.
            () = frames.closed() => if let Ok(tab) = self.shared.current_tab() {
                self.shared.connection.tell(Some(&tab.session), StopScreencastParams::default());
            },
        }
    }

    /// The screencast is stopped after each frame and started again after a pause. Left running it
    /// would encode every frame of an animation, and held back it would drop the last one.
    async fn film(&self, frames: &watch::Sender<Option<Jpeg>>) -> Attempt<()> {
        let Shared { connection, .. } = &*self.shared;
        let (mut shown, mut pause) = (None, PAUSES.0);
        let scene = |state: &State| state.current_tab().map(|tab| (tab.session.clone(), tab.document));
        loop {
            let filmed = self.shared.until(scene).await?;
            let start = StartScreencastParams {
                format: Some(StartScreencastFormat::Jpeg),
                quality: Some(QUALITY),
                ..Default::default()
            };
            let starting = connection.call(Some(&filmed.0), start);
            let moved_on = |state: &State| scene(state).as_ref() != Some(&filmed);
            let coming =
                self.shared.until(|state| (state.frame != shown || moved_on(state)).then(|| state.frame.clone()));
            let next = tokio::select! {
                biased;
                // A start is refused while a new document takes over, and no frame would then come of that page.
                Err(Fault::Stale) = starting => {
                    tokio::time::sleep(pause).await;
                    pause = PAUSES.1.min(pause * 3 / 2);
                    continue;
                }
                next = coming => next?,
            };
            connection.tell(Some(&filmed.0), StopScreencastParams::default());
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
                    tokio::time::sleep(PAUSES.1.min(since.elapsed() * 2)).await;
                }
                tokio::time::sleep(PAUSES.0).await;
                let busy =
                    self.shared.within(pause - PAUSES.0, |state| state.effects.acting || moved_on(state)).await?;
                pause = if busy { PAUSES.0 } else { PAUSES.1.min(pause * 3 / 2) };
            }
        }
    }
}

pub(super) fn framed(shared: &Shared, session: Option<&str>, frame: Frame) {
    shared.connection.tell(session, ScreencastFrameAckParams::new(frame.session_id));
    shared.change(|state| {
        if state.current_tab().map(|tab| tab.session.as_str()) == session {
            state.frame = Some(frame.data.into());
        }
    });
}

/// A picture with every secret blanked, or none if they cannot be found or will not keep still.
pub(super) async fn capture(shared: &Shared, tab: &Tab, format: CaptureScreenshotFormat) -> Option<Vec<u8>> {
    if shared.settings.secrets.is_empty() {
        return shoot(shared, tab, format).await;
    }
    let mut before = redact::find(shared, tab).await?;
    for _ in 0..RETAKES {
        let picture = shoot(shared, tab, format.clone()).await?;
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

async fn shoot(shared: &Shared, tab: &Tab, format: CaptureScreenshotFormat) -> Option<Vec<u8>> {
    let quality = (format == CaptureScreenshotFormat::Jpeg).then_some(QUALITY);
    let params =
        CaptureScreenshotParams { format: Some(format), quality, optimize_for_speed: Some(true), ..Default::default() };
    let reply = shared.connection.call_within(CAPTURE_TIME, Some(&tab.session), params).await.ok()?;
    BASE64_STANDARD.decode(String::from(reply.data)).ok()
}
