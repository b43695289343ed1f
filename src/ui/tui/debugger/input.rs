//! What keys, pastes and the mouse do in the debugger.

use std::time::{Duration, Instant};

use color_eyre::{
    Report, Result,
    eyre::{OptionExt, WrapErr, bail},
};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;

use super::{
    ClickTarget, Debugger, DebuggerTab,
    experiment::PromptPart,
    jobs::DebuggerJob,
    keys::{self, DebuggerIntent},
};
use crate::{
    debug::CaseVerdict,
    protocol::{Breakpoint, Command},
    ui::tui::{
        context::{Context, Exit, UiEffect},
        keys::is_dismissal,
        screen::Transition,
        terminal::{Mouse, Paste},
        widgets::{PaneSearch, ScrollMove, TextField, clean, cycle},
        windows::Help,
    },
};

const DEFAULT_SAMPLES: u32 = 5;
const MAX_SAMPLES: u32 = 50;
/// Longer than the gap between the letters of a word, so that no part of a message counts as a key.
const TYPING_PAUSE: Duration = Duration::from_secs(1);

/// What has the keys, other than the debugger's own table.
#[derive(Default)]
pub enum Modal {
    #[default]
    None,
    Editor(PartEditor),
    Prompt(PromptKind, TextField),
    Search(PaneSearch),
    Help(Help),
}

/// A part of the model's prompt, open for editing in place.
pub struct PartEditor {
    pub part: PromptPart,
    pub field: TextField,
    /// The first row in view.
    pub top: usize,
}

/// What a one-line prompt asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PromptKind {
    GoTo,
    Model,
    Samples,
    Breakpoint,
    Fork,
}

impl Modal {
    pub fn takes_text(&self) -> bool {
        !matches!(self, Self::None | Self::Help(_))
    }

    pub fn is_editor(&self) -> bool {
        matches!(self, Self::Editor(_))
    }

    pub fn search(&mut self) -> Option<&mut PaneSearch> {
        if let Self::Search(search) = self { Some(search) } else { None }
    }
}

impl Debugger {
    /// False while the user is still typing for the screen that was there before a breakpoint opened this one.
    pub(super) fn accepts_input(&mut self, now: Instant) -> bool {
        self.flash = None;
        self.ignore_input_until = self.ignore_input_until.filter(|until| now < *until).map(|_| now + TYPING_PAUSE);
        if self.ignore_input_until.is_some() {
            self.warn("The run has stopped at a breakpoint. Keys count here once you pause.");
        }
        self.ignore_input_until.is_none()
    }

    pub(super) fn handle_key(&mut self, key: KeyEvent, cx: &mut Context) -> Result<Transition> {
        match (&mut self.modal, keys::intent(key)) {
            (_, Some(DebuggerIntent::Repaint)) => cx.request(UiEffect::Repaint),
            (Modal::None, Some(intent)) => return self.run_intent(intent, key, cx),
            (Modal::None, None) => {}
            (Modal::Help(help), Some(DebuggerIntent::Scroll(to))) => help.scroll(to),
            (Modal::Help(_), _) => self.modal = Modal::None,
            (Modal::Editor(_), _) => self.editor_key(key, cx)?,
            _ if is_dismissal(key) => self.modal = Modal::None,
            (Modal::Search(search), _) => search.key(key),
            (Modal::Prompt(kind, field), _) if key.code == KeyCode::Enter => {
                let kind = *kind;
                let text = field.text();
                self.submit_prompt(kind, text.trim(), cx)?;
                self.modal = Modal::None;
            }
            // Text that happens to hold an `f` and an Enter starts no run.
            (Modal::Prompt(PromptKind::Fork, _), _) => self.modal = Modal::None,
            (Modal::Prompt(_, field), _) => field.key(key),
        }
        Ok(Transition::Stay)
    }

    pub(super) fn handle_paste(&mut self, paste: Paste) {
        match (paste, &mut self.modal) {
            (Err(error), _) => self.warn(error),
            (Ok(text), Modal::Editor(editor)) => editor.field.insert(&text),
            (Ok(text), Modal::Prompt(_, field)) => field.insert_one_line(&text),
            (Ok(text), Modal::Search(search)) => search.paste(&text),
            (Ok(_), Modal::None | Modal::Help(_)) => {}
        }
    }

    pub(super) fn handle_mouse(&mut self, mouse: Mouse, at: Position) {
        let target = self.click_targets.iter().find(|(area, _)| area.contains(at)).map(|(_, target)| *target);
        match (mouse.direction().zip(mouse.scroll()), &mut self.modal, target) {
            (None, Modal::None, Some(ClickTarget::Tab(tab))) => self.show(tab),
            (None, Modal::None, Some(ClickTarget::Step(index))) => self.go_to(index),
            (None, ..) => {}
            (Some((_, to)), Modal::Help(help), _) => help.scroll(to),
            (Some((by, _)), Modal::Editor(editor), _) => drop(editor.field.change_line(by)),
            (Some((by, _)), Modal::None, Some(ClickTarget::Step(_))) => self.go_to(self.at.saturating_add_signed(by)),
            (Some((_, to)), _, Some(ClickTarget::Details)) => self.details_scroll.go(to),
            (Some((_, to)), ..) => self.scrolls[self.tab as usize].go(to),
        }
    }

    fn run_intent(&mut self, intent: DebuggerIntent, key: KeyEvent, cx: &mut Context) -> Result<Transition> {
        use DebuggerIntent as I;
        match intent {
            I::GoTo => self.open_prompt(PromptKind::GoTo),
            I::Model => self.open_prompt(PromptKind::Model),
            I::Sample => self.open_prompt(PromptKind::Samples),
            I::Breakpoint => {
                self.check_live(cx)?;
                self.open_prompt(PromptKind::Breakpoint);
            }
            I::Fork => {
                self.fork(cx)?;
                self.open_prompt(PromptKind::Fork);
            }
            I::Search => self.modal = Modal::Search(PaneSearch::default()),
            I::Help => self.modal = Modal::Help(Help::for_debugger()),
            I::Edit(part) => {
                self.modal = Modal::Editor(PartEditor { part, field: TextField::new(&self.text_of(part)?), top: 0 });
            }
            I::Step(by) => {
                let to = self.at.saturating_add_signed(by);
                // A run in another terminal may have gone on.
                if to > self.last() {
                    self.timeline.catch_up();
                }
                self.go_to(to);
            }
            I::Notable(by) => {
                let next = |at: &usize| at.checked_add_signed(by).filter(|at| *at <= self.last());
                let found = std::iter::successors(next(&self.at), next).find(|at| self.timeline.is_notable(*at));
                self.go_to(found.ok_or_eyre("There is no failure, edit or rejection that way.")?);
            }
            I::Tab(by) => self.show(DebuggerTab::ALL[cycle(self.tab as usize, by, DebuggerTab::ALL.len())]),
            I::Numbered if let KeyCode::Char(digit) = key.code => {
                self.show(DebuggerTab::ALL[digit as usize - '1' as usize]);
            }
            I::Scroll(to) => self.scroll(to),
            I::Copy => self.copy(self.tab_text()?, cx)?,
            I::Curl => self.request_curl(cx)?,
            I::UseFiles => self.use_prompt_files()?,
            I::Undo if self.experiment.undo() => {
                self.inform(format!("The changes are undone. `{intent}` brings them back."));
            }
            I::Ask => self.ask(1, cx)?,
            I::WritePrompt => self.write_prompt()?,
            I::Save => self.save_case(None)?,
            I::SaveAsWrong => self.save_case(Some(CaseVerdict::Wrong))?,
            I::Adopt => self.adopt(cx)?,
            I::Continue { once } => self.continue_run(once, cx)?,
            I::Close if self.experiment.running.is_some() => {
                self.experiment.finish_attempt(Some("You stopped it.".into()));
                cx.request(UiEffect::Job(DebuggerJob::Stop));
            }
            I::Close => return Ok(Transition::Close),
            I::Undo | I::Numbered | I::Repaint => {}
        }
        Ok(Transition::Stay)
    }

    fn scroll(&mut self, to: ScrollMove) {
        match (self.tab, to) {
            (DebuggerTab::Answers, ScrollMove::Rows(_)) => {
                let options = self.options(&self.columns());
                let chosen = to.applied_to(self.chosen(&options), options.len().saturating_sub(1));
                self.experiment.chosen.extend(self.step().map(|step| (step, chosen)));
                self.loaded.revealed = false;
            }
            (DebuggerTab::Step, ScrollMove::Pages(_)) if self.details_scroll.overflows() => self.details_scroll.go(to),
            _ => self.scrolls[self.tab as usize].go(to),
        }
    }

    fn editor_key(&mut self, key: KeyEvent, cx: &mut Context) -> Result<()> {
        let Modal::Editor(PartEditor { field, .. }) = &mut self.modal else { return Ok(()) };
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Esc, _) | (KeyCode::Char('s'), true) => {
                let text = field.text();
                return self.finish_editing(&text);
            }
            (KeyCode::Char('c'), true) => self.modal = Modal::None,
            (KeyCode::Char('g'), true) => cx.request(UiEffect::Editor(field.text())),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => field.insert("\n"),
            (KeyCode::PageUp | KeyCode::PageDown, _) => {
                (0..10).for_each(|_| _ = field.change_line(if key.code == KeyCode::PageUp { -1 } else { 1 }));
            }
            _ => field.key(key),
        }
        Ok(())
    }

    /// Closes the editor with `text` in place of its part.
    pub(super) fn finish_editing(&mut self, text: &str) -> Result<()> {
        let Modal::Editor(PartEditor { part, .. }) = self.modal else { return Ok(()) };
        let text = clean(text.trim_start_matches('\u{feff}')).trim_end().to_owned();
        if text.is_empty() {
            bail!("The {} cannot be empty. Ctrl+C leaves it as it was.", part.name());
        }
        self.modal = Modal::None;
        if self.text_of(part).is_ok_and(|old| clean(&old).trim_end() != text) {
            self.set_text(part, text);
        }
        Ok(())
    }

    fn open_prompt(&mut self, kind: PromptKind) {
        self.modal = Modal::Prompt(kind, TextField::default());
    }

    fn submit_prompt(&mut self, kind: PromptKind, text: &str, cx: &mut Context) -> Result<()> {
        match kind {
            PromptKind::GoTo => self.go_to_step(text.parse().wrap_err("Type a step's number.")?)?,
            PromptKind::Model if text.contains(char::is_whitespace) => bail!("A model's name is one word."),
            PromptKind::Model => self.experiment.model = (!text.is_empty()).then(|| text.into()),
            PromptKind::Samples if text.is_empty() => self.ask(DEFAULT_SAMPLES, cx)?,
            PromptKind::Samples => match text.parse() {
                Ok(times @ 1..=MAX_SAMPLES) => self.ask(times, cx)?,
                _ => bail!("Type a number from 1 to {MAX_SAMPLES}."),
            },
            PromptKind::Breakpoint if text.is_empty() => {}
            PromptKind::Breakpoint => {
                let breakpoints = Breakpoint::parse(text).map_err(Report::msg)?.toggled_in(&cx.run.breakpoints);
                cx.send(Command::SetBreakpoints { breakpoints });
            }
            PromptKind::Fork => cx.quit(Exit::Fork(self.fork(cx)?)),
        }
        Ok(())
    }
}
