//! Keys by name and by character, as a US keyboard would send them.

use chromiumoxide_cdp::cdp::browser_protocol::input::{DispatchKeyEventParams, DispatchKeyEventType};

const ALT: i64 = 1;
const CONTROL: i64 = 2;
const META: i64 = 4;
const SHIFT: i64 = 8;
const MODIFIERS: [(&str, i64); 4] = [("Control", CONTROL), ("Alt", ALT), ("Meta", META), ("Shift", SHIFT)];

/// Name, other names, key code.
const NAMED: [(&str, &[&str], i64); 19] = [
    ("Enter", &["return"], 13),
    ("Tab", &[], 9),
    ("Backspace", &[], 8),
    ("Escape", &["esc"], 27),
    ("Delete", &["del"], 46),
    ("Insert", &[], 45),
    ("Home", &[], 36),
    ("End", &[], 35),
    ("PageUp", &["pgup"], 33),
    ("PageDown", &["pgdn"], 34),
    ("ArrowLeft", &["left"], 37),
    ("ArrowUp", &["up"], 38),
    ("ArrowRight", &["right"], 39),
    ("ArrowDown", &["down"], 40),
    ("ContextMenu", &[], 93),
    ("Shift", &[], 16),
    ("Control", &["ctrl"], 17),
    ("Alt", &["option"], 18),
    ("Meta", &["cmd", "command"], 91),
];

/// Plain sign, shifted sign, code, key code. A sign's ASCII value is no key code: `.` would be Delete.
const SIGNS: [(char, char, &str, i64); 12] = [
    (' ', ' ', "Space", 32),
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];
const SHIFTED_DIGITS: &str = ")!@#$%^&*(";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Key {
    key: String,
    code: String,
    key_code: i64,
    text: Option<String>,
    modifiers: i64,
}

impl Key {
    pub fn of_char(c: char) -> Self {
        let digit = SHIFTED_DIGITS.find(c).map(|digit| char::from(b'0' + digit as u8));
        let upper = c.to_ascii_uppercase();
        let (code, key_code, shifted) = match SIGNS.iter().find(|(plain, shifted, ..)| c == *plain || c == *shifted) {
            Some(&(plain, _, code, key_code)) => (code.into(), key_code, c != plain),
            None if c.is_ascii_alphabetic() => (format!("Key{upper}"), upper as i64, c == upper),
            None if c.is_ascii_digit() || digit.is_some() => {
                (format!("Digit{}", digit.unwrap_or(c)), digit.unwrap_or(c) as i64, digit.is_some())
            }
            None => (String::new(), 0, false),
        };
        Self { key: c.into(), code, key_code, text: Some(c.into()), modifiers: if shifted { SHIFT } else { 0 } }
    }

    /// Reads `Enter`, `a` or `Control+Shift+k`, in any letter case.
    pub fn parse(chord: &str) -> Option<Self> {
        let (mut rest, mut modifiers) = (if chord == " " { chord } else { chord.trim() }, 0);
        while let Some((name, after)) =
            rest.split_once('+').filter(|(name, after)| !name.is_empty() && !after.is_empty())
        {
            modifiers |= modifier_bit(name.trim())?;
            rest = after.trim();
        }
        let mut chars = rest.chars();
        let mut key = match (chars.next()?, chars.next()) {
            (c, None) if modifiers & SHIFT != 0 => Self::of_char(c.to_ascii_uppercase()),
            (c, None) if modifiers != 0 => Self::of_char(c.to_ascii_lowercase()),
            (c, None) => Self::of_char(c),
            _ => Self::named(rest)?,
        };
        key.modifiers |= modifiers;
        key.text.take_if(|_| modifiers & !SHIFT != 0);
        Some(key)
    }

    /// As a page knows it: `Enter`, `a`, or a space.
    pub fn name(&self) -> &str {
        &self.key
    }

    /// Whether Control, Alt or Meta is held.
    pub fn is_shortcut(&self) -> bool {
        self.modifiers & !SHIFT != 0
    }

    fn named(name: &str) -> Option<Self> {
        let lower = name.to_lowercase();
        if lower == "space" {
            return Some(Self::of_char(' '));
        }
        let function =
            lower.strip_prefix('f').and_then(|number| number.parse().ok()).filter(|number| (1..=12).contains(number));
        let (key, key_code) = function.map(|number: i64| (format!("F{number}"), 111 + number)).or_else(|| {
            let known = NAMED
                .iter()
                .find(|(key, others, _)| key.eq_ignore_ascii_case(name) || others.contains(&lower.as_str()));
            known.map(|&(key, _, key_code)| (key.into(), key_code))
        })?;
        Some(Self { code: key.clone(), text: (key == "Enter").then(|| "\r".into()), key, key_code, modifiers: 0 })
    }

    /// The key going down and coming up.
    pub fn events(&self) -> [DispatchKeyEventParams; 2] {
        let up = DispatchKeyEventParams {
            key: Some(self.key.clone()),
            code: Some(self.code.clone()),
            windows_virtual_key_code: Some(self.key_code),
            modifiers: Some(self.modifiers),
            ..DispatchKeyEventParams::new(DispatchKeyEventType::KeyUp)
        };
        let kind = if self.text.is_some() { DispatchKeyEventType::KeyDown } else { DispatchKeyEventType::RawKeyDown };
        let commands = self.command().map(|command| vec![command.into()]);
        [DispatchKeyEventParams { r#type: kind, text: self.text.clone(), commands, ..up.clone() }, up]
    }

    /// On macOS these shortcuts belong to the menu, which synthetic keys never reach.
    fn command(&self) -> Option<&'static str> {
        match self.key.as_str() {
            _ if !matches!(self.modifiers, CONTROL | META) => None,
            "a" => Some("selectAll"),
            "c" => Some("copy"),
            "x" => Some("cut"),
            "v" => Some("paste"),
            "z" => Some("undo"),
            _ => None,
        }
    }
}

/// The modifier keys that are held during a click, as the protocol's bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HeldKeys(pub(super) i64);

impl HeldKeys {
    /// Reads `Control` or `ctrl+shift`. Anything but modifiers gives nothing.
    pub fn parse(names: &str) -> Option<Self> {
        let mut names = names.split(['+', ',', ' ']).filter(|name| !name.is_empty());
        names.try_fold(0, |bits, name| Some(bits | modifier_bit(name)?)).map(Self)
    }

    pub fn has_alt(self) -> bool {
        self.0 & ALT != 0
    }

    /// Each key going down, and each coming up. Some pages follow those and ignore the click's own flags.
    pub(super) fn events(self) -> [Vec<DispatchKeyEventParams>; 2] {
        let (mut downs, mut ups, mut held) = (Vec::new(), Vec::new(), 0);
        for (name, bit) in MODIFIERS.into_iter().filter(|(_, bit)| self.0 & bit != 0) {
            let key = Key { code: format!("{name}Left"), ..Key::named(name).unwrap_or_default() };
            let [down, up] = key.events();
            ups.insert(0, DispatchKeyEventParams { modifiers: Some(held), ..up });
            held |= bit;
            downs.push(DispatchKeyEventParams { modifiers: Some(held), ..down });
        }
        [downs, ups]
    }
}

fn modifier_bit(name: &str) -> Option<i64> {
    let key = Key::named(name)?;
    MODIFIERS.into_iter().find(|(name, _)| *name == key.key).map(|(_, bit)| bit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chords_are_read_in_any_spelling() {
        for (chord, key, key_code, modifiers, text) in [
            ("enter", "Enter", 13, 0, Some("\r")),
            ("Ctrl+A", "a", 65, CONTROL, None),
            ("Shift + Tab", "Tab", 9, SHIFT, None),
            ("Control++", "+", 187, CONTROL | SHIFT, None),
            (".", ".", 190, 0, Some(".")),
            ("(", "(", 57, SHIFT, Some("(")),
            ("F5", "F5", 116, 0, None),
        ] {
            let read = Key::parse(chord).unwrap();
            assert_eq!(
                (&*read.key, read.key_code, read.modifiers, read.text.as_deref()),
                (key, key_code, modifiers, text)
            );
        }
    }

    #[test]
    fn unknown_keys_are_refused() {
        for chord in ["", "hello", "a+b", "F13"] {
            assert_eq!(Key::parse(chord), None, "{chord}");
        }
    }
}
