//! Finds a script's locator on the page and reads its matches, with secrets masked and a library's filters applied.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::{
    Browser, BrowserError,
    error::{PageError, PageResult},
    pointer::{Point, in_viewport},
    query_frames::{FrameSearch, Report},
    world::World,
};
use crate::{
    config::BrowserSettings,
    protocol::{Tag, printable_with_tabs},
};

/// How often a page may replace itself during one query.
const MAX_ATTEMPTS: usize = 5;

/// Says why the document at an address may not be read.
pub type MayRead<'a> = &'a (dyn Fn(&str) -> Result<(), String> + Send + Sync);

#[derive(Clone, Debug)]
pub struct Query {
    /// The locator, as `assets/page/locators.js` reads it.
    pub steps: Vec<Value>,
    pub read: Read,
    /// Several matches are listed instead of read.
    pub one: bool,
    /// A miss lists what might have been meant.
    pub explain: bool,
    /// The page may reuse what it found for an earlier query with the same number.
    pub epoch: u32,
}

/// What is read of each match. See `assets/page/locator_reads.js`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Read {
    Count,
    Text,
    /// Its name, and on a second line the text of its row.
    Item,
    Value,
    Checked,
    Enabled,
    Editable,
    Attribute {
        name: String,
    },
    /// The rows of the one table, or of the largest if any may match.
    Table,
    /// Brings it into view for an action, and gives its `tag` and `revision`, or a reason to `wait`.
    #[serde(skip_deserializing)]
    Target {
        action: String,
        options: Value,
    },
    /// In place of the steps: the element with this tag, as a step that finds it or its like on later pages too.
    #[serde(skip_deserializing)]
    Pattern {
        tag: Tag,
        document: u32,
    },
    #[serde(skip_deserializing)]
    Candidates,
    #[serde(skip_deserializing)]
    Number,
}

#[derive(Debug, Default)]
pub struct Found {
    pub count: usize,
    pub values: Vec<Value>,
    /// The matches if there are too many, or the near misses if there are none.
    pub near: Vec<String>,
    /// The first step that found nothing.
    pub missed_step: usize,
    pub scrolled: bool,
    /// Why a frame was not searched, if a rule forbids it.
    pub left_out: Option<String>,
    pub source: Source,
}

/// Whose words a reading holds.
#[derive(Debug, Default)]
pub struct Source {
    pub url: String,
    /// What the links of the first match are relative to.
    pub base: Option<Url>,
    /// The origins of the frames that had matches, where they are not the page's own.
    pub frames: Vec<String>,
}

#[derive(Debug)]
pub enum QueryError {
    Browser(BrowserError),
    /// The page takes no calls until it is answered.
    Dialog,
    /// Worded to follow "Could not read X: ".
    Failed(String),
}

impl From<BrowserError> for QueryError {
    fn from(error: BrowserError) -> Self {
        Self::Browser(error)
    }
}

impl Query {
    pub fn new(steps: Vec<Value>, read: Read, epoch: u32) -> Self {
        Self { steps, read, one: false, explain: false, epoch }
    }

    /// Has one match in each frame.
    pub fn every_frame(epoch: u32) -> Self {
        Self::new(vec![json!({"kind": "css", "selector": "html"})], Read::Count, epoch)
    }
}

impl Browser {
    pub async fn query(&mut self, query: &Query, may_read: MayRead<'_>) -> Result<Found, QueryError> {
        let shared = self.shared.clone();
        for _ in 0..MAX_ATTEMPTS {
            let found = tokio::select! {
                biased;
                opened = shared.dialog_opened() => match opened {
                    Ok(()) => return Err(QueryError::Dialog),
                    Err(error) => Err(error),
                },
                found = self.query_once(query, may_read) => found,
            };
            match found {
                Ok(found) => return Ok(found),
                Err(PageError::Gone) => return Err(BrowserError::Gone.into()),
                Err(PageError::Stale) => drop(self.pages.remove(&shared.read(|state| state.current.clone()))),
                Err(error) => {
                    if let PageError::Timeout = error {
                        self.stop_script().await;
                    }
                    let url = shared.current_tab().unwrap_or_default().url;
                    return Err(QueryError::Failed(Cleaner::new(&shared.settings, &url).text(&error.to_string())));
                }
            }
        }
        Err(QueryError::Failed("it keeps loading other pages".into()))
    }

    async fn query_once(&mut self, query: &Query, may_read: MayRead<'_>) -> PageResult<Found> {
        let tab = self.ready_tab().await?;
        if let Some(broken) = &tab.broken {
            return Err(PageError::refused(broken.to_string()));
        }
        may_read(&tab.url).map_err(PageError::refused)?;
        let shared = self.shared.clone();
        let cleaner = Cleaner::new(&shared.settings, &tab.url);
        let page = self.page(&tab).await?;
        let main = page.main.clone();
        let mut search = FrameSearch::new(&shared, query, &cleaner, main.serial, may_read);
        let mut reports = match query.read {
            Read::Pattern { tag, document } => {
                let tagged = page.element(tag).filter(|_| document == main.serial);
                let (world, number) = tagged.ok_or(PageError::refused("the page that had it is gone"))?;
                search.tagged(world, number).await?
            }
            _ => search.run(main).await?,
        };
        let mut found = Found { left_out: search.left_out.take(), ..Found::default() };
        found.source.url = shared.settings.secrets.mask(&tab.url).into();
        let own_origin = Url::parse(&tab.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        if query.read == Read::Table && !query.one {
            let size = |report: &Report| report.values.first().and_then(|it| it["size"].as_f64());
            reports.sort_by(|(_, a), (_, b)| size(b).unwrap_or(-1.0).total_cmp(&size(a).unwrap_or(-1.0)));
            reports.truncate(1);
        }
        let count = reports.iter().map(|(_, report)| report.count).sum();
        found.missed_step = search.first_step + reports.iter().map(|(_, report)| report.step).max().unwrap_or_default();
        for (world, mut report) in reports.into_iter().filter(|(_, report)| count == 0 || report.count > 0) {
            if report.origin != own_origin && (report.count > 0 || !report.near.is_empty()) && world.parent.is_some() {
                found.source.frames.push(report.origin);
            }
            match (&query.read, report.values.first_mut()) {
                (Read::Table, Some(table)) => {
                    *table = read_table(&world, &table["number"]).await?;
                    found.scrolled = true;
                }
                (Read::Target { .. }, Some(target)) if let Some(number) = target["number"].as_u64() => {
                    target["tag"] = json!(page.tag(&world, number as u32));
                    found.scrolled = target["scrolled"] == true || world.parent.is_some();
                    if let Ok(point) = Point::deserialize(&target["point"]) {
                        // A frame that is partly covered has still been scrolled as far as it can be.
                        let _ = in_viewport(&world, point).await;
                    }
                }
                _ => {}
            }
            report.values.iter_mut().for_each(|value| cleaner.value(value));
            found.source.base = found.source.base.or_else(|| Url::parse(&report.base).ok());
            found.values.append(&mut report.values);
            found.near.extend(report.near.iter().map(|line| cleaner.text(line)));
        }
        Ok(Found { count, ..found })
    }
}

/// What `tables.js` gives in one call.
#[derive(Deserialize)]
struct TableSlice {
    rows: Vec<Value>,
    /// The header and the footer, which come with the last rows.
    end: Option<Value>,
}

async fn read_table(world: &Arc<World>, number: &Value) -> PageResult<Value> {
    let (mut rows, mut first) = (Vec::new(), true);
    loop {
        let argument = json!({"number": number, "first": std::mem::take(&mut first)});
        let mut slice: TableSlice = world.call("readTable", argument).await?;
        rows.append(&mut slice.rows);
        if let Some(mut table) = slice.end {
            table["rows"] = rows.into();
            return Ok(table);
        }
    }
}

/// Turns a page's text into what a script may have of it.
pub(super) struct Cleaner<'a> {
    settings: &'a BrowserSettings,
    url: &'a str,
}

impl<'a> Cleaner<'a> {
    fn new(settings: &'a BrowserSettings, url: &'a str) -> Self {
        Self { settings, url }
    }

    /// Whether there is any text that a script must not learn.
    pub fn hides_text(&self) -> bool {
        !self.settings.secrets.is_empty() || !self.settings.filters.is_empty()
    }

    pub fn text(&self, text: &str) -> String {
        let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let text = if is_plain { Cow::Borrowed(text) } else { printable_with_tabs(text).into() };
        self.settings.filters.text(self.url, "", self.settings.secrets.mask(&text).into())
    }

    /// A link is an object with its `text` and `href`. It loses the second if a filter drops it.
    fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(values) => values.iter_mut().for_each(|value| self.value(value)),
            Value::Object(fields) => {
                let href = fields.get("href").and_then(Value::as_str).map(|href| {
                    let is_kept = self.keeps_link(fields.get("text").and_then(Value::as_str).unwrap_or_default(), href);
                    json!(is_kept.then(|| self.settings.secrets.mask(href)))
                });
                fields.iter_mut().filter(|(name, _)| *name != "href").for_each(|(_, value)| self.value(value));
                fields.extend(href.map(|href| ("href".into(), href)));
            }
            _ => {}
        }
    }

    fn keeps_link(&self, label: &str, href: &str) -> bool {
        let filters = &self.settings.filters;
        let link = || format!("[{}]({})", label.replace(['[', ']', '\n'], " "), href.replace([')', '\n'], "%29"));
        filters.is_empty() || filters.text(self.url, "", link()).contains("](")
    }
}
