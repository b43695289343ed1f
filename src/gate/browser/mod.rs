//! Chromium: launch, tabs, observe, act, settle. It knows nothing of models, modes or journals.
//!
//! `connection` routes protocol messages, and `events` folds the browser's events into `state`.
//! The rest reads that state and calls the scripts in `assets/page` through `world`.

mod act;
pub mod addresses;
mod block_page;
mod clock;
mod compact_script;
mod connection;
mod contexts;
mod discover;
mod display;
mod downloads;
mod edit_part;
mod effects;
mod error;
mod evaluate;
mod events;
mod find;
mod form_controls;
mod forms;
mod grid;
mod host_rules;
mod http_login;
mod keys;
mod launch;
mod load_error;
mod navigation;
mod new_tabs;
mod observe;
mod ocr;
mod ocr_languages;
mod page;
mod page_errors;
mod page_tools;
mod pdf;
mod pointer;
mod profile;
mod proxy;
mod query;
mod query_frames;
mod read;
mod redact;
mod remote;
mod requests;
mod saved_state;
mod screenshots;
mod scroll;
mod secrets;
mod settle;
mod sockets;
mod state;
mod tab_placement;
mod targets;
mod transport;
mod twins;
mod typing;
mod unsent;
mod upload;
mod user_activity;
mod user_tabs;
mod web_workers;
mod world;

use std::{collections::HashMap, sync::Arc, time::Duration};

use chromiumoxide_cdp::cdp::browser_protocol::{browser::CloseParams, target::CloseTargetParams};

#[cfg(feature = "cli")]
pub use self::world::{HOOKS as PAGE_HOOKS, SCRIPT as PAGE_SCRIPTS};
pub use self::{
    contexts::Host,
    display::{check_display, try_display},
    error::{BrowserError, MarkdownError},
    evaluate::Evaluated,
    form_controls::{Control, ControlKind},
    keys::{HeldKeys, Key},
    launch::visit,
    page_errors::GatheredErrors,
    proxy::ConnectionPolicy,
    query::{Found, MayRead, Query, QueryError, Read, Source},
    requests::{Request, RequestKind, RequestPolicy},
    saved_state::BrowserState,
    screenshots::Screenshotter,
    twins::TwinSearchLimits,
    unsent::FormRequest,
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
    session: Option<grid::GridSession>,
    /// The tags of each tab's current document, by the tab's id.
    pages: HashMap<String, Page>,
    ocr: Ocr,
    /// The user's last activity in each tab. An action clears it, since its input would look like the user's.
    activity: HashMap<String, user_activity::Activity>,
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
        let started = Self::start_once(profile.clone(), settings, policy.clone()).await;
        if matches!(started, Err(BrowserError::Launch { .. }))
            && let Some(other) = launch::with_working_program(settings).await
        {
            return Self::start_once(profile, &other, policy).await;
        }
        started
    }

    async fn start_once(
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
        let cause = match tokio::time::timeout(START_TIME, targets::set_up(&browser.shared)).await {
            Ok(Ok(())) => return Ok(browser),
            Ok(Err(error)) => error.to_string(),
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
            activity: HashMap::new(),
        }
    }

    pub fn screenshotter(&self) -> Screenshotter {
        Screenshotter::new(self.shared.clone())
    }

    /// Ends a browser that was started for us. In one that we attached to, or in a context, closes only the tabs
    /// that we opened.
    pub async fn close(self) {
        let is_persistent = self.process.as_ref().is_some_and(|process| process.profile.is_persistent());
        self.close_within(if is_persistent { SAVE_TIME } else { CLOSE_TIME }).await;
    }

    async fn close_within(mut self, limit: Duration) {
        let _ = tokio::time::timeout(limit, requests::drop_paused(&self.shared)).await;
        downloads::discard_undecided(&self.shared);
        let connection = &self.shared.connection;
        if let Some(process) = self.process.take() {
            connection.send(None, CloseParams::default());
            process.finish(limit).await;
        } else if let Some(session) = self.session.take() {
            session.close().await;
        } else if let Some(disposing) = self.dispose() {
            let _ = tokio::time::timeout(limit, disposing).await;
        } else {
            let _ = tokio::time::timeout(limit, user_tabs::give_back(&self.shared)).await;
            let tabs: Vec<_> = self.shared.read(|state| {
                state.tabs.iter().filter(|tab| tab.handed_over.is_none()).map(|tab| tab.id.clone()).collect()
            });
            let closing = tabs.into_iter().map(|id| connection.call(None, CloseTargetParams::new(id)));
            let _ = tokio::time::timeout(limit, futures_util::future::join_all(closing)).await;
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
