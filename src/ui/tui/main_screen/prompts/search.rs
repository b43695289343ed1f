//! The searches through the focused pane and through earlier messages.

use crossterm::event::KeyEvent;

use super::{InlinePrompt, PromptOutcome};
use crate::{
    protocol::{Level, shorten},
    ui::tui::{
        context::Context,
        keys::{self, Intent, KeyScope, key_hints, key_label, with_back},
        widgets::{ACCENT, InputLine, PLAIN, PaneSearch, TextField, clip, notice, span},
    },
};

impl InlinePrompt for PaneSearch {
    fn view(&self, _: &Context, width: usize) -> InputLine {
        let hints = key_hints(&[("Enter", "next"), ("Up", "previous"), ("Esc", "close")]);
        InputLine::new("search", &self.field, width, hints)
    }

    fn key(&mut self, key: KeyEvent, _: &mut Context) -> PromptOutcome {
        PaneSearch::key(self, key);
        PromptOutcome::Stay
    }

    fn paste(&mut self, text: &str) {
        PaneSearch::paste(self, text);
    }

    fn pane_search(&mut self) -> Option<&mut PaneSearch> {
        Some(self)
    }
}

#[derive(Default)]
pub struct SearchHistory {
    field: TextField,
    /// How many newer matches have been passed.
    skipped: usize,
}

impl InlinePrompt for SearchHistory {
    fn view(&self, cx: &Context, width: usize) -> InputLine {
        let [take, older] = [Intent::Send, Intent::SearchHistory].map(|intent| key_label([intent.key()]));
        let hints = with_back(key_hints(&[(take, "take"), (older, "older")]));
        let mut line = InputLine::new("history", &self.field, width, hints);
        line.above = match cx.history.search(&self.field.text()).nth(self.skipped) {
            Some(text) => vec![clip(&[span("→ ", ACCENT), span(shorten(text, width), PLAIN)], width)],
            None => notice(Level::Info, "No earlier message matches.", width),
        };
        line
    }

    fn key(&mut self, key: KeyEvent, cx: &mut Context) -> PromptOutcome {
        let found: Vec<_> = cx.history.search(&self.field.text()).collect();
        match keys::intent(&[KeyScope::Message, KeyScope::Anywhere], key) {
            Some(Intent::SearchHistory | Intent::Recall(..0)) => {
                self.skipped = (self.skipped + 1).min(found.len().saturating_sub(1));
            }
            Some(Intent::Recall(_)) => self.skipped = self.skipped.saturating_sub(1),
            Some(Intent::Send | Intent::NextPane) => {
                return found
                    .get(self.skipped)
                    .map_or(PromptOutcome::Close, |&text| PromptOutcome::Draft(text.clone()));
            }
            _ => {
                self.field.key(key);
                self.skipped = 0;
            }
        }
        PromptOutcome::Stay
    }

    fn paste(&mut self, text: &str) {
        self.field.insert_one_line(text);
        self.skipped = 0;
    }
}
