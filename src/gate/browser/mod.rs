//! Chromium: launch, tabs, observe, act, settle. It knows nothing of models, modes or journals.
//!
//! `connection` routes protocol messages, and `events` folds the browser's events into `state`.
//! The rest reads that state and calls the scripts in `assets/page` through `world`.

mod act;
pub mod addresses;
mod camera;
mod connection;
mod contexts;
mod discover;
mod downloads;
mod events;
mod fault;
mod find;
mod forms;
mod grid;
mod holds;
mod host_rules;
mod keys;
mod launch;
mod load_error;
mod observe;
mod ocr;
mod page;
pub mod pdf;
mod pointer;
mod probe;
mod profile;
mod proxy;
mod read;
mod redact;
mod remote;
mod requests;
mod secrets;
mod settle;
mod sockets;
mod state;
mod tab_placement;
mod tabs;
mod targets;
mod transport;
mod twins;
mod typing;
mod unsent;
mod window;
mod workers;
mod world;

use std::{collections::HashMap, sync::Arc, time::Duration};

use chromiumoxide_cdp::cdp::browser_protocol::{browser::CloseParams, target::CloseTargetParams};

pub use self::twins::Effort;
pub use self::{
    camera::Camera,
    contexts::Host,
    fault::{BrowserError, MarkdownError},
    keys::Key,
    launch::visit,
    probe::Evaluated,
    proxy::ConnectionPolicy,
    requests::{Purpose, Request, RequestPolicy},
    unsent::FormRequest,
    window::{BrowserState, check_display, try_display},
};
use self::{
    launch::{CLOSE_TIME, Process, SAVE_TIME},
    ocr::Ocr,
    page::Page,
    profile::Profile,
    proxy::Proxy,
    state::Shared,
};
use crate::config::{BrowserSettings, Remote};

/// A cold start on a busy machine can be slow, but a program that is no browser never answers.
const START_TIME: Duration = Duration::from_secs(45);

/// A set of tabs. Every method may be cancelled by dropping its future.
pub struct Browser {
    shared: Arc<Shared>,
    /// Absent when attached to a browser that is not ours.
    process: Option<Process>,
    /// Ends the browser, if a Grid started it for us.
    session: Option<grid::Session>,
    /// The tags of each tab's current document, by the tab's id.
    pages: HashMap<String, Page>,
    ocr: Ocr,
    /// How each tab was last seen to be used by a person. An action of ours would pass for that, so it clears this.
    uses: HashMap<String, window::Use>,
}

impl Browser {
    /// Launches or attaches, with one blank tab. With no policy, requests are not intercepted.
    pub async fn start(
        settings: &BrowserSettings,
        policy: Option<Arc<dyn RequestPolicy>>,
    ) -> Result<Self, BrowserError> {
        Self::start_in(None, settings, policy).await
    }

    async fn start_in(
        profile: Option<Arc<Profile>>,
        settings: &BrowserSettings,
        policy: Option<Arc<dyn RequestPolicy>>,
    ) -> Result<Self, BrowserError> {
        let mut proxy = None;
        let (connection, process, session) = match &settings.cdp {
            None => {
                proxy = Proxy::bind(&settings.args, policy.as_deref()).await?;
                let args = proxy.as_ref().map_or_else(|| settings.args.clone(), |proxy| proxy.in_args(&settings.args));
                let (connection, process) = launch::launch(&BrowserSettings { args, ..settings.clone() }, profile)?;
                (connection, Some(process), None)
            }
            Some(Remote::Auto) => (remote::attach_to_any().await?, None, None),
            Some(Remote::Endpoints(all)) => (remote::attach(&all[0]).await?, None, None),
            Some(Remote::Grid(grid)) => {
                let (connection, session) = grid::open(grid, settings).await?;
                (connection, None, Some(session))
            }
        };
        let shared = Shared::new(connection, settings.clone(), policy, None);
        events::listen(&shared);
        proxy.into_iter().for_each(|proxy| proxy.serve(&shared));
        let mut browser = Self::over(shared, process);
        browser.session = session;
        let cause = match tokio::time::timeout(START_TIME, targets::begin(&browser.shared)).await {
            Ok(Ok(())) => return Ok(browser),
            Ok(Err(fault)) => fault.to_string(),
            Err(_) => "it did not answer".into(),
        };
        Err(match (browser.process.take(), settings.cdp.as_ref().and_then(Remote::endpoint)) {
            (Some(process), _) => process.failure(&cause).await,
            (None, Some(endpoint)) => BrowserError::Attach(format!("{endpoint}: {}", endpoint.quote(&cause))),
            (None, None) => BrowserError::Attach(cause),
        })
    }

    fn over(shared: Arc<Shared>, process: Option<Process>) -> Self {
        Self {
            ocr: Ocr::new(shared.settings.ocr),
            shared,
            process,
            session: None,
            pages: HashMap::new(),
            uses: HashMap::new(),
        }
    }

    pub fn camera(&self) -> Camera {
        Camera::new(self.shared.clone())
    }

    /// Ends a browser that was started for us. In one that we attached to, or in a context, closes only our tabs.
    pub async fn close(self) {
        let lasts = self.process.as_ref().is_some_and(|process| process.profile.lasts());
        self.close_within(if lasts { SAVE_TIME } else { CLOSE_TIME }).await;
    }

    async fn close_within(mut self, patience: Duration) {
        let _ = tokio::time::timeout(patience, requests::drop_paused(&self.shared)).await;
        downloads::discard_undecided(&self.shared);
        let connection = &self.shared.connection;
        if let Some(process) = self.process.take() {
            connection.tell(None, CloseParams::default());
            process.finish(patience).await;
        } else if let Some(session) = self.session.take() {
            session.close().await;
        } else if let Some(disposing) = self.dispose() {
            let _ = tokio::time::timeout(patience, disposing).await;
        } else {
            let tabs: Vec<_> = self.shared.read(|state| state.tabs.iter().map(|tab| tab.id.clone()).collect());
            let closing = tabs.into_iter().map(|id| connection.call(None, CloseTargetParams::new(id)));
            let _ = tokio::time::timeout(patience, futures_util::future::join_all(closing)).await;
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        match self.dispose() {
            Some(_sent) => self.shared.connection.closed.cancel(),
            None => self.shared.connection.close(),
        }
    }
}
