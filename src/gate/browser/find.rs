//! The `find` tool: searches the whole text of a page and its frames.

use std::{collections::VecDeque, fmt::Write, sync::Arc};

use serde::Deserialize;
use serde_json::json;

use super::{
    Browser,
    error::{PageError, PageResult},
    pointer::in_viewport,
    world::World,
};
use crate::{protocol::plain, secrets::Secrets};

const MAX_QUERY: usize = 500;
const MAX_FRAMES: usize = 20;
const MAX_SAMPLES: usize = 8;
/// A sample may include text up to this many bytes from its match.
const SAMPLE_REACH: usize = 200;

#[derive(Deserialize)]
struct Matches {
    count: usize,
    /// There may be more: too many were found, or a part that must be scrolled through was too long.
    partial: bool,
    samples: Vec<String>,
    frames: Vec<u32>,
    /// The text before, of and after each match, where there are secrets.
    around: Vec<[String; 3]>,
    /// The matches that are not inside a secret.
    #[serde(skip)]
    indexes: Vec<usize>,
}

impl Matches {
    /// Drops the matches inside a secret, which would let it be guessed letter by letter, and the
    /// samples that could be cut in the middle of one.
    fn drop_secrets(&mut self, secrets: &Secrets) {
        let (samples, mut around) = (std::mem::take(&mut self.samples), self.around.iter());
        for index in 0..self.count {
            let near = around.next().map(|parts @ [before, found, _]| {
                (before.len()..before.len() + found.len(), secrets.find_ranges(&parts.concat()))
            });
            let (found, places) = near.unwrap_or_default();
            if places.iter().any(|place| place.start < found.end && found.start < place.end) {
                continue;
            }
            self.indexes.push(index);
            let beside = places
                .iter()
                .any(|place| place.start < found.end + SAMPLE_REACH && found.start < place.end + SAMPLE_REACH);
            let sample = if beside { "(beside a secret)" } else { samples.get(index).map_or("…", String::as_str) };
            self.samples.push(sample.into());
        }
        self.count = self.indexes.len();
    }
}

impl Browser {
    pub(super) async fn find(&mut self, text: &str, nth: usize) -> PageResult<String> {
        if text.trim().is_empty() || text.len() > MAX_QUERY {
            return Err(PageError::refused(format!("the text must have 1 to {MAX_QUERY} characters")));
        }
        let found = self.search(text, nth).await?;
        let total: usize = found.iter().map(|(_, found)| found.count).sum();
        let partial = found.iter().any(|(_, found)| found.partial);
        let count = format!("{}{total}", if partial { "at least " } else { "" });
        let matches = found.iter().flat_map(|(world, found)| found.indexes.iter().map(move |&index| (world, index)));
        let chosen = matches.into_iter().nth(nth - 1);
        let (world, index) = chosen.ok_or_else(|| match total {
            _ if partial => PageError::refused(format!(
                "{total} matches were found, but not all of the page could be searched. Scroll, or use its own search or filter"
            )),
            0 => PageError::refused("that text is not on the page"),
            _ => PageError::refused(format!("there are only {count} matches")),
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
            if total > MAX_SAMPLES {
                text.push_str("\n…");
            }
        }
        Ok(text)
    }

    /// Whether `find` would find it without scrolling.
    pub(super) async fn has_text(&mut self, text: &str) -> PageResult<bool> {
        Ok(self.search(text, 0).await?.iter().any(|(_, found)| found.count > 0))
    }

    /// Searches the page, then its frames. What appears only on scrolling is searched until there are `wanted` matches.
    async fn search(&mut self, text: &str, wanted: usize) -> PageResult<Vec<(Arc<World>, Matches)>> {
        let tab = self.shared.current_tab()?;
        let secrets = self.shared.settings.secrets.clone();
        let margin = secrets.search_margin();
        let (main, query) =
            (self.page(&tab).await?.main.clone(), json!({"text": text, "margin": margin, "wanted": wanted}));
        let mut waiting = VecDeque::from([(main.clone(), main.call::<Matches>("search", query.clone()).await?)]);
        let mut all = Vec::new();
        while let Some((world, mut found)) = waiting.pop_front() {
            found.drop_secrets(&secrets);
            for &frame in found.frames.iter().take(MAX_FRAMES.saturating_sub(all.len() + waiting.len())) {
                waiting.extend(world.call_in_frame(&self.shared, frame, "search", query.clone()).await);
            }
            all.push((world, found));
        }
        Ok(all)
    }
}
