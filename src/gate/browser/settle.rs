//! Waits for what an action started, and no longer. Nothing here sleeps: each wait ends on an
//! event, and its limit is for pages that never send one.

use std::{sync::Arc, time::Duration};

use chromiumoxide_cdp::cdp::{
    browser_protocol::page::StopLoadingParams, js_protocol::runtime::TerminateExecutionParams,
};
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::{
    Browser,
    act::MAY_HAVE_TAKEN_EFFECT,
    fault::{Attempt, Fault},
    state::{Load, State, Tab},
    tab_placement, targets,
    world::World,
};

/// For a page that is there to stop changing.
const REST_TIME: Duration = Duration::from_secs(2);
/// For something that a page asked for to begin: a navigation, a tab, a download.
const BEGIN_TIME: Duration = Duration::from_millis(500);
/// For a server to start sending a page.
pub const ANSWER_TIME: Duration = Duration::from_secs(20);
/// For the rest of its HTML and the scripts that block it.
const PARSE_TIME: Duration = Duration::from_secs(8);
/// For its images and frames.
const LOAD_TIME: Duration = Duration::from_secs(1);
/// For a download to end. A longer one is reported by a later outcome.
const DOWNLOAD_TIME: Duration = Duration::from_secs(5);
/// How many pages in a row one action may lead through.
const MAX_HOPS: usize = 8;

#[derive(Deserialize)]
struct Rest {
    intercepted: Option<String>,
    /// Whether time ran out on a request. A model that is not told would press the button again.
    waiting: bool,
}

impl Browser {
    /// The current tab, once a page that it is loading by itself has arrived.
    pub(super) async fn ready_tab(&mut self) -> Attempt<Tab> {
        if self.shared.read(|state| state.tabs.is_empty()) {
            targets::open_tab(&self.shared).await?;
        }
        tab_placement::uncover(&self.shared);
        let tab = self.shared.current_tab()?;
        if tab.settled == tab.document && !is_leaving(&tab) {
            return Ok(tab);
        }
        self.settle().await?;
        self.shared.current_tab()
    }

    /// Fails if the page says that a press was swallowed on its way to its element.
    pub(super) async fn settle(&mut self) -> Attempt<()> {
        for _ in 0..MAX_HOPS {
            self.follow_load().await?;
            let Ok(tab) = self.shared.current_tab() else { break };
            let shared = self.shared.clone();
            let moved_on = |state: &State| {
                state
                    .current_tab()
                    .is_none_or(|now| now.id != tab.id || now.document != tab.document || is_leaving(now))
            };
            tokio::select! {
                biased;
                moved = shared.until(|state| moved_on(state).then_some(())) => moved?,
                rested = self.rest(&tab) => match rested {
                    Err(Fault::Stale) => drop(self.pages.remove(&tab.id)),
                    rested => {
                        rested?;
                        if shared.read(|state| state.effects.popup.is_none() && !moved_on(state)) {
                            break;
                        }
                    }
                },
            }
        }
        self.shared.change(|state| state.tab_mut(&state.current.clone()).map(|tab| tab.settled = tab.document));
        self.follow_downloads().await
    }

    async fn follow_load(&self) -> Attempt<()> {
        let shared = &self.shared;
        if !shared.within(BEGIN_TIME * 2, |state| state.effects.popup.is_none()).await? {
            shared.change(|state| state.effects.popup = None);
        }
        for _ in 0..MAX_HOPS * 4 {
            let Ok(tab) = shared.current_tab() else { break };
            let limit = match tab.load {
                Load::Requested => BEGIN_TIME,
                Load::Started => ANSWER_TIME,
                Load::Committed if tab.settled != tab.document => PARSE_TIME,
                Load::Parsed if tab.settled != tab.document => LOAD_TIME,
                _ => break,
            };
            let advanced =
                |state: &State| state.current_tab().is_none_or(|now| now.id != tab.id || now.load != tab.load);
            if shared.within(limit, advanced).await? {
                continue;
            }
            match tab.load {
                Load::Started => self.give_up_loading(&tab),
                Load::Requested => shared.change_tab(&tab.id, |tab| tab.load = Load::Done),
                Load::Committed => shared.change(|state| state.tell("The page is still loading.")),
                Load::Parsed | Load::Done => {}
            }
            break;
        }
        Ok(())
    }

    /// Until a navigation ends, the page that is still shown takes no calls.
    pub(super) fn give_up_loading(&self, tab: &Tab) {
        self.shared.connection.tell(Some(&tab.session), StopLoadingParams::default());
        self.shared.change_tab(&tab.id, |tab| tab.load = Load::Done);
        self.shared.change(|state| {
            state.effects.failed = true;
            state.tell(format!(
                "The server sent nothing for {} seconds, so loading was stopped. {MAY_HAVE_TAKEN_EFFECT}",
                ANSWER_TIME.as_secs()
            ));
        });
    }

    /// Waits for the page's timers, requests and animations, and the scripts and frames that they load.
    async fn rest(&mut self, tab: &Tab) -> Attempt<()> {
        if tab.broken.is_some() {
            return Ok(());
        }
        let page = self.page(tab).await?;
        let mut worlds = vec![page.main.clone()];
        if !Arc::ptr_eq(&page.focus, &page.main) {
            worlds.push(page.focus.clone());
        }
        let mut deadline = Instant::now() + REST_TIME;
        let (mut intercepted, mut waiting) = (None, false);
        let holds = &self.shared.connection.holds;
        let (mut holds_before, mut renewals) = (holds.ended(), 0..MAX_HOPS);
        loop {
            let left = move || deadline.saturating_duration_since(Instant::now());
            let resting =
                worlds.iter().map(|world| world.call::<Rest>("settle", json!({"most": left().as_millis() as u64})));
            for (index, rest) in join_all(resting).await.into_iter().enumerate() {
                match rest {
                    Ok(rest) => {
                        (intercepted, waiting) =
                            (intercepted.or(rest.intercepted), rest.waiting || (waiting && index > 0))
                    }
                    Err(fault) if index == 0 => return Err(fault),
                    // The action may have replaced the frame that it was in.
                    Err(_) => {}
                }
            }
            // The page could not rest while a request of its own waited for a person.
            let holds_now = holds.released().await;
            if std::mem::replace(&mut holds_before, holds_now) != holds_now && renewals.next().is_some() {
                deadline = Instant::now() + REST_TIME;
                continue;
            }
            let loaded = |state: &State| state.effects.loading.is_empty();
            if self.shared.read(loaded) || left().is_zero() || !self.shared.within(left(), loaded).await? {
                break;
            }
        }
        worlds.iter().for_each(|world: &Arc<World>| world.tell("end"));
        if waiting {
            self.shared.change(|state| state.tell("The page is still waiting for its server."));
        }
        let Some(reason) = intercepted else { return Ok(()) };
        // The page never got that press.
        self.shared.connection.take_input_sent();
        Err(Fault::refused(reason))
    }

    async fn follow_downloads(&self) -> Attempt<()> {
        let shared = &self.shared;
        shared.within(BEGIN_TIME, |state| !state.effects.download || state.effects.failed).await?;
        shared.within(DOWNLOAD_TIME, |state| state.downloads.values().all(|download| download.announced)).await?;
        shared.change(|state| {
            state.effects.download = false;
            let slow = state.downloads.values_mut().filter_map(|download| {
                (!std::mem::replace(&mut download.announced, true))
                    .then(|| format!("Still downloading {}.", download.name))
            });
            slow.collect::<Vec<_>>().into_iter().for_each(|news| state.tell(news));
        });
        Ok(())
    }

    /// Ends a script that keeps the page from answering. Always true, for the caller to note.
    pub(super) async fn stop_script(&self) -> bool {
        if let Ok(tab) = self.shared.current_tab() {
            let stopping =
                self.shared.connection.call_within(REST_TIME, Some(&tab.session), TerminateExecutionParams::default());
            if stopping.await.is_ok() {
                self.shared.change(|state| state.tell("A script that kept the page from answering was stopped."));
            }
        }
        true
    }
}

fn is_leaving(tab: &Tab) -> bool {
    matches!(tab.load, Load::Requested | Load::Started)
}
