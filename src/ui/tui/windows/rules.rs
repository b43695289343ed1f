//! The rules in force, to read and to remove.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::{Frame, layout::Rect};

use crate::{
    protocol::{Command, Effect, ListedRule},
    ui::tui::{
        context::Context,
        keys::{self, ApprovalChoice, Intent, KeyScope, hints_of, key_for, key_hints, with_back},
        screen::{Screen, Transition},
        widgets::{ACCENT, BAD, DIM, PLAIN, Row, Window, draw_rows, paragraph, span, text_rows},
    },
};

#[derive(Default)]
pub struct RuleList {
    selected: usize,
    /// The number of the rule that Enter would remove. A single stray key must not remove a `deny`.
    to_remove: Option<u32>,
}

impl Screen for RuleList {
    fn key(&mut self, key: KeyEvent, cx: &mut Context) -> Transition {
        if cx.handle_global_key(key) {
            return Transition::Stay;
        }
        let last = cx.run.rules.len().saturating_sub(1);
        self.selected = self.selected.min(last);
        match (keys::intent(&[KeyScope::Rules, KeyScope::Pane, KeyScope::Anywhere], key), self.to_remove.take()) {
            (Some(Intent::RemoveRule), _) => self.to_remove = cx.run.rules.get(self.selected).map(|rule| rule.number),
            (Some(Intent::Scroll(to)), _) => self.selected = to.applied_to(self.selected, last),
            (Some(Intent::Escape | Intent::Cancel), None) => return Transition::Close,
            (_, Some(number)) if key.code == KeyCode::Enter => cx.send(Command::RemoveRule { number }),
            _ if matches!(key.code, KeyCode::Enter | KeyCode::Char('q')) => return Transition::Close,
            _ => {}
        }
        Transition::Stay
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let rules = &cx.run.rules;
        let window = Window::new(area, 76);
        let selected = self.selected.min(rules.len().saturating_sub(1));
        let mut rows = Vec::new();
        let mut end = 0;
        for (index, rule) in rules.iter().enumerate() {
            rows.extend(self.rows(rule, index == selected, window.inner_width()));
            if index == selected {
                end = rows.len();
            }
        }
        let hints = match self.to_remove {
            _ if rules.is_empty() => {
                let key = key_for(Intent::Decide(ApprovalChoice::OfferRules));
                let text = format!("There are no rules. Press {key} at a proposal to make one.");
                rows = text_rows(&text, DIM, window.inner_width());
                key_hints(&[("Esc", "back")])
            }
            Some(_) => with_back(key_hints(&[("Enter", "remove this rule")])),
            None => with_back(
                [key_hints(&[(keys::up_down(), "choose")]), hints_of(KeyScope::Rules.bindings())]
                    .join(&span("  ", PLAIN)),
            ),
        };
        let title = match rows.len() > window.max_rows() {
            true => format!("Rules · {} of {}", selected + 1, rules.len()),
            false => "Rules".into(),
        };
        let inside = window.draw(frame, &title, hints, rows.len());
        draw_rows(frame, inside, rows.into_iter().skip(end.saturating_sub(inside.height.into())));
    }
}

impl RuleList {
    fn rows(&self, listed: &ListedRule, selected: bool, width: usize) -> Vec<Row> {
        let style = match listed.rule.effect {
            _ if self.to_remove == Some(listed.number) => BAD.crossed_out(),
            _ if selected => ACCENT.bold(),
            Effect::Deny => BAD,
            Effect::Allow | Effect::Ask => PLAIN,
        };
        let lead = span(format!("{} {:10}", if selected { "▶" } else { " " }, listed.scope), DIM);
        paragraph(lead, &listed.rule.to_string().replace('\n', " "), style, width)
    }
}
