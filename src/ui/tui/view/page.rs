//! The page as the model reads it, with its tags coloured and one element marked.

use ratatui::{layout::Rect, style::Style, text::Span};
use unicode_width::UnicodeWidthStr;

use crate::{
    protocol::{Element, Observation, Phase, Tag},
    store::run_state::RunState,
    ui::tui::{
        scroll::Items,
        text::{Row, paragraph, span, wrap},
        theme::{ACCENT, DUE, GOOD, MARKED, PLAIN, QUIET, STRONG},
    },
};

pub fn items<'a>(run: &RunState, lines: &'a [String], marked: Option<&'a Element>, width: usize) -> Items<'a> {
    let empty = match run.page.as_deref() {
        None if run.phase == Phase::Launching && run.crew.shown == 0 => "Starting the browser…",
        Some(page) if page.url != "about:blank" || !page.lines.is_empty() || page.dialog.is_some() => {
            return Items { count: lines.len(), rows: Box::new(move |index| rows(&lines[index], marked, width)) };
        }
        _ if run.crew.shown != 0 => "This one has no page open.",
        _ => "No page is open. Give a task, or open one with /navigate.",
    };
    Items { count: 1, rows: Box::new(move |_| paragraph("".into(), empty, QUIET, width)) }
}

/// Such as `tab 1/2 · shop.example/kettles`. The address comes last, since it may be cut.
pub fn place(page: &Observation) -> String {
    let address = page.url.trim_start_matches("https://").trim_start_matches("http://").trim_end_matches('/');
    let tab = (page.tabs.len() > 1).then(|| format!("tab {}/{} · ", page.tab, page.tabs.len()));
    let screen = (page.screen.1 > 1).then(|| format!(" · screen {}/{}", page.screen.0, page.screen.1));
    format!("{}{address}{}", tab.unwrap_or_default(), screen.unwrap_or_default())
}

/// The cells that each tag and its label take, where `row` is drawn at `line`.
pub fn tags(page: &Observation, row: &Row, line: Rect) -> Vec<(Rect, Tag)> {
    let (text, mut tags) = (row.to_string(), Vec::new());
    let mut rest = text.as_str();
    while let Some((before, marker, _)) = first_tag(rest) {
        let x = text[..text.len() - rest.len() + before.len()].width() as u16;
        rest = &rest[before.len() + marker.len()..];
        let Some(element) = page.elements.iter().find(|element| element.marker() == marker) else { continue };
        let room = first_tag(rest).map_or(rest, |(label, ..)| label).width();
        let width = marker.len() + room.min(element.label.width() + if element.checked.is_some() { 5 } else { 1 });
        tags.push((Rect { x: line.x + x, width: width as u16, ..line }, element.tag));
    }
    tags
}

fn rows(line: &str, marked: Option<&Element>, width: usize) -> Vec<Row> {
    let text = if line.starts_with('#') && line.trim_start_matches('#').starts_with(' ') { STRONG } else { PLAIN };
    let (mut spans, mut rest): (Vec<Span>, _) = (Vec::new(), line);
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
        let kinds = [("[@", ACCENT), ("[#", GOOD), ("[$", DUE)];
        let (number, style) = kinds.iter().find_map(|(sign, style)| Some((text[at..].strip_prefix(sign)?, *style)))?;
        let digits = number.find(|c: char| !c.is_ascii_digit()).filter(|&n| n > 0 && number[n..].starts_with(']'))?;
        Some((&text[..at], &text[at..at + digits + 3], style))
    })
}
