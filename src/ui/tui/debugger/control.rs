//! What keys, pastes and the mouse do in the debugger.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;

use super::{
    BackgroundJob, Debugger, Presence, Tab, Target,
    experiment::Part,
    keys::{self, Intent},
};
use crate::{
    protocol::{Breakpoint, Command},
    ui::tui::{
        app::{App, Effect},
        field::{Field, clean, typed},
        scroll::{Move, Scroll, Seek},
        terminal::{Input, MAX_PASTE, Mouse},
    },
};

const WHEEL_ROWS: isize = 3;
const MOST_SAMPLES: u32 = 50;
/// Longer than the gap between the letters of a word, so that none of a message counts as a key.
const TYPING_PAUSE: Duration = Duration::from_secs(1);

/// A part of the prompt, open for editing in place.
pub struct Editor {
    pub part: Part,
    pub field: Field,
    /// The first row in view.
    pub top: usize,
}

/// A question that takes one line.
pub struct Line {
    pub about: About,
    pub field: Field,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum About {
    /// The view carries out `seek` when it is next drawn.
    Search {
        seek: Option<Seek>,
        missing: bool,
    },
    GoTo,
    Model,
    Samples,
    Breakpoint,
    Fork,
}

impl Debugger {
    pub(super) fn input(&mut self, input: Input, app: &mut App, now: Instant) {
        if self.deaf_until.take().is_some_and(|until| now < until) {
            self.deaf_until = Some(now + TYPING_PAUSE);
            return self.tell(Err("The run has stopped at a breakpoint. Keys count here once you pause.".into()));
        }
        self.flash = None;
        match input {
            Input::Key(key) if keys::intent(key) == Some(Intent::Repaint) => app.effects.push(Effect::Repaint),
            Input::Key(key) if self.editor.is_some() => self.editor_key(key, app),
            Input::Key(key) if self.line.is_some() => self.line_key(key, app),
            Input::Key(key) => self.key(key, app),
            Input::Paste(text) => match (&mut self.editor, &mut self.line) {
                (Some(editor), _) => editor.field.insert(&text),
                (_, Some(line)) => line.change(|field| field.insert_flat(&text)),
                _ => {}
            },
            Input::PasteTooLong => self.tell(Err(format!("A paste can hold {} KB at most.", MAX_PASTE / 1024))),
            Input::Mouse(mouse, at) => self.mouse(mouse, at),
            Input::Report(_) => {}
        }
    }

    fn key(&mut self, key: KeyEvent, app: &mut App) {
        let digit = typed(key).and_then(|c| Tab::ALL.get((c.to_digit(10)? as usize).checked_sub(1)?));
        match (&mut self.help, keys::intent(key), digit) {
            (Some(help), Some(Intent::Scroll(to)), _) => help.go(to),
            (Some(_), ..) => self.help = None,
            (None, Some(Intent::Numbered), Some(tab)) => self.show(*tab),
            (None, Some(intent), _) => {
                let result = self.follow(intent, app);
                self.tell(result);
            }
            (None, None, _) => {}
        }
    }

    /// Returns what to tell the user.
    fn follow(&mut self, intent: Intent, app: &mut App) -> Result<String, String> {
        let mut ask = |about, text: &str| self.line = Some(Line { about, field: Field::new(text) });
        match intent {
            Intent::GoTo => ask(About::GoTo, ""),
            Intent::Search => ask(About::Search { seek: None, missing: false }, ""),
            Intent::Model => ask(About::Model, ""),
            Intent::Sample => ask(About::Samples, ""),
            Intent::Breakpoint => {
                self.live(app).map(|()| self.line = Some(Line { about: About::Breakpoint, field: Field::default() }))?
            }
            Intent::Fork if self.timeline.asked(self.at).is_some_and(|asked| asked.source.parent.is_some()) => {
                return Err("A worker's step cannot be forked. The step that gave it its job can.".into());
            }
            Intent::Fork => {
                self.fork(app).map(|_| self.line = Some(Line { about: About::Fork, field: Field::default() }))?
            }
            Intent::Step(by) => {
                // A run in another terminal may have gone on.
                let to = self.at.saturating_add_signed(by);
                if to > self.last() {
                    self.timeline.catch_up();
                }
                self.go_to(to);
            }
            Intent::Notable(by) => {
                let onward = std::iter::successors(Some(self.at), |at| {
                    at.checked_add_signed(by).filter(|at| *at <= self.last())
                });
                let found = onward.skip(1).find(|at| self.timeline.is_notable(*at));
                self.go_to(found.ok_or("There is no failure, edit or rejection that way.")?);
            }
            Intent::Tab(by) => {
                self.show(Tab::ALL[(self.tab as usize + Tab::ALL.len()).saturating_add_signed(by) % Tab::ALL.len()])
            }
            Intent::Scroll(Move::Rows(by)) if self.tab == Tab::Answers => {
                let options = self.options(&self.columns());
                let place = self.chosen(&options).saturating_add_signed(by).min(options.len().saturating_sub(1));
                self.trial.chosen.extend(self.step().map(|step| (step, place)));
                self.loaded.revealed = false;
            }
            Intent::Scroll(to @ Move::Pages(_))
                if self.tab == Tab::Step && (self.account.more_above || self.account.more_below) =>
            {
                self.account.go(to);
            }
            Intent::Scroll(to) => self.scrolls[self.tab as usize].go(to),
            Intent::Copy => app.effects.push(Effect::Debug(BackgroundJob::Copy(self.copy()?))),
            Intent::Curl => {
                let (body, model) =
                    (self.timeline.body(self.at)?, self.timeline.asked(self.at).map(|asked| asked.model.into()));
                app.effects.push(Effect::Debug(BackgroundJob::Curl { model: model.unwrap_or_default(), body }));
            }
            Intent::Edit(part) => self.editor = Some(Editor { part, field: Field::new(&self.text_of(part)?), top: 0 }),
            Intent::UseFiles if self.timeline.asked(self.at).is_some_and(|asked| asked.author() != "executor") => {
                return Err(format!("`{intent}` reads the executor's prompt, and this step is another role's."));
            }
            Intent::UseFiles => return self.use_files(),
            Intent::Undo if self.trial.undo() => {
                return Ok(format!("The changes are undone. `{intent}` brings them back."));
            }
            // The last two are heard before this.
            Intent::Undo | Intent::Numbered | Intent::Repaint => {}
            Intent::Ask => self.ask(1, app)?,
            Intent::WritePrompt => return self.write_prompt(),
            Intent::Save => return self.save_case(None),
            Intent::SaveAsWrong => return self.save_case(Some(crate::debug::Verdict::Wrong)),
            Intent::Adopt => self.adopt(app)?,
            Intent::Continue { once } => self.go_on(once, app)?,
            Intent::Help => self.help = Some(Scroll::at_top()),
            Intent::Close if self.trial.running.is_some() => {
                self.finished(Some("You stopped it.".into()));
                app.effects.push(Effect::Debug(BackgroundJob::Stop));
            }
            Intent::Close if self.presence == Presence::Alone => app.quit(),
            Intent::Close => self.presence = Presence::Hidden,
        }
        Ok(String::new())
    }

    fn editor_key(&mut self, key: KeyEvent, app: &mut App) {
        let Some(editor) = &mut self.editor else { return };
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Esc, _) | (KeyCode::Char('s'), true) => {
                let text = editor.field.text();
                self.keep(text);
            }
            (KeyCode::Char('c'), true) => self.editor = None,
            (KeyCode::Char('g'), true) => app.effects.push(Effect::Editor(editor.field.text())),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => editor.field.insert("\n"),
            (KeyCode::PageUp | KeyCode::PageDown, _) => {
                (0..10).for_each(|_| _ = editor.field.change_line(if key.code == KeyCode::PageUp { -1 } else { 1 }));
            }
            _ => editor.field.key(key),
        }
    }

    /// Closes the editor with `text` in place of its part.
    pub(super) fn keep(&mut self, text: String) {
        let Some(part) = self.editor.as_ref().map(|editor| editor.part) else { return };
        let text = clean(text.trim_start_matches('\u{feff}')).trim_end().to_owned();
        if text.is_empty() {
            return self.tell(Err(format!("The {} cannot be empty. Ctrl+C leaves it as it was.", part.name())));
        }
        self.editor = None;
        if self.text_of(part).is_ok_and(|old| clean(&old).trim_end() != text) {
            self.set_text(part, text);
        }
    }

    fn line_key(&mut self, key: KeyEvent, app: &mut App) {
        let Some(line) = &mut self.line else { return };
        match (key.code, &mut line.about) {
            (KeyCode::Esc, _) => self.line = None,
            (KeyCode::Char('c'), _) if key.modifiers == KeyModifiers::CONTROL => self.line = None,
            (KeyCode::Enter | KeyCode::Down, About::Search { seek, .. }) => *seek = Some(Seek::Next),
            (KeyCode::Up, About::Search { seek, .. }) => *seek = Some(Seek::Previous),
            (KeyCode::Enter, about) => {
                let (about, text) = (*about, line.field.text());
                match self.answer(about, text.trim(), app) {
                    Ok(()) => self.line = None,
                    Err(problem) => self.tell(Err(problem)),
                }
            }
            // Text that happens to hold an `f` and an Enter starts no run.
            (_, About::Fork) => self.line = None,
            _ => line.change(|field| field.key(key)),
        }
    }

    fn answer(&mut self, about: About, text: &str, app: &mut App) -> Result<(), String> {
        match about {
            About::GoTo => self.go_to_step(text.parse().map_err(|_| "Type a step's number.")?)?,
            About::Model if text.contains(char::is_whitespace) => return Err("A model's name is one word.".into()),
            About::Model => self.trial.model = (!text.is_empty()).then(|| text.into()),
            About::Samples => {
                let times = if text.is_empty() {
                    Some(5)
                } else {
                    text.parse().ok().filter(|n| (1..=MOST_SAMPLES).contains(n))
                };
                self.ask(times.ok_or_else(|| format!("Type a number from 1 to {MOST_SAMPLES}."))?, app)?;
            }
            About::Breakpoint if text.is_empty() => {}
            About::Breakpoint => {
                app.send(Command::SetBreakpoints {
                    breakpoints: Breakpoint::parse(text)?.toggled_in(&app.run.breakpoints),
                });
            }
            About::Fork => {
                app.fork = Some(self.fork(app)?);
                app.quit();
            }
            About::Search { .. } => {}
        }
        Ok(())
    }

    fn mouse(&mut self, mouse: Mouse, at: Position) {
        let target = self.targets.iter().find(|(area, _)| area.contains(at)).map(|(_, target)| *target);
        let by = if mouse == Mouse::WheelUp { -1 } else { 1 };
        match (mouse, target) {
            (Mouse::Click, _) if self.editor.is_some() || self.line.is_some() || self.help.is_some() => {}
            (Mouse::Click, Some(Target::Tab(tab))) => self.show(tab),
            (Mouse::Click, Some(Target::Moment(index))) => self.go_to(index),
            (Mouse::Click, _) => {}
            _ if let Some(help) = &mut self.help => help.go(Move::Rows(by * WHEEL_ROWS)),
            _ if let Some(editor) = &mut self.editor => drop(editor.field.change_line(by)),
            (_, Some(Target::Moment(_))) if self.line.is_none() => self.go_to(self.at.saturating_add_signed(by)),
            (_, Some(Target::Account)) => self.account.go(Move::Rows(by * WHEEL_ROWS)),
            _ => self.scrolls[self.tab as usize].go(Move::Rows(by * WHEEL_ROWS)),
        }
    }
}

impl Line {
    fn change(&mut self, edit: impl FnOnce(&mut Field)) {
        edit(&mut self.field);
        if let About::Search { seek, .. } = &mut self.about {
            *seek = Some(Seek::Nearest);
        }
    }
}
