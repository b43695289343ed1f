//! The conversation.

use ratatui::style::Style;

use super::status::spent;
use crate::{
    protocol::{Level, Status},
    store::run_state::{ChatEntry, RunState, Sources, Totals},
    ui::tui::{
        keys::{Intent, key_for},
        markdown,
        scroll::Items,
        text::{Row, counted, hang, paragraph, span},
        theme::{ACCENT, BAD, DUE, GOOD, PLAIN, QUIET, STRONG, WARNING},
    },
};

/// Every entry is indented by its sign and a space.
const INDENT: usize = 2;

pub fn items(run: &RunState, width: usize) -> Items<'_> {
    let rows = move |index: usize| match run.chat.get(index) {
        Some(entry @ ChatEntry::Person { .. }) if index > 0 => [vec![Row::default()], rows(entry, width)].concat(),
        Some(entry) => rows(entry, width),
        None if !run.streamed.trim().is_empty() => said("• ", QUIET, &run.streamed, width),
        None if run.tasks.is_empty() && run.steps.is_empty() => welcome(run, width),
        None => Vec::new(),
    };
    Items { count: run.chat.len() + 1, rows: Box::new(rows) }
}

pub fn notice(level: Level, text: &str, width: usize) -> Vec<Row> {
    match level {
        Level::Info => {
            let rows = text.split('\n').flat_map(|line| {
                let (lead, rest) = line.strip_prefix("- ").map_or(("", line), |item| ("- ", item));
                paragraph(lead.into(), rest, PLAIN, width.saturating_sub(INDENT))
            });
            hang(span("· ", QUIET), rows.collect())
        }
        Level::Warning => paragraph(span("! ", WARNING), text, PLAIN, width),
        Level::Error => paragraph(span("✗ ", BAD), text, BAD, width),
    }
}

fn rows(entry: &ChatEntry, width: usize) -> Vec<Row> {
    match entry {
        ChatEntry::Person { text, pending: false } => paragraph(span("› ", ACCENT.bold()), text, STRONG, width),
        ChatEntry::Person { text, pending: true } => {
            paragraph(span("› ", QUIET), &format!("{text} (pending)"), QUIET, width)
        }
        ChatEntry::Remark(text) => said("• ", QUIET, text, width),
        ChatEntry::Note(text) => paragraph(span("• ", QUIET), &format!("Noted: {text}"), QUIET, width),
        ChatEntry::Question(text) => said("? ", DUE.bold(), text, width),
        ChatEntry::Answer { status, text, totals, sources } => answer(*status, text, totals, sources, width),
        ChatEntry::Notice(level, text) => notice(*level, text, width),
        ChatEntry::Report(worker) => super::workers::report(worker, width),
    }
}

fn said(sign: &str, style: Style, text: &str, width: usize) -> Vec<Row> {
    hang(span(sign, style), markdown::render(text, width.saturating_sub(INDENT)))
}

fn answer(status: Status, text: &str, totals: &Totals, sources: &Sources, width: usize) -> Vec<Row> {
    let (mut rows, word) = match status {
        Status::Done => (said("✓ ", GOOD, text, width), "done"),
        Status::Failed => (said("✗ ", BAD, text, width), "failed"),
        Status::Stalled => (notice(Level::Warning, text, width), "stalled"),
        Status::Limit => (notice(Level::Warning, text, width), "limit reached"),
        Status::Error => (notice(Level::Error, text, width), "error"),
        Status::Interrupted => (notice(Level::Info, text, width), "stopped"),
    };
    if text.trim().is_empty() {
        rows.clear();
    }
    for source in &sources.pages {
        rows.extend(paragraph(span("  ↳ ", QUIET), &source.line(), QUIET, width));
    }
    rows.extend(sources.warning().iter().flat_map(|warning| notice(Level::Warning, warning, width)));
    let bill = format!("{word} · {} · {}", counted(totals.steps.into(), "step"), spent(totals));
    rows.extend(paragraph("  ".into(), &bill, QUIET, width));
    rows
}

fn welcome(run: &RunState, width: usize) -> Vec<Row> {
    let help = format!("Press {} for the keys.", key_for(Intent::Help));
    let lines = if run.setup.is_some() {
        [
            ("There is no model yet, so you drive.", STRONG),
            ("Open a page with /navigate example.com, then act on its tags: /click 12, /type 3 kettle.", PLAIN),
            ("/model offers a model again.", QUIET),
        ]
    } else {
        [
            ("What should the browser do?", STRONG),
            ("Type a task below, such as: find the cheapest steel kettle on this site.", PLAIN),
            (
                if run.page.as_ref().is_some_and(|page| page.url != "about:blank") {
                    &help
                } else {
                    "For a shop to practise on, run `webagent-tui demo`."
                },
                QUIET,
            ),
        ]
    };
    let gap = (!run.chat.is_empty()).then(Row::default);
    gap.into_iter()
        .chain(lines.into_iter().flat_map(|(text, style)| paragraph("".into(), text, style, width)))
        .collect()
}
