//! Moves cookies, storage and tabs from one browser or context to another.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{
    Browser, BrowserError, RequestPolicy, connection::RawCommand, launch::SAVE_TIME, profile::Profile, state::Shared,
};
use crate::config::BrowserSettings;

/// What goes from one browser to the one that takes its place.
pub struct BrowserState {
    /// It has the sites' storage, but not their session cookies.
    profile: Option<Arc<Profile>>,
    cookies: Vec<Value>,
    pub tabs: Vec<String>,
    /// The current tab's place in `tabs`, from 1.
    pub current: usize,
}

impl Browser {
    /// Closes this browser, keeping what another needs to take its place.
    pub async fn close_and_save(self) -> BrowserState {
        let cookies = cookies(&self.shared).await;
        let (tabs, current) = self.shared.read(|state| {
            let current = state.tabs.iter().position(|tab| tab.id == state.current).unwrap_or_default() + 1;
            (state.tabs.iter().map(|tab| tab.url.clone()).collect(), current)
        });
        let profile = self.process.as_ref().map(|process| process.profile.clone());
        self.close_within(SAVE_TIME).await;
        BrowserState { profile, cookies, tabs, current }
    }

    /// Launches with the profile and cookies of `saved`, and one blank tab.
    pub async fn start_from_saved(
        settings: &BrowserSettings,
        policy: Option<Arc<dyn RequestPolicy>>,
        saved: &BrowserState,
    ) -> Result<Self, BrowserError> {
        let browser = Self::start_in(saved.profile.clone(), settings, policy).await?;
        set_cookies(&browser.shared, &saved.cookies).await;
        Ok(browser)
    }
}

/// The cookies of the context of `shared`.
pub(super) async fn cookies(shared: &Shared) -> Vec<Value> {
    let params = shared.context.as_ref().map_or(json!({}), |context| json!({"browserContextId": context}));
    let asking = shared.connection.call(None, RawCommand { method: "Storage.getCookies", params });
    asking.await.ok().and_then(|reply| reply["cookies"].as_array().cloned()).unwrap_or_default()
}

/// One at a time, since a cookie that is refused takes the rest of its list with it.
pub(super) async fn set_cookies(shared: &Shared, cookies: &[Value]) {
    let set = |cookie| {
        let mut params = json!({"cookies": [cookie]});
        shared.context.iter().for_each(|context| params["browserContextId"] = context.as_str().into());
        shared.connection.call(None, RawCommand { method: "Storage.setCookies", params })
    };
    join_all(cookies.iter().map(set)).await;
}
