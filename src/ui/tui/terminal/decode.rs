//! Turns the terminal's bytes into keys, pastes, clicks and answers to our queries.
//!
//! crossterm's reader cannot serve here. It swallows the answer that announces sixel, types out
//! kitty's as if it were keys, and spins on a closed terminal. With one decoder for both, a query
//! needs no timeout and can neither eat a key nor pass for one.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;

use crate::ui::tui::widgets::ScrollMove;

const MAX_PASTE: usize = 256 * 1024;
const WHEEL_ROWS: isize = 3;
const MAX_SEQUENCE: usize = 256;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Key(KeyEvent),
    Paste(Paste),
    Mouse(Mouse, Position),
    Report(TerminalReport),
}

pub type Paste = Result<String, PasteTooLong>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("A paste can hold {} KB at most.", MAX_PASTE / 1024)]
pub struct PasteTooLong;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mouse {
    Click,
    WheelUp,
    WheelDown,
}

impl Mouse {
    /// -1 for the wheel up, 1 for down, and `None` for a click.
    pub fn direction(self) -> Option<isize> {
        match self {
            Self::Click => None,
            Self::WheelUp => Some(-1),
            Self::WheelDown => Some(1),
        }
    }

    pub fn scroll(self) -> Option<ScrollMove> {
        self.direction().map(|direction| ScrollMove::Rows(direction * WHEEL_ROWS))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TerminalReport {
    Kitty,
    Sixel,
    /// Width and height in pixels.
    CellSize(u16, u16),
}

#[derive(Default)]
pub struct Decoder {
    pending: Vec<u8>,
    paste: Option<Vec<u8>>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Input> {
        let mut inputs = Vec::new();
        for &byte in bytes {
            if self.paste.is_some() {
                inputs.extend(self.paste_byte(byte));
                continue;
            }
            self.pending.push(byte);
            if self.pending == PASTE_START {
                self.pending = Vec::new();
                self.paste = Some(Vec::new());
            }
            while let Some((used, input)) = first(&self.pending) {
                self.pending.drain(..used);
                inputs.extend(input);
            }
        }
        inputs
    }

    /// How long to wait for the rest of something that has begun. Esc is also how a sequence begins.
    pub fn timeout(&self) -> Option<Duration> {
        match (&self.paste, self.pending.len()) {
            (Some(_), _) => Some(Duration::from_secs(5)),
            (None, 0) => None,
            (None, 1) if self.pending[0] == 0x1b => Some(Duration::from_millis(30)),
            (None, _) => Some(Duration::from_millis(500)),
        }
    }

    /// The rest did not come.
    pub fn flush_incomplete(&mut self) -> Vec<Input> {
        let escape = (std::mem::take(&mut self.pending) == [0x1b]).then(|| Input::Key(KeyCode::Esc.into()));
        self.paste.take().map(pasted).or(escape).into_iter().collect()
    }

    fn paste_byte(&mut self, byte: u8) -> Option<Input> {
        let paste = self.paste.as_mut()?;
        paste.push(byte);
        if paste.ends_with(PASTE_END) {
            paste.truncate(paste.len() - PASTE_END.len());
            return self.paste.take().map(pasted);
        }
        // Past the limit, only the tail is kept, to find the end by.
        if paste.len() > MAX_PASTE + 2 * PASTE_END.len() {
            paste.remove(MAX_PASTE);
        }
        None
    }
}

fn pasted(bytes: Vec<u8>) -> Input {
    Input::Paste(if bytes.len() > MAX_PASTE { Err(PasteTooLong) } else { Ok(String::from_utf8_lossy(&bytes).into()) })
}

/// How many bytes the first input takes, and what it means if anything. `None` while it is incomplete.
fn first(bytes: &[u8]) -> Option<(usize, Option<Input>)> {
    match bytes {
        [] | [0x1b] | [0x1b, b'O' | b'_'] => None,
        _ if bytes.len() > MAX_SEQUENCE => Some((bytes.len(), None)),
        [0x1b, 0x1b, ..] => Some((1, Some(Input::Key(KeyCode::Esc.into())))),
        [0x1b, b'[', rest @ ..] => {
            let end = rest.iter().position(|byte| !(0x20..0x40).contains(byte))?;
            if !(0x40..0x7f).contains(&rest[end]) {
                return Some((end + 2, None));
            }
            Some((end + 3, sequence(&String::from_utf8_lossy(&rest[..end]), rest[end])))
        }
        [0x1b, b'O', last, ..] => Some((3, sequence("", *last))),
        [0x1b, b'_', b'G', rest @ ..] => {
            let answer = rest.strip_suffix(b"\x1b\\")?;
            Some((bytes.len(), answer.ends_with(b";OK").then_some(Input::Report(TerminalReport::Kitty))))
        }
        [0x1b, rest @ ..] => character(rest, KeyModifiers::ALT).map(|(used, input)| (used + 1, input)),
        _ => character(bytes, KeyModifiers::NONE),
    }
}

fn character(bytes: &[u8], modifiers: KeyModifiers) -> Option<(usize, Option<Input>)> {
    match str::from_utf8(bytes) {
        Ok(text) => text.chars().next().map(|c| (c.len_utf8(), key(c, modifiers))),
        Err(error) => error.error_len().map(|length| (error.valid_up_to() + length, None)),
    }
}

fn key(c: char, modifiers: KeyModifiers) -> Option<Input> {
    let (code, modifiers) = match c {
        // The second is the keypad's Enter in kitty's numbering.
        '\r' | '\u{e046}' => (KeyCode::Enter, modifiers),
        '\t' if modifiers == KeyModifiers::SHIFT => (KeyCode::BackTab, KeyModifiers::NONE),
        '\t' => (KeyCode::Tab, modifiers),
        '\x1b' => (KeyCode::Esc, modifiers),
        '\x7f' | '\x08' => (KeyCode::Backspace, modifiers),
        '\x01'..='\x1a' => (KeyCode::Char(char::from(c as u8 + 0x60)), modifiers | KeyModifiers::CONTROL),
        // kitty numbers its other function keys from the start of the private-use area.
        '\u{e000}'..='\u{e07f}' => return None,
        _ if c.is_control() => return None,
        _ => (KeyCode::Char(c), modifiers),
    };
    Some(Input::Key(KeyEvent::new(code, modifiers)))
}

/// Reads `ESC [ parameters last`.
fn sequence(parameters: &str, last: u8) -> Option<Input> {
    let fields = parameters.trim_start_matches(['?', '<']).split(';');
    let numbers: Vec<u32> =
        fields.map(|field| field.split(':').next().and_then(|n| n.parse().ok()).unwrap_or(0)).collect();
    let modifier_bits = numbers.get(1).map_or(0, |number| number.saturating_sub(1));
    let bits = [(1, KeyModifiers::SHIFT), (2, KeyModifiers::ALT), (4, KeyModifiers::CONTROL), (8, KeyModifiers::SUPER)];
    let modifiers =
        bits.into_iter().filter(|(bit, _)| modifier_bits & bit != 0).map(|(_, modifier)| modifier).collect();
    let small = |number: u32| u16::try_from(number).ok();
    let code = match (last, numbers.as_slice()) {
        (b'c', [_, features @ ..]) => return features.contains(&4).then_some(Input::Report(TerminalReport::Sixel)),
        (b't', &[6, height @ 1..=200, width @ 1..=200]) => {
            return Some(Input::Report(TerminalReport::CellSize(small(width)?, small(height)?)));
        }
        (b'M', &[button, x, y]) => {
            let kinds = [(0, Mouse::Click), (64, Mouse::WheelUp), (65, Mouse::WheelDown)];
            let (_, kind) = kinds.into_iter().find(|(number, _)| *number == button)?;
            return Some(Input::Mouse(kind, Position::new(small(x.checked_sub(1)?)?, small(y.checked_sub(1)?)?)));
        }
        _ if parameters.starts_with(['?', '<']) => return None,
        (b'u', &[code, ..]) | (b'~', &[27, _, code]) => return key(char::from_u32(code)?, modifiers),
        (b'A', _) => KeyCode::Up,
        (b'B', _) => KeyCode::Down,
        (b'C', _) => KeyCode::Right,
        (b'D', _) => KeyCode::Left,
        (b'H', _) | (b'~', [1 | 7, ..]) => KeyCode::Home,
        (b'F', _) | (b'~', [4 | 8, ..]) => KeyCode::End,
        (b'Z', _) => return key('\t', KeyModifiers::SHIFT),
        (b'~', [3, ..]) => KeyCode::Delete,
        (b'~', [5, ..]) => KeyCode::PageUp,
        (b'~', [6, ..]) => KeyCode::PageDown,
        (b'P'..=b'S', [0] | [1, ..]) => KeyCode::F(last - b'O'),
        (b'~', &[code @ 11..=15, ..]) => KeyCode::F(code as u8 - 10),
        (b'~', &[code @ 17..=21, ..]) => KeyCode::F(code as u8 - 11),
        (b'~', &[code @ 23..=24, ..]) => KeyCode::F(code as u8 - 12),
        _ => return None,
    };
    Some(Input::Key(KeyEvent::new(code, modifiers)))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn press(code: KeyCode, modifiers: KeyModifiers) -> Input {
        Input::Key(KeyEvent::new(code, modifiers))
    }

    #[test]
    fn keys_are_read_in_every_spelling() {
        for (bytes, input) in [
            ("é", press(KeyCode::Char('é'), KeyModifiers::NONE)),
            ("\n", press(KeyCode::Char('j'), KeyModifiers::CONTROL)),
            ("\x1b[99;5u", press(KeyCode::Char('c'), KeyModifiers::CONTROL)),
            ("\x1b[13;2u", press(KeyCode::Enter, KeyModifiers::SHIFT)),
            ("\x1b[27;2;13~", press(KeyCode::Enter, KeyModifiers::SHIFT)),
            ("\x1b[27u", press(KeyCode::Esc, KeyModifiers::NONE)),
            ("\x1b[Z", press(KeyCode::BackTab, KeyModifiers::NONE)),
            ("\x1b[9;2u", press(KeyCode::BackTab, KeyModifiers::NONE)),
            ("\x1bOA", press(KeyCode::Up, KeyModifiers::NONE)),
            ("\x1b[1;5D", press(KeyCode::Left, KeyModifiers::CONTROL)),
            ("\x1bOQ", press(KeyCode::F(2), KeyModifiers::NONE)),
            ("\x1b[24;5~", press(KeyCode::F(12), KeyModifiers::CONTROL)),
            ("\x1bb", press(KeyCode::Char('b'), KeyModifiers::ALT)),
            ("\x1b[<65;3;4M", Input::Mouse(Mouse::WheelDown, Position::new(2, 3))),
            ("\x1b[200~y\r\x1b[A\x1b[201~", Input::Paste(Ok("y\r\x1b[A".into()))),
        ] {
            assert_eq!(Decoder::default().feed(bytes.as_bytes()), [input], "{bytes:?}");
        }
    }

    #[test]
    fn answers_neither_eat_keys_nor_pass_for_them() {
        let bytes = b"a\x1b_Gi=31;OK\x1b\\b\x1b[?62;4;22c\x1b[6;20;10t\x1b_Gi=31;ENOTSUPPORTED\x1b\\\x1b[?4;6cc";
        let letter = |c| press(KeyCode::Char(c), KeyModifiers::NONE);
        let [kitty, sixel, size] =
            [TerminalReport::Kitty, TerminalReport::Sixel, TerminalReport::CellSize(10, 20)].map(Input::Report);
        assert_eq!(Decoder::default().feed(bytes), [letter('a'), kitty, letter('b'), sixel, size, letter('c')]);
    }

    #[test]
    fn a_lone_escape_is_the_key() {
        let mut decoder = Decoder::default();
        assert_eq!(decoder.feed(b"\x1b"), []);
        assert_eq!(decoder.flush_incomplete(), [press(KeyCode::Esc, KeyModifiers::NONE)]);
        assert_eq!(decoder.timeout(), None);
    }

    #[test]
    fn an_oversized_paste_is_refused_whole() {
        let bytes = [PASTE_START, &vec![b'y'; MAX_PASTE + 100], PASTE_END].concat();
        assert_eq!(Decoder::default().feed(&bytes), [Input::Paste(Err(PasteTooLong))]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_keyboard_works_again_after_noise(noise in "(\x1b|\\[|[0-9;<?]{1,12}|[MOG_utc~é]){0,20}", junk: Vec<u8>) {
            let mut decoder = Decoder::default();
            decoder.feed(&[noise.as_bytes(), &junk].concat());
            decoder.flush_incomplete();
            prop_assert_eq!(decoder.feed(b"\r"), [press(KeyCode::Enter, KeyModifiers::NONE)]);
        }
    }
}
