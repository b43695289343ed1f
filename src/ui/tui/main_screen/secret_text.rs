//! Keeps what the user types into a password, code or card field off the screen.

use crate::{
    protocol::{Action, ActionKind, Observation},
    ui::tui::widgets::DOT,
};

/// How many characters of `line` come before its secret text, if it has any. `line` is an action
/// that may be unfinished, with or without its slash.
pub fn starts_at(line: &str, page: Option<&Observation>) -> Option<usize> {
    let action =
        Action::parse(line.trim_start().trim_start_matches('/')).ok().filter(|action| is_secret(action, page))?;
    // With `id=` named at the end, the text comes right after the tool.
    let tag = line.split_whitespace().nth(1).and_then(|word| Action::parse(&format!("hover {word}")).ok()?.target());
    let mut rest = line.trim_start();
    for _ in 0..if tag == action.target() && !line.contains(" id=") { 2 } else { 1 } {
        rest = rest.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
    }
    Some(line.chars().count() - rest.chars().count())
}

/// Whether the text of `action` is a secret. A field that has left the page may have been a
/// password's, and `{{NAME}}` only names a secret.
pub fn is_secret(action: &Action, page: Option<&Observation>) -> bool {
    let is_name = |text: &str| {
        let name = text.strip_prefix("{{").and_then(|text| text.strip_suffix("}}"));
        name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')))
    };
    let ActionKind::Type { id, text, .. } = action.kind() else { return false };
    !is_name(text) && page.and_then(|page| page.element(id)).is_none_or(|element| element.secret)
}

/// `action` with dots for its text.
pub fn masked(mut action: Action) -> Action {
    if let Some(text) = action.args.get_mut("text") {
        *text = text.as_str().unwrap_or_default().chars().map(|_| DOT).collect::<String>().into();
    }
    action
}
