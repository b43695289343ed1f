//! The rules in force, to read and to remove.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::{Frame, layout::Rect};

use super::Flow;
use crate::{
    protocol::{Command, Effect, ListedRule},
    ui::tui::{
        app::App,
        keys::{self, Choice, Intent, Scope, hints_of, key_for, or_back, spell},
        scroll::Move,
        text::{Row, paragraph, span},
        theme::{ACCENT, BAD, PLAIN, QUIET},
        view::{Window, put},
    },
};

#[derive(Default)]
pub struct Rules {
    selected: usize,
    /// The number of the rule that Enter would remove. Losing a `deny` must take more than a slip.
    doomed: Option<u32>,
}

impl Rules {
    pub(super) fn key(&mut self, key: KeyEvent, app: &mut App) -> Flow {
        let (doomed, last) = (self.doomed.take(), app.run.rules.len().saturating_sub(1));
        self.selected = self.selected.min(last);
        match (keys::intent(&[Scope::Rules, Scope::Pane, Scope::Anywhere], key), doomed) {
            (Some(Intent::RemoveRule), _) => self.doomed = app.run.rules.get(self.selected).map(|rule| rule.number),
            (Some(Intent::Scroll(to)), _) => {
                self.selected = match to {
                    Move::Rows(by) => self.selected.saturating_add_signed(by),
                    Move::Pages(by) => self.selected.saturating_add_signed(by * 10),
                    Move::Top => 0,
                    Move::Bottom => last,
                };
            }
            (_, Some(number)) if key.code == KeyCode::Enter => app.send(Command::RemoveRule { number }),
            _ if matches!(key.code, KeyCode::Enter | KeyCode::Char('q')) => return Flow::Close,
            _ => {}
        }
        Flow::Stay
    }

    pub(super) fn dismiss(&mut self) -> Flow {
        if self.doomed.take().is_some() { Flow::Stay } else { Flow::Close }
    }

    pub(super) fn draw(&self, rules: &[ListedRule], frame: &mut Frame, area: Rect) {
        let window = Window::new(area, 76);
        let selected = self.selected.min(rules.len().saturating_sub(1));
        let (mut rows, mut end) = (Vec::new(), 0);
        for (index, rule) in rules.iter().enumerate() {
            rows.extend(self.rows(rule, index == selected, window.room()));
            if index == selected {
                end = rows.len();
            }
        }
        let hints = match self.doomed {
            _ if rules.is_empty() => {
                let key = key_for(Intent::Decide(Choice::OfferRules));
                let text = format!("There are no rules. Press {key} at a proposal to make one.");
                rows = paragraph("".into(), &text, QUIET, window.room());
                spell(&[("Esc", "back")])
            }
            Some(_) => or_back(spell(&[("Enter", "remove this rule")])),
            None => or_back(
                [spell(&[(keys::up_down(), "choose")]), hints_of(Scope::Rules.bindings())].join(&span("  ", PLAIN)),
            ),
        };
        let title = match rows.len() > window.most_rows() {
            true => format!("Rules · {} of {}", selected + 1, rules.len()),
            false => "Rules".into(),
        };
        let inside = window.draw(frame, &title, hints, rows.len());
        put(frame, inside, rows.into_iter().skip(end.saturating_sub(inside.height.into())));
    }

    fn rows(&self, listed: &ListedRule, selected: bool, width: usize) -> Vec<Row> {
        let style = match listed.rule.effect {
            _ if self.doomed == Some(listed.number) => BAD.crossed_out(),
            _ if selected => ACCENT.bold(),
            Effect::Deny => BAD,
            Effect::Allow | Effect::Ask => PLAIN,
        };
        let lead = span(format!("{} {:10}", if selected { "▶" } else { " " }, listed.scope), QUIET);
        paragraph(lead, &listed.rule.to_string().replace('\n', " "), style, width)
    }
}
