//! A script's parameters. Its code asks for each with `param("name")`, and a replay defines that function after the
//! code, with the values as JSON. So no value ever becomes code, and the lines keep their numbers.

use std::{collections::BTreeMap, ops::Range, path::Path};

use serde_json::Value;

use super::{
    code::{edited, sources},
    tokens::{Kind, Token, tokens},
};
use crate::replay::{
    RecipeError,
    parameters::{TemplatePart, template_parts, to_template},
};

const DEFINITION: [&str; 2] = ["\nfunction param(name) { return ", "[name]; }"];

/// Makes a call of `param` of each `named` value that stands in a text as whole words, or as a number, and of each
/// text that is the path of one of the `files`. It notes the names that it `used`.
pub fn with_parameters(
    code: &str,
    named: &[(String, String)],
    files: &[(String, String)],
    used: &mut Vec<String>,
) -> Result<String, RecipeError> {
    let tokens = tokens(code);
    let known = used.len();
    let mut edits = Vec::<(Range<usize>, String)>::new();
    for (at, token) in tokens.iter().enumerate() {
        let before = |back: usize| at.checked_sub(back).map_or("", |at| tokens[at].source);
        let callee = if before(1) == "(" { before(2) } else { "" };
        let is_key = matches!(before(1), "{" | ",") && tokens.get(at + 1).is_some_and(|next| next.source == ":");
        let replacement = match token.kind {
            _ if is_key || matches!(callee, "tag" | "like" | "param") => None,
            Kind::Text
                if callee != "write"
                    && let Some(name) = file_named(token, files) =>
            {
                used.push(name.into());
                Some(call(name))
            }
            Kind::Text | Kind::TemplateText => text_with_parameters(token, named, used),
            Kind::Number => named.iter().find(|(_, value)| value == token.source).map(|(name, _)| {
                used.push(name.clone());
                format!("Number({})", call(name))
            }),
            Kind::Regex => {
                let mut found = Vec::new();
                to_template(token.source, named, false, &mut found);
                found.pop().map_or(Ok(None), |name| Err(RecipeError::InRegex { name }))?
            }
            Kind::Word | Kind::Mark => None,
        };
        edits.extend(replacement.map(|replacement| (token.span.clone(), replacement)));
    }
    match used.get(known) {
        Some(name) if has_own_param(&tokens) => Err(RecipeError::OwnParam { name: name.clone() }),
        _ => Ok(edited(code, edits)),
    }
}

fn file_named<'a>(token: &Token, files: &'a [(String, String)]) -> Option<&'a str> {
    let text = token.text().filter(|text| !text.contains("://"))?;
    let name = Path::new(text.trim_start_matches('@')).file_name()?;
    files.iter().find(|(_, file)| name == file.as_str()).map(|(parameter, _)| parameter.as_str())
}

fn text_with_parameters(token: &Token, named: &[(String, String)], used: &mut Vec<String>) -> Option<String> {
    let text = token.text()?;
    let has_query = text.split(['?', '&']).skip(1).any(|pair| pair.split(' ').next().unwrap_or("").contains('='));
    let is_address = text.contains("://") || text.starts_with('/') || has_query;
    let known = used.len();
    let template = to_template(&text, named, is_address, used);
    if used.len() == known {
        return None;
    }
    let parts = template_parts(&template);
    let value = |at: usize, name| match is_address && at > 0 {
        true => format!("encodeURIComponent({})", call(name)),
        false => call(name),
    };
    if let (Kind::Text, [TemplatePart::Parameter(name)]) = (token.kind, &parts[..]) {
        return Some(call(name));
    }
    let pieces = parts.iter().enumerate().map(|(at, part)| match part {
        TemplatePart::Text(text) => in_template(text),
        TemplatePart::Parameter(name) => format!("${{{}}}", value(at, name)),
    });
    let quote = if token.kind == Kind::Text { "`" } else { "" };
    Some(format!("{quote}{}{quote}", pieces.collect::<String>()))
}

fn in_template(text: &str) -> String {
    let escapes = [("\\", "\\\\"), ("`", "\\`"), ("$", "\\$"), ("\n", "\\n"), ("\r", "\\r")];
    escapes.into_iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped))
}

fn call(name: &str) -> String {
    format!("param(\"{name}\")")
}

/// Whether the code has a variable or a function of its own that is called `param`.
fn has_own_param(tokens: &[Token]) -> bool {
    (0..tokens.len()).filter(|at| tokens[*at].source == "param").any(|at| {
        let before = at.checked_sub(1).map_or("", |at| tokens[at].source);
        before == "function"
            || (before != "." && tokens.get(at + 1).is_none_or(|next| !matches!(next.source, "(" | ":")))
    })
}

/// The parameters that the code asks for, each with whether it takes the value as a number.
pub fn uses(code: &str) -> Vec<(String, bool)> {
    let tokens = tokens(code);
    if has_own_param(&tokens) {
        return Vec::new();
    }
    let calls = (0..tokens.len()).filter_map(|at| {
        let name = tokens.get(at + 2)?.text().filter(|_| sources(&tokens[at..at + 2]) == ["param", "("])?;
        let before = sources(&tokens[at.saturating_sub(2)..at]);
        (before.last() != Some(&".")).then(|| (name, before == ["Number", "("]))
    });
    calls.collect()
}

pub fn with_values(code: &str, values: &BTreeMap<String, String>) -> String {
    if values.is_empty() {
        return code.into();
    }
    // These would end a template or a comment that the code left open.
    let json = Value::from_iter(values.clone()).to_string().replace('`', "\\u0060").replace("*/", "*\\/");
    format!("{code}{}{json}{}", DEFINITION[0], DEFINITION[1])
}

/// Undoes [`with_values`], for the recipe of a run that was itself a replay.
pub fn without_values(code: &str) -> (&str, BTreeMap<String, String>) {
    let split = || {
        let (own, json) = code.strip_suffix(DEFINITION[1])?.rsplit_once(DEFINITION[0])?;
        Some((own, serde_json::from_str(json).ok()?))
    };
    split().unwrap_or((code, BTreeMap::new()))
}
