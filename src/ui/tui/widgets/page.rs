//! The page as the model reads it, with its tags coloured and one element marked.

use std::{collections::HashMap, sync::Arc};

use ratatui::{layout::Rect, style::Style, text::Span};
use unicode_width::UnicodeWidthStr;

use super::{
    scroll::{Scroll, ScrollItems, Seek},
    text::{Row, span, wrap},
    theme::{ACCENT, BOLD, DIM, GOOD, MARKED, PLAIN, WAITING},
};
use crate::protocol::{Action, Element, Observation, Tag};

/// Stands before a line that has changed.
const CHANGED_SIGN: &str = "▎";

/// An observation with its text, which is rendered once.
#[derive(Default)]
pub struct PageText {
    pub page: Option<Arc<Observation>>,
    lines: Vec<String>,
    /// Whether each line is new or different since the observation before. Empty if none is.
    changed: Vec<bool>,
}

impl PageText {
    pub fn new(page: Option<Arc<Observation>>) -> Self {
        let lines = page.as_ref().map(|page| page.body().lines().map(String::from).collect()).unwrap_or_default();
        Self { page, lines, changed: Vec::new() }
    }

    /// Marks the lines that `before` did not have, if that showed the same screen of the same document.
    pub fn compared_with(mut self, before: &Self) -> Self {
        let view = |text: &Self| text.page.as_ref().map(|page| (page.document, page.screen.0, page.dialog.is_some()));
        if view(&self) != view(before) {
            return self;
        }
        // The page is read again more often than it is acted on, so marks last until the next change.
        if self.lines == before.lines {
            return Self { changed: before.changed.clone(), ..self };
        }
        let mut unmatched = HashMap::<_, i32>::new();
        before.lines.iter().for_each(|line| *unmatched.entry(without_tags(line)).or_default() += 1);
        let mut is_new = |line: &String| {
            let left = unmatched.entry(without_tags(line)).or_default();
            *left -= 1;
            *left < 0 && !line.is_empty()
        };
        self.changed = self.lines.iter().map(&mut is_new).collect();
        self
    }

    pub fn element_of(&self, action: &Action) -> Option<&Element> {
        self.page.as_ref()?.element(action.target()?)
    }

    /// `None` where no page is open.
    pub fn items<'a>(&'a self, marked: Option<&'a Element>, width: usize) -> Option<ScrollItems<'a>> {
        let is_open = |page: &Observation| page.url != "about:blank" || !page.lines.is_empty() || page.dialog.is_some();
        self.page.as_deref().is_some_and(is_open).then(|| ScrollItems {
            count: self.lines.len(),
            rows: Box::new(move |index| {
                rows(&self.lines[index], self.changed.get(index) == Some(&true), marked, width)
            }),
        })
    }

    /// The cells that each tag and its label take, where `row` is drawn at `line`.
    pub fn tag_areas(&self, row: &Row, line: Rect) -> Vec<(Rect, Tag)> {
        let text = row.to_string();
        let mut rest = text.as_str();
        let mut areas = Vec::new();
        while let Some((before, marker, _)) = first_tag(rest) {
            let x = text[..text.len() - rest.len() + before.len()].width() as u16;
            rest = &rest[before.len() + marker.len()..];
            let mut elements = self.page.iter().flat_map(|page| &page.elements);
            let Some(element) = elements.find(|element| element.marker() == marker) else { continue };
            let room = first_tag(rest).map_or(rest, |(label, ..)| label).width();
            let width = marker.len() + room.min(element.label.width() + if element.checked.is_some() { 5 } else { 1 });
            areas.push((Rect { x: line.x + x, width: width as u16, ..line }, element.tag));
        }
        areas
    }
}

/// Scrolls `element` into the view that is drawn in `body`.
pub fn reveal_element(element: &Element, items: &ScrollItems, scroll: &mut Scroll, body: Rect) {
    let marker = element.marker();
    scroll.seek(items, body.height.into(), Seek::Nearest, |row| row.to_string().contains(&marker));
}

/// For a pane's heading, such as ` · tab 1/2 · shop.example/kettles`.
pub fn page_location(page: &Observation) -> Span<'static> {
    let address = page.url.trim_start_matches("https://").trim_start_matches("http://").trim_end_matches('/');
    let tab = (page.tabs.len() > 1).then(|| format!("tab {}/{} · ", page.tab, page.tabs.len()));
    let screen = (page.screen.1 > 1).then(|| format!(" · screen {}/{}", page.screen.0, page.screen.1));
    span(format!(" · {}{address}{}", tab.unwrap_or_default(), screen.unwrap_or_default()), DIM)
}

/// A list that draws itself again gives the same rows new tags.
fn without_tags(mut line: &str) -> String {
    let mut text = String::new();
    while let Some((before, tag, _)) = first_tag(line) {
        text += before;
        line = &line[before.len() + tag.len()..];
    }
    text + line
}

fn rows(line: &str, is_changed: bool, marked: Option<&Element>, width: usize) -> Vec<Row> {
    let text = if line.starts_with('#') && line.trim_start_matches('#').starts_with(' ') { BOLD } else { PLAIN };
    let mut spans = Vec::from_iter(is_changed.then(|| span(CHANGED_SIGN, ACCENT)));
    let mut rest = line;
    while let Some((before, tag, style)) = first_tag(rest) {
        spans.push(span(before, text));
        rest = &rest[before.len() + tag.len()..];
        match marked.filter(|element| element.marker() == tag) {
            Some(element) => {
                let label = format!(" {}", element.label);
                let label = if rest.starts_with(&label) && first_tag(&label).is_none() { &label } else { "" };
                spans.push(span(format!("▶{tag}{label}"), MARKED));
                rest = &rest[label.len()..];
            }
            None => spans.push(span(tag, style)),
        }
    }
    spans.push(span(rest, text));
    wrap(&spans, width)
}

/// The text before the first tag, the tag, and its colour. Forged tags were defused with the page's text.
fn first_tag(text: &str) -> Option<(&str, &str, Style)> {
    text.match_indices('[').find_map(|(at, _)| {
        let kinds = [("[@", ACCENT), ("[#", GOOD), ("[$", WAITING)];
        let (number, style) = kinds.iter().find_map(|(sign, style)| Some((text[at..].strip_prefix(sign)?, *style)))?;
        let digits = number.find(|c: char| !c.is_ascii_digit()).filter(|&n| n > 0 && number[n..].starts_with(']'))?;
        Some((&text[..at], &text[at..at + digits + 3], style))
    })
}
