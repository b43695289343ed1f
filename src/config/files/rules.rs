//! `rules.toml`: the rules that outlast a run. It is edited in place, so that comments and layout stay.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use toml::de::DeValue;
use toml_edit::{Array, DocumentMut, RawString, Value};

use super::{TomlFile, plain_key, read_text};
use crate::{
    config::ConfigError,
    platform::{self, Durability},
    protocol::{Effect, Rule, shorten},
};

const VERSION: u32 = 1;
const NEW_FILE: &str =
    "# Rules for webagent-tui, each as \"KIND on SITE\". Deny beats ask, and ask beats allow.\nversion = 1\n";

#[derive(Clone, Debug)]
pub struct RulesFile(pub PathBuf);

impl RulesFile {
    /// A missing file has no rules. One that cannot be understood is an error, since it may hold a deny.
    pub fn read(&self) -> Result<Vec<Rule>, ConfigError> {
        parse(&TomlFile::read(&self.0)?)
    }

    pub fn add(&self, rules: &[Rule]) -> Result<(), ConfigError> {
        self.edit(|document| {
            for rule in rules {
                if !lists(document, rule).any(|list| position(list, rule).is_some()) {
                    add_list_for(document, rule);
                    lists(document, rule).take(1).for_each(|list| append(list, rule));
                }
            }
        })
    }

    pub fn remove(&self, rule: &Rule) -> Result<(), ConfigError> {
        self.edit(|document| {
            for list in lists(document, rule) {
                while let Some(index) = position(list, rule) {
                    remove_at(list, index);
                }
            }
        })
    }

    fn edit(&self, change: impl FnOnce(&mut DocumentMut)) -> Result<(), ConfigError> {
        let unwritable = |error: io::Error| ConfigError::unwritable(&self.0, error);
        // Follow a link, so that a file kept among the user's dotfiles stays there.
        let path = fs::canonicalize(&self.0).unwrap_or_else(|_| self.0.clone());
        let folder = path.parent().unwrap_or(Path::new("."));
        platform::private_folder(folder).map_err(unwritable)?;
        // Another run may be adding a rule of its own.
        let _lock = File::open(folder).and_then(|folder| folder.lock().map(|()| folder)).map_err(unwritable)?;

        let text = read_text(&path)?;
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(ConfigError::unwritable(&self.0, "some of it would be lost; save it as UTF-8"));
        }
        let check = |text: &str| parse(&TomlFile::new(self.0.display(), text));
        check(&text)?;
        let text = if text.trim().is_empty() { NEW_FILE } else { &text };
        let mut document = text.parse().map_err(|error| unwritable(io::Error::other(error)))?;
        change(&mut document);
        let mut text = document.to_string();
        check(&text)?;
        if fs::read(&path).is_ok_and(|bytes| bytes.contains(&b'\r')) {
            text = text.replace('\n', "\r\n");
        }
        platform::save_private(&path, text.as_bytes(), Durability::Synced).map_err(unwritable)
    }
}

/// In the order of the file.
fn parse(file: &TomlFile) -> Result<Vec<Rule>, ConfigError> {
    let mut lists = Vec::from_iter(file.table(VERSION)?);
    lists.sort_by_key(|(key, _)| key.span().start);
    let mut rules = Vec::new();
    for (key, list) in lists {
        let name = plain_key(key.get_ref());
        let Some(effect) = [Effect::Allow, Effect::Ask, Effect::Deny].into_iter().find(|it| it.word() == name) else {
            return Err(file.error(key.span().start, format!("`{}` is not allow, ask or deny", shorten(&name, 40))));
        };
        let not_a_list =
            |offset| file.error(offset, format!("write a list of rules, such as {name} = [\"submit on example.com\"]"));
        let DeValue::Array(items) = list.get_ref() else { return Err(not_a_list(key.span().start)) };
        for item in items {
            let offset = item.span().start;
            let text = item.get_ref().as_str().ok_or_else(|| not_a_list(offset))?;
            rules.push(Rule::parse(effect, text).map_err(|problem| file.error(offset, problem))?);
        }
    }
    Ok(rules)
}

/// The lists with `rule`'s effect. There may be several, since keys are read in any letter case.
fn lists<'a>(document: &'a mut DocumentMut, rule: &'a Rule) -> impl Iterator<Item = &'a mut Array> {
    let named = document.iter_mut().filter(|(key, _)| plain_key(key) == rule.effect.word());
    named.filter_map(|(_, item)| item.as_array_mut())
}

fn position(list: &Array, rule: &Rule) -> Option<usize> {
    let is_it = |text| Rule::parse(rule.effect, text).is_ok_and(|written| written == *rule);
    list.iter().position(|item| item.as_str().is_some_and(is_it))
}

/// Adds an empty list where there is none, below any comments that end the file.
fn add_list_for(document: &mut DocumentMut, rule: &Rule) {
    if lists(document, rule).next().is_none() {
        let comments = raw(Some(document.trailing())).trim_end();
        let prefix = if comments.is_empty() { "\n".into() } else { format!("{comments}\n\n") };
        let key = toml_edit::Key::new(rule.effect.word()).with_leaf_decor(toml_edit::Decor::new(prefix, " "));
        document.set_trailing("");
        document.insert_formatted(&key, Array::new().into());
    }
}

/// Puts `rule` on a line of its own. toml_edit keeps a comment with what follows it, so one that ends the list moves
/// in front of the new rule, and thereby stays on its line.
fn append(list: &mut Array, rule: &Rule) {
    let mut gap = raw(Some(list.trailing())).to_owned();
    if let Some(last) = list.iter_mut().last() {
        gap.insert_str(0, raw(last.decor().suffix()));
        last.decor_mut().set_suffix("");
    }
    let gap = gap.trim_end_matches([' ', '\t']);
    let prefix = format!("{}\n    ", gap.strip_suffix('\n').unwrap_or(gap));
    list.push_formatted(Value::from(format!("{} on {}", rule.kind, rule.site)).decorated(prefix, ""));
    list.set_trailing_comma(true);
    list.set_trailing("\n");
}

/// Keeps the comments around the rule, and drops its line if nothing else is on it.
fn remove_at(list: &mut Array, index: usize) {
    let removed = list.remove(index);
    let next = list.get(index).map_or(Some(list.trailing()), |next| next.decor().prefix());
    let before = raw(removed.decor().prefix());
    let after = format!("{}{}", raw(removed.decor().suffix()), raw(next));
    let after = after.trim_start_matches(' ');
    let above = before.trim_end_matches([' ', '\t']).strip_suffix('\n').filter(|_| after.starts_with('\n'));
    let gap = format!("{}{after}", above.unwrap_or(before));
    match list.get_mut(index) {
        Some(next) => next.decor_mut().set_prefix(gap),
        None => list.set_trailing(gap),
    }
}

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../../tests/rules/version-1.toml");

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
            ("other = 1\nversion = 2", "line 2: this file is version 2"),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn an_edit_keeps_the_rest_of_the_file_as_written() {
        let (click, pay) = (Rule::parse(Effect::Allow, "click on a.example"), Rule::parse(Effect::Allow, "pay"));
        let (click, pay) = (click.unwrap(), pay.unwrap());
        let new = "    \"click on a.example\",\n";
        for (before, added, removed) in [
            ("allow = ['pay'] # mine", format!("allow = ['pay',\n{new}] # mine"), format!("allow = [\n{new}] # mine")),
            (
                "allow = [\n  # above\n  'pay', # beside\n  'PAY'\n  # below\n]",
                format!("allow = [\n  # above\n  'pay', # beside\n  'PAY',\n  # below\n{new}]"),
                format!("allow = [\n  # above\n  # beside\n  # below\n{new}]"),
            ),
            (
                "allow = [\n  'pay' # why, oh why\n]",
                format!("allow = [\n  'pay', # why, oh why\n{new}]"),
                format!("allow = [\n  # why, oh why\n{new}]"),
            ),
            ("allow = [\n  'pay',\n]", format!("allow = [\n  'pay',\n{new}]"), format!("allow = [\n{new}]")),
            ("# none", format!("# none\n\nallow = [\n{new}]"), format!("# none\n\nallow = [\n{new}]")),
        ] {
            for end in ["\n", "\r\n"] {
                let (file, _folder) = file(&format!("\n{before}\n").replace('\n', end));
                file.add(&[click.clone(), click.clone()]).unwrap();
                assert_eq!(fs::read_to_string(&file.0).unwrap(), format!("\n{added}\n").replace('\n', end));
                file.remove(&pay).unwrap();
                assert_eq!(fs::read_to_string(&file.0).unwrap(), format!("\n{removed}\n").replace('\n', end));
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
