//! A box of editable text with readline keys, laid out by the same wrapping as everything else.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::Span;
use ratatui_textarea::{CursorMove, DataCursor, TextArea};
use unicode_width::UnicodeWidthStr;

use super::text::{Row, hang, wrap};
use crate::protocol::printable;

/// Stands for each character of a secret.
pub const DOT: char = '•';

#[derive(Default)]
pub struct TextField {
    area: Box<TextArea<'static>>,
}

/// A field's rows, and the row and column of its cursor.
pub struct FieldLayout {
    pub rows: Vec<Row>,
    pub cursor: (usize, usize),
}

impl TextField {
    pub fn new(text: &str) -> Self {
        let mut field = Self::default();
        field.insert(text);
        field
    }

    pub fn at_start(text: &str) -> Self {
        let mut field = Self::new(text);
        field.area.move_cursor(CursorMove::Jump(0, 0));
        field
    }

    pub fn line_count(&self) -> usize {
        self.area.lines().len()
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub fn insert(&mut self, text: &str) {
        self.area.insert_str(clean(text));
    }

    /// For a field that must stay one line.
    pub fn insert_one_line(&mut self, text: &str) {
        self.insert(&clean(text).trim_end_matches('\n').replace('\n', " "));
    }

    /// Applies an editing key. No key adds a line: that is for the field's owner to decide.
    pub fn key(&mut self, key: KeyEvent) {
        let control = key.modifiers == KeyModifiers::CONTROL;
        match key.code {
            KeyCode::Char('u') if control => drop(self.area.delete_line_by_head()),
            KeyCode::Char('z') if control => drop(self.area.undo()),
            KeyCode::Char('j' | 'm' | 'r' | 'v') if control => {}
            KeyCode::Enter | KeyCode::Tab | KeyCode::BackTab | KeyCode::PageUp | KeyCode::PageDown => {}
            _ => match typed_char(key) {
                Some(c) => self.insert(c.encode_utf8(&mut [0; 4])),
                // Shift would start a selection, which is not drawn.
                None => drop(self.area.input(KeyEvent::new(key.code, key.modifiers - KeyModifiers::SHIFT))),
            },
        }
    }

    /// Moves a line up or down. False at the first or last line.
    pub fn change_line(&mut self, by: isize) -> bool {
        let exists = self.area.cursor().0.checked_add_signed(by).is_some_and(|line| line < self.area.lines().len());
        if exists {
            self.area.move_cursor(if by < 0 { CursorMove::Up } else { CursorMove::Down });
        }
        exists
    }

    /// The cursor's line, up to the cursor.
    pub fn before_cursor(&self) -> String {
        let DataCursor(line, column) = self.area.cursor();
        self.area.lines()[line].chars().take(column).collect()
    }

    /// A copy to draw, with dots for the characters from `from` on.
    pub fn masked(&self, from: Option<usize>) -> Self {
        let dot = |(index, c)| if c != '\n' && from.is_some_and(|from| index >= from) { DOT } else { c };
        let mut copy = Self::new(&self.text().chars().enumerate().map(dot).collect::<String>());
        let DataCursor(line, column) = self.area.cursor();
        let small = |number: usize| number.try_into().unwrap_or(u16::MAX);
        copy.area.move_cursor(CursorMove::Jump(small(line), small(column)));
        copy
    }

    pub fn lay_out(&self, width: usize) -> FieldLayout {
        self.lay_out_with(width, |_, line| (Span::default(), vec![Span::raw(line.to_owned())]))
    }

    /// `style` is given each line in turn with its index, and gives what stands before it and the line itself.
    pub fn lay_out_with(
        &self,
        width: usize,
        mut style: impl FnMut(usize, &str) -> (Span<'static>, Vec<Span<'static>>),
    ) -> FieldLayout {
        let mut layout = FieldLayout { rows: Vec::new(), cursor: (0, 0) };
        for (index, line) in self.area.lines().iter().enumerate() {
            let (lead, spans) = style(index, line);
            // The last cell is kept for the cursor.
            let rows = wrap(&spans, width.saturating_sub(lead.width() + 1));
            if index == self.area.cursor().0 {
                let before = self.before_cursor();
                let mut rest = Some(before.as_str());
                for (offset, row) in rows.iter().enumerate() {
                    let Some(text) = rest else { break };
                    layout.cursor = (layout.rows.len() + offset, lead.width() + text.width());
                    rest = text.strip_prefix(&row.to_string());
                }
            }
            layout.rows.extend(hang(lead, rows));
        }
        layout
    }
}

/// The character that a key types, if it is not a shortcut.
pub fn typed_char(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| (key.modifiers - KeyModifiers::SHIFT).is_empty())
}

/// Terminals paste a line break as a carriage return.
pub fn clean(text: &str) -> String {
    printable(&text.replace("\r\n", "\n").replace('\r', "\n")).into_owned()
}
