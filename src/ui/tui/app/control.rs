//! What keys, pastes and the mouse do.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Position;

use super::{
    App, Draft, Effect, Focus, Pane,
    arming::{Stroke, Verdict},
    commands::{self, Slash},
    hidden, person_has_browser,
};
use crate::{
    protocol::{Command, Level, Subject},
    ui::tui::{
        dashboard::Dashboard,
        debugger::Debugging,
        field::typed,
        keys::{self, Choice, Intent, Scope},
        overlay::{Flow, Help, Offer, Overlay, Recall, Rules, Search},
        scroll::Move,
        terminal::{Input, MAX_PASTE, Mouse},
    },
};

const WHEEL_ROWS: isize = 3;

impl App {
    pub fn input(&mut self, input: Input, now: Instant) {
        match input {
            input if self.is_debugging() => return self.debugger_input(input, now),
            Input::Key(key) => self.key(key, now),
            Input::Paste(text) => self.paste(&text, now),
            Input::PasteTooLong => {
                self.paste("", now);
                self.tell(Level::Error, format!("A paste can hold {} KB at most.", MAX_PASTE / 1024));
            }
            Input::Mouse(mouse, at) => self.mouse(mouse, at),
            Input::Report(_) => {}
        }
        self.offer_model();
    }

    pub fn tick(&mut self, now: Instant) {
        let verdict = self.arming.tick(now);
        self.settle(verdict, now);
    }

    /// Takes the draft back from the user's editor.
    pub fn edited(&mut self, result: Result<String, String>, now: Instant) {
        self.arming.typing(now);
        match result {
            result if self.is_debugging() => self.debugger_edited(result),
            Ok(text) => self.draft = Draft::new(text.trim_end()),
            Err(problem) => self.tell(Level::Error, problem),
        }
    }

    fn key(&mut self, key: KeyEvent, now: Instant) {
        self.flash = None;
        let stroke = self.stroke(key);
        match self.arming.key(stroke, self.listening(), now) {
            Verdict::Pass => {}
            Verdict::Text(kept) => self.write(KeyCode::Char(kept).into(), now),
            verdict => {
                self.settle(verdict, now);
                // `n` and Enter in quick succession reject with no reason, as they would slowly.
                if stroke != Stroke::Enter || !matches!(verdict, Verdict::Decide(_, Choice::Reject)) {
                    return;
                }
            }
        }
        if !self.overlays.is_empty() {
            return self.overlay_key(key, now);
        }
        let scopes: &[_] = match self.focus {
            Focus::Pane(_) => &[Scope::Pane, Scope::Empty, Scope::Anywhere],
            _ if self.is_armed(now) && matches!(key.code, KeyCode::Up | KeyCode::Down) => &[Scope::Pane],
            // A secret may begin with `?` or `/`.
            _ if self.draft.field.is_empty() && self.secret_for().is_none() => {
                &[Scope::Empty, Scope::Message, Scope::Anywhere]
            }
            _ => &[Scope::Message, Scope::Anywhere],
        };
        match keys::intent(scopes, key) {
            Some(intent) => self.follow(intent, key, now),
            None if self.pane().is_none() || typed(key).is_some() => self.write(key, now),
            None if key.code == KeyCode::Enter && self.enter_picks() => self.pick(),
            None if key.code == KeyCode::Enter => self.focus_message(),
            None => {}
        }
    }

    fn overlay_key(&mut self, key: KeyEvent, now: Instant) {
        // In the dashboard, Shift+Tab goes back a view, and must not loosen the mode.
        let in_dashboard = matches!(self.overlays.last(), Some(Overlay::Cost(_)));
        let intent = keys::intent(&[Scope::Anywhere], key).filter(|it| !in_dashboard || *it != Intent::NextMode);
        if let Some(intent @ (Intent::NextMode | Intent::Repaint | Intent::TakeOver)) = intent {
            return self.follow(intent, key, now);
        }
        self.arming.typing(now);
        let Some(mut overlay) = self.overlays.pop() else { return };
        let flow = match intent {
            Some(Intent::Escape | Intent::Cancel) => overlay.dismiss(self),
            _ => overlay.key(key, self),
        };
        if flow == Flow::Stay {
            self.overlays.push(overlay);
        }
    }

    fn follow(&mut self, intent: Intent, key: KeyEvent, now: Instant) {
        let listed = self.completions().len();
        if matches!(intent, Intent::Send | Intent::NewLine | Intent::Recall(_)) && !self.draft.field.is_empty() {
            self.arming.typing(now);
        }
        match intent {
            Intent::Send => self.submit(),
            Intent::NewLine => self.draft.field.insert("\n"),
            Intent::Recall(by) if listed > 0 => {
                self.draft.selected = (self.draft.selected + listed).saturating_add_signed(by) % listed;
            }
            Intent::Recall(by) => self.draft.recall(&self.history, by),
            Intent::SearchHistory => self.overlays.push(Overlay::Recall(Recall::default())),
            Intent::Editor if self.draft_secret().is_some() => {
                self.tell(Level::Warning, "Hidden text is not handed to an editor, which would store it.");
            }
            Intent::Editor => self.effects.push(Effect::Editor(self.draft.text())),
            Intent::Commands => self.write(key, now),
            // Their scopes are heard elsewhere.
            Intent::Decide(_) | Intent::Run | Intent::NextArgument | Intent::RemoveRule => {}
            Intent::TakeOver => self.command(if self.run.paused { Slash::Resume } else { Slash::Pause }),
            Intent::Pick => self.pick(),
            Intent::Follow => self.follow_next(),
            Intent::Debug => self.command(Slash::Debug(Debugging::Show(None))),
            Intent::Help => self.command(Slash::Help),
            Intent::Quit => self.command(Slash::Quit),
            Intent::Scroll(to) => self.scroll_focused(to),
            Intent::Search => {
                let pane = self.pane().filter(|pane| *pane != Pane::Screenshot).unwrap_or(Pane::Page);
                self.focus = Focus::Pane(pane);
                self.overlays.push(Overlay::Search(Search::new(pane)));
            }
            Intent::Zoom => self.zoomed = !self.zoomed,
            Intent::NextPane if listed > 0 => drop(self.complete()),
            Intent::NextPane => self.next_pane(now),
            Intent::NextMode => self.command(Slash::Mode(None)),
            Intent::Escape | Intent::Cancel if self.allowing.is_some() => self.allowing = None,
            Intent::Escape if listed > 0 => self.draft = Draft::default(),
            Intent::Escape if self.zoomed => self.zoomed = false,
            Intent::Cancel if !self.draft.field.is_empty() => self.draft = Draft::default(),
            // A reflex to leave must not end another terminal's run.
            Intent::Cancel if self.host.is_some() => self.command(Slash::Quit),
            Intent::Escape | Intent::Cancel if self.is_busy() => self.command(Slash::Stop),
            Intent::Escape => self.focus_message(),
            Intent::Cancel => self.command(Slash::Quit),
            Intent::Repaint => self.effects.push(Effect::Repaint),
        }
    }

    /// Text goes to the message box, wherever the focus was.
    fn write(&mut self, key: KeyEvent, now: Instant) {
        self.arming.typing(now);
        if typed(key).is_some() {
            self.leave_rules_for_text(now);
        }
        if self.pane().is_some() {
            self.focus_message();
        }
        self.draft.key(key);
    }

    fn paste(&mut self, text: &str, now: Instant) {
        (self.flash, self.allowing) = (None, None);
        self.arming.cancel();
        self.arming.typing(now);
        match self.overlays.last_mut() {
            Some(overlay) => overlay.paste(text, &self.run),
            None => {
                self.focus_message();
                self.draft.paste(text);
            }
        }
    }

    fn mouse(&mut self, mouse: Mouse, at: Position) {
        let rows = match mouse {
            Mouse::Click => None,
            Mouse::WheelUp => Some(Move::Rows(-WHEEL_ROWS)),
            Mouse::WheelDown => Some(Move::Rows(WHEEL_ROWS)),
        };
        match (rows, self.overlays.last_mut(), self.areas.pane_at(at)) {
            (Some(to), Some(Overlay::Help(help)), _) => help.scroll.go(to),
            (Some(to), Some(Overlay::Cost(cost)), _) => cost.go(to, Some((&self.meter, &self.run))),
            (None, Some(Overlay::Cost(_)), _) => {}
            (Some(to), _, Some(pane)) => self.scroll(pane, to),
            (Some(to), _, None) => self.proposal_scroll.go(to),
            (None, _, Some(pane)) => self.click(pane, at),
            (None, Some(_), None) => {}
            (None, None, None) if let Some(agent) = self.areas.agent_at(at) => self.follow_agent(Some(agent)),
            (None, None, None) if self.areas.proposal.contains(at) => self.focus = Focus::Message,
            (None, None, None) => {
                self.focus_message();
                if self.proposal().is_some() {
                    self.focus = Focus::MessageOnly;
                }
            }
        }
        self.zoomed &= self.pane().is_some();
    }

    /// Whether Enter opens the picker, rather than going back to the message box.
    pub fn enter_picks(&self) -> bool {
        matches!(self.pane(), Some(Pane::Page | Pane::Screenshot))
            && person_has_browser(&self.run)
            && self.draft.field.is_empty()
    }

    fn focus_message(&mut self) {
        (self.focus, self.zoomed) = (Focus::Message, false);
    }

    fn next_pane(&mut self, now: Instant) {
        match self.pane().map(|pane| Pane::ALL.get(pane as usize + 1)) {
            Some(Some(next)) => self.focus = Focus::Pane(*next),
            Some(None) => self.focus_message(),
            None if self.is_armed(now) => self.focus = Focus::MessageOnly,
            None => self.focus = Focus::Pane(Pane::Chat),
        }
    }

    fn scroll_focused(&mut self, to: Move) {
        match (self.pane(), self.proposal()) {
            _ if matches!(to, Move::Pages(_)) && self.proposal_is_cut() => self.proposal_scroll.go(to),
            (Some(pane), _) => self.scroll(pane, to),
            (None, Some(shown)) if matches!(shown.subject, Subject::Requests { .. }) => self.proposal_scroll.go(to),
            (None, Some(_)) => self.scroll(Pane::Page, to),
            (None, None) => self.scroll(Pane::Chat, to),
        }
    }

    fn proposal_is_cut(&self) -> bool {
        self.proposal().is_some() && (self.proposal_scroll.more_above || self.proposal_scroll.more_below)
    }

    /// Fills in the selected command, and says whether it is ready to run.
    fn complete(&mut self) -> bool {
        let Some(entry) = self.completions().into_iter().nth(self.draft.selected) else { return true };
        self.draft = Draft::new(&format!("/{} ", entry.name));
        !entry.needs_arguments
    }

    fn submit(&mut self) {
        if self.secret_for().is_some() {
            let text = std::mem::take(&mut self.draft).text().trim_end_matches('\n').to_owned();
            return self.send(if text.trim().is_empty() { Command::Resume } else { Command::Say { text } });
        }
        if !self.complete() {
            return;
        }
        let text = self.draft.text().trim().to_owned();
        if text.is_empty() {
            if self.proposal().is_some() {
                self.focus_message();
            }
            return;
        }
        match commands::line(&text).map(|line| commands::parse(line, self.run.page.as_deref())) {
            Some(Err(problem)) => return self.tell(Level::Error, problem),
            Some(Ok(command)) => {
                if hidden::starts_at(&text, self.run.page.as_deref()).is_none() {
                    self.history.add(&text);
                }
                self.command(command);
            }
            // The message stays in the box, to be sent once there is a model to read it.
            None if self.run.setup.is_some() => return self.command(Slash::Model),
            None => {
                self.history.add(&text);
                self.send(Command::Say { text });
            }
        }
        self.draft = Draft::default();
        self.focus_message();
        self.scroll(Pane::Chat, Move::Bottom);
        self.scroll(Pane::Steps, Move::Bottom);
    }

    fn command(&mut self, command: Slash) {
        match command {
            Slash::Help => self.overlays.push(Overlay::Help(Help::of(self))),
            Slash::Mode(mode) => self.send(Command::SetMode { mode: mode.unwrap_or(self.run.mode.next()) }),
            Slash::Rules => {
                self.send(Command::ListRules);
                self.overlays.push(Overlay::Rules(Rules::default()));
            }
            Slash::Cost => self.overlays.push(Overlay::Cost(Box::new(Dashboard::new()))),
            Slash::Pause => self.send(Command::Pause),
            Slash::Resume => self.send(Command::Resume),
            Slash::Pick => self.pick(),
            Slash::Follow(agent) => self.follow_agent(agent),
            Slash::Window => self.send(Command::OpenWindow),
            Slash::Model if self.run.setup.is_some() => {
                self.offered = true;
                self.overlays.push(Overlay::Offer(Offer::default()));
            }
            Slash::Model => {
                self.tell(Level::Info, "Name the model to change to: /model PROVIDER/NAME, or /model local.")
            }
            Slash::SetModel(model) => self.send(Command::SetModel { model }),
            Slash::Mouse => {
                self.settings.mouse = !self.settings.mouse;
                self.effects.push(Effect::Mouse(self.settings.mouse));
                self.tell_switch("mouse", self.settings.mouse);
            }
            Slash::Bell => {
                let on = self.settings.bell != Some(true);
                self.settings.bell = Some(on);
                self.tell_switch("bell", on);
            }
            Slash::Stop => self.send(Command::Interrupt),
            Slash::Quit => self.quit(),
            Slash::Debug(command) => self.debugging(command),
            Slash::Act(action) => self.send(Command::Act { action: action.line() }),
        }
    }

    fn tell_switch(&mut self, name: &str, on: bool) {
        self.tell(Level::Info, format!("The {name} is {}.", if on { "on" } else { "off" }));
    }
}
