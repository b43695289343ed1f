//! One key, as people write it and as the screen names it.

use std::fmt;

use crossterm::event::{
    KeyCode::{self, BackTab, Char, Delete, Down, End, Enter, Esc, F, Home, Left, PageDown, PageUp, Right, Tab, Up},
    KeyEvent, KeyModifiers,
};

use crate::{protocol::printable, ui::tui::widgets::typed_char};

const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const SHIFT: KeyModifiers = KeyModifiers::SHIFT;

const MODIFIERS: [(KeyModifiers, &[&str]); 3] =
    [(CONTROL, &["Ctrl", "control", "c"]), (KeyModifiers::ALT, &["Alt", "option", "meta", "m"]), (SHIFT, &["Shift"])];

/// The first name is the one on screen.
const NAMED: [(KeyCode, &[&str]); 13] = [
    (Enter, &["Enter", "return"]),
    (Esc, &["Esc", "escape"]),
    (Tab, &["Tab"]),
    (Char(' '), &["Space"]),
    (Delete, &["Delete", "del"]),
    (Up, &["Up", "↑"]),
    (Down, &["Down", "↓"]),
    (Left, &["←", "left"]),
    (Right, &["→", "right"]),
    (Home, &["Home"]),
    (End, &["End"]),
    (PageUp, &["PgUp", "pageup"]),
    (PageDown, &["PgDn", "pagedown"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub KeyCode, pub KeyModifiers);

pub const fn bare(code: KeyCode) -> Key {
    Key(code, KeyModifiers::NONE)
}

pub const fn letter(c: char) -> Key {
    bare(Char(c))
}

pub const fn ctrl(c: char) -> Key {
    Key(Char(c), CONTROL)
}

impl From<KeyEvent> for Key {
    /// A character already says whether Shift was held.
    fn from(event: KeyEvent) -> Self {
        typed_char(event).map_or(Self(event.code, event.modifiers), letter)
    }
}

impl Key {
    /// Reads `y`, `Ctrl+T`, `alt-left` and the like. The error completes a sentence that names the text.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let is = |names: &[&str], word: &str| names.iter().any(|name| name.eq_ignore_ascii_case(word.trim()));
        let mut rest = if text == " " { text } else { text.trim() };
        let mut held = KeyModifiers::NONE;
        while let Some((word, after)) = rest.split_once(['+', '-'])
            && let Some((modifier, _)) = MODIFIERS.iter().find(|(_, names)| is(names, word))
        {
            rest = after.trim();
            held |= *modifier;
        }
        let word = rest.replace([' ', '_', '-'], "");
        let number = word.strip_prefix(['f', 'F']).and_then(|number| number.parse().ok());
        let code = match (NAMED.iter().find(|(_, names)| is(names, &word)), number, rest.parse::<char>()) {
            (Some((code, _)), ..) => *code,
            (_, Some(number @ 1..=12), _) => F(number),
            (.., Ok(c)) if !c.is_control() && printable(rest) == rest => Char(c),
            _ => return Err("is not a key. Write one such as \"y\", \"Ctrl+T\", \"Alt+Left\" or \"F2\""),
        };
        let has = |modifier| held.contains(modifier);
        match code {
            Tab if held == SHIFT => Ok(bare(BackTab)),
            Char(c) if has(CONTROL) && (has(SHIFT) || !c.is_ascii_alphabetic() || "himHIM".contains(c)) => {
                Err("looks like another key to most terminals. Ctrl goes with a letter other than H, I and M")
            }
            Char(c) if has(SHIFT) && (held != SHIFT || !c.is_ascii_alphabetic()) => {
                Err("depends on the keyboard. Write the character that it types")
            }
            Char(c) if has(SHIFT) => Ok(letter(c.to_ascii_uppercase())),
            Char(c) if !held.is_empty() => Ok(Self(Char(c.to_ascii_lowercase()), held)),
            code => Ok(Self(code, held)),
        }
    }

    /// The character that it types, if it is not a shortcut.
    pub fn character(self) -> Option<char> {
        typed_char(KeyEvent::new(self.0, self.1))
    }

    pub fn arrow(self) -> Option<char> {
        [(Up, '↑'), (Down, '↓'), (Left, '←'), (Right, '→')].into_iter().find(|it| bare(it.0) == self).map(|it| it.1)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (_, names) in MODIFIERS.iter().filter(|(modifier, _)| self.1.contains(*modifier)) {
            write!(f, "{}+", names[0])?;
        }
        match (NAMED.iter().find(|(code, _)| *code == self.0), self.0) {
            (Some((_, names)), _) => f.write_str(names[0]),
            (_, BackTab) => f.write_str("Shift+Tab"),
            (_, Char(c)) if !self.1.is_empty() => write!(f, "{}", c.to_ascii_uppercase()),
            (_, code) => write!(f, "{code}"),
        }
    }
}
