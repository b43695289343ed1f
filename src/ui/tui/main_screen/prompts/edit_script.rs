//! Edits a proposed script as many lines of text, here or in the user's own editor.

use crossterm::event::{KeyCode, KeyEvent};

use super::{InlinePrompt, PromptOutcome};
use crate::{
    protocol::{Action, ActionKind, Command, ProposalId},
    ui::tui::{
        context::{Context, UiEffect},
        keys::{self, Intent, KeyScope, hints_for, with_back},
        widgets::{Highlighter, InputLine, TextField, code_gutter},
    },
};

/// How many lines PgUp and PgDn move by.
const PAGE_LINES: usize = 10;

pub struct EditScript {
    proposal: ProposalId,
    field: TextField,
    /// The text that it began with.
    proposed: String,
}

impl EditScript {
    pub fn new(proposal: ProposalId, code: &str) -> Self {
        let field = TextField::at_start(code);
        Self { proposal, proposed: field.text(), field }
    }
}

impl InlinePrompt for EditScript {
    fn view(&self, _: &Context, width: usize) -> InputLine {
        let (mut highlighter, count) = (Highlighter::default(), self.field.line_count());
        let layout = self.field.lay_out_with(width, |index, line| {
            let mut gutter = code_gutter(index + 1, count, false);
            gutter.content.to_mut().push(' ');
            (gutter, highlighter.line(line))
        });
        InputLine::tall(layout, with_back(hints_for(&[Intent::RunScript, Intent::Editor])))
    }

    fn key(&mut self, key: KeyEvent, cx: &mut Context) -> PromptOutcome {
        match (keys::intent(&[KeyScope::EditingScript, KeyScope::Message], key), key.code) {
            (Some(Intent::RunScript), _) if self.field.text().trim().is_empty() => {}
            (Some(Intent::RunScript), _) => {
                let action = Action::from(ActionKind::Script { code: &self.field.text() }).line();
                cx.send(Command::Edit { proposal: self.proposal, action });
                return PromptOutcome::Close;
            }
            (Some(Intent::Editor), _) => cx.request(UiEffect::CodeEditor(self.field.text())),
            (Some(Intent::NewLine), _) | (_, KeyCode::Enter) => {
                let indent: String = self.field.before_cursor().chars().take_while(|c| *c == ' ').collect();
                self.field.insert(&format!("\n{indent}"));
            }
            (_, KeyCode::Tab) => self.field.insert("  "),
            (_, KeyCode::PageUp) => (0..PAGE_LINES).for_each(|_| _ = self.field.change_line(-1)),
            (_, KeyCode::PageDown) => (0..PAGE_LINES).for_each(|_| _ = self.field.change_line(1)),
            _ => self.field.key(key),
        }
        PromptOutcome::Stay
    }

    fn paste(&mut self, text: &str) {
        self.field.insert(text);
    }

    fn take_edited(&mut self, text: &str) -> bool {
        self.field = TextField::at_start(text);
        true
    }

    fn is_stale(&self, cx: &Context) -> bool {
        !cx.run.is_undecided(self.proposal)
    }

    fn unsent_text(&self, _: &Context) -> Option<String> {
        Some(self.field.text()).filter(|text| *text != self.proposed)
    }
}
