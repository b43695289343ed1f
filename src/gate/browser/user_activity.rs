//! Detects what the user does in the browser's window.

use std::{collections::HashMap, time::Duration};

use chromiumoxide_cdp::cdp::js_protocol::runtime::EvaluateParams;
use futures_util::future::join_all;
use serde::Deserialize;

use super::{
    Browser,
    state::{Shared, State},
};

/// No event reports that a tab is in use, so tabs are polled this often.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

impl Browser {
    /// Resolves when the page should be observed again: the tabs changed, the user is active in one, or the browser
    /// ended. A tab that the user opens or switches to becomes the current one.
    pub async fn changed_by_user(&mut self) {
        let shared = &self.shared;
        // An observation can miss the browser's end, as behind a dialog. Resolving again would make a busy loop.
        if shared.connection.closed.is_cancelled() {
            return std::future::pending().await;
        }
        let outline = |state: &State| -> Vec<_> {
            state.tabs.iter().map(|tab| (tab.id.clone(), tab.document, tab.url.clone(), tab.dialog.is_some())).collect()
        };
        let before = shared.read(outline);
        // No tabs means that the window was closed, and observing would open another.
        let changed = shared.wait_for(|state| Some(outline(state)).filter(|now| *now != before && !now.is_empty()));
        let switched_to = tokio::select! {
            now = changed => now.into_iter().flatten().map(|tab| tab.0).rfind(|id| before.iter().all(|tab| tab.0 != *id)),
            tab = wait_for_activity(shared, &mut self.activity) => tab,
        };
        shared.change(|state| switched_to.filter(|id| state.tab(id).is_some()).map(|id| state.current = id));
    }
}

/// Makes a secret of what `watch_typing.js` saw go into a password or code field, unless an action put it there.
pub(super) fn on_secret_typed(shared: &Shared, text: &str) {
    if !shared.read(|state| state.effects.acting) {
        shared.settings.secrets.capture_from_window(text);
    }
}

#[derive(PartialEq, Deserialize)]
pub(super) struct Activity {
    /// The tab had a click or a key press in the last few seconds.
    active: bool,
    scroll: f64,
}

/// Waits for activity in a tab, and returns its id if the user has just switched to it. `known` outlives the call, so
/// that a switch made during an observation is not missed.
async fn wait_for_activity(shared: &Shared, known: &mut HashMap<String, Activity>) -> Option<String> {
    if known.is_empty() {
        *known = poll_tabs(shared).await;
    }
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let now = poll_tabs(shared).await;
        let current = shared.read(|state| state.current.clone());
        let activated = now.iter().find(|(id, now)| now.active && known.get(*id).is_some_and(|before| !before.active));
        let activated = activated.map(|(id, _)| id.clone());
        let busy = now.get(&current).is_some_and(|now| now.active || known.get(&current).is_some_and(|old| old != now));
        known.extend(now);
        if activated.is_some() || busy {
            return activated;
        }
    }
}

async fn poll_tabs(shared: &Shared) -> HashMap<String, Activity> {
    let tabs = shared.read(|state| state.tabs.clone());
    let asking = tabs.into_iter().filter(|tab| tab.dialog.is_none()).map(|tab| async move {
        let probe = EvaluateParams {
            return_by_value: Some(true),
            ..EvaluateParams::new("({active: navigator.userActivation.isActive, scroll: scrollX + scrollY})")
        };
        let reply = shared.connection.call_within(POLL_INTERVAL * 2, Some(&tab.session), probe).await;
        Some((tab.id, serde_json::from_value(reply.ok()?.result.value?).ok()?))
    });
    join_all(asking).await.into_iter().flatten().collect()
}
