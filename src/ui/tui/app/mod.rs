//! The app's state. It is handed input, events and the time, and leaves effects for the shell.

mod arming;
mod attached;
pub mod commands;
mod control;
mod deciding;
mod draft;
mod following;
pub mod hidden;
mod history;
mod pointing;

use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use self::arming::Arming;
pub use self::{
    draft::Draft,
    history::History,
    pointing::{person_has_browser, usual_action},
};
use super::{
    dashboard::Dashboard,
    debugger::{BackgroundJob, Debugger, Fork, Places},
    overlay::{Offer, Overlay},
    preview::Preview,
    scroll::{Move, Scroll},
    view::Areas,
};
use crate::{
    config::ScreenSettings,
    protocol::{Action, Command, Decision, Event, EventKind, Level, Phase, Proposal, ProposalId, Status, Tag},
    store::{
        cost::Meter,
        run_state::{ActionRecord, ChatEntry, RunState},
    },
};

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Command),
    Bell,
    Mouse(bool),
    Repaint,
    /// Open this text in the user's editor, and hand the result to [`App::edited`].
    Editor(String),
    Debug(BackgroundJob),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Chat,
    Page,
    Screenshot,
    Steps,
}

impl Pane {
    pub const ALL: [Self; 4] = [Self::Chat, Self::Page, Self::Screenshot, Self::Steps];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    /// The message box, which gives way to a proposal while it is empty.
    Message,
    /// The message box, which the user chose over the waiting proposal.
    MessageOnly,
    Pane(Pane),
}

pub struct App {
    pub run: RunState,
    pub meter: Meter,
    pub settings: ScreenSettings,
    pub colour: bool,
    pub effects: Vec<Effect>,
    pub draft: Draft,
    /// What was being written when a question asked for a secret.
    set_aside: Draft,
    pub history: History,
    pub focus: Focus,
    /// The focused pane fills the screen.
    pub zoomed: bool,
    /// The last one gets the keys.
    pub overlays: Vec<Overlay>,
    /// While it is shown, it takes the whole screen and all the keys.
    pub debugger: Option<Box<Debugger>>,
    pub places: Places,
    /// The run to start once this one has ended.
    pub fork: Option<Fork>,
    pub arming: Arming,
    /// Since when the proposal shows the rules that it could add, in place of itself.
    pub allowing: Option<Instant>,
    /// A word from the app itself, shown until the next key.
    pub flash: Option<(Level, String)>,
    /// Indexed by `Pane`.
    pub scrolls: [Scroll; 4],
    pub proposal_scroll: Scroll,
    /// The page's text, rendered once for each observation.
    pub page_lines: Vec<String>,
    /// The element that the page pane has been scrolled to, and the pane's place at the time.
    pub revealed: Option<(Tag, Rect)>,
    pub preview: Preview,
    /// Where the last frame put things, for the mouse.
    pub areas: Areas,
    pub task_since: Option<Instant>,
    pub quitting: bool,
    /// Set where the run is in another process, which quitting leaves running.
    pub host: Option<crate::ui::attach::Host>,
    /// The user has seen the offer of a model, so it opens again only when asked for.
    offered: bool,
    /// The agent that the run was last told to picture.
    followed: u32,
}

impl App {
    pub fn new(settings: ScreenSettings, history: History) -> Self {
        Self {
            run: RunState::default(),
            meter: Meter::default(),
            settings,
            colour: true,
            effects: Vec::new(),
            draft: Draft::default(),
            set_aside: Draft::default(),
            history,
            focus: Focus::Message,
            zoomed: false,
            overlays: Vec::new(),
            debugger: None,
            places: Places::default(),
            fork: None,
            arming: Arming::default(),
            allowing: None,
            flash: None,
            scrolls: Default::default(),
            proposal_scroll: Scroll::at_top(),
            page_lines: Vec::new(),
            revealed: None,
            preview: Preview::default(),
            areas: Areas::default(),
            task_since: None,
            quitting: false,
            host: None,
            offered: false,
            followed: 0,
        }
    }

    pub fn apply(&mut self, event: &Event, now: Instant) {
        let (proposal, page) = (self.proposal_id(), self.run.page.clone());
        let was_asked = self.run.secret_for().is_some();
        let holds_secret = !was_asked && self.draft_secret().is_some();
        self.meter.apply(event, &self.run);
        let is_past = self.run.to_retell > 0;
        self.run.apply(event);
        // A message must not be taken for a secret, nor half a secret be left to show.
        match (was_asked, self.run.secret_for().is_some()) {
            (false, true) => self.set_aside = std::mem::take(&mut self.draft),
            (true, false) => self.draft = std::mem::take(&mut self.set_aside),
            _ => {}
        }
        self.history.mask_again(self.run.chat.iter_mut().filter_map(|entry| match entry {
            ChatEntry::Person { text, .. } | ChatEntry::Remark(text) | ChatEntry::Note(text) => Some(text),
            _ => None,
        }));
        // It rings no bell and opens nothing.
        if is_past {
            return;
        }
        self.keep_up();
        match &event.kind {
            EventKind::Observed { page: new, .. } if event.source.agent == self.run.crew.shown => {
                if holds_secret && page.as_ref().is_some_and(|old| old.document != new.document) {
                    // Its tag may now name a field that shows its text.
                    self.draft = Draft::default();
                    self.tell(Level::Warning, "The page changed, so the hidden text was cleared.");
                }
                self.page_lines = new.body().lines().map(str::to_owned).collect();
                self.revealed = None;
                if page.is_none_or(|old| (&old.url, old.screen) != (&new.url, new.screen)) {
                    self.scroll(Pane::Page, Move::Top);
                }
            }
            EventKind::TaskStarted { .. } | EventKind::Reopened { .. } => self.task_since = Some(now),
            EventKind::Proposed { waiting: true, .. } | EventKind::BreakpointHit { .. } => self.ring(),
            // A question can come in any mode, as at a login wall, when nobody is watching.
            EventKind::QuestionAsked { .. } if self.settings.bell != Some(false) => self.effects.push(Effect::Bell),
            EventKind::TaskEnded { status, .. } if *status != Status::Interrupted => self.ring(),
            _ => {}
        }
        if self.proposal_id() != proposal {
            self.proposal_changed();
        }
        self.drop_stale_overlays();
        self.offer_model();
        self.tell_debugger(event, now);
    }

    fn proposal_changed(&mut self) {
        self.proposal_scroll = Scroll::at_top();
        (self.flash, self.allowing) = (None, None);
        if self.focus == Focus::MessageOnly {
            self.focus = Focus::Message;
        }
    }

    fn drop_stale_overlays(&mut self) {
        let run = &self.run;
        for overlay in self.overlays.extract_if(.., |overlay| overlay.is_stale(run)) {
            // What was typed for a proposal that has gone is not lost.
            if let Some(text) = overlay.unsent(run).filter(|_| self.draft.field.is_empty()) {
                self.draft = Draft::new(&text);
            }
        }
    }

    /// Like any prompt, the offer never takes focus from a draft.
    fn offer_model(&mut self) {
        if self.run.setup.is_some() && !self.offered && self.draft.field.is_empty() && self.overlays.is_empty() {
            self.offered = true;
            self.overlays.push(Overlay::Offer(Offer::default()));
        }
    }

    fn ring(&mut self) {
        if self.settings.bell == Some(true) {
            self.effects.push(Effect::Bell);
        }
    }

    pub fn send(&mut self, command: Command) {
        self.effects.push(Effect::Send(command));
    }

    pub fn quit(&mut self) {
        self.quitting = true;
        self.send(Command::Quit);
    }

    pub fn tell(&mut self, level: Level, text: impl Into<String>) {
        self.flash = Some((level, text.into()));
    }

    pub fn scroll(&mut self, pane: Pane, to: Move) {
        self.scrolls[pane as usize].go(to);
    }

    /// When the screen must next change with no input or event, as seen from a frame drawn at `drawn`.
    pub fn wakes_at(&self, drawn: Instant) -> Option<Instant> {
        let since = self.task_since.filter(|_| self.run.running_task().is_some() && !self.waits_for_person());
        let second = since.map(|since| since + Duration::from_secs(drawn.duration_since(since).as_secs() + 1));
        second.into_iter().chain(self.arming.wakes_at(drawn)).chain(self.debugger_wakes_at(drawn)).min()
    }

    pub fn dashboard(&mut self) -> Option<&mut Dashboard> {
        self.overlays
            .iter_mut()
            .find_map(|overlay| if let Overlay::Cost(cost) = overlay { Some(&mut **cost) } else { None })
    }

    pub fn waits_for_person(&self) -> bool {
        !self.run.waiting.is_empty() || self.run.question.is_some() || self.run.paused || self.run.stopped.is_some()
    }

    pub fn is_busy(&self) -> bool {
        self.run.running_task().is_some() || self.run.phase == Phase::Acting
    }

    /// The waiting proposal that is on show.
    pub fn proposal(&self) -> Option<&Proposal> {
        self.run.due()
    }

    pub fn proposal_id(&self) -> Option<ProposalId> {
        self.proposal().map(|proposal| proposal.id)
    }

    /// The proposal that decision keys go to, once it is armed.
    pub fn listening(&self) -> Option<ProposalId> {
        let free = match self.focus {
            Focus::Message => self.draft.field.is_empty(),
            Focus::MessageOnly => false,
            Focus::Pane(_) => true,
        };
        self.proposal_id().filter(|_| free && self.overlays.is_empty())
    }

    pub fn is_armed(&self, now: Instant) -> bool {
        self.listening().is_some_and(|id| self.arming.is_armed(id, now) || self.arming.pending().is_some())
    }

    /// The action whose element is marked: the one being typed, or else the one proposed.
    pub fn marked_action(&self) -> Option<Action> {
        match self.overlays.last() {
            Some(Overlay::Edit(edit)) => edit.aim(self.run.page.as_deref()),
            Some(Overlay::Pick(pick)) => pick.aim(self.run.page.as_deref()),
            _ => commands::line(&self.draft.text()).and_then(commands::aim).or_else(|| match self.cause() {
                Some(ActionRecord { decision: Some((Decision::Edit { action }, _)), .. }) => Some(action.clone()),
                Some(cause) => cause.proposal.action().cloned(),
                None => self.proposal()?.action().cloned(),
            }),
        }
    }

    /// Whether the page is what the user needs to see.
    pub fn looks_at_page(&self) -> bool {
        let is_setting_off =
            self.run.crew.shown != 0 && self.run.page.as_ref().is_none_or(|page| page.url == "about:blank");
        (self.proposal().is_some() && !is_setting_off) || self.run.paused || self.is_aiming()
    }

    /// Whether an action is being edited, or its element picked.
    pub fn is_aiming(&self) -> bool {
        matches!(self.overlays.last(), Some(Overlay::Edit(_) | Overlay::Pick(_)))
    }

    /// The origin that the message box holds a secret for. While the user has taken over, it takes commands too.
    pub fn secret_for(&self) -> Option<&str> {
        self.run.secret_for().filter(|_| !(self.run.paused && self.draft.field.text().starts_with('/')))
    }

    /// Where the secret text in the message box starts, if it has any.
    pub fn draft_secret(&self) -> Option<usize> {
        if self.secret_for().is_some() {
            return Some(0);
        }
        let text = self.draft.field.text();
        commands::line(text.trim_start())?;
        hidden::starts_at(&text, self.run.page.as_deref())
    }

    /// The commands to list above the message box.
    pub fn completions(&self) -> Vec<commands::Entry> {
        let open = self.overlays.is_empty() && self.pane().is_none() && !self.draft.is_recalled(&self.history);
        if open && self.secret_for().is_none() { commands::completions(&self.draft.field.text()) } else { Vec::new() }
    }

    /// The pane that has the focus.
    pub fn pane(&self) -> Option<Pane> {
        match self.focus {
            Focus::Pane(pane) => Some(pane),
            Focus::Message | Focus::MessageOnly => None,
        }
    }
}
