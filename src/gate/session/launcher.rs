//! Gets a browser ready: starts it, connects the preview, and opens the start page or the tabs of the one before.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{BrowserSource, Follower, driver::Driver};
use crate::{
    config::BrowserSettings,
    gate::{
        BrowserError, Proposer, Sites, address_changes,
        browser::{Browser, BrowserState, RequestPolicy},
    },
    protocol::{Action, ActionKind, Level, Observation, Outcome, parse_address},
};

#[derive(Clone)]
pub struct Launcher {
    pub settings: BrowserSettings,
    pub start_page: Option<String>,
    /// Absent for an agent with no tools for a browser.
    pub source: Option<BrowserSource>,
    pub sites: Arc<Sites>,
    pub requests: Arc<dyn RequestPolicy>,
    pub follower: Follower,
    pub agent: u32,
    /// Cuts the loading of pages short, so that the browser can be closed properly.
    pub closing: CancellationToken,
}

pub struct Launched {
    pub driver: Box<dyn Driver>,
    pub headed: bool,
    /// What the user and the model must know, such as why the start page did not open.
    pub notice: Option<(Level, String)>,
}

impl Launcher {
    pub async fn launch(self) -> Result<Launched, BrowserError> {
        let source = self.source.as_ref();
        let source = source.ok_or_else(|| BrowserError::Context("this one has no tools for a browser".into()))?;
        let mut driver = source.0.launch(&self.settings, self.requests.clone()).await?;
        self.follower.stream(self.agent, &*driver);
        let mut notice = None;
        if let Some(address) = &self.start_page {
            let opened = self.closing.run_until_cancelled(self.open_start_page(&mut *driver, address)).await;
            let failure = opened.transpose()?.filter(|outcome| !outcome.ok);
            notice = failure.map(|outcome| (Level::Warning, format!("{address}: {}", outcome.text)));
        }
        Ok(Launched { driver, headed: self.settings.headed, notice })
    }

    pub async fn move_to_window(self, old: Box<dyn Driver>) -> Result<Launched, BrowserError> {
        const RELOADED: &str = "Its cookies were kept and its tabs were loaded afresh, without what was typed in them.";
        let saved = old.close_and_save().await.ok_or(BrowserError::NoDisplay)?;
        let windowed = BrowserSettings { headed: true, ..self.settings.clone() };
        let restart = |settings| Browser::start_from_saved(settings, Some(self.requests.clone()), &saved);
        let (mut browser, headed, notice) = match restart(&windowed).await {
            Ok(browser) => (browser, true, (Level::Info, format!("The browser now has a window. {RELOADED}"))),
            Err(error) => {
                let notice = (Level::Warning, format!("{error} It was started again with no window. {RELOADED}"));
                (restart(&self.settings).await?, false, notice)
            }
        };
        self.follower.stream(self.agent, &browser);
        self.closing.run_until_cancelled(reopen_tabs(&mut browser, &saved)).await.transpose()?;
        Ok(Launched { driver: Box::new(browser), headed, notice: Some(notice) })
    }

    async fn open_start_page(&self, driver: &mut dyn Driver, address: &str) -> Result<Outcome, BrowserError> {
        match self.sites.admit_address(address, Proposer::Person).await {
            Ok(()) => act(driver, ActionKind::Navigate { url: address, new_tab: None }).await,
            Err(refusal) => Ok(Outcome::failed(refusal)),
        }
    }
}

/// Every tab keeps its number. One that does not load shows why.
async fn reopen_tabs(driver: &mut dyn Driver, saved: &BrowserState) -> Result<(), BrowserError> {
    for (index, address) in saved.tabs.iter().enumerate() {
        let is_loadable = parse_address(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "file"));
        let url = if is_loadable && !address_changes(address) { address } else { "about:blank" };
        act(driver, ActionKind::Navigate { url, new_tab: Some(index > 0) }).await?;
    }
    act(driver, ActionKind::SwitchTab { tab: saved.current }).await.map(drop)
}

/// Nobody proposed this action, so a crash is not reported as having happened in the middle of one.
async fn act(driver: &mut dyn Driver, kind: ActionKind<'_>) -> Result<Outcome, BrowserError> {
    driver.act(&Action::from(kind), &Observation::default()).await.map_err(|_| BrowserError::Gone)
}
