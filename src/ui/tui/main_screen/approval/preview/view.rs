//! Draws a preview: where it sends, the rows in view or the one that is open, and what it does not show.

use ratatui::{layout::Rect, text::Span};

use super::{PreviewTable, layout::TableLayout};
use crate::{
    protocol::shorten,
    ui::{
        describe::preview::{LATER_REQUESTS, row_remark, warnings},
        text::{plural, with_commas},
        tui::{
            keys::{ApprovalChoice, Intent, TableIntent, key_for, key_hints, key_label, up_down},
            main_screen::approval::requests,
            widgets::{
                BAD, BOLD, DIM, GOOD, PLAIN, Row, ScrollItems, ScrollMove, WAITING, WARNING, clip, paragraph, span,
                text_rows,
            },
        },
    },
};

/// On a low screen the notes give way before the table has fewer lines than this.
const MIN_TABLE_LINES: usize = 4;
const MAX_NOTE_ROWS: usize = 2;
/// From this height on, blank lines set the notes off.
const ROOMY: usize = 24;

impl PreviewTable {
    /// The lines that it would like, up to `most`.
    pub fn height(&self, width: usize, most: usize) -> usize {
        let layout = self.layout(width);
        let items = (0..self.rows.len()).flat_map(|index| self.item_rows(index, &layout)).take(most).count();
        let table = self.above(width).len() + usize::from(self.heading(&layout).is_some()) + items;
        let details = self.details.as_ref().map_or(0, |_| self.detail_rows(width).len());
        details.max(table + self.below(width).len() + 2)
    }

    pub fn title(&self) -> Vec<Span<'static>> {
        let mut title = vec![span(format!("Preview of {}", plural(self.rows.len() as u64, "item")), WAITING.bold())];
        if self.details.as_ref().is_some_and(|scroll| scroll.more_below) {
            title.push(span(" · not all shown: ", BAD));
            title.extend(key_hints(&[(key_for(Intent::Scroll(ScrollMove::Pages(1))), "more")]));
        } else {
            title.push(span(" · nothing is sent until you apply", PLAIN));
        }
        title
    }

    pub fn hints(&self) -> Vec<Span<'static>> {
        let key = |intent: Intent| key_label([intent.key()]);
        let apply = self.apply_label();
        let mut hints = vec![
            (key(Intent::Decide(ApprovalChoice::Approve)), apply.as_str()),
            (key(Intent::Decide(ApprovalChoice::Reject)), "reject"),
            (key(Intent::Table(TableIntent::Tick)), if self.is_ticked(self.cursor) { "untick" } else { "tick" }),
        ];
        hints.extend(match self.details {
            Some(_) => [(up_down(), "items"), ("Esc".into(), "table")],
            None => [
                (key(Intent::Table(TableIntent::TickAll)), "all/none"),
                (key(Intent::Table(TableIntent::Details)), "details"),
            ],
        });
        key_hints(&hints)
    }

    /// The lines to draw inside the box, at `area`.
    pub fn lines_in(&mut self, area: Rect) -> Vec<Row> {
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        self.lines.clear();
        let details = if self.details.is_some() { self.detail_rows(width) } else { Vec::new() };
        if let Some(scroll) = &mut self.details {
            return scroll.window(&ScrollItems::of(&details), height);
        }
        let layout = self.layout(width);
        let (mut above, mut below) = (self.above(width), self.below(width));
        let heading = self.heading(&layout).filter(|_| height > 1);
        let for_notes = height.saturating_sub(MIN_TABLE_LINES.min(self.rows.len() + 1));
        below.truncate(for_notes);
        above.truncate(for_notes - below.len());
        let free = height - above.len() - below.len() - usize::from(heading.is_some());
        let has_gap = height >= ROOMY || self.all_fit(&layout, free.saturating_sub(2));
        above.extend(has_gap.then(Row::default).into_iter().chain(heading));
        // The line under the table says how many items are out of view.
        let has_count = free > 1;
        let room = free - usize::from(has_gap) - usize::from(has_count);
        let mut items = self.rows_in_view(&layout, room);
        items.resize(room, Row::default());
        items.extend(has_count.then(|| self.out_of_view(&layout)));
        self.area = Rect { y: area.y + above.len() as u16, height: room as u16, ..area };
        [above, items, below].concat()
    }

    fn all_fit(&self, layout: &TableLayout, room: usize) -> bool {
        (0..self.rows.len()).flat_map(|index| self.item_rows(index, layout)).nth(room).is_none()
    }

    /// Scrolls no further than it must to show the cursor's item, and never past the end.
    fn rows_in_view(&mut self, layout: &TableLayout, room: usize) -> Vec<Row> {
        let top_for = |last: usize| {
            let mut used = 0;
            let mut fits = |index: &usize| {
                used += self.item_rows(*index, layout).len();
                used <= room
            };
            (0..=last).rev().take_while(&mut fits).last().unwrap_or(last)
        };
        self.top = self.top.min(top_for(self.rows.len() - 1)).clamp(top_for(self.cursor), self.cursor);
        let rows_of = |index| self.item_rows(index, layout).into_iter().map(move |row| (index, row));
        let (lines, rows) = (self.top..self.rows.len()).flat_map(rows_of).take(room).unzip();
        self.lines = lines;
        rows
    }

    fn out_of_view(&self, layout: &TableLayout) -> Row {
        let Some(&last) = self.lines.last() else { return Row::default() };
        let is_cut = self.lines.iter().filter(|index| **index == last).count() < self.item_rows(last, layout).len();
        let below = self.rows.len() - 1 - last + usize::from(is_cut && last != self.top);
        let counts = [("↑", self.top), ("↓", below)].into_iter().filter(|(_, count)| *count > 0);
        let mut parts: Vec<_> =
            counts.map(|(arrow, count)| format!("{arrow} {} more", with_commas(count as u64))).collect();
        if is_cut && last == self.top {
            parts.push(format!("{} shows the rest of this item", key_for(Intent::Table(TableIntent::Details))));
        }
        let has_warning = !parts.is_empty() && self.rows.iter().any(|row| row_remark(row).is_some());
        let next = key_label([Intent::Table(TableIntent::NextWarning).key().filter(|_| has_warning)]);
        [vec![span(format!("  {}   ", parts.join("  ")), PLAIN)], key_hints(&[(next, "next warning")])].concat().into()
    }

    fn above(&self, width: usize) -> Vec<Row> {
        let note = |lead: Span<'static>, text: &str| {
            let mut rows = paragraph(lead, &shorten(&text.replace('\n', " "), MAX_NOTE_ROWS * width), PLAIN, width);
            if rows.len() > MAX_NOTE_ROWS {
                let rest: Vec<_> = rows.split_off(MAX_NOTE_ROWS - 1).into_iter().flat_map(|row| row.spans).collect();
                rows.push(clip(&rest, width));
            }
            rows
        };
        let address = match self.table.address.as_str() {
            "" => requests::sites(self.rows.iter().flat_map(|row| &row.requests)),
            address => address.into(),
        };
        let shared: Vec<_> =
            self.table.shared.iter().map(|field| shorten(&field.to_string(), 60).into_owned()).collect();
        let notes = [
            (span("to   ", DIM), address),
            (span("risk ", WAITING), self.reasons.join(" · ")),
            (span("with ", DIM), shared.join(" · ")),
        ];
        notes.into_iter().filter(|(_, text)| !text.is_empty()).flat_map(|(lead, text)| note(lead, &text)).collect()
    }

    /// Most important first, since a low screen cuts the last.
    fn below(&self, width: usize) -> Vec<Row> {
        let warnings = warnings(&self.rows);
        let mut rows: Vec<_> =
            warnings.iter().flat_map(|text| paragraph(span("! ", WARNING), text, PLAIN, width)).collect();
        rows.extend(text_rows(LATER_REQUESTS, DIM, width));
        if !self.table.unchanged.is_empty() {
            rows.push(clip(&[span(format!("Left as they are: {}", self.table.unchanged.join(", ")), DIM)], width));
        }
        rows
    }

    fn detail_rows(&self, width: usize) -> Vec<Row> {
        let row = &self.rows[self.cursor];
        let tick = if self.is_ticked(self.cursor) { span("[✓] ", GOOD) } else { span("[ ] ", PLAIN) };
        let mut rows = paragraph(tick, &format!("{}. {}", row.item, row.label), BOLD, width);
        rows.extend(row_remark(row).iter().flat_map(|remark| paragraph(span("! ", WARNING), remark, PLAIN, width)));
        rows.extend(requests::rows(&row.requests, width));
        rows
    }
}
