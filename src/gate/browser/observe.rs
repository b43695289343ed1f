//! Observes the current tab: each frame reports itself, and the reports are joined here.

use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, join_all};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Browser, BrowserError,
    fault::{Attempt, Fault},
    ocr::Picture,
    page::Page,
    state::{Shared, Tab},
    world::World,
};
use crate::protocol::{Element, Observation, Rect, Span, TabInfo, Tag};

/// The page text stays under about this many tokens even where the viewport holds more.
const CEILING: f64 = 3000.0;
const MAX_FRAMES: usize = 12;
const MAX_FRAME_DEPTH: usize = 5;
/// A frame that is stuck must not hold up the page around it.
const FRAME_TIME: Duration = Duration::from_secs(2);
/// How often a page may replace itself while it is being observed.
const TRIES: usize = 5;

/// What `observe.js` says of one frame. Its tags are numbers within that frame.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Report {
    url: String,
    title: String,
    origin: String,
    pdf: bool,
    lines: Vec<Line>,
    elements: Vec<Element>,
    tokens: f64,
    screen: (u32, u32),
    hosts: usize,
    focus: Option<Tag>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Line {
    Text(Vec<Span>),
    Frame(Frame),
    Picture { key: Option<String>, rect: Rect },
}

#[derive(Deserialize)]
struct Frame {
    frame: u32,
    #[serde(flatten)]
    place: Place,
    view: View,
}

/// Where a frame's viewport lies in another.
#[derive(Clone, Copy, Deserialize)]
struct Place {
    x: f64,
    y: f64,
    scale: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct View {
    left: f64,
    top: f64,
    right: f64,
    bottom: f64,
}

/// A frame's report, with those of the frames in it in their order.
struct Tree {
    world: Arc<World>,
    report: Report,
    frames: Vec<Attempt<Tree>>,
}

impl Browser {
    pub async fn observe(&mut self) -> Result<Observation, BrowserError> {
        self.observe_unmasked().await.map(|page| self.shared.settings.secrets.mask_page(page))
    }

    async fn observe_unmasked(&mut self) -> Result<Observation, BrowserError> {
        let shared = self.shared.clone();
        let (mut cause, mut stopped) = (Fault::Stale, false);
        for _ in 0..TRIES {
            let attempt = tokio::select! {
                biased;
                opened = shared.dialog_opened() => opened.and_then(|()| self.outline()),
                observation = self.observe_once() => observation,
            };
            match attempt {
                Ok(observation) => return Ok(observation),
                Err(Fault::Gone) => return Err(BrowserError::Gone),
                Err(Fault::Stale) => drop(self.pages.remove(&shared.read(|state| state.current.clone()))),
                Err(Fault::Timeout) if !stopped => stopped = self.stop_script().await,
                Err(fault) => {
                    cause = fault;
                    break;
                }
            }
        }
        let cause = if let Fault::Stale = cause { "it keeps loading other pages".into() } else { cause.to_string() };
        Ok(Observation {
            lines: vec![remark(format!("The page could not be read: {cause}."))],
            ..self.outline().unwrap_or_default()
        })
    }

    async fn observe_once(&mut self) -> Attempt<Observation> {
        let tab = self.ready_tab().await?;
        if let Some(broken) = &tab.broken {
            return Ok(Observation { lines: vec![remark(broken.to_string())], ..self.outline()? });
        }
        let main = self.page(&tab).await?.main.clone();
        let budget = f64::from(self.shared.settings.page_tokens);
        let options = json!({"budget": budget, "ceiling": budget.max(CEILING), "pictures": self.ocr.is_available()});
        let report = main.call("observe", options.clone()).await?;
        let tree = gather(&self.shared, main, report, options, 0).await?;
        self.shared.change_tab(&tab.id, |tab| {
            tab.title.clone_from(&tree.report.title);
            tab.url.clone_from(&tree.report.url);
        });

        let outline = Observation { document: tree.world.serial, screen: tree.report.screen, ..self.outline()? };
        let origin = tree.report.origin.clone();
        let mut joiner = Joiner { page: self.page(&tab).await?, origin, observation: outline, pictures: Vec::new() };
        joiner.join(tree, Place { x: 0.0, y: 0.0, scale: 1.0 });
        let Joiner { mut observation, pictures, .. } = joiner;
        self.ocr.read_into(&mut observation, pictures, &self.shared, &tab).await;
        // What was read may be of a page that has since been replaced.
        let Tab { id, document, .. } = self.shared.current_tab()?;
        if id == tab.id && document == tab.document { Ok(observation) } else { Err(Fault::Stale) }
    }

    /// All that is known without asking the page.
    fn outline(&self) -> Attempt<Observation> {
        let Tab { id, url, title, dialog, .. } = self.shared.current_tab()?;
        Ok(self.shared.read(|state| Observation {
            tab: state.tabs.iter().position(|tab| tab.id == id).map_or(1, |index| index + 1),
            tabs: state.tabs.iter().map(|tab| TabInfo { title: tab.title.clone(), url: tab.url.clone() }).collect(),
            url,
            title,
            dialog,
            ..Observation::default()
        }))
    }
}

fn remark(text: impl AsRef<str>) -> Vec<Span> {
    vec![Span::Text(format!("({})", text.as_ref()))]
}

/// Completes a frame's report: opens its closed shadow roots, and observes the frames in it.
fn gather(
    shared: &Shared,
    world: Arc<World>,
    mut report: Report,
    options: Value,
    depth: usize,
) -> BoxFuture<'_, Attempt<Tree>> {
    Box::pin(async move {
        // Each round can only find the hosts inside the roots that the round before opened.
        for _ in 0..8 {
            if report.hosts == 0 || !world.open_closed_roots().await? {
                break;
            }
            report = world.call("observe", options.clone()).await?;
        }
        let frames =
            report.lines.iter().filter_map(|line| if let Line::Frame(frame) = line { Some(frame) } else { None });
        let frames: Vec<_> = frames.take(if depth < MAX_FRAME_DEPTH { MAX_FRAMES } else { 0 }).collect();
        // The frames share what is left of the ceiling by their size.
        let area = |View { left, top, right, bottom }| (right - left) * (bottom - top);
        let left = (options["ceiling"].as_f64().unwrap_or_default() - report.tokens).max(0.0);
        let per_area = left / frames.iter().map(|frame| area(frame.view)).sum::<f64>().max(1.0);
        let observing = frames.into_iter().map(|frame| {
            let ceiling = (area(frame.view) * per_area).max(40.0);
            let options = json!({"view": frame.view, "budget": 0, "ceiling": ceiling, "pictures": options["pictures"]});
            let (world, number) = (world.clone(), frame.frame);
            let observing = async move {
                let (inner, report) = world.call_in_frame(shared, number, "observe", options.clone()).await?;
                gather(shared, inner, report, options, depth + 1).await
            };
            async { tokio::time::timeout(FRAME_TIME, observing).await.unwrap_or(Err(Fault::Timeout)) }
        });
        let frames = join_all(observing.collect::<Vec<_>>()).await;
        Ok(Tree { world, report, frames })
    })
}

struct Joiner<'a> {
    page: &'a mut Page,
    origin: String,
    observation: Observation,
    pictures: Vec<Picture>,
}

impl Joiner<'_> {
    fn join(&mut self, Tree { world, report, frames }: Tree, place: Place) {
        if report.pdf {
            self.observation.lines.push(remark("A PDF. Use read to get its text."));
        }
        if report.origin != self.origin && !report.lines.is_empty() && !self.observation.frames.contains(&report.origin)
        {
            self.observation.frames.push(report.origin.clone());
        }
        let (mut frames, mut elements) = (frames.into_iter(), report.elements.into_iter());
        for line in report.lines {
            match line {
                Line::Text(mut spans) => {
                    for span in &mut spans {
                        let Span::Tag(tag) = span else { continue };
                        let Some(element) = elements.next() else { continue };
                        *tag = self.page.tag(&world, tag.0);
                        if report.focus == Some(element.tag) {
                            self.observation.focus = Some(*tag);
                        }
                        let frame = (report.origin != self.origin).then(|| report.origin.clone());
                        self.observation.elements.push(Element {
                            tag: *tag,
                            frame,
                            rect: place.rect(element.rect),
                            ..element
                        });
                    }
                    self.observation.lines.push(spans);
                }
                Line::Frame(frame) => match frames.next() {
                    Some(Ok(tree)) if tree.report.url.starts_with("chrome-error:") => {
                        self.observation.lines.push(remark("A frame that could not be loaded."));
                    }
                    Some(Ok(tree)) => self.join(tree, place.inner(frame.place)),
                    _ => self.observation.lines.push(remark("A frame that could not be read.")),
                },
                Line::Picture { key, rect } => {
                    self.pictures.push(Picture { line: self.observation.lines.len(), key, rect: place.rect(rect) });
                }
            }
        }
    }
}

impl Place {
    fn inner(self, Self { x, y, scale }: Self) -> Self {
        Self { x: self.x + x * self.scale, y: self.y + y * self.scale, scale: self.scale * scale }
    }

    fn rect(self, rect: Rect) -> Rect {
        let scaled = |length: i32, offset: f64| (f64::from(length) * self.scale + offset).round() as i32;
        Rect {
            x: scaled(rect.x, self.x),
            y: scaled(rect.y, self.y),
            width: scaled(rect.width, 0.0),
            height: scaled(rect.height, 0.0),
        }
    }
}
