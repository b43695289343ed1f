//! The line where the user types, with rows of help above it.

use ratatui::{Frame, layout::Rect, text::Span};

use super::{
    borders::draw_rows,
    text::{Row, hang, paragraph, span},
    text_field::{FieldLayout, TextField},
    theme::{ACCENT, DIM, PLAIN},
};
use crate::protocol::{Action, Observation};

const MAX_TEXT_ROWS: usize = 6;

pub struct InputLine {
    pub above: Vec<Row>,
    rows: Vec<Row>,
    /// Row and column. There is none while the keys go elsewhere.
    cursor: Option<(usize, usize)>,
    is_empty: bool,
    /// It takes as many rows as the screen has.
    pub is_tall: bool,
    /// For the footer.
    pub hints: Vec<Span<'static>>,
}

impl InputLine {
    pub fn new(label: &str, field: &TextField, width: usize, hints: Vec<Span<'static>>) -> Self {
        let lead = span(format!("{label} › ").trim_start(), ACCENT.bold());
        let layout = field.lay_out(width.saturating_sub(lead.width()));
        let cursor = Some((layout.cursor.0, layout.cursor.1 + lead.width()));
        Self {
            above: Vec::new(),
            rows: hang(lead, layout.rows),
            cursor,
            is_empty: field.is_empty(),
            is_tall: false,
            hints,
        }
    }

    pub fn tall(FieldLayout { rows, cursor }: FieldLayout, hints: Vec<Span<'static>>) -> Self {
        Self { above: Vec::new(), rows, cursor: Some(cursor), is_empty: false, is_tall: true, hints }
    }

    pub fn or_placeholder(mut self, text: &str) -> Self {
        if self.is_empty {
            self.rows[0].push_span(span(text, DIM));
        }
        self
    }

    /// Dims it and hides the cursor, while the keys go elsewhere.
    pub fn unfocus(&mut self) {
        self.cursor = None;
        self.rows.iter_mut().flat_map(|row| &mut row.spans).for_each(|span| span.style = DIM);
    }

    pub fn height(&self) -> usize {
        self.above.len() + self.text_height()
    }

    fn text_height(&self) -> usize {
        if self.is_tall { self.rows.len() } else { self.rows.len().min(MAX_TEXT_ROWS) }
    }

    pub fn draw(self, frame: &mut Frame, area: Rect) {
        let typed = self.text_height().min(area.height.into());
        let above = usize::from(area.height) - typed;
        let below = if self.is_tall { typed.saturating_sub(1) / 2 } else { 0 };
        let skip = self.cursor.map_or(0, |(row, _)| (row + 1 + below).min(self.rows.len()).saturating_sub(typed));
        draw_rows(frame, area, self.above.into_iter().take(above).chain(self.rows.into_iter().skip(skip)));
        if let Some((row, column)) = self.cursor.filter(|_| !area.is_empty()) {
            let column = column.min(usize::from(area.width) - 1);
            frame.set_cursor_position((area.x + column as u16, area.y + (above + row - skip) as u16));
        }
    }
}

/// Names the element that a typed action would hit.
pub fn action_preview(action: &Action, page: Option<&Observation>, width: usize) -> Vec<Row> {
    let element = action.target().and_then(|tag| page?.element(tag)).filter(|element| !element.context.is_empty());
    let context = element.map(|element| format!(" in \"{}\"", element.context)).unwrap_or_default();
    paragraph(span("→ ", ACCENT), &(action.describe(page) + &context), PLAIN, width)
}
