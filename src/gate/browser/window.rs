//! A browser with a window: whether there can be one, moving into one, and noticing what the
//! person does there.

use std::{borrow::Cow, collections::HashMap, sync::Arc, time::Duration};

use chromiumoxide_cdp::cdp::{browser_protocol::browser::GetVersionParams, js_protocol::runtime::EvaluateParams};
use chromiumoxide_types::{Command, Method, MethodId};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Browser, BrowserError, RequestPolicy, START_TIME,
    launch::{self, SAVE_TIME},
    profile::Profile,
    state::{Shared, State},
};
use crate::{config::BrowserSettings, platform};

/// How often the tabs are asked whether somebody is using them. No event says so.
const GLANCE: Duration = Duration::from_millis(500);

/// What goes from one browser to the one that takes its place.
pub struct BrowserState {
    /// It has the sites' storage, but not their session cookies.
    profile: Option<Arc<Profile>>,
    cookies: Vec<Value>,
    pub tabs: Vec<String>,
    /// The current tab's place in `tabs`, from 1.
    pub current: usize,
}

/// A command in plain JSON. The generated types would drop a cookie's newer fields, or refuse them.
#[derive(Serialize)]
#[serde(transparent)]
pub(super) struct Untyped {
    #[serde(skip)]
    pub method: &'static str,
    pub params: Value,
}

impl Method for Untyped {
    fn identifier(&self) -> MethodId {
        Cow::Borrowed(self.method)
    }
}

impl Command for Untyped {
    type Response = Value;
}

/// Whether a window could open, as far as can be told without trying.
pub fn check_display(settings: &BrowserSettings) -> Result<(), BrowserError> {
    let chosen =
        |arg: &String| ["--display", "--ozone-platform", "--headless"].iter().any(|flag| arg.starts_with(flag));
    if platform::has_display() || settings.args.iter().any(chosen) { Ok(()) } else { Err(BrowserError::NoDisplay) }
}

/// Starts and ends a spare browser on the display, so that ours is not given up for nothing.
pub async fn try_display(settings: &BrowserSettings) -> Result<(), BrowserError> {
    let (connection, process) =
        launch::launch(&BrowserSettings { headed: true, profile: None, ..settings.clone() }, None)?;
    let answer = connection.call_within(START_TIME, None, GetVersionParams::default()).await;
    connection.close();
    match answer {
        Ok(_) => {
            process.finish(Duration::ZERO).await;
            Ok(())
        }
        Err(fault) => Err(process.failure(&fault.to_string()).await),
    }
}

impl Browser {
    /// Closes this browser, keeping what another needs to take its place.
    pub async fn pack(self) -> BrowserState {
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
    pub async fn unpack(
        settings: &BrowserSettings,
        policy: Option<Arc<dyn RequestPolicy>>,
        saved: &BrowserState,
    ) -> Result<Self, BrowserError> {
        let browser = Self::start_in(saved.profile.clone(), settings, policy).await?;
        set_cookies(&browser.shared, &saved.cookies).await;
        Ok(browser)
    }

    /// Resolves when the page is worth another look: the tabs have changed, somebody is using one,
    /// or the browser has ended. A tab that they open or turn to becomes the current one.
    pub async fn changed_by_user(&mut self) {
        let shared = &self.shared;
        // A look can miss the browser's end, as behind a dialog, and must not then be asked for without pause.
        if shared.connection.closed.is_cancelled() {
            return std::future::pending().await;
        }
        let outline = |state: &State| -> Vec<_> {
            state.tabs.iter().map(|tab| (tab.id.clone(), tab.document, tab.url.clone(), tab.dialog.is_some())).collect()
        };
        let before = shared.read(outline);
        // With its window closed, a look would open another.
        let changed = shared.until(|state| Some(outline(state)).filter(|now| *now != before && !now.is_empty()));
        let turned_to = tokio::select! {
            now = changed => now.into_iter().flatten().map(|tab| tab.0).rfind(|id| before.iter().all(|tab| tab.0 != *id)),
            tab = in_use(shared, &mut self.uses) => tab,
        };
        shared.change(|state| turned_to.filter(|id| state.tab(id).is_some()).map(|id| state.current = id));
    }
}

/// Those of the browser's usual context.
pub(super) async fn cookies(shared: &Shared) -> Vec<Value> {
    let params = shared.context.as_ref().map_or(json!({}), |context| json!({"browserContextId": context}));
    let asking = shared.connection.call(None, Untyped { method: "Storage.getCookies", params });
    asking.await.ok().and_then(|reply| reply["cookies"].as_array().cloned()).unwrap_or_default()
}

/// One at a time, since a cookie that is refused takes the rest of its list with it.
pub(super) async fn set_cookies(shared: &Shared, cookies: &[Value]) {
    let set = |cookie| {
        let mut params = json!({"cookies": [cookie]});
        shared.context.iter().for_each(|context| params["browserContextId"] = context.as_str().into());
        shared.connection.call(None, Untyped { method: "Storage.setCookies", params })
    };
    join_all(cookies.iter().map(set)).await;
}

#[derive(Deserialize)]
pub(super) struct Typed {
    payload: String,
}

/// Makes a secret of what `typed.js` saw go into a password or code field, unless an action put it there.
pub(super) fn typed(shared: &Shared, Typed { payload }: Typed) {
    if !shared.read(|state| state.effects.acting) {
        shared.settings.secrets.overhear(&payload);
    }
}

/// Whether a tab had a click or a key in the last few seconds, and how far it is scrolled.
pub(super) type Use = (bool, f64);

/// Waits until somebody uses a tab, and names it if they have just turned to it. What is `known`
/// outlasts the call, so that a turn made during a look is not missed.
async fn in_use(shared: &Shared, known: &mut HashMap<String, Use>) -> Option<String> {
    if known.is_empty() {
        *known = uses(shared).await;
    }
    loop {
        tokio::time::sleep(GLANCE).await;
        let now = uses(shared).await;
        let current = shared.read(|state| state.current.clone());
        let woken = now.iter().find(|(id, now)| now.0 && known.get(*id).is_some_and(|before| !before.0));
        let woken = woken.map(|(id, _)| id.clone());
        let busy = now.get(&current).is_some_and(|now| now.0 || known.get(&current).is_some_and(|old| old != now));
        known.extend(now);
        if woken.is_some() || busy {
            return woken;
        }
    }
}

async fn uses(shared: &Shared) -> HashMap<String, Use> {
    let tabs = shared.read(|state| state.tabs.clone());
    let asking = tabs.into_iter().filter(|tab| tab.dialog.is_none()).map(|tab| async move {
        let probe = EvaluateParams {
            return_by_value: Some(true),
            ..EvaluateParams::new("[navigator.userActivation.isActive, scrollX + scrollY]")
        };
        let reply = shared.connection.call_within(GLANCE * 2, Some(&tab.session), probe).await;
        Some((tab.id, serde_json::from_value(reply.ok()?.result.value?).ok()?))
    });
    join_all(asking).await.into_iter().flatten().collect()
}
