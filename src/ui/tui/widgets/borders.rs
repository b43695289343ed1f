//! Headings, dividers, boxes and windows. Everything here is safe at any size, down to nothing.

use ratatui::{
    Frame,
    layout::{Constraint, Margin, Rect},
    style::Style,
    text::Span,
    widgets::{Block, BorderType, Clear, Padding},
};

use super::{
    text::{Row, clip, span},
    theme::{ACCENT, BOLD, DIM},
};

/// Draws as many of `rows` as fit.
pub fn draw_rows(frame: &mut Frame, area: Rect, rows: impl IntoIterator<Item = Row>) {
    for (line, row) in area.intersection(frame.area()).rows().zip(rows) {
        frame.buffer_mut().set_line(line.x, line.y, &row, line.width);
    }
}

pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// A horizontal line with words at either end.
pub fn draw_heading(frame: &mut Frame, area: Rect, left: &[Span], right: &[Span]) {
    let width = usize::from(area.width);
    let right = spaced(right, width / 2);
    let left = spaced(left, width.saturating_sub(right.width() + 2));
    let line = |cells: usize| vec![Span::styled("─".repeat(cells), DIM)];
    let between = line(width.saturating_sub(left.width() + right.width() + 2));
    draw_rows(frame, area, [[line(1), left.spans, between, right.spans, line(1)].concat().into()]);
}

/// A vertical line in the column to the left of `area`, which starts with the symbol `top`.
pub fn draw_divider(frame: &mut Frame, area: Rect, top: &'static str) {
    let line = std::iter::once(top).chain(std::iter::repeat("│")).map(|symbol| Row::styled(symbol, DIM));
    draw_rows(frame, Rect { x: area.x - 1, width: 1, ..area }, line);
}

/// Draws a box with a title above and hints below, and returns its inside.
pub fn draw_box(frame: &mut Frame, area: Rect, border: Style, title: &[Span], hints: &[Span]) -> Rect {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(border).padding(Padding::horizontal(1));
    let inside = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    let edges = area.inner(Margin::new(2, 0));
    for (edge, words) in [(edges.rows().next(), title), (edges.rows().next_back(), hints)] {
        let Some(edge) = edge else { continue };
        let words = spaced(words, edge.width.into());
        frame.render_widget(Clear, Rect { width: words.width() as u16, ..edge });
        draw_rows(frame, edge, [words]);
    }
    inside
}

fn spaced(words: &[Span], width: usize) -> Row {
    if words.is_empty() || width < 3 {
        return Row::default();
    }
    [vec![" ".into()], clip(words, width - 2).spans, vec![" ".into()]].concat().into()
}

/// A box in the middle of the screen, as tall as its content.
pub struct Window {
    area: Rect,
}

impl Window {
    pub fn new(screen: Rect, width: u16) -> Self {
        Self { area: screen.centered_horizontally(Constraint::Length(width)) }
    }

    pub fn inner_width(&self) -> usize {
        self.area.width.saturating_sub(4).into()
    }

    pub fn max_rows(&self) -> usize {
        self.area.height.saturating_sub(2).into()
    }

    pub fn draw(&self, frame: &mut Frame, title: &str, hints: Vec<Span>, rows: usize) -> Rect {
        let area = self.area.centered_vertically(Constraint::Length(rows.min(self.max_rows()) as u16 + 2));
        draw_box(frame, area, ACCENT, &[span(title, BOLD)], &hints)
    }
}
