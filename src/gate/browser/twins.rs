//! Searches the whole page, with its frames and shadow roots, for the elements of one role and label.

use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, join_all};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Browser,
    fault::{Attempt, Fault},
    page::Target,
    pointer::in_viewport,
    state::Shared,
    world::World,
};
use crate::protocol::{Observation, Tag, Twin, TwinQuery, Twins};

const MAX_FRAMES: usize = 50;
const MAX_FRAME_DEPTH: usize = 5;

/// How much a search may take.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The most twins that are described in one frame.
    most: usize,
    time: Duration,
}

impl Effort {
    /// An action waits for it.
    pub const RECORDING: Self = Self { most: 200, time: Duration::from_secs(3) };
    pub const REPLAYING: Self = Self { most: 20_000, time: Duration::from_secs(10) };
}

/// What `twins.js` says of one frame.
#[derive(Deserialize)]
struct Report {
    origin: String,
    hosts: usize,
    partial: bool,
    twins: Vec<Numbered>,
    frames: Vec<u32>,
}

#[derive(Deserialize)]
struct Numbered {
    number: u32,
    #[serde(flatten)]
    twin: Twin,
}

struct Search<'a> {
    shared: &'a Shared,
    query: &'a TwinQuery,
    effort: Effort,
    seen: Vec<(Tag, Target)>,
}

#[derive(Default)]
struct Found {
    twins: Vec<(Arc<World>, Numbered)>,
    partial: bool,
}

impl Browser {
    /// `None` if the page is no longer the one in `page`, or does not answer.
    pub async fn twins(&mut self, query: &TwinQuery, page: &Observation, effort: Effort) -> Option<Twins> {
        let Found { twins, partial } = self.find_twins(query, page, effort).await.ok()?;
        let list: Vec<_> = twins.into_iter().map(|(_, numbered)| numbered.twin).collect();
        Some(self.shared.settings.secrets.mask_all(Twins { count: list.len(), list, partial }))
    }

    /// Scrolls to the twin at `place` in the list that [`Browser::twins`] gives, if it is still there.
    pub async fn show_twin(&mut self, query: &TwinQuery, page: &Observation, place: usize) {
        let found = self.find_twins(query, page, Effort::REPLAYING).await.unwrap_or_default();
        if let Some((world, twin)) = found.twins.get(place)
            && let Ok(point) = world.call("showTwin", json!({"number": twin.number})).await
        {
            // A frame that is partly covered has still been scrolled as far as it can be.
            let _ = in_viewport(world, point).await;
        }
    }

    async fn find_twins(&mut self, query: &TwinQuery, page: &Observation, effort: Effort) -> Attempt<Found> {
        if self.shared.current_tab()?.dialog.is_some() {
            return Err(Fault::refused("a dialog is open"));
        }
        let (main, focus) = self.seen_page(page).map(|page| (page.main.clone(), page.focus.clone()))?;
        let seen = query.seen.iter().filter_map(|&tag| Some((tag, self.tagged(tag, page).ok()?))).collect();
        // Looking a tag up counts as acting in its frame.
        self.seen_page(page)?.focus = focus;
        let search = Search { shared: &self.shared, query, effort, seen };
        tokio::time::timeout(effort.time, search.frame(main, None, 0)).await.unwrap_or(Err(Fault::Timeout))
    }
}

impl Search<'_> {
    /// Searches one frame and those in it. `home` is the page's origin, unless this is the page.
    fn frame<'a>(&'a self, world: Arc<World>, home: Option<&'a str>, depth: usize) -> BoxFuture<'a, Attempt<Found>> {
        Box::pin(async move {
            let seen = || self.seen.iter().filter(|(_, target)| target.world.serial == world.serial);
            let TwinQuery { roles, label, frame, .. } = self.query;
            let options = json!({
                "label": label, "roles": roles, "most": self.effort.most, "foreign": frame.is_some(),
                "seen": seen().map(|(_, target)| target.number).collect::<Vec<_>>(),
            });
            let mut report: Report = world.call("findTwins", options.clone()).await?;
            // Each round can only find the hosts inside the roots that the round before opened.
            for _ in 0..8 {
                if report.hosts == 0 || !world.open_closed_roots().await? {
                    break;
                }
                report = world.call("findTwins", options.clone()).await?;
            }
            let home = home.unwrap_or(&report.origin);
            let most_frames = if depth < MAX_FRAME_DEPTH { MAX_FRAMES } else { 0 };
            let mut found = Found { twins: Vec::new(), partial: report.partial || report.frames.len() > most_frames };
            if (report.origin != home).then(|| TwinQuery::host(&report.origin)) == *frame {
                for mut numbered in report.twins {
                    numbered.twin.tag = seen().find(|(_, it)| it.number == numbered.number).map(|(tag, _)| *tag);
                    found.twins.push((world.clone(), numbered));
                }
            }
            let inner = report.frames.iter().take(most_frames).map(|&number| {
                let world = world.clone();
                let searching = async move {
                    let (inner, _) =
                        world.call_in_frame::<Value>(self.shared, number, "ownOrigin", Value::Null).await?;
                    self.frame(inner, Some(home), depth + 1).await
                };
                // A frame that is stuck must not hide what the others hold.
                tokio::time::timeout(self.effort.time / 2, searching)
            });
            for inner in join_all(inner.collect::<Vec<_>>()).await {
                let inner = inner.ok().and_then(Result::ok).unwrap_or(Found { twins: Vec::new(), partial: true });
                found.twins.extend(inner.twins);
                found.partial |= inner.partial;
            }
            Ok(found)
        })
    }
}
