//! Moving around within a page: scrolling, and searching its whole text.

use std::{collections::VecDeque, fmt::Write, sync::Arc};

use serde::Deserialize;
use serde_json::json;

use super::{
    Browser,
    fault::{Attempt, Fault},
    page::Target,
    pointer::{Point, in_viewport},
    world::World,
};
use crate::protocol::{Direction, VIEWPORT, plain};
use crate::secrets::Secrets;

const MAX_QUERY: usize = 500;
const MAX_FRAMES: usize = 20;
const MAX_SAMPLES: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scrolled {
    stuck: bool,
    moved: bool,
    panel: bool,
    /// Where to turn the wheel, if nothing scrolls by itself.
    at: Option<Point>,
}

#[derive(Deserialize)]
struct Found {
    count: usize,
    capped: bool,
    samples: Vec<String>,
    frames: Vec<u32>,
    /// The text before, of and after each match, where there are secrets.
    around: Vec<[String; 3]>,
    /// The matches that count.
    #[serde(skip)]
    indexes: Vec<usize>,
}

impl Found {
    /// Drops the matches inside a secret, which would let it be guessed letter by letter, and the
    /// samples that could be cut in the middle of one.
    fn sift(&mut self, secrets: &Secrets) {
        let (samples, mut around) = (std::mem::take(&mut self.samples), self.around.iter());
        for index in 0..self.count {
            let near = around.next().map(|parts @ [before, found, _]| {
                (before.len()..before.len() + found.len(), secrets.places(&parts.concat()))
            });
            let (found, places) = near.unwrap_or_default();
            if places.iter().any(|place| place.start < found.end && found.start < place.end) {
                continue;
            }
            self.indexes.push(index);
            let beside = places.iter().any(|place| place.start < found.end + 200 && found.start < place.end + 200);
            let sample = if beside { "(beside a secret)" } else { samples.get(index).map_or("…", String::as_str) };
            self.samples.push(sample.into());
        }
        self.count = self.indexes.len();
    }
}

impl Browser {
    pub(super) async fn scroll(&mut self, direction: Direction, within: Option<Target>) -> Attempt<String> {
        let tab = self.shared.current_tab()?;
        let (mut world, mut number) = match within {
            Some(target) => (target.world, Some(target.number)),
            None => (self.page(&tab).await?.main.clone(), None),
        };
        let scrolled = loop {
            let scrolled: Scrolled =
                world.call("scrollOnce", json!({"direction": direction.as_str(), "number": number})).await?;
            // A frame that does not scroll moves with what holds it.
            match world.parent.as_ref().filter(|_| scrolled.stuck) {
                Some((parent, frame)) => (world, number) = (parent.upgrade().ok_or(Fault::Stale)?, Some(*frame)),
                None => break scrolled,
            }
        };
        let what = if scrolled.panel { "panel" } else { "page" };
        if let Some(at) = scrolled.at {
            let step =
                f64::from(VIEWPORT.1) * if matches!(direction, Direction::Up | Direction::Left) { -0.8 } else { 0.8 };
            self.wheel(
                at,
                if matches!(direction, Direction::Up | Direction::Down) {
                    Point { x: 0.0, y: step }
                } else {
                    Point { x: step, y: 0.0 }
                },
            )
            .await?;
            return Ok("The page has no scroll bar that way, so the mouse wheel was turned.".into());
        }
        Ok(if scrolled.moved {
            format!("Scrolled the {what}.")
        } else {
            format!("The {what} goes no further {}.", direction.as_str())
        })
    }

    pub(super) async fn find(&mut self, text: &str, nth: usize) -> Attempt<String> {
        if text.trim().is_empty() || text.len() > MAX_QUERY {
            return Err(Fault::refused(format!("the text must have 1 to {MAX_QUERY} characters")));
        }
        let found = self.search(text).await?;
        let total: usize = found.iter().map(|(_, found)| found.count).sum();
        let count = format!("{}{total}", if found.iter().any(|(_, found)| found.capped) { "over " } else { "" });
        let matches = found.iter().flat_map(|(world, found)| found.indexes.iter().map(move |&index| (world, index)));
        let chosen = matches.into_iter().nth(nth - 1);
        let (world, index) = chosen.ok_or_else(|| match total {
            0 => Fault::refused("that text is not on the page"),
            _ => Fault::refused(format!("there are only {count} matches")),
        })?;
        let point = world.call("showMatch", json!({"index": index})).await?;
        // A frame that is partly covered has still been scrolled as far as it can be.
        let _ = in_viewport(world, point).await;
        let mut text = format!("Showing match {nth} of {count}.");
        if nth == 1 {
            let samples = found.iter().flat_map(|(_, found)| &found.samples).take(MAX_SAMPLES);
            for (number, sample) in (1..).zip(samples) {
                let _ = write!(text, "\n{number}: {}", plain(sample));
            }
        }
        Ok(text)
    }

    /// Whether `find` would find it. Nothing is scrolled.
    pub(super) async fn has_text(&mut self, text: &str) -> Attempt<bool> {
        Ok(self.search(text).await?.iter().any(|(_, found)| found.count > 0))
    }

    /// Searches the page, then its frames.
    async fn search(&mut self, text: &str) -> Attempt<Vec<(Arc<World>, Found)>> {
        let tab = self.shared.current_tab()?;
        let secrets = self.shared.settings.secrets.clone();
        let margin = secrets.reach();
        let (main, query) = (self.page(&tab).await?.main.clone(), json!({"text": text, "margin": margin}));
        let mut waiting = VecDeque::from([(main.clone(), main.call::<Found>("search", query.clone()).await?)]);
        let mut all = Vec::new();
        while let Some((world, mut found)) = waiting.pop_front() {
            found.sift(&secrets);
            for &frame in found.frames.iter().take(MAX_FRAMES.saturating_sub(all.len() + waiting.len())) {
                waiting.extend(world.call_in_frame(&self.shared, frame, "search", query.clone()).await);
            }
            all.push((world, found));
        }
        Ok(all)
    }
}
