//! A browser that the tasks of a batch take their contexts from. It is started when first needed, and again
//! when it is lost.

use std::time::Duration;

use tokio::{sync::Mutex, task::JoinHandle};

use crate::{
    config::BrowserSettings,
    gate::{
        BrowserSource,
        browser::{Browser, BrowserError, Host},
    },
};

/// The waits before each try to get back a browser that was lost, as while its container restarts.
const RETRY_DELAYS: [Duration; 4] =
    [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(3), Duration::from_secs(8)];

pub struct SharedBrowser {
    settings: BrowserSettings,
    state: Mutex<SharedBrowserState>,
}

enum SharedBrowserState {
    Unopened,
    Opening(JoinHandle<Result<Browser, BrowserError>>),
    Up(Box<Browser>),
    /// It is not tried again.
    Failed(BrowserError),
}

impl SharedBrowser {
    pub fn new(settings: BrowserSettings) -> Self {
        Self { settings, state: Mutex::new(SharedBrowserState::Unopened) }
    }

    /// The browser, which has just answered. Cancelling leaves its start running.
    pub async fn host(&self) -> Result<BrowserSource, String> {
        let mut state = self.state.lock().await;
        loop {
            *state = match &mut *state {
                SharedBrowserState::Unopened => self.open(None),
                SharedBrowserState::Opening(opening) => match opening.await.unwrap_or(Err(BrowserError::Gone)) {
                    Ok(browser) => {
                        let host = self.host_of(&browser);
                        *state = SharedBrowserState::Up(Box::new(browser));
                        return Ok(host.into());
                    }
                    Err(error) => SharedBrowserState::Failed(error),
                },
                SharedBrowserState::Up(browser) => {
                    let host = self.host_of(browser);
                    if host.answers().await {
                        return Ok(host.into());
                    }
                    let SharedBrowserState::Up(lost) = std::mem::replace(&mut *state, SharedBrowserState::Unopened)
                    else {
                        continue;
                    };
                    self.open(Some(lost))
                }
                SharedBrowserState::Failed(error) => return Err(error.to_string()),
            };
        }
    }

    pub async fn close(&self) {
        match std::mem::replace(&mut *self.state.lock().await, SharedBrowserState::Unopened) {
            SharedBrowserState::Up(browser) => browser.close().await,
            SharedBrowserState::Opening(opening) => {
                opening.abort();
                if let Ok(Ok(browser)) = opening.await {
                    browser.close().await;
                }
            }
            SharedBrowserState::Unopened | SharedBrowserState::Failed(_) => {}
        }
    }

    /// Only the logins of a profile are copied into contexts. Those of a browser that we attach to may be anybody's.
    fn host_of(&self, browser: &Browser) -> Host {
        if self.settings.profile.is_some() { browser.host() } else { browser.host().without_cookies() }
    }

    /// One that never worked gets one try. Its own tab stays blank, so it needs no policy.
    fn open(&self, lost: Option<Box<Browser>>) -> SharedBrowserState {
        let settings = self.settings.clone();
        SharedBrowserState::Opening(tokio::spawn(async move {
            let tries = if lost.is_some() { RETRY_DELAYS.len() } else { 1 };
            let mut started = Err(BrowserError::Gone);
            if let Some(lost) = lost {
                lost.close().await;
            }
            for delay in &RETRY_DELAYS[..tries] {
                tokio::time::sleep(*delay).await;
                started = Browser::start(&settings, None).await;
                if started.is_ok() {
                    break;
                }
            }
            started
        }))
    }
}
