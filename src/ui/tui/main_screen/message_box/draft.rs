//! The message being written: its text, its folded pastes, and its place in the history.

use crossterm::event::{KeyCode, KeyEvent};

use super::mentions;
use crate::{
    protocol::Observation,
    ui::{
        text::plural,
        tui::{
            history::History,
            main_screen::{commands, secret_text},
            widgets::{TextField, clean},
        },
    },
};

/// A paste with more lines or characters than these folds to a label.
const FOLD_LINES: usize = 3;
const FOLD_CHARACTERS: usize = 400;

#[derive(Default)]
pub struct Draft {
    pub field: TextField,
    /// Each label, with the text that it stands for.
    pastes: Vec<(String, String)>,
    /// The history entry on show, and what was being written before.
    recalled: Option<(usize, String)>,
    /// The row that is selected in the list of commands or paths.
    pub selected: usize,
    /// What the `@path`, or the file of `/script`, before the cursor could become.
    pub paths: Vec<String>,
}

impl Draft {
    pub fn new(text: &str) -> Self {
        Self { field: TextField::new(text), ..Self::default() }
    }

    /// The whole message, with its pastes unfolded.
    pub fn text(&self) -> String {
        self.pastes.iter().rev().fold(self.field.text(), |text, (label, pasted)| text.replace(label, pasted))
    }

    /// Where the secret text of an action starts, if it has any.
    pub fn secret_start(&self, page: Option<&Observation>) -> Option<usize> {
        let text = self.field.text();
        commands::command_line(text.trim_start())?;
        secret_text::starts_at(&text, page)
    }

    /// Whether the box holds a history entry, unchanged.
    pub fn is_recalled(&self, history: &History) -> bool {
        self.recalled.as_ref().is_some_and(|(index, _)| history.entries.get(*index) == Some(&self.field.text()))
    }

    pub fn paste(&mut self, text: &str) {
        self.paths.clear();
        let text = clean(text);
        let size = match (text.lines().count(), text.chars().count()) {
            (lines, _) if lines > FOLD_LINES => plural(lines as u64, "line"),
            (_, characters) if characters > FOLD_CHARACTERS => plural(characters as u64, "character"),
            _ => return self.field.insert(&text),
        };
        let label = format!("[Paste {}: {size}]", self.pastes.len() + 1);
        self.field.insert(&label);
        // It is someone else's text and cannot be seen, so it must attach no file, even when it is recalled unfolded.
        self.pastes.push((label, mentions::escape(text)));
    }

    pub fn key(&mut self, key: KeyEvent) {
        self.selected = 0;
        // A label goes as one piece.
        let before = self.field.before_cursor();
        let label = self.pastes.iter().find(|(label, _)| key == KeyCode::Backspace.into() && before.ends_with(label));
        for _ in 0..label.map_or(1, |(label, _)| label.len()) {
            self.field.key(key);
        }
        self.list_paths();
    }

    /// Replaces the `@path` before the cursor with the selected completion.
    pub fn complete_path(&mut self) {
        let before = self.field.before_cursor();
        if let (Some(typed), Some(path)) = (self.typed_path(&before), self.paths.get(self.selected).cloned()) {
            while self.field.before_cursor().len() > before.len() - typed.len() {
                self.field.key(KeyCode::Backspace.into());
            }
            self.field.insert(&path);
        }
        self.selected = 0;
        self.list_paths();
    }

    fn list_paths(&mut self) {
        let before = self.field.before_cursor();
        let typed = self.typed_path(&before);
        self.paths = typed.map(mentions::completions).unwrap_or_default();
        if typed.is_some_and(|typed| !typed.starts_with('@')) {
            self.paths.iter_mut().for_each(|mention| _ = mention.remove(0));
        }
    }

    /// The path that `before`, the line up to the cursor, ends with.
    fn typed_path<'a>(&self, before: &'a str) -> Option<&'a str> {
        match commands::command_line(&self.field.text()) {
            Some(_) => commands::command_line(before).filter(|line| line.contains(' ')).and_then(commands::script_path),
            None => mentions::unfinished(before),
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
        let unsent = self.recalled.take().map_or_else(|| self.field.text(), |(_, unsent)| unsent);
        self.field = TextField::new(history.entries.get(to).unwrap_or(&unsent));
        self.recalled = (to < newest).then_some((to, unsent));
    }
}
