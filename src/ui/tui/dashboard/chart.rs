//! Charts and figures as rows of text, so that the same ones serve the screen and a printed report.

use ratatui::{style::Style, text::Span};

use crate::ui::{
    text::with_commas,
    tui::widgets::{BOLD, DIM, PLAIN, Row, WAITING, clip, fit, span},
};

const BLOCKS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const MAX_COLUMN_WIDTH: usize = 9;

/// How a series of values is laid across a width.
#[derive(Clone, Copy)]
pub struct Grid {
    pub width: usize,
    /// Values that share a column, which shows the largest.
    pub shared: usize,
    /// Cells for a column, with the gap after it.
    pub cells: usize,
}

impl Grid {
    pub fn new(count: usize, width: usize) -> Self {
        let shared = count.div_ceil(width.max(1)).max(1);
        Self { width, shared, cells: (width / count.div_ceil(shared).max(1)).clamp(1, MAX_COLUMN_WIDTH) }
    }

    /// `height` rows of columns. An unknown value shows as `?`, and anything above zero has some height.
    pub fn columns(self, values: &[Option<u64>], height: usize, chosen: Option<usize>, style: Style) -> Vec<Row> {
        let peaks: Vec<_> = values.chunks(self.shared).map(|shared| shared.iter().copied().max().flatten()).collect();
        // The tallest stops short of the top, or it would run into the chart above.
        let max = peaks.iter().copied().max().flatten().unwrap_or(0);
        let room = (height * 8).saturating_sub(2);
        let row = |level: usize| {
            let column = |(at, peak): (usize, &Option<u64>)| {
                let style = if chosen.is_some_and(|chosen| chosen / self.shared == at) { WAITING } else { style };
                let (symbol, style) = match (peak, level) {
                    (None, 0) => ("?", PLAIN),
                    (Some(0), 0) => ("_", DIM),
                    _ => (BLOCKS[scaled(peak.unwrap_or(0), max, room).saturating_sub(level * 8).min(8)], style),
                };
                Span::styled(format!("{:1$}", symbol.repeat(self.filled_width()), self.cells), style)
            };
            fit(&peaks.iter().enumerate().map(column).collect::<Vec<_>>(), self.width)
        };
        (0..height).rev().map(row).collect()
    }

    /// Labels under as many columns as have room, and `▲` under the chosen one.
    pub fn axis(self, count: usize, chosen: Option<usize>, label: impl Fn(usize) -> String) -> Row {
        let start = |index: usize| index / self.shared * self.cells;
        let mark = chosen.map(|chosen| start(chosen) + (self.filled_width() - 1) / 2);
        let mut line = String::new();
        for index in (0..count).step_by(self.shared) {
            let text = label(index);
            let at = start(index) + self.filled_width().saturating_sub(text.len()) / 2;
            let is_clear = mark.is_none_or(|mark| mark + 1 < at || at + text.len() < mark);
            if (line.is_empty() || line.len() + 2 <= at) && at + text.len() <= self.width && is_clear {
                line = format!("{line:at$}{text}");
            }
        }
        let line = format!("{line:0$}", self.width);
        match mark.and_then(|mark| Some((line.get(..mark)?, line.get(mark + 1..)?))) {
            Some((before, after)) => vec![span(before, DIM), span("▲", WAITING), span(after, DIM)].into(),
            None => span(line, DIM).into(),
        }
    }

    fn filled_width(self) -> usize {
        (self.cells - 1).max(1)
    }
}

/// `value` of `max` as a bar in exactly `width` cells. Full blocks would merge with the bar in the next row.
pub fn bar(value: u64, max: u64, width: usize, style: Style) -> Span<'static> {
    let filled_width = match scaled(value, max, width * 2) {
        1 => "▏".into(),
        _ => "▆".repeat(scaled(value, max, width)),
    };
    Span::styled(format!("{filled_width:width$}"), style)
}

/// Like a bar, and shows the room that is left.
pub fn gauge(value: u64, max: u64, width: usize, style: Style) -> Vec<Span<'static>> {
    let full = scaled(value, max, width);
    vec![Span::styled("━".repeat(full), style.bold()), Span::styled("┄".repeat(width - full), DIM)]
}

fn scaled(value: u64, max: u64, room: usize) -> usize {
    let exact = (u128::from(value) * room as u128 + u128::from(max / 2)).checked_div(max.into()).unwrap_or(0);
    (exact.min(room as u128) as usize).max(usize::from(value > 0)).min(room)
}

/// A title on a line that runs to `width`.
pub fn heading(title: &str, note: &str, width: usize) -> Row {
    let note = if note.is_empty() { String::new() } else { format!(" · {note}") };
    let mut row = clip(&[span(title, BOLD), span(note, DIM)], width);
    if let Some(rest) = width.checked_sub(row.width() + 1) {
        row.push_span(Span::styled(format!(" {}", "─".repeat(rest)), DIM));
    }
    row
}

/// Two blocks of rows, with the right one starting at the column `at`.
pub fn beside(left: Vec<Row>, right: Vec<Row>, at: usize) -> Vec<Row> {
    let count = left.len().max(right.len());
    let padded = |rows: Vec<Row>| rows.into_iter().chain(std::iter::repeat(Row::default()));
    let joined =
        padded(left).zip(padded(right)).map(|(left, right)| [fit(&left.spans, at).spans, right.spans].concat());
    joined.take(count).map(Row::from).collect()
}

/// Figures with a word each, such as `12 steps`, as many as fit.
pub fn figures(figures: impl IntoIterator<Item = (String, String)>, width: usize) -> Row {
    let mut row = Row::default();
    for (figure, words) in figures {
        let gap = if row.spans.is_empty() { "" } else { "   " };
        let more = Row::from(vec![span(gap, PLAIN), span(figure, BOLD), span(format!(" {words}"), PLAIN)]);
        if row.width() + more.width() <= width {
            row.extend(more.spans);
        }
    }
    row
}

/// `950`, `12.3k`, `4.56M`.
pub fn short(count: u64) -> String {
    match count {
        0..10_000 => with_commas(count),
        10_000..99_950 => format!("{:.1}k", count as f64 / 1e3),
        99_950..999_500 => format!("{:.0}k", count as f64 / 1e3),
        999_500..99_995_000 => format!("{:.2}M", count as f64 / 1e6),
        99_995_000..999_500_000 => format!("{:.0}M", count as f64 / 1e6),
        _ => format!("{:.2}G", count as f64 / 1e9),
    }
}

/// Shows neither 0% nor 100% for what is not exactly that.
pub fn percent(part: u64, whole: u64) -> String {
    match (u128::from(part) * 100 + u128::from(whole / 2)).checked_div(whole.into()) {
        None => "–".into(),
        Some(0) if part > 0 => "<1%".into(),
        Some(100) if part < whole => "99%".into(),
        Some(percent) => format!("{percent}%"),
    }
}

pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0 => format!("{millis} ms"),
        1..60 => format!("{:.1} s", millis as f64 / 1e3),
        seconds @ 60..3600 => format!("{} m {:02} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {:02} m", seconds / 3600, seconds / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_to_scale() {
        let draw = |values: &[Option<u64>], width| {
            let rows = Grid::new(values.len(), width).columns(values, 2, None, PLAIN);
            rows.iter().map(Row::to_string).collect::<Vec<_>>()
        };
        let values = [Some(1400), Some(700), Some(1), Some(0), None];
        assert_eq!(draw(&values, 5), ["▆    ", "█▇▁_?"]);
        assert_eq!(draw(&values, 3), ["▆  ", "█▁?"]);
    }

    #[test]
    fn a_bar_tells_nothing_from_little() {
        assert_eq!(
            [0, 1, 60, 100].map(|value| bar(value, 100, 5, PLAIN).content),
            ["     ", "▏    ", "▆▆▆  ", "▆▆▆▆▆"]
        );
    }

    #[test]
    fn a_percentage_is_0_or_100_only_when_exact() {
        assert_eq!([(1, 999), (998, 999), (0, 0)].map(|(part, whole)| percent(part, whole)), ["<1%", "99%", "–"]);
    }
}
