//! Shares the screen out. The proposal is the last thing to lose room.

use ratatui::layout::{Position, Rect};

use crate::{
    protocol::{Subject, Tag},
    ui::tui::app::{App, Pane},
};

/// From this width on, panes stand side by side.
const WIDE: u16 = 110;
/// With fewer rows than this for the panes, they fold into one.
const ROOMY: u16 = 12;
/// With this many, the screenshot goes above the page text and both get wider.
const TALL: u16 = 38;

/// A place for one pane, which may stand for several as tabs.
#[derive(Clone, Copy)]
pub struct Slot {
    pub area: Rect,
    pub pane: Pane,
    pub tabs: &'static [Pane],
}

#[derive(Default)]
pub struct Areas {
    pub slots: Vec<Slot>,
    /// The workers and the to-do list, and the row of each agent there.
    pub crew: Rect,
    pub agents: Vec<(Rect, u32)>,
    pub proposal: Rect,
    pub activity: Rect,
    pub prompt: Rect,
    pub footer: Rect,
    /// The tags in the page pane, each with its label.
    pub tags: Vec<(Rect, Tag)>,
}

impl Areas {
    pub fn new(app: &App, screen: Rect, proposal_rows: usize, prompt_rows: usize) -> Self {
        let rows = |wanted: usize| wanted.min(screen.height.into()) as u16;
        let mut left = screen.height;
        let mut take = |wanted: u16| {
            let given = wanted.min(left);
            left -= given;
            given
        };
        // A long proposal scrolls before it pushes the page out of view. Requests and forms say more than the page.
        let most = match app.proposal().map(|proposal| (&proposal.subject, &proposal.form)) {
            Some((Subject::Requests { .. }, _) | (_, Some(_))) => screen.height.saturating_sub(6),
            _ => screen.height / 5 * 3,
        };
        let whole = if proposal_rows == 0 { 0 } else { rows(proposal_rows + 2).min(most.max(12)) };
        let least = take(whole.min(4));
        let (first, footer) = (take(1), take(1));
        let proposal = least + take(whole - least);
        let prompt = first + take(rows(prompt_rows).min(screen.height / 2).saturating_sub(1));
        let activity = take(u16::from(whole == 0));

        let mut rest = screen;
        let [footer, prompt, activity, proposal] =
            [footer, prompt, activity, proposal].map(|rows| cut(&mut rest, rows));
        let wanted =
            if app.zoomed || app.is_aiming() { 0 } else { rows(super::workers::height(&app.run, screen.width)) };
        let crew = Some(wanted.min(rest.height * 2 / 5)).filter(|rows| *rows > 1).unwrap_or(0);
        let crew = cut(&mut rest, crew);
        Self { slots: slots(app, screen, rest), crew, proposal, activity, prompt, footer, ..Self::default() }
    }

    pub fn agent_at(&self, at: Position) -> Option<u32> {
        self.agents.iter().find(|(row, _)| row.contains(at)).map(|(_, agent)| *agent)
    }

    /// The pane under the pointer, or the one whose tab is.
    pub fn pane_at(&self, at: Position) -> Option<Pane> {
        let slot = self.slots.iter().find(|slot| slot.area.contains(at))?;
        let mut end = slot.area.x + 1;
        let tab = slot.tabs.iter().find(|tab| {
            end += tab.name().len() as u16 + 3;
            at.y == slot.area.y && at.x < end
        });
        Some(tab.copied().unwrap_or(slot.pane))
    }
}

impl Pane {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "Chat",
            Self::Page => "Page",
            Self::Screenshot => "Screenshot",
            Self::Steps => "Steps",
        }
    }
}

fn slots(app: &App, screen: Rect, mut body: Rect) -> Vec<Slot> {
    use Pane::{Chat, Page, Screenshot, Steps};
    let slot = |area, tabs: &'static [Pane], usual| Slot {
        area,
        tabs,
        pane: app.pane().filter(|pane| tabs.contains(pane)).unwrap_or(usual),
    };
    let aiming = screen.width < WIDE && app.is_aiming() && app.pane().is_none();
    if app.zoomed || aiming || body.height < ROOMY {
        return vec![slot(body, &Pane::ALL, if app.looks_at_page() { Page } else { Chat })];
    }
    let wanted = match app.pane() {
        Some(Steps) => body.height / 2,
        _ if app.run.steps.is_empty() => 0,
        _ => (screen.height / 6).clamp(3, 9).min(body.height / 4),
    };
    let steps = slot(cut(&mut body, wanted), &[Steps], Steps);
    if screen.width < WIDE {
        // The page gets the room while it is being judged or driven, and the chat while it is being read.
        let driving = app.run.model.is_none() && app.run.page.is_some();
        let fifths = match app.pane() {
            Some(Screenshot) => 4,
            Some(Page) => 3,
            None if app.looks_at_page() || driving => 3,
            None if app.is_busy() => 3,
            _ => 2,
        };
        let chat = body.height - body.height * fifths / 5;
        let chat = slot(cut(&mut body, chat), &[Chat], Chat);
        return vec![slot(body, &[Page, Screenshot], Page), chat, steps];
    }
    let chat = slot(cut_left(&mut body, screen.width / 10 * if screen.height < TALL { 3 } else { 4 }), &[Chat], Chat);
    let (page, picture) = if screen.height < TALL {
        (cut_left(&mut body, screen.width / 10 * 4), body)
    } else {
        // Sized by the screen, so that the picture is not made anew as proposals come and go.
        let page = body.height - (screen.height * 2 / 5).min(body.height * 2 / 3);
        (cut(&mut body, page), body)
    };
    vec![chat, slot(page, &[Page], Page), slot(picture, &[Screenshot], Screenshot), steps]
}

/// Takes rows off the bottom of `area`.
fn cut(area: &mut Rect, rows: u16) -> Rect {
    area.height -= rows;
    Rect { y: area.bottom(), height: rows, ..*area }
}

/// Takes columns off the left of `area`, and one more for a line between.
fn cut_left(area: &mut Rect, columns: u16) -> Rect {
    let left = Rect { width: columns, ..*area };
    (area.x, area.width) = (area.x + columns + 1, area.width - columns - 1);
    left
}
