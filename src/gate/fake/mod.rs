//! An in-memory browser for unit tests. Its requests pass the real request policy, so they can be held and refused.
//! It uses no socket or thread, and works with tokio's clock paused.

// Each module's tests use their own part of it.
#![allow(dead_code)]

mod page;
mod query;
mod tabs;

use std::{collections::HashMap, path::Path, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use url::{Position, Url};

pub use self::page::FakePage;
use self::tabs::FakeTabs;
use super::{
    BrowserError, BrowserSource,
    browser::{Request, RequestKind, RequestPolicy},
    session::driver::{Driver, Launch},
};
use crate::config::{self, BrowserSettings, Settings};

/// The defaults under `home`, with private addresses allowed so that no name is ever looked up.
pub fn settings(home: &Path) -> Settings {
    let mut settings = config::for_tests(home);
    settings.sites.allow_private = true;
    settings
}

/// The pages that exist, and a record of what was done to them. Clones share both.
#[derive(Clone, Default)]
pub struct FakeBrowser(Arc<Mutex<FakeState>>);

#[derive(Default)]
struct FakeState {
    pages: HashMap<Url, FakePage>,
    actions: Vec<String>,
    sent: Vec<Request>,
    /// That of the tabs that were opened last.
    policy: Option<Arc<dyn RequestPolicy>>,
    /// Tabs that were opened before the last crash are gone.
    crashes: u32,
    documents: u32,
}

impl FakeBrowser {
    pub fn with(self, address: &str, page: FakePage) -> Self {
        self.set(address, page);
        self
    }

    /// Adds or replaces a page. A tab that shows it changes in place, as if by a script.
    pub fn set(&self, address: &str, page: FakePage) {
        self.0.lock().pages.insert(address.parse().unwrap(), page);
    }

    pub fn source(&self) -> BrowserSource {
        BrowserSource(Arc::new(self.clone()))
    }

    /// Each action that reached the browser, in its one-line form. A start page is opened by a `navigate`.
    pub fn actions(&self) -> Vec<String> {
        self.0.lock().actions.clone()
    }

    /// Each request that left, such as `GET https://shop.example/` or `POST https://shop.example/order name=Ada`.
    pub fn requests(&self) -> Vec<String> {
        let line = |it: &Request| format!("{} {} {}", it.method, it.url, String::from_utf8_lossy(&it.body));
        self.0.lock().sent.iter().map(|request| line(request).trim_end().to_owned()).collect()
    }

    /// The [`FakeBrowser::requests`] that are no GET.
    pub fn posts(&self) -> Vec<String> {
        self.requests().into_iter().filter(|line| !line.starts_with("GET ")).collect()
    }

    /// A script sends a request with no action behind it. `Err` says why it was stopped.
    pub async fn send(&self, method: &str, address: &str) -> Result<(), String> {
        let policy = self.0.lock().policy.clone().expect("the browser is up");
        self.pass(&*policy, Request::new(method, address.parse().unwrap(), RequestKind::Data)).await
    }

    /// Every open tab is lost. A later launch succeeds.
    pub fn crash(&self) {
        self.0.lock().crashes += 1;
    }

    async fn pass(&self, policy: &dyn RequestPolicy, request: Request) -> Result<(), String> {
        policy.judge(&request).await?;
        if let Some(decision) = policy.hold(&request) {
            decision.await?;
        }
        self.0.lock().sent.push(request);
        Ok(())
    }

    /// An address with a query falls back to the page without it.
    fn page(&self, url: &Url) -> FakePage {
        let state = self.0.lock();
        let bare = || state.pages.get(&url[..Position::AfterPath].parse().ok()?);
        match state.pages.get(url).or_else(bare) {
            Some(page) => page.clone(),
            None if url.scheme() == "about" => FakePage::new(""),
            None => FakePage::new("Untitled").text("Nothing here."),
        }
    }

    fn next_document(&self) -> u32 {
        let mut state = self.0.lock();
        state.documents += 1;
        state.documents
    }
}

#[async_trait]
impl Launch for FakeBrowser {
    async fn launch(
        &self,
        settings: &BrowserSettings,
        policy: Arc<dyn RequestPolicy>,
    ) -> Result<Box<dyn Driver>, BrowserError> {
        self.0.lock().policy = Some(policy.clone());
        Ok(Box::new(FakeTabs::new(self.clone(), policy, settings.secrets.clone())))
    }
}
