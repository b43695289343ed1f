//! JavaScript with colours and line numbers. The colours are a guess, so no text is ever left out because of them.

use std::ops::Range;

use ratatui::{style::Style, text::Span};

use super::{
    text::{Row, hang, span, wrap},
    theme::{ACCENT, BOLD, DIM, GOOD, MARKED, PLAIN, WAITING},
};
use crate::ui::describe::code_lines;

const KEYWORDS: &str = "async await break case catch class const continue default delete do else false finally for \
    function if in instanceof let new null of return switch throw true try typeof undefined var while";
/// The calls that change something, which a reader looks for first.
const ACTING: &str = "check click dblclick dragTo each fill goto press selectOption setInputFiles uncheck write";

/// The lines of `code` whose numbers, from 1, are in `shown`.
pub fn code_rows(code: &str, shown: Range<u32>, marked: Option<u32>, width: usize) -> Vec<Row> {
    let lines = code_lines(code);
    let mut highlighter = Highlighter::default();
    let mut rows = Vec::new();
    for (number, line) in (1..shown.end).zip(&lines) {
        let spans = highlighter.line(line);
        if shown.contains(&number) {
            let gutter = code_gutter(number as usize, lines.len(), marked == Some(number));
            let wrapped = wrap(&spans, width.saturating_sub(gutter.width() + 1));
            rows.extend(hang(gutter, hang(" ".into(), wrapped)));
        }
    }
    rows
}

pub fn all_code_rows(code: &str, width: usize) -> Vec<Row> {
    code_rows(code, 1..u32::MAX, None, width)
}

pub fn code_gutter(number: usize, lines: usize, is_marked: bool) -> Span<'static> {
    let digits = lines.to_string().len().max(2);
    if is_marked { span(format!("▶ {number:>digits$}"), MARKED) } else { span(format!("  {number:>digits$}"), DIM) }
}

/// Takes the lines of one script in order.
#[derive(Default)]
pub struct Highlighter {
    in_comment: bool,
    /// The template literals and braces that are open: `` ` `` for a template, `$` for an expression in one, or `{`.
    open: Vec<char>,
    /// What came last can be divided, so a slash begins no regular expression.
    after_value: bool,
}

impl Highlighter {
    pub fn line(&mut self, mut line: &str) -> Vec<Span<'static>> {
        let mut spans = Vec::new();
        while let Some(first) = line.chars().next() {
            let (length, style) = self.token(line, first);
            spans.push(span(&line[..length], style));
            line = &line[length..];
        }
        spans
    }

    /// The length and the style of the token that `text` begins with.
    fn token(&mut self, text: &str, first: char) -> (usize, Style) {
        if self.in_comment {
            let end = text.find("*/").map(|at| at + 2);
            self.in_comment = end.is_none();
            return (end.unwrap_or(text.len()), DIM);
        }
        if self.open.last() == Some(&'`') {
            return self.template_token(text, first);
        }
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
        let has = |list: &str, word| list.split(' ').any(|listed| listed == word);
        let (length, style, is_value) = match first {
            ' ' => return (text.len() - text.trim_start_matches(' ').len(), PLAIN),
            // An escape in a comment may stand for a line break, after which the code goes on.
            '/' if text.starts_with("//") => return (text.find("\\u{").unwrap_or(text.len()), DIM),
            '/' if text.starts_with("/*") => {
                self.in_comment = true;
                return (2, DIM);
            }
            '"' | '\'' => (quoted_length(text, first), GOOD, true),
            '/' if !self.after_value => (quoted_length(text, first), GOOD, true),
            '`' | '{' => {
                self.open.push(first);
                (1, if first == '`' { GOOD } else { PLAIN }, false)
            }
            '}' => (1, if self.open.pop() == Some('$') { ACCENT } else { PLAIN }, false),
            _ if is_word(first) => match &text[..text.find(|c| !is_word(c)).unwrap_or(text.len())] {
                word if first.is_ascii_digit() => (word.len(), ACCENT, true),
                word if has(KEYWORDS, word) => (word.len(), WAITING, false),
                word => (word.len(), if has(ACTING, word) { BOLD } else { PLAIN }, true),
            },
            _ => (first.len_utf8(), PLAIN, matches!(first, ')' | ']')),
        };
        self.after_value = is_value;
        (length, style)
    }

    fn template_token(&mut self, text: &str, first: char) -> (usize, Style) {
        if text.starts_with("${") {
            self.open.push('$');
            self.after_value = false;
            return (2, ACCENT);
        }
        if first == '`' {
            self.open.pop();
            self.after_value = true;
        }
        (text.chars().take(if first == '\\' { 2 } else { 1 }).map(char::len_utf8).sum(), GOOD)
    }
}

/// Up to the next `quote` that is not escaped, or else to the end of the line.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut chars = text.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => _ = chars.next(),
            _ if c == quote => return at + 1,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn styled(code: &str, style: Style) -> String {
        let mut highlighter = Highlighter::default();
        let spans = code.lines().flat_map(|line| highlighter.line(line));
        spans.filter(|span| span.style == style).map(|span| span.content).collect()
    }

    #[test]
    fn only_comments_are_dimmed() {
        let code = "go(\"http://a\\\"//\", `//${b /* one */}\n//`, /\\/*/, 4 / 2); // two\n/* three\n*/ go() // x\\u{2028}go()";
        assert_eq!(styled(code, DIM), "/* one */// two/* three*/// x");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..Default::default() })]

        #[test]
        fn highlighting_loses_no_character(line in r#"(/|\*|"|`|\$|\{|\}|\\|u| |é|1|if){0,16}"#) {
            let spans = Highlighter::default().line(&line);
            prop_assert_eq!(spans.iter().map(|span| &*span.content).collect::<String>(), line);
        }
    }
}
