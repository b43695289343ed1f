//! `@path` in a message: completing the path, and finding the files that a message names.

use std::path::PathBuf;

use crate::ui::script_file::expand_home;

/// A larger folder is read only this far, so that typing stays quick.
const MAX_ENTRIES: usize = 5_000;

/// The files that `message` names as `@path` or `@"path with spaces"`.
pub fn files(message: &str) -> Vec<PathBuf> {
    starts(message).filter_map(|start| std::path::absolute(file_at(message, start)?).ok()).collect()
}

/// `text` with a backslash before each `@` that would attach a file.
pub fn escape(mut text: String) -> String {
    let mentions: Vec<_> = starts(&text).filter(|start| file_at(&text, *start).is_some()).collect();
    mentions.into_iter().rev().for_each(|start| text.insert(start, '\\'));
    text
}

fn file_at(message: &str, start: usize) -> Option<PathBuf> {
    let rest = &message[start + 1..];
    let written = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?,
        None => rest.split(char::is_whitespace).next()?,
    };
    // The sentence's own punctuation may follow the name.
    let bare = written.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
    [written, bare].map(expand_home).into_iter().find(|path| path.is_file())
}

/// The mention that ends `text`, if one is being typed there.
pub fn unfinished(text: &str) -> Option<&str> {
    let mention = &text[starts(text).last()?..];
    let is_open = match mention.strip_prefix("@\"") {
        Some(quoted) => !quoted.contains('"'),
        None => !mention.contains(char::is_whitespace),
    };
    is_open.then_some(mention)
}

/// What `mention` could become. A file's ends with a space, and a folder's with a slash.
pub fn completions(mention: &str) -> Vec<String> {
    let typed = mention.trim_start_matches('@').trim_start_matches('"');
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let entries = expand_home(if folder.is_empty() { "." } else { folder }).read_dir().into_iter().flatten().flatten();
    let completed = entries.take(MAX_ENTRIES).filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let is_hidden = name.starts_with('.') && !start.starts_with('.');
        if is_hidden
            || !name.to_lowercase().starts_with(&start.to_lowercase())
            || name.contains(|c: char| c == '"' || c.is_control())
        {
            return None;
        }
        let path = format!("{folder}{name}");
        let quote = if path.contains(char::is_whitespace) { "\"" } else { "" };
        Some(if entry.path().is_dir() { format!("@{quote}{path}/") } else { format!("@{quote}{path}{quote} ") })
    });
    let mut completed: Vec<_> = completed.collect();
    completed.sort_by_key(|mention| mention.to_lowercase().replace('"', ""));
    completed
}

/// Where an `@` begins a word. The one in an email address does not.
fn starts(text: &str) -> impl Iterator<Item = usize> {
    let begins_word = |at: &usize| text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
    text.match_indices('@').map(|(at, _)| at).filter(begins_word)
}
