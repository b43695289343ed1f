//! The place where the user types, with whatever helps them just above it.

use std::time::Instant;

use ratatui::{Frame, layout::Rect, text::Span};

use super::{chrome::put, notice};
use crate::{
    protocol::{Action, Observation},
    ui::tui::{
        app::{App, commands, hidden},
        field::Field,
        keys::{Intent, hints, key_for, spell},
        text::{Row, clip, hang, paragraph, span},
        theme::{ACCENT, PLAIN, QUIET},
    },
};

const MOST_TYPED_ROWS: usize = 6;
const MOST_LISTED: usize = 7;

pub struct Prompt {
    pub above: Vec<Row>,
    rows: Vec<Row>,
    /// Row and column. There is none while the keys go elsewhere.
    cursor: Option<(usize, usize)>,
    is_empty: bool,
    /// For the footer.
    pub hints: Vec<Span<'static>>,
}

impl Prompt {
    pub fn new(label: &str, field: &Field, width: usize, hints: Vec<Span<'static>>) -> Self {
        let lead = span(format!("{label} › ").trim_start(), ACCENT.bold());
        let laid = field.lay_out(width.saturating_sub(lead.width()));
        let cursor = Some((laid.cursor.0, laid.cursor.1 + lead.width()));
        Self { above: Vec::new(), rows: hang(lead, laid.rows), cursor, is_empty: field.is_empty(), hints }
    }

    pub fn or_placeholder(mut self, text: &str) -> Self {
        if self.is_empty {
            self.rows[0].push_span(span(text, QUIET));
        }
        self
    }

    pub fn height(&self) -> usize {
        self.above.len() + self.rows.len().min(MOST_TYPED_ROWS)
    }

    pub fn draw(self, frame: &mut Frame, area: Rect) {
        let typed = self.rows.len().min(MOST_TYPED_ROWS).min(area.height.into());
        let above = usize::from(area.height) - typed;
        let skip = self.cursor.map_or(0, |(row, _)| (row + 1).saturating_sub(typed));
        put(frame, area, self.above.into_iter().take(above).chain(self.rows.into_iter().skip(skip)));
        if let Some((row, column)) = self.cursor.filter(|_| !area.is_empty()) {
            let column = column.min(usize::from(area.width) - 1);
            frame.set_cursor_position((area.x + column as u16, area.y + (above + row - skip) as u16));
        }
    }
}

/// The message box.
pub fn message(app: &App, width: usize, now: Instant) -> Prompt {
    let (armed, listed) = (app.is_armed(now), app.completions());
    let keys = match app.pane() {
        _ if !app.overlays.is_empty() => Vec::new(),
        Some(_) => hints(&[Intent::Search, Intent::Zoom, Intent::NextPane, Intent::Help]),
        None if !listed.is_empty() => spell(&[("Tab", "complete"), (&key_for(Intent::Send), "run")]),
        None if app.secret_for().is_some() && app.draft.field.is_empty() => {
            spell(&[(&key_for(Intent::Send), "skip"), (&key_for(Intent::TakeOver), "take over")])
        }
        None if app.secret_for().is_some() => hints(&[Intent::Send]),
        None if !app.draft.field.is_empty() => hints(&[Intent::Send, Intent::NewLine]),
        None if app.run.paused || app.run.question.is_some() => hints(&[Intent::Commands, Intent::Pick, Intent::Help]),
        None if app.is_busy() => hints(&[Intent::Escape, Intent::TakeOver, Intent::NextMode, Intent::Help]),
        None if !app.run.steps.is_empty() => hints(&[Intent::Commands, Intent::NextPane, Intent::Debug, Intent::Help]),
        None => hints(&[Intent::Commands, Intent::NextPane, Intent::NextMode, Intent::Help]),
    };
    let dotted = app.draft_secret().map(|from| app.draft.field.hiding(Some(from)));
    let field = dotted.as_ref().unwrap_or(&app.draft.field);
    let label = if app.secret_for().is_some() { "Secret" } else { "" };
    let mut prompt = Prompt::new(label, field, width, keys).or_placeholder(match app.pane() {
        Some(_) if app.enter_picks() => "Enter to pick an element, or click one",
        Some(_) => "Enter to write a message",
        None if armed => "Tab to write a message",
        None if app.secret_for().is_some() => "Type or paste it",
        None if app.run.question.is_some() => "Type your answer",
        None if app.run.paused => "Type an action, such as /click 12, or a message for the agent",
        None if app.waits_for_caller() => "Type a message for the MCP client, or an action",
        None if app.run.running_task().is_some() => "Type to steer the next step",
        None if app.run.setup.is_some() => "Type an action, such as /click 12",
        None if app.run.tasks.is_empty() => "Type a task",
        None => "Ask a follow-up, or give a new task",
    });
    if armed || app.pane().is_some() || !app.overlays.is_empty() {
        prompt.cursor = None;
        prompt.rows.iter_mut().flat_map(|row| &mut row.spans).for_each(|span| span.style = QUIET);
    }
    prompt.above = match &app.flash {
        Some((level, text)) => notice(*level, text, width),
        None if !listed.is_empty() => list(&listed, app.draft.selected, width),
        None if let Some(origin) = app.secret_for() => {
            let text = format!("Only for {origin}. The model never sees it, and it is not stored.");
            paragraph(span("→ ", ACCENT), &text, PLAIN, width)
        }
        None => explain(app, width),
    };
    prompt
}

/// Names the element that a typed action would hit.
pub fn would_do(action: &Action, page: Option<&Observation>, width: usize) -> Vec<Row> {
    let element = action.target().and_then(|tag| page?.element(tag)).filter(|element| !element.context.is_empty());
    let context = element.map(|element| format!(" in \"{}\"", element.context)).unwrap_or_default();
    paragraph(span("→ ", ACCENT), &(action.describe(page) + &context), PLAIN, width)
}

fn list(entries: &[commands::Entry], selected: usize, width: usize) -> Vec<Row> {
    let row = |(index, entry): (usize, &commands::Entry)| {
        let (mark, style) = if index == selected { ("▶", ACCENT.bold()) } else { (" ", PLAIN) };
        clip(&[span(format!("{mark} /{:22} ", entry.usage), style), span(entry.about, QUIET)], width)
    };
    entries.iter().enumerate().skip((selected + 1).saturating_sub(MOST_LISTED)).take(MOST_LISTED).map(row).collect()
}

/// For a command being typed: what it would do, or else its form.
fn explain(app: &App, width: usize) -> Vec<Row> {
    let (text, page) = (app.draft.text(), app.run.page.as_deref());
    let Some(line) = commands::line(&text) else { return Vec::new() };
    if let Ok(action) = commands::action(line, page) {
        return would_do(&if hidden::hides(&action, page) { hidden::dotted(action) } else { action }, page, width);
    }
    let entry = commands::all().find(|entry| line.split_whitespace().next() == Some(entry.name));
    entry.map_or_else(Vec::new, |entry| list(&[entry], 1, width))
}
