//! `rules.toml`: the rules that outlast a run. It is edited in place, so that comments and layout stay.

use std::{
    fs::{self, File},
    io,
    ops::Range,
    path::{Path, PathBuf},
};

use toml::de::{DeTable, DeValue};

use super::{ConfigError, files};
use crate::{
    platform::{self, Durability},
    protocol::{Effect, Rule, printable, shorten},
};

const VERSION: &str = "1";
const NEW_FILE: &str =
    "# Rules for webagent-tui, each as \"KIND on SITE\". Deny beats ask, and ask beats allow.\nversion = 1\n";

#[derive(Clone, Debug)]
pub struct RulesFile(pub PathBuf);

/// One of the three lists, and where it and its rules stand in the text.
struct List {
    effect: Effect,
    span: Range<usize>,
    rules: Vec<(Rule, Range<usize>)>,
}

impl RulesFile {
    /// A missing file has no rules. One that cannot be understood is an error, since it may hold a deny.
    pub fn read(&self) -> Result<Vec<Rule>, ConfigError> {
        Ok(self.lists(&files::read(&self.0)?)?.into_iter().flat_map(|list| list.rules).map(|(rule, _)| rule).collect())
    }

    pub fn add(&self, rules: &[Rule]) -> Result<(), ConfigError> {
        self.edit(|text| {
            if text.trim().is_empty() {
                *text = NEW_FILE.into();
            }
            for rule in rules {
                insert(text, &self.lists(text)?, rule);
            }
            Ok(())
        })
    }

    pub fn remove(&self, rule: &Rule) -> Result<(), ConfigError> {
        self.edit(|text| {
            let written = self.lists(text)?.into_iter().flat_map(|list| list.rules).filter(|(other, _)| other == rule);
            written.rev().for_each(|(_, span)| cut(text, span));
            Ok(())
        })
    }

    fn edit(&self, change: impl FnOnce(&mut String) -> Result<(), ConfigError>) -> Result<(), ConfigError> {
        let fail = |error: io::Error| ConfigError(format!("Could not write {}: {error}.", self.0.display()));
        // Through a link, so that a file kept among the user's dotfiles stays there.
        let path = fs::canonicalize(&self.0).unwrap_or_else(|_| self.0.clone());
        let folder = path.parent().unwrap_or(Path::new("."));
        platform::private_folder(folder).map_err(fail)?;
        // Another run may be adding a rule of its own.
        let _lock = File::open(folder).and_then(|folder| folder.lock().map(|()| folder)).map_err(fail)?;
        let mut text = files::read(&path)?;
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(fail(io::Error::other("some of it would be lost; save it as UTF-8")));
        }
        change(&mut text)?;
        self.lists(&text)?;
        if fs::read(&path).is_ok_and(|bytes| bytes.contains(&b'\r')) {
            text = text.replace('\n', "\r\n");
        }
        platform::save_private(&path, text.as_bytes(), Durability::Synced).map_err(fail)
    }

    fn lists(&self, text: &str) -> Result<Vec<List>, ConfigError> {
        let fail = |offset: usize, problem: &str| {
            let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            ConfigError(format!("{}, line {line}: {}", self.0.display(), printable(problem)))
        };
        let table = DeTable::parse(text).map_err(|error| {
            fail(error.span().map_or(0, |span| span.start), &format!("this is not valid TOML: {}.", error.message()))
        })?;
        let (versions, entries): (Vec<_>, Vec<_>) =
            table.get_ref().iter().partition(|(key, _)| key.get_ref().eq_ignore_ascii_case("version"));
        for (_, value) in versions {
            let version = shorten(text[value.span()].trim_matches(['"', '\'']), 20);
            if version != VERSION {
                let problem =
                    format!("this file's version is \"{version}\", and this webagent-tui reads version {VERSION}.");
                return Err(fail(value.span().start, &problem));
            }
        }
        let mut lists = Vec::new();
        for (key, value) in entries {
            let name = key.get_ref().trim();
            let effects = [Effect::Allow, Effect::Ask, Effect::Deny];
            let Some(effect) = effects.into_iter().find(|effect| effect.word().eq_ignore_ascii_case(name)) else {
                return Err(fail(key.span().start, &format!("`{}` is not allow, ask or deny.", shorten(name, 40))));
            };
            let shape = format!("write a list of rules, such as {} = [\"submit on example.com\"].", effect.word());
            let DeValue::Array(items) = value.get_ref() else { return Err(fail(key.span().start, &shape)) };
            let rules = items.iter().map(|item| {
                let line = item.get_ref().as_str().ok_or_else(|| shape.clone());
                let rule = line.and_then(|line| Rule::parse(effect, line));
                rule.map(|rule| (rule, item.span())).map_err(|problem| fail(item.span().start, &problem))
            });
            lists.push(List { effect, span: value.span(), rules: rules.collect::<Result<_, _>>()? });
        }
        lists.sort_by_key(|list| list.span.start);
        Ok(lists)
    }
}

fn insert(text: &mut String, lists: &[List], rule: &Rule) {
    if lists.iter().flat_map(|list| &list.rules).any(|(other, _)| other == rule) {
        return;
    }
    let line = format!("    {},\n", serde_json::Value::from(format!("{} on {}", rule.kind, rule.site)));
    let Some(list) = lists.iter().find(|list| list.effect == rule.effect) else {
        *text = format!("{}\n\n{} = [\n{line}]\n", text.trim_end(), rule.effect.word());
        return;
    };
    let end = text[..list.span.end - 1].trim_end_matches([' ', '\t']).len();
    let opening = if text[..end].ends_with('\n') { "" } else { "\n" };
    text.insert_str(end, &format!("{opening}{line}"));
    if let Some((_, last)) = list.rules.last().filter(|(_, last)| comma_after(text, last.end).is_none()) {
        text.insert(last.end, ',');
    }
}

/// Takes out a rule with its comma, and its line if nothing else is on it.
fn cut(text: &mut String, span: Range<usize>) {
    if let Some(comma) = comma_after(text, span.end) {
        text.remove(comma);
    }
    let spaces = text[span.end..].len() - text[span.end..].trim_start_matches(' ').len();
    text.replace_range(span.start..span.end + spaces, "");
    let start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
    if text[start..span.start].trim().is_empty() && text[span.start..].starts_with('\n') {
        text.replace_range(start..=span.start, "");
    }
}

fn comma_after(text: &str, offset: usize) -> Option<usize> {
    let mut rest = text[offset..].trim_start();
    while rest.starts_with('#') {
        rest = rest.split_once('\n')?.1.trim_start();
    }
    rest.starts_with(',').then_some(text.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../tests/rules/version-1.toml");

    fn file(text: &str) -> (RulesFile, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let file = RulesFile(folder.path().join("rules.toml"));
        fs::write(&file.0, text).unwrap();
        (file, folder)
    }

    fn read(text: &str) -> Result<Vec<String>, String> {
        let rules = file(text).0.read().map_err(|error| error.0)?;
        Ok(rules.iter().map(Rule::to_string).collect())
    }

    #[test]
    fn the_sample_reads_the_same_however_it_is_saved() {
        let expected = [
            "allow submit on shop.example",
            "allow POST /api/search on shop.example",
            "ask * on bank.example",
            "deny pay on *",
            "deny DELETE /api/* on localhost:8080",
        ];
        let shouted =
            SAMPLE.replace("allow", "Allow").replace("submit on shop", "SUBMIT  On Shop").replace("POST", "post");
        for text in [SAMPLE.into(), format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n\r\n")), shouted] {
            assert_eq!(read(&text).unwrap(), expected);
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, cause) in [
            ("deny = [\n\"pay\",\n\"delte on a.example\"]", "line 3: `delte` is not a kind"),
            ("\ndeny = [\"pay on a.example/x\"]", "line 2: \"a.example/x\" is not a site"),
            ("deny = [\"pay a.example\"]", "line 1: `pay a.example` is not a kind"),
            ("deny = \"pay\"", "line 1: write a list"),
            ("[deny]", "line 1: write a list"),
            ("denny = []", "line 1: `denny` is not allow, ask or deny"),
            ("deny = [\"pay\"", "not valid TOML"),
            ("other = 1\nversion = 2", "line 2: this file's version is \"2\""),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn editing_keeps_comments_and_line_ends() {
        let (click, pay) = (Rule::parse(Effect::Allow, "click on a.example"), Rule::parse(Effect::Allow, "pay"));
        let (click, pay) = (click.unwrap(), pay.unwrap());
        let new = "    \"click on a.example\",\n";
        for (before, added, removed) in [
            ("allow = ['pay'] # mine", format!("allow = ['pay',\n{new}] # mine"), format!("allow = [\n{new}] # mine")),
            (
                "allow = [\n  'pay' # why, oh why\n]",
                format!("allow = [\n  'pay', # why, oh why\n{new}]"),
                format!("allow = [\n  # why, oh why\n{new}]"),
            ),
            ("allow = [\n  'pay',\n]", format!("allow = [\n  'pay',\n{new}]"), format!("allow = [\n{new}]")),
            ("# none", format!("# none\n\nallow = [\n{new}]\n"), format!("# none\n\nallow = [\n{new}]\n")),
        ] {
            for end in ["\n", "\r\n"] {
                let (file, _folder) = file(&format!("\n{before}").replace('\n', end));
                file.add(&[click.clone(), click.clone()]).unwrap();
                assert_eq!(fs::read_to_string(&file.0).unwrap(), format!("\n{added}").replace('\n', end));
                file.remove(&pay).unwrap();
                assert_eq!(fs::read_to_string(&file.0).unwrap(), format!("\n{removed}").replace('\n', end));
            }
        }
    }

    #[test]
    fn a_broken_file_is_not_written_over() {
        let (file, _folder) = file("deny = [\"pay\"");
        assert!(file.add(&[Rule::parse(Effect::Allow, "click").unwrap()]).is_err());
        assert_eq!(fs::read_to_string(&file.0).unwrap(), "deny = [\"pay\"");
    }
}
