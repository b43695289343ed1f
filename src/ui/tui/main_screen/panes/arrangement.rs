//! Which panes are visible at a screen size, and where.

use ratatui::layout::Rect;

use super::{Pane, Panes};
use crate::{
    store::run_state::RunState,
    ui::tui::{
        context::Context,
        main_screen::layout::{split_off_bottom, split_off_left},
    },
};

/// From this width on, panes stand side by side.
const WIDE: u16 = 110;
/// With fewer rows than this for the panes, they fold into one.
const MIN_SPLIT_ROWS: u16 = 12;
/// From this height on, the screenshot goes above the page text and both get wider.
const TALL: u16 = 38;

/// A place for one pane, which may stand for several as tabs.
pub struct Slot {
    pub area: Rect,
    pub pane: Pane,
    pub tabs: &'static [Pane],
}

impl Panes {
    /// Divides `body`, a part of `screen`, for the next frame.
    pub fn arrange(&mut self, screen: Rect, mut body: Rect, is_choosing_element: bool, cx: &Context) {
        use Pane::{Chat, Page, Screenshot, Steps};
        let focused = self.focused;
        let slot = |area, tabs: &'static [Pane], default| Slot {
            area,
            tabs,
            pane: focused.filter(|pane| tabs.contains(pane)).unwrap_or(default),
        };
        let needs_page = is_choosing_element || needs_page(&cx.run);
        let is_narrow = screen.width < WIDE;
        if self.is_zoomed || body.height < MIN_SPLIT_ROWS || (is_narrow && is_choosing_element && focused.is_none()) {
            self.slots = vec![slot(body, &Pane::ALL, if needs_page { Page } else { Chat })];
            return;
        }
        let step_rows = match focused {
            Some(Steps) => body.height / 2,
            _ if cx.run.steps.is_empty() => 0,
            _ => (screen.height / 6).clamp(3, 9).min(body.height / 4),
        };
        let steps = slot(split_off_bottom(&mut body, step_rows), &[Steps], Steps);
        if is_narrow {
            // The page gets the room while it is being judged or driven, and the chat while it is being read.
            let is_driven_by_hand = cx.run.model.is_none() && cx.run.page.is_some();
            let page_fifths = match focused {
                Some(Screenshot) => 4,
                Some(Page) => 3,
                None if needs_page || is_driven_by_hand || cx.is_busy() => 3,
                _ => 2,
            };
            let chat_rows = body.height - body.height * page_fifths / 5;
            let chat = slot(split_off_bottom(&mut body, chat_rows), &[Chat], Chat);
            self.slots = vec![slot(body, &[Page, Screenshot], Page), chat, steps];
            return;
        }
        let chat = split_off_left(&mut body, screen.width / 10 * if screen.height < TALL { 3 } else { 4 });
        let page = if screen.height < TALL {
            split_off_left(&mut body, screen.width / 10 * 4)
        } else {
            // Sized by the screen, so that the picture is not made anew as proposals come and go.
            let page_rows = body.height - (screen.height * 2 / 5).min(body.height * 2 / 3);
            split_off_bottom(&mut body, page_rows)
        };
        self.slots =
            vec![slot(chat, &[Chat], Chat), slot(page, &[Page], Page), slot(body, &[Screenshot], Screenshot), steps];
    }
}

/// Whether the page is what the user needs to see. A worker's blank first page is not.
fn needs_page(run: &RunState) -> bool {
    let worker_is_starting = run.workers.shown != 0 && run.page.as_ref().is_none_or(|page| page.url == "about:blank");
    (run.due().is_some() && !worker_is_starting) || run.paused
}
