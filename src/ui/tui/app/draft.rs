//! The message being written: its text, its folded pastes, and its place in the history.

use crossterm::event::{KeyCode, KeyEvent};

use super::History;
use crate::ui::tui::{
    field::{Field, clean},
    text::counted,
};

/// A paste with more lines or characters than these folds to a label.
const FOLD_LINES: usize = 3;
const FOLD_CHARACTERS: usize = 400;

#[derive(Default)]
pub struct Draft {
    pub field: Field,
    /// Each label, with the text that it stands for.
    pastes: Vec<(String, String)>,
    /// The history entry on show, and what was being written before.
    recalled: Option<(usize, String)>,
    /// The row that is selected in the list of commands.
    pub selected: usize,
}

impl Draft {
    pub fn new(text: &str) -> Self {
        Self { field: Field::new(text), ..Self::default() }
    }

    /// The whole message, with its pastes unfolded.
    pub fn text(&self) -> String {
        self.pastes.iter().rev().fold(self.field.text(), |text, (label, pasted)| text.replace(label, pasted))
    }

    /// Whether the box holds a history entry, unchanged.
    pub fn is_recalled(&self, history: &History) -> bool {
        self.recalled.as_ref().is_some_and(|(index, _)| history.entries.get(*index) == Some(&self.field.text()))
    }

    pub fn paste(&mut self, text: &str) {
        let text = clean(text);
        let size = match (text.lines().count(), text.chars().count()) {
            (lines, _) if lines > FOLD_LINES => counted(lines as u64, "line"),
            (_, characters) if characters > FOLD_CHARACTERS => counted(characters as u64, "character"),
            _ => return self.field.insert(&text),
        };
        let label = format!("[Paste {}: {size}]", self.pastes.len() + 1);
        self.field.insert(&label);
        self.pastes.push((label, text));
    }

    pub fn key(&mut self, key: KeyEvent) {
        self.selected = 0;
        // A label goes as one piece.
        let before = self.field.before_cursor();
        let label = self.pastes.iter().find(|(label, _)| key == KeyCode::Backspace.into() && before.ends_with(label));
        for _ in 0..label.map_or(1, |(label, _)| label.len()) {
            self.field.key(key);
        }
    }

    /// Moves by a line, or at the first or last line through the history.
    pub fn recall(&mut self, history: &History, by: isize) {
        if self.field.change_line(by) {
            return;
        }
        let newest = history.entries.len();
        let from = self.recalled.as_ref().map_or(newest, |(index, _)| *index);
        let Some(to) = from.checked_add_signed(by).filter(|to| *to <= newest) else { return };
        let own = self.recalled.take().map_or_else(|| self.field.text(), |(_, own)| own);
        self.field = Field::new(history.entries.get(to).unwrap_or(&own));
        self.recalled = (to < newest).then_some((to, own));
    }
}
