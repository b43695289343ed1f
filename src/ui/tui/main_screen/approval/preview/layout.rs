//! Fits a preview's rows to a width. While its columns fit, each item is one line. Past that, an item's fields stand
//! under it, so that no change is ever off to the side.

use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::PreviewTable;
use crate::{
    gate::{ChangeTable, ShownField, or_empty},
    ui::{
        describe::{changed_parts, preview::row_remark},
        tui::widgets::{ACCENT, ARROW, BAD, BOLD, DIM, GOOD, NEW, OLD, PLAIN, Row, clip, fit, span, spans_width},
    },
};

const GAP: usize = 2;
/// Between columns, where there is room.
const WIDE_GAP: usize = 4;
/// A label, or one side of a change, is not cut to less than this.
const MIN_TEXT: usize = 14;
const MAX_LABEL: usize = 44;
const MAX_HEADING: usize = 24;
/// Fields under an item start at multiples of about this.
const STOP: usize = 22;

/// The widths of a column's longest values.
#[derive(Clone, Default)]
pub struct ColumnSize {
    old: usize,
    new: usize,
    /// Two values that differ, against which a long value shows its own part.
    samples: Vec<String>,
}

pub struct TableLayout {
    width: usize,
    digits: usize,
    gap: usize,
    /// The labels' width and then each column's. Absent if fields stand under their item.
    columns: Option<Vec<usize>>,
}

impl ColumnSize {
    pub fn all(table: &ChangeTable) -> Vec<Self> {
        let mut sizes = vec![Self::default(); table.columns.len()];
        for (column, field) in table.rows.iter().flatten() {
            let size = &mut sizes[*column];
            size.old = size.old.max(field.old.as_deref().map_or(0, |old| or_empty(old).width()));
            size.new = size.new.max(or_empty(&field.value).width());
            if size.samples.len() < 2 && !size.samples.contains(&field.value) {
                size.samples.push(field.value.clone());
            }
        }
        sizes
    }

    /// With neither side wider than `most`.
    fn width(&self, most: usize) -> usize {
        self.new.min(most) + if self.old > 0 { self.old.min(most) + ARROW.width() } else { 0 }
    }

    /// The room for the old value in a cell of `width`, so that a column's arrows line up.
    fn old_room(&self, width: usize) -> usize {
        let room = width.saturating_sub(ARROW.width());
        self.old.min((room / 2).max(room.saturating_sub(self.new)))
    }
}

impl TableLayout {
    /// The cursor's mark, the checkbox and the number.
    fn lead(&self) -> usize {
        usize::from(super::CHECKBOX_COLUMNS) + self.digits + 1
    }
}

impl PreviewTable {
    pub(super) fn layout(&self, width: usize) -> TableLayout {
        let digits = self.rows[self.rows.len() - 1].item.to_string().len();
        let mut layout = TableLayout { width, digits, gap: GAP, columns: None };
        let label = self.rows.iter().map(|row| row.label.width()).max().unwrap_or(0).clamp("Item".len(), MAX_LABEL);
        let columns = self.table.columns.iter().zip(&self.sizes).map(|(column, size)| {
            let heading = column.label.width();
            (size.width(MIN_TEXT).max(heading.min(MIN_TEXT)), size.width(width).max(heading.min(MAX_HEADING)))
        });
        let (mut widths, wanted): (Vec<_>, Vec<_>) = [(label.min(MIN_TEXT), label)].into_iter().chain(columns).unzip();
        let used = layout.lead() + widths.iter().sum::<usize>() + GAP * self.sizes.len();
        let Some(spare) = width.checked_sub(used) else { return layout };
        for _ in 0..spare {
            let cut = widths.iter_mut().zip(&wanted).filter(|(width, wanted)| **width < **wanted);
            cut.map(|(width, _)| width).min().into_iter().for_each(|width| *width += 1);
        }
        if layout.lead() + widths.iter().sum::<usize>() + WIDE_GAP * self.sizes.len() <= width {
            layout.gap = WIDE_GAP;
        }
        layout.columns = Some(widths);
        layout
    }

    pub(super) fn heading(&self, layout: &TableLayout) -> Option<Row> {
        let labels = ["Item"].into_iter().chain(self.table.columns.iter().map(|column| column.label.as_str()));
        let cells = labels.zip(layout.columns.as_ref()?).map(|(label, width)| {
            fit(&[Span::styled(clip(&[span(label, PLAIN)], *width).to_string(), BOLD.underlined())], width + layout.gap)
                .spans
        });
        Some([vec![" ".repeat(layout.lead()).into()]].into_iter().chain(cells).flatten().collect())
    }

    pub(super) fn item_rows(&self, index: usize, layout: &TableLayout) -> Vec<Row> {
        let (row, is_ticked, is_cursor) = (&self.rows[index], self.is_ticked(index), index == self.cursor);
        let lead = vec![
            span(if is_cursor { "▶ " } else { "  " }, ACCENT.bold()),
            if is_ticked { span("[✓]", GOOD) } else { span("[ ]", PLAIN) },
            span(format!(" {:>1$} ", row.item, layout.digits), DIM),
        ];
        let label = span(&row.label, if is_cursor { ACCENT.bold() } else { PLAIN });
        let remark = row_remark(row).map(|remark| match row.problem.is_some() || row.sent_before {
            true => vec![span(format!("! {remark}"), BAD)],
            false => vec![span(remark, DIM)],
        });
        let gap = || vec![Span::raw(" ".repeat(layout.gap))];
        let (first, mut under) = match &layout.columns {
            Some(widths) if row.requests.is_empty() => {
                ([fit(&[label], widths[0]).spans, gap(), remark.unwrap_or_default()].concat(), Vec::new())
            }
            Some(widths) => (
                [fit(&[label], widths[0]).spans, self.cells(index, &widths[1..], layout.gap)].concat(),
                Vec::from_iter(remark.map(|remark| [vec![span("↳ ", DIM)], remark].concat())),
            ),
            None => {
                let first = [clip(&[label], MAX_LABEL).spans, gap(), remark.unwrap_or_default()].concat();
                (first, self.stacked(index, layout.width.saturating_sub(layout.lead() + GAP)))
            }
        };
        under.iter_mut().for_each(|line| line.insert(0, " ".repeat(layout.lead() + GAP).into()));
        let lines = [[lead, first].concat()].into_iter().chain(under);
        let mut rows: Vec<_> = lines.map(|line| clip(&line, layout.width)).collect();
        let is_cursors = |span: &Span| span.style == ACCENT.bold();
        for span in rows.iter_mut().flat_map(|row| &mut row.spans).filter(|span| !is_ticked && !is_cursors(span)) {
            span.style = DIM;
        }
        rows
    }

    fn cells(&self, index: usize, widths: &[usize], gap: usize) -> Vec<Span<'static>> {
        let cell = |(column, width): (usize, &usize)| {
            let field = self.table.rows[index].iter().find(|(other, _)| *other == column);
            let value =
                field.map_or_else(|| vec![span("–", DIM)], |(_, field)| self.value(column, field, *width, true));
            [vec![" ".repeat(gap).into()], fit(&value, *width).spans].concat()
        };
        widths.iter().enumerate().flat_map(cell).collect()
    }

    /// The fields of a row, each with its label, packed into lines of `width`.
    fn stacked(&self, index: usize, width: usize) -> Vec<Vec<Span<'static>>> {
        let stop = (width / (width / STOP).max(1)).max(1);
        let mut lines = Vec::<Vec<Span>>::new();
        for (column, field) in self.table.notable(index) {
            let mut cell = clip(&[span(&field.label, DIM)], MAX_HEADING).spans;
            cell.push(span(": ", DIM));
            cell.extend(self.value(*column, field, width.saturating_sub(spans_width(&cell)), false));
            let start = lines.last().map_or(width, |line| (spans_width(line) + GAP).next_multiple_of(stop));
            match lines.last_mut().filter(|_| start + spans_width(&cell) <= width) {
                Some(line) => *line = [fit(line, start).spans, cell].concat(),
                None => lines.push(cell),
            }
        }
        lines
    }

    /// With `is_aligned`, the old value is padded to the column's longest.
    fn value(&self, column: usize, field: &ShownField, width: usize, is_aligned: bool) -> Vec<Span<'static>> {
        let size = &self.sizes[column];
        let Some(old) = &field.old else {
            let other = size.samples.iter().find(|sample| **sample != field.value && field.value.width() > width);
            let own_part = other.and_then(|other| changed_parts(other, &field.value, width).into_iter().next());
            let text = own_part.map_or_else(|| field.value.clone(), |(_, own)| own);
            let is_left_alone = field.is_labelled && self.table.columns[column].is_changed;
            return clip(&[span(or_empty(&text), if is_left_alone { DIM } else { PLAIN })], width).spans;
        };
        let old_room = size.old_room(width);
        let new_room = width.saturating_sub(old_room + ARROW.width());
        let fits = old.width() <= old_room && field.value.width() <= new_room;
        let parts = changed_parts(old, &field.value, if fits { usize::MAX } else { old_room.min(new_room) });
        let (old, new) = &parts[0];
        let more = span(if parts.len() > 1 { format!(" +{} more", parts.len() - 1) } else { String::new() }, BOLD);
        let old = [span(or_empty(old), if old.is_empty() { DIM } else { OLD })];
        let old = if is_aligned { fit(&old, old_room) } else { clip(&old, old_room) };
        let new = clip(&[span(or_empty(new), NEW)], width.saturating_sub(old.width() + ARROW.width() + more.width()));
        [old.spans, vec![span(ARROW, DIM)], new.spans, vec![more]].concat()
    }
}
