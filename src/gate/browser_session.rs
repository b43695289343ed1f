//! The browser's life: launched in the background, moved to a window, lost, launched again, closed.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::{sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{BrowserSource, Sites, address_changes, driver::Driver};
use crate::{
    config::{BrowserSettings, Settings},
    gate::browser::{self, Browser, BrowserError, BrowserState, RequestPolicy},
    protocol::{Action, Jpeg, Level, Observation, Phase, parse_address},
    store::journal::Recorder,
};

/// How long the end of a run waits for a launch that would leave something behind if cut off.
const LAUNCH_GRACE: Duration = Duration::from_secs(2);

/// Who follows the run, which decides when pictures are taken.
#[derive(Clone)]
pub enum Watcher {
    /// A screen with a live preview.
    Preview(watch::Sender<Option<Jpeg>>),
    /// Only the journal.
    Journal,
    /// The journal, behind a caller whose next request may come at any moment, and whoever attaches.
    Caller(watch::Sender<Option<Jpeg>>),
    Nobody,
}

impl Watcher {
    /// How long the page is left alone before the journal's screenshot, which would slow down an
    /// action that followed at once.
    pub(super) fn patience(&self) -> Option<Duration> {
        match self {
            Self::Preview(_) | Self::Journal => Some(Duration::from_millis(60)),
            Self::Caller(_) => Some(Duration::from_millis(750)),
            Self::Nobody => None,
        }
    }
}

/// Whose tab this is, and whose the preview shows.
#[derive(Clone)]
pub struct PreviewTarget {
    pub agent: u32,
    pub followed: watch::Sender<u32>,
}

pub struct Session {
    launcher: Launcher,
    state: State,
    pub news: Vec<String>,
}

enum State {
    Launching(JoinHandle<Result<Launched, BrowserError>>),
    Up(Box<dyn Driver>),
    /// It never started.
    Failed,
    /// It died, and its tabs with it.
    Lost,
}

#[derive(Clone)]
struct Launcher {
    settings: BrowserSettings,
    start_page: Option<String>,
    sites: Arc<Sites>,
    policy: Arc<dyn RequestPolicy>,
    watcher: Watcher,
    source: Option<BrowserSource>,
    preview: PreviewTarget,
    closing: CancellationToken,
}

struct Launched {
    browser: Box<dyn Driver>,
    headed: bool,
    /// What the user and the model must know, such as why the start page did not open.
    news: Vec<(Level, String)>,
}

impl Session {
    pub fn launch(
        settings: &Settings,
        sites: Arc<Sites>,
        policy: Arc<dyn RequestPolicy>,
        watcher: Watcher,
        source: Option<BrowserSource>,
        preview: PreviewTarget,
    ) -> Self {
        let launcher = Launcher {
            settings: settings.browser.clone(),
            start_page: settings.url.clone(),
            sites,
            policy,
            watcher,
            source,
            preview,
            closing: CancellationToken::new(),
        };
        Self { state: launcher.spawn(), launcher, news: Vec::new() }
    }

    /// Waits for the browser, launching one if there is none. Cancelling leaves the launch running.
    pub async fn browser(&mut self, recorder: &Recorder) -> Result<&mut dyn Driver, BrowserError> {
        if matches!(self.state, State::Lost) {
            self.tell(
                recorder,
                Level::Warning,
                "The browser had closed, so a new one is started. The earlier tabs are gone.".into(),
            );
        }
        if self.is_down() {
            if matches!(self.state, State::Lost) {
                self.launcher.start_page.take_if(|address| address_changes(address));
            }
            self.state = self.launcher.spawn();
        }
        if let State::Launching(launch) = &mut self.state {
            recorder.phase(Phase::Launching);
            let launched = launch.await.unwrap_or(Err(BrowserError::Gone));
            self.state = State::Failed;
            let Launched { browser, headed, news } = launched?;
            self.launcher.settings.headed = headed;
            self.state = State::Up(browser);
            news.into_iter().for_each(|(level, text)| self.tell(recorder, level, text));
        }
        match &mut self.state {
            State::Up(browser) => Ok(&mut **browser),
            State::Launching(_) | State::Failed | State::Lost => Err(BrowserError::Gone),
        }
    }

    pub fn watcher(&self) -> Watcher {
        self.launcher.watcher.clone()
    }

    pub fn is_nowhere(&self) -> bool {
        self.launcher.source.is_none()
    }

    pub fn has_window(&self) -> bool {
        self.launcher.settings.has_window()
    }

    pub fn window_problem(&self) -> Option<String> {
        match &self.launcher.settings {
            settings if settings.cdp.as_ref().is_some_and(crate::config::Remote::is_elsewhere) => {
                Some("This run's browser is on another machine.".into())
            }
            settings if settings.cdp.is_some() => Some("This run is attached to your browser: use its window.".into()),
            settings if settings.headed => Some("The browser already has a window.".into()),
            settings => browser::check_display(settings).err().map(|error| error.to_string()),
        }
    }

    /// Cancelling leaves either the old browser in place or the move running.
    pub async fn open_window(&mut self, recorder: &Recorder) -> Result<(), BrowserError> {
        self.browser(recorder).await?;
        if self.has_window() {
            return Ok(());
        }
        recorder.phase(Phase::Launching);
        let settings = self.launcher.settings.clone();
        self.browser(recorder).await?.try_window(&settings).await?;
        if let State::Up(browser) = std::mem::replace(&mut self.state, State::Lost) {
            self.state = State::Launching(tokio::spawn(self.launcher.clone().move_to_window(browser)));
        }
        self.browser(recorder).await.map(drop)
    }

    /// Never resolves while there is no browser.
    pub async fn changed_by_user(&mut self) {
        match &mut self.state {
            State::Up(browser) => browser.changed_by_user().await,
            State::Launching(_) | State::Failed | State::Lost => std::future::pending().await,
        }
    }

    pub async fn await_autosave(&self, limit: Duration) {
        if let State::Up(browser) = &self.state {
            browser.await_autosave(limit).await;
        }
    }

    pub fn is_up(&self) -> bool {
        matches!(self.state, State::Up(_))
    }

    pub fn is_down(&self) -> bool {
        matches!(self.state, State::Failed | State::Lost)
    }

    pub fn lose(&mut self) {
        self.state = State::Lost;
    }

    pub async fn close(self) {
        match self.state {
            State::Up(browser) => browser.close().await,
            State::Launching(mut launch) => {
                self.launcher.closing.cancel();
                let BrowserSettings { cdp, profile, .. } = &self.launcher.settings;
                let grace = if cdp.is_some() || profile.is_some() { LAUNCH_GRACE } else { Duration::ZERO };
                let launched = match tokio::time::timeout(grace, &mut launch).await {
                    Ok(launched) => launched,
                    Err(_) => {
                        launch.abort();
                        launch.await
                    }
                };
                if let Ok(Ok(launched)) = launched {
                    launched.browser.close().await;
                }
            }
            State::Failed | State::Lost => {}
        }
    }

    fn tell(&mut self, recorder: &Recorder, level: Level, text: String) {
        recorder.notice(level, &text);
        self.news.push(text);
    }
}

impl Launcher {
    fn spawn(&self) -> State {
        State::Launching(tokio::spawn(self.clone().launch()))
    }

    async fn launch(self) -> Result<Launched, BrowserError> {
        let Some(source) = &self.source else {
            return Err(BrowserError::Context("this one has no tools for a browser".into()));
        };
        let mut browser = source.0.launch(&self.settings, self.policy.clone()).await?;
        self.film(&*browser);
        let mut news = Vec::new();
        if let Some(address) = &self.start_page {
            let opening = async {
                match self.admit(address).await {
                    Ok(()) => open(&mut *browser, address, false).await,
                    Err(problem) => Ok(Some(problem)),
                }
            };
            let problem = self.closing.run_until_cancelled(opening).await.transpose()?.flatten();
            news.extend(problem.map(|problem| (Level::Warning, format!("{address}: {problem}"))));
        }
        Ok(Launched { browser, headed: self.settings.headed, news })
    }

    async fn move_to_window(self, old: Box<dyn Driver>) -> Result<Launched, BrowserError> {
        const RELOADED: &str = "Its cookies were kept and its tabs were loaded afresh, without what was typed in them.";
        let saved = old.close_and_save().await.ok_or(BrowserError::NoDisplay)?;
        let windowed = BrowserSettings { headed: true, ..self.settings.clone() };
        let (mut browser, headed, news) = match Browser::unpack(&windowed, self.policy(), &saved).await {
            Ok(browser) => (browser, true, (Level::Info, format!("The browser now has a window. {RELOADED}"))),
            Err(error) => {
                let news = (Level::Warning, format!("{error} It was started again with no window. {RELOADED}"));
                (Browser::unpack(&self.settings, self.policy(), &saved).await?, false, news)
            }
        };
        self.film(&browser);
        self.closing.run_until_cancelled(reopen(&mut browser, &saved)).await.transpose()?;
        Ok(Launched { browser: Box::new(browser), headed, news: vec![news] })
    }

    fn policy(&self) -> Option<Arc<dyn RequestPolicy>> {
        Some(self.policy.clone())
    }

    fn film(&self, browser: &dyn Driver) {
        let (Watcher::Preview(frames) | Watcher::Caller(frames)) = self.watcher.clone() else { return };
        let Some(camera) = browser.camera() else { return };
        let (agent, mut followed) = (self.preview.agent, self.preview.followed.subscribe());
        tokio::spawn(async move {
            loop {
                let is_ours = *followed.borrow_and_update() == agent && !frames.is_closed();
                tokio::select! {
                    biased;
                    changed = followed.changed() => if changed.is_err() { return },
                    () = camera.clone().follow(frames.clone()), if is_ours => if !frames.is_closed() { return },
                    () = camera.closed() => return,
                }
            }
        });
    }

    async fn admit(&self, address: &str) -> Result<(), String> {
        self.sites.admit_own(&parse_address(address)?).await
    }
}

/// Every tab keeps its number. One that does not load shows why.
async fn reopen(browser: &mut dyn Driver, saved: &BrowserState) -> Result<(), BrowserError> {
    for (index, address) in saved.tabs.iter().enumerate() {
        let loadable = parse_address(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "file"));
        open(browser, if loadable && !address_changes(address) { address } else { "about:blank" }, index > 0).await?;
    }
    order(browser, "switch_tab", json!({"tab": saved.current})).await.map(drop)
}

async fn open(browser: &mut dyn Driver, address: &str, new_tab: bool) -> Result<Option<String>, BrowserError> {
    order(browser, "navigate", json!({"url": address, "new_tab": new_tab})).await
}

/// Runs an action of the launch's own, and gives what went wrong with it.
async fn order(browser: &mut dyn Driver, tool: &str, arguments: Value) -> Result<Option<String>, BrowserError> {
    match Action::new(tool, &arguments) {
        Ok(action) => {
            let outcome = browser.act(&action, &Observation::default()).await.map_err(|_| BrowserError::Gone)?;
            Ok((!outcome.ok).then_some(outcome.text))
        }
        Err(problem) => Ok(Some(problem)),
    }
}
