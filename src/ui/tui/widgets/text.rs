//! Fits styled text to a width in cells. All text from outside passes through here, and is made printable.

use std::ops::Range;

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use unicode_width::UnicodeWidthStr;

use super::theme::{ACCENT, BAD, DIM, PLAIN, WARNING};
use crate::protocol::{Level, printable};

pub type Row = Line<'static>;

/// Untrusted text on one line.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(printable(text.as_ref()).replace('\n', " "), style)
}

/// Untrusted text of any length. `lead` opens its first row, and the others are indented to match.
pub fn paragraph(lead: Span<'static>, text: &str, style: Style, width: usize) -> Vec<Row> {
    let room = width.saturating_sub(lead.width());
    let rows = printable(text).split('\n').flat_map(|line| wrap(&[Span::styled(line, style)], room)).collect();
    hang(lead, rows)
}

/// A paragraph with no lead.
pub fn text_rows(text: &str, style: Style, width: usize) -> Vec<Row> {
    paragraph("".into(), text, style, width)
}

/// A message from the program, marked with its level.
pub fn notice(level: Level, text: &str, width: usize) -> Vec<Row> {
    match level {
        Level::Info => {
            let lead = span("· ", DIM);
            let rows = text.split('\n').flat_map(|line| {
                let (dash, rest) = line.strip_prefix("- ").map_or(("", line), |item| ("- ", item));
                paragraph(dash.into(), rest, PLAIN, width.saturating_sub(lead.width()))
            });
            hang(lead.clone(), rows.collect())
        }
        Level::Warning => paragraph(span("! ", WARNING), text, PLAIN, width),
        Level::Error => paragraph(span("✗ ", BAD), text, BAD, width),
    }
}

/// One entry of a list to choose from.
pub fn list_row(name: &str, detail: &str, is_selected: bool, width: usize) -> Row {
    let (mark, style) = if is_selected { ("▶", ACCENT.bold()) } else { (" ", PLAIN) };
    clip(&[span(format!("{mark} {name}"), style), span(detail, DIM)], width)
}

pub fn spans_width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// Puts `lead` before the first row, and as much space before the others.
pub fn hang(lead: Span<'static>, mut rows: Vec<Row>) -> Vec<Row> {
    let indent = Span::raw(" ".repeat(lead.width()));
    for (index, row) in rows.iter_mut().enumerate() {
        row.spans.insert(0, if index == 0 { lead.clone() } else { indent.clone() });
    }
    rows
}

/// Breaks at spaces, and inside a word that is wider than a row. No character is dropped: the
/// space at a break stays at the end of its row, where it may overhang by one cell.
pub fn wrap(spans: &[Span], width: usize) -> Vec<Row> {
    let cells = graphemes(spans);
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0;
    // Where the row may break: just after its last space.
    let mut gap = 0;
    for (index, (symbol, _)) in cells.iter().enumerate() {
        let overhang = usize::from(*symbol == " ");
        while used + symbol.width() > width.max(1) + overhang && index > start {
            let end = if gap > start { gap } else { index };
            rows.push(joined(&cells[start..end]));
            start = end;
            used = cells[start..index].iter().map(|(symbol, _)| symbol.width()).sum();
        }
        used += symbol.width();
        // A tag stays on the row of its label.
        if *symbol == " " && cells[..index].last().is_none_or(|(before, _)| *before != "]") {
            gap = index + 1;
        }
    }
    rows.push(joined(&cells[start..]));
    rows
}

/// One line of plain text as several, for printing outside the app.
pub fn wrapped(line: &str, width: usize) -> Vec<String> {
    wrap(&[Span::raw(line)], width).iter().map(|row| row.to_string().trim_end().into()).collect()
}

/// Cuts to `width`, ending in `…` if anything was cut.
pub fn clip(spans: &[Span], width: usize) -> Row {
    let mut cells = graphemes(spans);
    let mut used: usize = cells.iter().map(|(symbol, _)| symbol.width()).sum();
    // The space that overhangs a wrapped row is no loss.
    if cells.pop_if(|(symbol, _)| used == width + 1 && *symbol == " ").is_some() {
        used = width;
    }
    if used > width {
        while used >= width
            && let Some((symbol, _)) = cells.pop()
        {
            used -= symbol.width();
        }
        cells.extend((width > 0).then(|| ("…", cells.last().map_or(Style::new(), |cell| cell.1))));
    }
    joined(&cells)
}

/// Cuts or pads to exactly `width`.
pub fn fit(spans: &[Span], width: usize) -> Row {
    let mut row = clip(spans, width);
    row.push_span(" ".repeat(width.saturating_sub(row.width())));
    row
}

/// The bytes of `row` that match `query`, in any letter case.
pub fn find_matches(row: &Row, query: &str) -> Vec<Range<usize>> {
    // Folding must keep every offset, so the rare letter whose lower case has another length stays as it is.
    let fold = |text: &str| -> String {
        text.chars()
            .map(|c| c.to_lowercase().next().filter(|low| low.len_utf8() == c.len_utf8()).unwrap_or(c))
            .collect()
    };
    if query.is_empty() {
        return Vec::new();
    }
    fold(&row.to_string()).match_indices(&fold(query)).map(|(at, found)| at..at + found.len()).collect()
}

/// Lays `style` over the given bytes of `row`.
pub fn restyle(row: &Row, ranges: &[Range<usize>], style: Style) -> Row {
    let mut cells = graphemes(&row.spans);
    let mut at = 0;
    for (symbol, own) in &mut cells {
        if ranges.iter().any(|range| range.contains(&at)) {
            *own = own.patch(style);
        }
        at += symbol.len();
    }
    joined(&cells)
}

fn graphemes<'a>(spans: &'a [Span]) -> Vec<(&'a str, Style)> {
    spans.iter().flat_map(|span| span.styled_graphemes(Style::new())).map(|cell| (cell.symbol, cell.style)).collect()
}

fn joined(cells: &[(&str, Style)]) -> Row {
    let runs = cells.chunk_by(|a, b| a.1 == b.1);
    runs.map(|run| Span::styled(run.iter().map(|cell| cell.0).collect::<String>(), run[0].1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_measures_cells() {
        for (text, width, rows) in [
            ("one two three", 7, &["one two ", "three"][..]),
            ("a bcdefgh", 4, &["a ", "bcde", "fgh"]),
            ("東京駅前", 5, &["東京", "駅前"]),
            ("東京", 0, &["東", "京"]),
            ("a [@1] Home", 9, &["a ", "[@1] Home"]),
            ("", 5, &[""]),
        ] {
            assert_eq!(wrap(&[text.into()], width).iter().map(Row::to_string).collect::<Vec<_>>(), rows);
        }
    }

    #[test]
    fn clipping_never_splits_a_wide_character() {
        assert_eq!(fit(&["東京駅前".into()], 6).to_string(), "東京… ");
        assert_eq!(clip(&["abc".into()], 0).to_string(), "");
        assert_eq!(fit(&wrap(&["one two".into()], 3)[0].spans, 3).to_string(), "one");
    }

    #[test]
    fn matches_in_any_case_have_the_offsets_of_the_row() {
        assert_eq!(find_matches(&"İ Émile émile".into(), "ÉMILE"), [3..9, 10..16]);
    }
}
