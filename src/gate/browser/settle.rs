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
    error::{PageError, PageResult},
    state::{Load, State, Tab},
    tab_placement, targets,
    world::World,
};

/// For a loaded page to stop changing.
const QUIET_TIME: Duration = Duration::from_secs(2);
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
struct Settled {
    /// What took a press that was meant for another element.
    intercepted: Option<String>,
    /// Whether time ran out on a request. A model that is not told would press the button again.
    waiting: bool,
}

impl Browser {
    /// The current tab, once a page that it is loading by itself has arrived.
    pub(super) async fn ready_tab(&mut self) -> PageResult<Tab> {
        if self.shared.read(|state| state.tabs.is_empty()) {
            targets::open_tab(&self.shared).await?;
        }
        tab_placement::uncover(&self.shared);
        let tab = self.shared.current_tab()?;
        if tab.settled == tab.document && !is_leaving(&tab) && tab.block().is_none() {
            return Ok(tab);
        }
        self.settle().await?;
        self.shared.current_tab()
    }

    /// Fails if the page says that a press was swallowed on its way to its element.
    pub(super) async fn settle(&mut self) -> PageResult<()> {
        for hop in 0..MAX_HOPS {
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
                moved = shared.wait_for(|state| moved_on(state).then_some(())) => moved?,
                settled = self.wait_until_quiet(&tab) => match settled {
                    Err(PageError::Stale) => drop(self.pages.remove(&tab.id)),
                    settled => {
                        settled?;
                        let has_stayed = shared.read(|state| state.effects.popup.is_none() && !moved_on(state));
                        if has_stayed && !self.check_for_block(&tab, hop < MAX_HOPS / 2).await? {
                            break;
                        }
                    }
                },
            }
        }
        self.shared.change(|state| state.tab_mut(&state.current.clone()).map(|tab| tab.settled = tab.document));
        self.follow_print().await?;
        self.follow_downloads().await
    }

    async fn follow_load(&self) -> PageResult<()> {
        let shared = &self.shared;
        if !shared.wait_up_to(BEGIN_TIME * 2, |state| state.effects.popup.is_none()).await? {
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
            if shared.wait_up_to(limit, advanced).await? {
                continue;
            }
            match tab.load {
                Load::Started => self.give_up_loading(&tab),
                Load::Requested => shared.change_tab(&tab.id, |tab| tab.load = Load::Done),
                Load::Committed => shared.change(|state| state.add_notice("The page is still loading.")),
                Load::Parsed | Load::Done => {}
            }
            break;
        }
        Ok(())
    }

    /// Until a navigation ends, the page that is still shown takes no calls.
    pub(super) fn give_up_loading(&self, tab: &Tab) {
        tracing::warn!("a page load timed out");
        self.shared.connection.send(Some(&tab.session), StopLoadingParams::default());
        self.shared.change_tab(&tab.id, |tab| tab.load = Load::Done);
        self.shared.change(|state| {
            state.effects.failed = true;
            state.add_notice(format!(
                "The server sent nothing for {} seconds, so loading was stopped. {MAY_HAVE_TAKEN_EFFECT}",
                ANSWER_TIME.as_secs()
            ));
        });
    }

    /// Waits for the page's timers, requests and animations, and the scripts and frames that they load.
    async fn wait_until_quiet(&mut self, tab: &Tab) -> PageResult<()> {
        if tab.broken.is_some() {
            return Ok(());
        }
        let page = self.page(tab).await?;
        let mut worlds = vec![page.main.clone()];
        if !Arc::ptr_eq(&page.focus, &page.main) {
            worlds.push(page.focus.clone());
        }
        let mut deadline = Instant::now() + QUIET_TIME;
        let mut intercepted = None;
        let mut waiting = false;
        let clock = &self.shared.connection.clock;
        let mut pauses_before = clock.pauses_ended();
        let mut renewals = 0..MAX_HOPS;
        loop {
            let left = move || deadline.saturating_duration_since(Instant::now());
            let settling =
                worlds.iter().map(|world| world.call::<Settled>("settle", json!({"max": left().as_millis() as u64})));
            for (index, settled) in join_all(settling).await.into_iter().enumerate() {
                match settled {
                    Ok(settled) => {
                        intercepted = intercepted.or(settled.intercepted);
                        waiting = settled.waiting || (waiting && index > 0);
                    }
                    Err(error) if index == 0 => return Err(error),
                    // The action may have replaced the frame that it was in.
                    Err(_) => {}
                }
            }
            // The page could not settle while one of its requests was held.
            let pauses_now = clock.resumed().await;
            if std::mem::replace(&mut pauses_before, pauses_now) != pauses_now && renewals.next().is_some() {
                deadline = Instant::now() + QUIET_TIME;
                continue;
            }
            let loaded = |state: &State| state.effects.loading.is_empty();
            if self.shared.read(loaded) || left().is_zero() || !self.shared.wait_up_to(left(), loaded).await? {
                break;
            }
        }
        worlds.iter().for_each(|world: &Arc<World>| world.send("end"));
        if waiting {
            self.shared.change(|state| state.add_notice("The page is still waiting for its server."));
        }
        let Some(reason) = intercepted else { return Ok(()) };
        // The page never got that press.
        self.shared.connection.take_input_sent();
        Err(PageError::refused(reason))
    }

    async fn follow_downloads(&self) -> PageResult<()> {
        let shared = &self.shared;
        shared.wait_up_to(BEGIN_TIME, |state| !state.effects.download || state.effects.failed).await?;
        shared.wait_up_to(DOWNLOAD_TIME, |state| state.downloads.values().all(|download| download.announced)).await?;
        shared.change(|state| {
            state.effects.download = false;
            let slow = state.downloads.values_mut().filter_map(|download| {
                (!std::mem::replace(&mut download.announced, true))
                    .then(|| format!("Still downloading {}.", download.name))
            });
            slow.collect::<Vec<_>>().into_iter().for_each(|notice| state.add_notice(notice));
        });
        Ok(())
    }

    /// Ends a script that keeps the page from answering.
    pub(super) async fn stop_script(&self) {
        if let Ok(tab) = self.shared.current_tab() {
            let stopping =
                self.shared.connection.call_within(QUIET_TIME, Some(&tab.session), TerminateExecutionParams::default());
            if stopping.await.is_ok() {
                self.shared.change(|state| state.add_notice("A script that kept the page from answering was stopped."));
            }
        }
    }
}

fn is_leaving(tab: &Tab) -> bool {
    matches!(tab.load, Load::Requested | Load::Started)
}
