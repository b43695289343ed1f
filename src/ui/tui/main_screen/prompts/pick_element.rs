//! Picks an element by its label, to act on by hand.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Position;

use super::{
    InlinePrompt, PromptOutcome,
    edit_action::EditAction,
    picker::{Picker, PickerEntry},
};
use crate::{
    protocol::{Action, Command, Observation},
    ui::tui::{
        context::Context,
        keys::{Intent, key_hints, key_label, with_back},
        main_screen::{
            commands,
            panes::{PageTarget, usual_action},
        },
        widgets::InputLine,
    },
};

#[derive(Default)]
pub struct PickElement {
    picker: Picker,
}

impl PickElement {
    /// The usual action on the selected element.
    fn line(&self, page: Option<&Observation>) -> Option<String> {
        let entries = PickerEntry::elements(page);
        let chosen = self.picker.chosen(&entries)?;
        page?.elements.iter().find(|element| element.tag.to_string() == chosen.value).map(usual_action)
    }
}

impl InlinePrompt for PickElement {
    fn view(&self, cx: &Context, width: usize) -> InputLine {
        let verb = if self.line(cx.page()).is_some_and(|line| line.ends_with(' ')) { "fill" } else { "click" };
        let choose = key_label([-1, 1].map(|by| Intent::Recall(by).key()));
        let hints = with_back(key_hints(&[(&*choose, "choose"), ("Tab", "edit"), ("Enter", verb)]));
        let mut line = InputLine::new("pick", &self.picker.field, width, hints).or_placeholder("Type part of a label");
        line.above = self.picker.rows(&PickerEntry::elements(cx.page()), width);
        line
    }

    fn key(&mut self, key: KeyEvent, cx: &mut Context) -> PromptOutcome {
        match (key.code, self.line(cx.page())) {
            (KeyCode::Enter, Some(action)) if !action.ends_with(' ') => {
                cx.send(Command::Act { action });
                PromptOutcome::Close
            }
            (KeyCode::Enter | KeyCode::Tab, Some(line)) => {
                PromptOutcome::Replace(Box::new(EditAction::new(None, &line, cx)))
            }
            _ => {
                self.picker.key(key, &PickerEntry::elements(cx.page()));
                PromptOutcome::Stay
            }
        }
    }

    fn paste(&mut self, text: &str) {
        self.picker.paste(text);
    }

    fn click(&mut self, at: Position, target: Option<&PageTarget>, cx: &mut Context) -> Option<PromptOutcome> {
        Some(PromptOutcome::Replace(Box::new(EditAction::clicked(at, target?, cx))))
    }

    fn is_stale(&self, cx: &Context) -> bool {
        !cx.user_has_browser()
    }

    fn chooses_element(&self) -> bool {
        true
    }

    fn action(&self, page: Option<&Observation>) -> Option<Action> {
        commands::parse_partial_action(&self.line(page)?)
    }
}
