//! Splits JavaScript into tokens, well enough to tell its texts and numbers from its code. Nothing is checked.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Number,
    /// With its quotes. A template that holds no expression is one too.
    Text,
    /// A piece of a template, without the marks around it.
    TemplateText,
    Regex,
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub source: &'a str,
    pub span: Range<usize>,
}

impl Token<'_> {
    /// What a text stands for, with its escapes resolved.
    pub fn text(&self) -> Option<String> {
        match self.kind {
            Kind::Text => Some(unescape(self.source.get(1..self.source.len() - 1)?)),
            Kind::TemplateText => Some(unescape(self.source)),
            _ => None,
        }
    }
}

/// Comments are left out.
pub fn tokens(code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::<Token>::new();
    // For each open brace, whether it began an expression in a template.
    let mut braces = Vec::new();
    let mut at = 0;
    while let Some(first) = code[at..].chars().next() {
        let rest = &code[at..];
        let mut push = |kind, span: Range<usize>| tokens.push(Token { kind, source: &code[span.clone()], span });
        let in_template = first == '`' || (first == '}' && braces.pop() == Some(true));
        if in_template {
            let end = at + 1 + end_of(&rest[1..], |rest| rest.starts_with('`') || rest.starts_with("${"));
            let opens = code[end..].starts_with("${");
            let next = (end + if opens { 2 } else { 1 }).min(code.len());
            if first == '`' && code[end..].starts_with('`') {
                push(Kind::Text, at..next);
            } else {
                push(Kind::TemplateText, at + 1..end);
            }
            braces.extend(opens.then_some(true));
            at = next;
            continue;
        }
        let (kind, length) = match first {
            _ if first.is_whitespace() => (None, first.len_utf8()),
            _ if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
            _ if rest.starts_with("/*") => (None, rest[2..].find("*/").map_or(rest.len(), |end| end + 4)),
            '"' | '\'' => (Some(Kind::Text), 2 + end_of(&rest[1..], |rest| rest.starts_with([first, '\n']))),
            '/' if expects_value(tokens.last()) => (Some(Kind::Regex), regex_length(rest)),
            '0'..='9' => (Some(Kind::Number), rest.find(|c| !is_in_word(c) && c != '.').unwrap_or(rest.len())),
            _ if is_in_word(first) => (Some(Kind::Word), rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())),
            _ => (Some(Kind::Mark), first.len_utf8()),
        };
        braces.extend((first == '{').then_some(false));
        let span = at..code.len().min(at + length);
        at = span.end;
        tokens.extend(kind.map(|kind| Token { kind, source: &code[span.clone()], span }));
    }
    tokens
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

/// The first place in `text` that `is_end` and that no backslash escapes, or else its length.
fn end_of(text: &str, mut is_end: impl FnMut(&str) -> bool) -> usize {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        if c == '\\' {
            chars.next();
        } else if is_end(&text[at..]) {
            return at;
        }
    }
    text.len()
}

/// Whether a `/` after `last` begins a regular expression, and does not divide.
fn expects_value(last: Option<&Token>) -> bool {
    last.is_none_or(|last| match last.kind {
        Kind::Mark => !matches!(last.source, ")" | "]"),
        Kind::Word => matches!(last.source, "return" | "await" | "case" | "of" | "in" | "typeof" | "else"),
        _ => false,
    })
}

fn regex_length(source: &str) -> usize {
    let mut in_class = false;
    2 + end_of(&source[1..], |rest| {
        in_class = rest.starts_with('[') || (in_class && !rest.starts_with(']'));
        rest.starts_with('\n') || (!in_class && rest.starts_with('/'))
    })
}

fn unescape(source: &str) -> String {
    let mut units = Vec::new();
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        let mut hex = |digits: usize| {
            let number: String = match chars.as_str().starts_with('{') {
                true => chars.by_ref().skip(1).take_while(|c| *c != '}').collect(),
                false => chars.by_ref().take(digits).collect(),
            };
            u32::from_str_radix(&number, 16).unwrap_or(0xfffd)
        };
        let point = match escaped {
            None => c.into(),
            Some('\n') => continue,
            Some('u') => hex(4),
            Some('x') => hex(2),
            Some(letter) => {
                let controls = [('0', 0), ('b', 8), ('t', 9), ('n', 10), ('v', 11), ('f', 12), ('r', 13)];
                controls.into_iter().find(|(name, _)| *name == letter).map_or(letter.into(), |(_, point)| point)
            }
        };
        match char::from_u32(point) {
            Some(c) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
            // Half of a surrogate pair.
            None => units.push(point as u16),
        }
    }
    String::from_utf16_lossy(&units)
}
