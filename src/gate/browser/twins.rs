//! Searches the whole page, with its frames and shadow roots, for the elements of one role and label.

use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, join_all};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Browser,
    error::{PageError, PageResult},
    page::ElementRef,
    pointer::in_viewport,
    state::Shared,
    world::World,
};
use crate::protocol::{Observation, Tag, Twin, TwinQuery, Twins};

const MAX_FRAMES: usize = 50;
const MAX_FRAME_DEPTH: usize = 5;

/// How much a search may take.
#[derive(Clone, Copy)]
pub struct TwinSearchLimits {
    /// The most twins that are described in one frame.
    max_twins: usize,
    time: Duration,
}

impl TwinSearchLimits {
    /// An action waits for it.
    pub const RECORDING: Self = Self { max_twins: 200, time: Duration::from_secs(3) };
    pub const REPLAYING: Self = Self { max_twins: 20_000, time: Duration::from_secs(10) };
}

/// What `twins.js` says of one frame.
#[derive(Deserialize)]
struct TwinReport {
    origin: String,
    hosts: usize,
    partial: bool,
    twins: Vec<NumberedTwin>,
    frames: Vec<u32>,
}

#[derive(Deserialize)]
struct NumberedTwin {
    number: u32,
    #[serde(flatten)]
    twin: Twin,
}

struct TwinSearch<'a> {
    shared: &'a Shared,
    query: &'a TwinQuery,
    effort: TwinSearchLimits,
    seen: Vec<(Tag, ElementRef)>,
}

#[derive(Default)]
struct FoundTwins {
    twins: Vec<(Arc<World>, NumberedTwin)>,
    partial: bool,
}

impl Browser {
    /// `None` if the page is no longer the one in `page`, or does not answer.
    pub async fn twins(&mut self, query: &TwinQuery, page: &Observation, effort: TwinSearchLimits) -> Option<Twins> {
        let FoundTwins { twins, partial } = self.find_twins(query, page, effort).await.ok()?;
        let list: Vec<_> = twins.into_iter().map(|(_, numbered)| numbered.twin).collect();
        Some(self.shared.settings.secrets.mask_all(Twins { count: list.len(), list, partial }))
    }

    /// Scrolls to the twin at `place` in the list that [`Browser::twins`] gives, if it is still there.
    pub async fn show_twin(&mut self, query: &TwinQuery, page: &Observation, place: usize) {
        let found = self.find_twins(query, page, TwinSearchLimits::REPLAYING).await.unwrap_or_default();
        if let Some((world, twin)) = found.twins.get(place)
            && let Ok(point) = world.call("showTwin", json!({"number": twin.number})).await
        {
            // A frame that is partly covered has still been scrolled as far as it can be.
            let _ = in_viewport(world, point).await;
        }
    }

    async fn find_twins(
        &mut self,
        query: &TwinQuery,
        page: &Observation,
        effort: TwinSearchLimits,
    ) -> PageResult<FoundTwins> {
        if self.shared.current_tab()?.dialog.is_some() {
            return Err(PageError::refused("a dialog is open"));
        }
        let (main, focus) = self.seen_page(page).map(|page| (page.main.clone(), page.focus.clone()))?;
        let seen = query.seen.iter().filter_map(|&tag| Some((tag, self.tagged(tag, page).ok()?))).collect();
        // Looking a tag up counts as acting in its frame.
        self.seen_page(page)?.focus = focus;
        let search = TwinSearch { shared: &self.shared, query, effort, seen };
        tokio::time::timeout(effort.time, search.frame(main, None, 0)).await.unwrap_or(Err(PageError::Timeout))
    }
}

impl TwinSearch<'_> {
    /// Searches one frame and those in it. `page_origin` is the page's origin, unless this is the page.
    fn frame<'a>(
        &'a self,
        world: Arc<World>,
        page_origin: Option<&'a str>,
        depth: usize,
    ) -> BoxFuture<'a, PageResult<FoundTwins>> {
        Box::pin(async move {
            let seen = || self.seen.iter().filter(|(_, target)| target.world.serial == world.serial);
            let TwinQuery { roles, label, frame, .. } = self.query;
            let options = json!({
                "label": label, "roles": roles, "max": self.effort.max_twins, "foreign": frame.is_some(),
                "seen": seen().map(|(_, target)| target.number).collect::<Vec<_>>(),
            });
            let report: TwinReport = world.call("findTwins", options.clone()).await?;
            let report = world.retry_with_closed_roots(report, |report| report.hosts, "findTwins", &options).await?;
            let page_origin = page_origin.unwrap_or(&report.origin);
            let max_frames = if depth < MAX_FRAME_DEPTH { MAX_FRAMES } else { 0 };
            let mut found =
                FoundTwins { twins: Vec::new(), partial: report.partial || report.frames.len() > max_frames };
            if (report.origin != page_origin).then(|| TwinQuery::host(&report.origin)) == *frame {
                for mut numbered in report.twins {
                    numbered.twin.tag = seen().find(|(_, it)| it.number == numbered.number).map(|(tag, _)| *tag);
                    found.twins.push((world.clone(), numbered));
                }
            }
            let inner = report.frames.iter().take(max_frames).map(|&number| {
                let world = world.clone();
                let searching = async move {
                    let (inner, _) =
                        world.call_in_frame::<Value>(self.shared, number, "ownOrigin", Value::Null).await?;
                    self.frame(inner, Some(page_origin), depth + 1).await
                };
                // A frame that is stuck must not hide what the others hold.
                tokio::time::timeout(self.effort.time / 2, searching)
            });
            for inner in join_all(inner.collect::<Vec<_>>()).await {
                let inner = inner.ok().and_then(Result::ok).unwrap_or(FoundTwins { twins: Vec::new(), partial: true });
                found.twins.extend(inner.twins);
                found.partial |= inner.partial;
            }
            Ok(found)
        })
    }
}
