//! A scrolling pane with a heading, and the search through it.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::{Frame, layout::Rect, text::Span};

use super::{
    borders::{draw_heading, draw_rows, padded},
    scroll::{Scroll, ScrollItems, Seek},
    text::{Row, find_matches, restyle, span},
    text_field::TextField,
    theme::{BAD, DIM, MATCH},
};

/// The pane carries a search out when it is next drawn, since only then is its width known.
#[derive(Default)]
pub struct PaneSearch {
    pub field: TextField,
    pending: Option<Seek>,
    has_no_match: bool,
}

impl PaneSearch {
    pub fn key(&mut self, key: KeyEvent) {
        self.pending = Some(match key.code {
            KeyCode::Enter | KeyCode::Down => Seek::Next,
            KeyCode::Up => Seek::Previous,
            _ => {
                self.field.key(key);
                Seek::Nearest
            }
        });
    }

    pub fn paste(&mut self, text: &str) {
        self.field.insert_one_line(text);
        self.pending = Some(Seek::Nearest);
    }
}

/// The part of a pane that is under its heading.
pub fn pane_body(area: Rect) -> Rect {
    padded(Rect { y: area.y + area.height.min(1), height: area.height.saturating_sub(1), ..area })
}

/// Draws a heading and the rows in view, and returns those rows.
pub fn draw_pane(
    frame: &mut Frame,
    area: Rect,
    title: &[Span],
    items: &ScrollItems,
    scroll: &mut Scroll,
    search: Option<&mut PaneSearch>,
) -> Vec<Row> {
    let body = pane_body(area);
    let query = search.as_ref().map(|search| search.field.text()).unwrap_or_default();
    let has_no_match = search.is_some_and(|search| {
        if let Some(seek) = search.pending.take() {
            let is_match = |row: &Row| !find_matches(row, &query).is_empty();
            search.has_no_match = !query.is_empty() && !scroll.seek(items, body.height.into(), seek, is_match);
        }
        search.has_no_match
    });
    let highlight = |row| match find_matches(&row, &query).as_slice() {
        [] => row,
        found => restyle(&row, found, MATCH),
    };
    let rows: Vec<_> = scroll.window(items, body.height.into()).into_iter().map(highlight).collect();
    draw_rows(frame, body, rows.clone());
    let note = match (has_no_match, scroll.more_above, scroll.more_below) {
        (true, ..) => Some(span("no match", BAD)),
        (_, true, true) => Some(span("↑↓", DIM)),
        (_, true, false) => Some(span("↑", DIM)),
        (_, false, true) => Some(span("↓", DIM)),
        (_, false, false) => None,
    };
    draw_heading(frame, area, title, note.as_slice());
    rows
}
