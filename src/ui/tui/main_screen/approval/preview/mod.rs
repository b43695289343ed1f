//! The table of a preview: its cursor, its ticks, and the row that is open. `layout` fits it to a width, and `view`
//! draws it.

mod layout;
mod view;

use ratatui::layout::{Position, Rect};

use self::layout::ColumnSize;
use crate::{
    gate::ChangeTable,
    protocol::{Command, PreviewRow, Proposal, ProposalId, Subject},
    ui::{
        describe::preview::{Unticked, apply_label, row_remark, unticked_at_first},
        tui::{
            keys::TableIntent,
            widgets::{Scroll, ScrollMove},
        },
    },
};

/// The cursor's mark and the checkbox, where a click ticks.
const CHECKBOX_COLUMNS: u16 = 6;

pub struct PreviewTable {
    rows: Vec<PreviewRow>,
    reasons: Vec<String>,
    table: ChangeTable,
    /// One for each of the table's columns.
    sizes: Vec<ColumnSize>,
    unticked: Unticked,
    /// An index into `rows`, like `top`, the first in view.
    cursor: usize,
    top: usize,
    /// Present while the cursor's row is shown whole, in place of the table.
    details: Option<Scroll>,
    /// Where the last frame put the rows, and which of them each of its lines belongs to.
    area: Rect,
    lines: Vec<usize>,
}

impl PreviewTable {
    pub fn of(proposal: &Proposal) -> Option<Self> {
        let Subject::Preview { rows } = &proposal.subject else { return None };
        let table = ChangeTable::of(rows);
        (!rows.is_empty()).then(|| Self {
            rows: rows.clone(),
            reasons: proposal.reasons.clone(),
            sizes: ColumnSize::all(&table),
            table,
            unticked: unticked_at_first(rows),
            cursor: 0,
            top: 0,
            details: None,
            area: Rect::default(),
            lines: Vec::new(),
        })
    }

    pub fn apply(&self, proposal: ProposalId) -> Command {
        Command::Apply { proposal, skip: self.unticked.iter().copied().collect() }
    }

    pub fn apply_label(&self) -> String {
        apply_label(&self.rows, &self.unticked)
    }

    pub fn run(&mut self, intent: TableIntent) {
        match intent {
            TableIntent::Tick => self.toggle(),
            // What was sent before is ticked only one row at a time.
            TableIntent::TickAll if self.unticked.is_subset(&unticked_at_first(&self.rows)) => {
                self.unticked = self.rows.iter().map(|row| row.item).collect();
            }
            TableIntent::TickAll => self.unticked.retain(|item| is_sent_before(&self.rows, *item)),
            TableIntent::Details => self.details = self.details.is_none().then(Scroll::at_top),
            TableIntent::NextWarning => {
                let mut later = (self.cursor + 1..self.rows.len()).chain(0..self.cursor);
                self.select(later.find(|index| row_remark(&self.rows[*index]).is_some()).unwrap_or(self.cursor));
            }
        }
    }

    pub fn go(&mut self, to: ScrollMove) {
        let last = self.rows.len() - 1;
        match (to, &mut self.details) {
            (ScrollMove::Pages(_), Some(scroll)) => scroll.go(to),
            (ScrollMove::Pages(pages), None) => {
                let in_view = self.lines.last().map_or(1, |last| last.saturating_sub(self.top).max(1));
                let by = ScrollMove::Rows(pages * in_view.cast_signed());
                self.top = by.applied_to(self.top, last);
                self.select(by.applied_to(self.cursor, last));
            }
            _ => self.select(to.applied_to(self.cursor, last)),
        }
    }

    /// The wheel scrolls what is on show.
    pub fn wheel(&mut self, to: ScrollMove) {
        match &mut self.details {
            Some(scroll) => scroll.go(to),
            None => self.go(to),
        }
    }

    pub fn click(&mut self, at: Position) {
        if self.area.contains(at)
            && let Some(&index) = self.lines.get(usize::from(at.y - self.area.y))
        {
            self.select(index);
            if at.x < self.area.x + CHECKBOX_COLUMNS {
                self.toggle();
            }
        }
    }

    /// False if none were open.
    pub fn close_details(&mut self) -> bool {
        self.details.take().is_some()
    }

    fn select(&mut self, index: usize) {
        self.cursor = index;
        self.details = self.details.as_ref().map(|_| Scroll::at_top());
    }

    fn toggle(&mut self) {
        let item = self.rows[self.cursor].item;
        if !self.unticked.remove(&item) {
            self.unticked.insert(item);
        }
    }

    fn is_ticked(&self, index: usize) -> bool {
        !self.unticked.contains(&self.rows[index].item)
    }
}

fn is_sent_before(rows: &[PreviewRow], item: u32) -> bool {
    rows.binary_search_by_key(&item, |row| row.item).is_ok_and(|index| rows[index].sent_before)
}
