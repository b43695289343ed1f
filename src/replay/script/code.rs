//! What a recipe must know of a script's code: the tags that it names, its addresses, and how it begins.

use std::ops::Range;

use super::tokens::{Kind, Token, tokens};

/// A call of `page.tag` or `page.like`.
pub struct TagUse {
    pub is_like: bool,
    /// Absent if the script computes it.
    pub tag: Option<u32>,
    pub span: Range<usize>,
}

pub fn tag_uses(code: &str) -> Vec<TagUse> {
    let tokens = tokens(code);
    let calls = tokens.windows(6).filter_map(|run| match sources(run)[..] {
        [_, ".", name @ ("tag" | "like"), "(", argument, after] => Some(TagUse {
            is_like: name == "like",
            tag: argument.trim_matches(|c| "\"'`[]#@$".contains(c)).parse().ok().filter(|_| after == ")"),
            span: run[4].span.clone(),
        }),
        _ => None,
    });
    calls.collect()
}

/// The code as a function's body, to which more can be added. The sandbox also takes it in a fence, or as one function.
pub fn as_body(code: &str) -> String {
    let code = code.trim();
    let fenced =
        code.strip_prefix("```").and_then(|rest| rest.trim_start_matches(char::is_alphabetic).strip_suffix("```"));
    let code = fenced.unwrap_or(code).trim();
    let tokens = tokens(code.trim_end_matches(';'));
    let mut depth = 0;
    let has_one_statement = tokens.windows(2).all(|pair| {
        let mark = if pair[0].kind == Kind::Mark { pair[0].source } else { "" };
        depth += i32::from(matches!(mark, "(" | "{" | "[")) - i32::from(matches!(mark, ")" | "}" | "]"));
        depth > 0 || !(mark == ";" || (matches!(mark, ")" | "}") && pair[1].kind != Kind::Mark))
    });
    match tokens.first().filter(|first| has_one_statement && matches!(first.source, "async" | "function" | "(")) {
        Some(first) => edited(code, [(first.span.start..first.span.start, "return ".into())]),
        None => code.into(),
    }
}

/// Whether its first use of the page opens an address, so that it does not depend on the page before.
pub fn opens_an_address(code: &str) -> bool {
    let tokens = tokens(code);
    let mut methods = tokens.windows(3).filter(|run| sources(&run[..2]) == ["page", "."]).map(|run| run[2].source);
    methods.next() == Some("goto") && tag_uses(code).is_empty()
}

pub fn calls(code: &str, function: &str) -> bool {
    tokens(code).windows(2).any(|run| sources(run) == [function, "("])
}

/// Every text that stands in the code.
pub fn texts(code: &str) -> Vec<String> {
    tokens(code).iter().filter_map(Token::text).collect()
}

/// Puts the origin `new` wherever a text has the origin `old`.
pub fn move_origin(code: &str, old: &str, new: &str) -> String {
    let tokens = tokens(code);
    let in_texts = tokens.iter().filter(|token| matches!(token.kind, Kind::Text | Kind::TemplateText));
    let spans = in_texts.flat_map(|token| {
        token.source.match_indices(old).map(|(at, _)| token.span.start + at..token.span.start + at + old.len())
    });
    let is_whole =
        |span: &Range<usize>| !code[span.end..].starts_with(|c: char| c.is_alphanumeric() || ".:-".contains(c));
    edited(code, spans.filter(is_whole).map(|span| (span, new.to_owned())))
}

/// The `edits` are in order, and do not overlap.
pub fn edited(code: &str, edits: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        result.extend([&code[copied..span.start], &replacement]);
        copied = span.end;
    }
    result + &code[copied..]
}

pub(super) fn sources<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.source).collect()
}
