//! The offer of a model, for a start with no key. Its stage comes from `RunState::setup`.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::{Frame, layout::Rect, text::Span};

use super::Flow;
use crate::{
    protocol::{Command, FoundModel, Level, ModelChoice, SetupState},
    store::run_state::RunState,
    ui::tui::{
        app::{App, Draft},
        field::{Field, typed},
        keys::{self, Intent, Scope, spell},
        text::{Row, clip, paragraph, span},
        theme::{ACCENT, PLAIN, QUIET, STRONG},
        view::{Window, notice, put},
    },
};

#[derive(Default)]
pub struct Offer {
    selected: usize,
    /// Open while a key is asked for. Its text goes nowhere but into the command.
    key: Option<Field>,
}

enum Pick<'a> {
    Found(&'a FoundModel),
    Key,
    Local,
    Nothing,
}

fn picks(found: &[FoundModel]) -> Vec<Pick<'_>> {
    found.iter().map(Pick::Found).chain([Pick::Key, Pick::Local, Pick::Nothing]).collect()
}

impl Offer {
    pub(super) fn key(&mut self, key: KeyEvent, app: &mut App) -> Flow {
        let mut choice = None;
        match (&app.run.setup, &mut self.key) {
            (_, Some(field)) if key.code != KeyCode::Enter => field.key(key),
            (_, Some(field)) => {
                let key = field.text().trim().to_owned();
                if !key.is_empty() {
                    (choice, self.key) = (Some(ModelChoice::Key { key }), None);
                }
            }
            _ if keys::intent(&[Scope::Empty], key) == Some(Intent::Quit) => {
                app.send(Command::Quit);
                return Flow::Close;
            }
            _ if typed(key) == Some('/') && app.draft.field.is_empty() => {
                app.draft = Draft::new("/");
                return Flow::Close;
            }
            (Some(SetupState::Choosing { found, .. }), None) => {
                let picks = picks(found);
                match key.code {
                    KeyCode::Up | KeyCode::Char('k') => self.selected += picks.len() - 1,
                    KeyCode::Down | KeyCode::Char('j') | KeyCode::Tab => self.selected += 1,
                    KeyCode::Enter => match picks[self.selected % picks.len()] {
                        Pick::Found(model) => choice = Some(ModelChoice::Found(model.clone())),
                        Pick::Key => self.key = Some(Field::default()),
                        Pick::Local => choice = Some(ModelChoice::Local),
                        Pick::Nothing => return Flow::Close,
                    },
                    _ => {}
                }
                self.selected %= picks.len();
            }
            // Not Enter: the Enter that chose a local model must not also start gigabytes of download.
            (Some(SetupState::Confirming { .. }), None) => match typed(key) {
                Some('y') => choice = Some(ModelChoice::Download),
                Some('n') => choice = Some(ModelChoice::Cancel),
                _ => {}
            },
            (Some(SetupState::Working { .. }) | None, None) => {}
        }
        if let Some(model) = choice {
            app.send(Command::ChooseModel { model });
        }
        Flow::Stay
    }

    pub(super) fn dismiss(&mut self, app: &mut App) -> Flow {
        match (self.key.take(), &app.run.setup) {
            (Some(_), _) => {}
            (None, Some(SetupState::Choosing { .. }) | None) => return Flow::Close,
            (None, Some(_)) => app.send(Command::ChooseModel { model: ModelChoice::Cancel }),
        }
        Flow::Stay
    }

    /// Whatever is pasted at the list is taken for a key, so that it is never shown.
    pub(super) fn paste(&mut self, text: &str, run: &RunState) {
        if matches!(run.setup, Some(SetupState::Choosing { .. })) {
            self.key.get_or_insert_default().insert_flat(text);
        }
    }

    pub(super) fn draw(&self, run: &RunState, frame: &mut Frame, area: Rect) {
        let Some(setup) = &run.setup else { return };
        let window = Window::new(area, 74);
        let width = window.room();
        let say = |text: &str| [paragraph("".into(), text, PLAIN, width), vec![Row::default()]].concat();
        let (rows, hints) = match (setup, &self.key) {
            (_, Some(field)) => {
                let mut rows = say("Paste an OpenAI API key. It is stored on this machine, readable only by you.");
                let dots = "•".repeat(field.text().chars().count().min(width.saturating_sub(8)));
                rows.push(vec![span("key › ", ACCENT), dots.into(), span(" ", PLAIN.reversed())].into());
                (rows, spell(&[("Enter", "use it"), ("Esc", "back")]))
            }
            (SetupState::Choosing { found, problem }, None) => {
                let mut rows = say("The agent needs a model to work on its own.");
                if let Some(problem) = problem {
                    rows = [notice(Level::Error, problem, width), vec![Row::default()]].concat();
                }
                let room = window.most_rows().saturating_sub(rows.len()).max(1);
                let list = picks(found).into_iter().enumerate().skip((self.selected + 1).saturating_sub(room));
                rows.extend(list.map(|(index, pick)| pick.row(index == self.selected, width)));
                (rows, spell(&[("↑↓", "move"), ("Enter", "choose"), ("Esc", "later, with /model")]))
            }
            (SetupState::Confirming { question }, None) => {
                (paragraph("".into(), question, PLAIN, width), spell(&[("y", "go ahead"), ("n", "back")]))
            }
            (SetupState::Working { what, done, total }, None) => {
                let mut rows = paragraph("".into(), what, PLAIN, width);
                rows.extend((*total > 0).then(|| progress(*done, *total, width)));
                (rows, spell(&[("Esc", "cancel")]))
            }
        };
        let inside = window.draw(frame, "Choose a model", hints, rows.len());
        put(frame, inside, rows);
    }
}

impl Pick<'_> {
    fn row(&self, selected: bool, width: usize) -> Row {
        let (name, about) = match self {
            Self::Found(found) => (found.model.as_str(), format!("running here, in {}", found.server)),
            Self::Key => ("Paste an API key", "the most capable; paid by use".into()),
            Self::Local => ("Use a local model", "free and private, but weaker; needs Ollama".into()),
            Self::Nothing => ("Go on with no model", "drive by hand, as in /click 12".into()),
        };
        let (mark, style) = if selected { ("› ", STRONG.patch(ACCENT)) } else { ("  ", PLAIN) };
        clip(&[span(format!("{mark}{name:20}  "), style), span(about, QUIET)], width)
    }
}

fn progress(done: u64, total: u64, width: usize) -> Row {
    let part = done.min(total) as f64 / total as f64;
    let figures = format!(" {:3.0}% of {}", (part * 100.0).floor(), size(total));
    let cells = width.saturating_sub(figures.len());
    let full = (part * cells as f64) as usize;
    vec![Span::styled("█".repeat(full), ACCENT), Span::styled("░".repeat(cells - full), QUIET), figures.into()].into()
}

fn size(bytes: u64) -> String {
    match bytes {
        1_000_000_000.. => format!("{:.1} GB", bytes as f64 / 1e9),
        _ => format!("{} MB", bytes.div_ceil(1_000_000)),
    }
}
