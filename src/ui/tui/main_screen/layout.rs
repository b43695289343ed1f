//! Divides the main screen's height among its parts. The approval box is the last to lose room.

use ratatui::layout::Rect;

use crate::protocol::{Proposal, Subject};

/// The rows that each part would like, without borders.
pub struct WantedHeights {
    pub workers: usize,
    pub approval: usize,
    pub input_line: usize,
}

/// From the top down.
pub struct Areas {
    pub panes: Rect,
    pub workers: Rect,
    pub approval: Rect,
    pub activity: Rect,
    pub input_line: Rect,
    pub footer: Rect,
}

impl Areas {
    pub fn new(screen: Rect, wanted: WantedHeights, proposal: Option<&Proposal>) -> Self {
        let clamp = |rows: usize| rows.min(screen.height.into()) as u16;
        let mut free = screen.height;
        let mut take = |rows: u16| {
            let given = rows.min(free);
            free -= given;
            given
        };
        // A long proposal scrolls before it pushes the page out of view. Requests and forms say more than the page.
        let max_approval = match proposal.map(|proposal| (&proposal.subject, &proposal.form)) {
            Some((Subject::Requests { .. }, _) | (_, Some(_))) => screen.height.saturating_sub(6),
            _ => screen.height / 5 * 3,
        };
        let full_approval = if wanted.approval == 0 { 0 } else { clamp(wanted.approval + 2).min(max_approval.max(12)) };
        let min_approval = take(full_approval.min(4));
        let min_input = take(1);
        let footer = take(1);
        let approval = min_approval + take(full_approval - min_approval);
        let input_line = min_input + take(clamp(wanted.input_line).min(screen.height / 2).saturating_sub(1));
        let activity = take(u16::from(full_approval == 0));

        let mut panes = screen;
        let [footer, input_line, activity, approval] =
            [footer, input_line, activity, approval].map(|rows| split_off_bottom(&mut panes, rows));
        let workers = Some(clamp(wanted.workers).min(panes.height * 2 / 5)).filter(|rows| *rows > 1).unwrap_or(0);
        let workers = split_off_bottom(&mut panes, workers);
        Self { panes, workers, approval, activity, input_line, footer }
    }
}

pub fn split_off_bottom(area: &mut Rect, rows: u16) -> Rect {
    area.height -= rows;
    Rect { y: area.bottom(), height: rows, ..*area }
}

/// It takes one more column, for a divider.
pub fn split_off_left(area: &mut Rect, columns: u16) -> Rect {
    let left = Rect { width: columns, ..*area };
    area.x += columns + 1;
    area.width -= columns + 1;
    left
}
