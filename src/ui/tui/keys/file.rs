//! `keys.toml`: the user's keys, read and checked against the tables, and written out as a listing.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crossterm::event::KeyCode;
use toml::de::{DeTable, DeValue};

use super::{Action, KEYMAP, Key, Scope, actions};
use crate::{
    config::{self, Folders},
    protocol::{printable, shorten},
};

const VERSION: &str = "1";
const MOST_KEYS: usize = 8;
/// Without a key for these, no task could be done.
const NEEDED: [&str; 3] = ["approve", "reject", "send"];

/// A table of the file, and a name in it.
type Id = (&'static str, &'static str);
/// What is wrong, at this offset of the text.
type Problem = (usize, String);

/// The actions whose keys the user has chosen. The others keep their usual ones.
#[derive(Debug, Default)]
pub struct Keymap(BTreeMap<Id, Chosen>);

#[derive(Debug)]
struct Chosen {
    keys: Vec<Key>,
    offset: usize,
}

impl Keymap {
    pub fn file(folders: &Folders) -> PathBuf {
        folders.config.join("keys.toml")
    }

    /// With no file, it is empty. The error names the file and the line.
    pub fn read(path: &Path) -> Result<Self, String> {
        let text = config::read_text(path).map_err(|error| error.to_string())?;
        Self::parse(&text).map_err(|(offset, problem)| {
            let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            format!("{}, line {line}: {}.", path.display(), printable(&problem))
        })
    }

    /// Makes these the keys of every screen from now on.
    pub fn install(self) {
        KEYMAP.get_or_init(|| self);
    }

    pub(super) fn keys(&self, action: &Action) -> &[Key] {
        self.0.get(&id(action)).map_or(action.usual, |chosen| &chosen.keys)
    }

    /// How many actions have other keys than their usual ones.
    pub fn changed(&self) -> usize {
        listed().into_iter().filter(|action| self.keys(action) != action.usual).count()
    }

    /// Every action with its keys, as a file that can be read back.
    pub fn listing(&self) -> String {
        let mut text = format!(
            "# The keys of webagent-tui. keys.toml, beside config.toml, needs only the lines that you change.\n\
             version = {VERSION}\n"
        );
        for table in listed().chunk_by(|a, b| a.scope.table() == b.scope.table()) {
            text += &format!("\n[{}]\n", table[0].scope.table());
            for action in table {
                let quoted = |key: &Key| serde_json::Value::from(key.to_string()).to_string();
                let keys = self.keys(action).iter().map(quoted).collect::<Vec<_>>().join(", ");
                let line = match action.name {
                    "" => format!("# fixed: {}", keys.replace('"', "")),
                    name => format!("{name} = [{keys}]"),
                };
                text += &format!("{line:36} # {}\n", action.about);
            }
        }
        text
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let file = DeTable::parse(text).map_err(|error| {
            (error.span().map_or(0, |span| span.start), format!("this is not valid TOML: {}", error.message()))
        })?;
        // The version comes first, since a newer file is likely to have actions that we do not know.
        let (versions, tables): (Vec<_>, Vec<_>) =
            file.get_ref().iter().partition(|(name, _)| plain(name.get_ref()) == "version");
        for (_, value) in versions {
            let version = shorten(text[value.span()].trim_matches(['"', '\'']), 20);
            if version != VERSION {
                let problem = format!("this file is version {version}, and this webagent-tui reads version {VERSION}");
                return Err((value.span().start, problem));
            }
        }
        let mut keymap = Self::default();
        for (table, entries) in tables {
            let DeValue::Table(entries) = entries.get_ref() else {
                let (table_of, name) = nearest("", &plain(table.get_ref()));
                return Err((
                    table.span().start,
                    format!("an action goes under a table, as {name} under [{table_of}]"),
                ));
            };
            for (name, value) in entries {
                let offset = name.span().start;
                let action = find(&plain(table.get_ref()), &plain(name.get_ref())).map_err(|why| (offset, why))?;
                let keys =
                    keys(action, value.get_ref()).map_err(|why| (offset, format!("{}: {why}", title(action))))?;
                if keymap.0.insert(id(action), Chosen { keys, offset }).is_some() {
                    return Err((offset, format!("{} is set twice", title(action))));
                }
            }
        }
        keymap.clash().map_or(Ok(keymap), Err)
    }

    /// Two actions may share a key only where they do by default, since one then gives way on purpose.
    fn clash(&self) -> Option<Problem> {
        let chosen = actions().filter_map(|action| Some((action, self.0.get(&id(action))?)));
        let clashes = chosen.flat_map(|(one, chosen)| {
            let rivals = actions().filter(move |other| id(other) != id(one) && one.scope.is_heard_with(other.scope));
            rivals.filter_map(move |other| {
                let is_usual = |key: &Key| one.usual.contains(key) && other.usual.contains(key);
                let key = chosen.keys.iter().find(|key| self.keys(other).contains(key) && !is_usual(key))?;
                let problem = match other.name {
                    "" => format!("{}: {key} is fixed, for \"{}\"", title(one), other.about),
                    _ => format!("{}: {key} is also {}. Give one of them another key", title(one), title(other)),
                };
                Some((chosen.offset, problem))
            })
        });
        clashes.min_by_key(|(offset, _)| *offset)
    }
}

fn keys(action: &Action, value: &DeValue) -> Result<Vec<Key>, String> {
    let values = match value {
        DeValue::Array(items) => items.iter().map(|item| item.get_ref()).collect(),
        one => vec![one],
    };
    if values.len() > MOST_KEYS {
        return Err(format!("an action takes at most {MOST_KEYS} keys"));
    }
    if values.is_empty() && NEEDED.contains(&action.name) {
        return Err("it cannot be left without a key".into());
    }
    let key = |value: &DeValue| {
        let text = match value {
            DeValue::Integer(digit) => digit.as_str(),
            other => other.as_str().ok_or("write a key in quotes, or a list of them")?,
        };
        let key = Key::parse(text).map_err(|why| format!("\"{}\" {why}", shorten(text, 30)))?;
        objection(action, key).map_or(Ok(key), |why| Err(format!("{key} {why}")))
    };
    values.into_iter().map(key).collect()
}

/// Why `action` may not have `key`, whatever the other actions have.
fn objection(action: &Action, key: Key) -> Option<&'static str> {
    let character = key.character();
    match action.scope {
        _ if action.usual.contains(&key) => None,
        // `Arming` tells a tap from a word, a held key and a paste, and can do that only for characters.
        scope if scope.decides() && character.is_none_or(char::is_whitespace) => {
            Some("cannot decide. A decision takes one letter, digit or sign, so that no reflex or paste can make it")
        }
        Scope::Message if key.0 == KeyCode::Enter && ["send", "new_line"].contains(&action.name) => None,
        _ if matches!(key.0, KeyCode::Enter | KeyCode::Esc) => Some("keeps its meaning, and cannot be given to this"),
        Scope::Message | Scope::Anywhere if character.is_some() => {
            Some("could then not be typed in a message. Add Ctrl or Alt")
        }
        Scope::Empty if character.is_some_and(char::is_alphanumeric) => {
            Some("could then not begin a message. Add Ctrl or Alt, or take a sign")
        }
        _ => None,
    }
}

fn find(table: &str, name: &str) -> Result<&'static Action, String> {
    actions().find(|action| !name.is_empty() && id(action) == (table, name)).ok_or_else(|| {
        let ((near_table, near), wrong) = (nearest(table, name), format!("{table}.{name}"));
        let wrong = shorten(&wrong, 60);
        format!(
            "{wrong} is not an action. Did you mean {near} in [{near_table}]? `webagent-tui keys --defaults` lists them"
        )
    })
}

/// A right name in the wrong table is the closest of all.
fn nearest(table: &str, name: &str) -> Id {
    let (table, name) = (shorten(table, 60), shorten(name, 60));
    let likeness = |id: &Id| strsim::jaro_winkler(&table, id.0) + 4.0 * strsim::jaro_winkler(&name, id.1);
    actions().map(id).max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

/// Each action once, table by table. Several rows may share a name, as `approve` does for actions, requests and limits.
fn listed() -> Vec<&'static Action> {
    let mut listed: Vec<&Action> = Vec::new();
    for action in actions() {
        if action.name.is_empty() || listed.iter().all(|other| id(other) != id(action)) {
            let after = listed.iter().rposition(|other| other.scope.table() == action.scope.table());
            listed.insert(after.map_or(listed.len(), |last| last + 1), action);
        }
    }
    listed
}

fn id(action: &Action) -> Id {
    (action.scope.table(), action.name)
}

fn title(action: &Action) -> String {
    format!("{}.{}", action.scope.table(), action.name)
}

/// A name in the one spelling that we compare: `Take-Over` is `take_over`.
fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../../../tests/keys/version-1.toml");

    fn names(keymap: &Keymap, table: &str, name: &str) -> String {
        keymap.keys(find(table, name).unwrap()).iter().map(Key::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn version_1_overlays_the_usual_keys() {
        let keymap = Keymap::parse(SAMPLE).unwrap();
        for (table, name, expected) in [
            ("decide", "approve", "o"),
            ("decide", "approve_plan", ""),
            ("decide", "edit", "e"),
            ("message", "new_line", "Alt+Enter Ctrl+J"),
            ("anywhere", "take_over", "F2"),
            ("debugger", "ask", "A"),
        ] {
            assert_eq!(names(&keymap, table, name), expected);
        }
    }

    #[test]
    fn a_listing_reads_back_as_the_same_keys() {
        for keymap in [Keymap::default(), Keymap::parse(SAMPLE).unwrap()] {
            assert_eq!(Keymap::parse(&keymap.listing()).unwrap().listing(), keymap.listing());
        }
    }

    #[test]
    fn keys_are_read_in_every_spelling() {
        for (text, name) in [
            ("ctrl-t", "Ctrl+T"),
            (" CTRL + T ", "Ctrl+T"),
            ("C-t", "Ctrl+T"),
            ("alt+-", "Alt+-"),
            ("+", "+"),
            ("c", "c"),
            ("shift+y", "Y"),
            ("Page Down", "PgDn"),
            ("shift+tab", "Shift+Tab"),
            ("alt+ctrl+left", "Ctrl+Alt+←"),
            ("f12", "F12"),
            (" ", "Space"),
            ("é", "é"),
        ] {
            assert_eq!(Key::parse(text).map(|key| key.to_string()), Ok(name.into()), "{text}");
            assert_eq!(Key::parse(name), Key::parse(text));
        }
    }

    #[test]
    fn only_a_character_can_decide() {
        for action in actions().filter(|action| action.scope.decides() && !action.name.is_empty()) {
            for key in ["Enter", "Esc", "Space", "Tab", "Ctrl+J", "Ctrl+V", "Alt+Enter", "Up", "\\r", "Ctrl+M"] {
                let text = format!("[decide]\n{} = [\"x\", \"{key}\"]", action.name);
                assert!(Keymap::parse(&text).is_err(), "{text}");
            }
        }
    }

    #[test]
    fn each_mistake_is_named_at_its_line() {
        for (text, line, words) in [
            ("[decide]\napprove = \"e\"", 2, "e is also decide.edit"),
            ("[decide]\nedit = \"x\"\napprove = \"j\"", 3, "j is also pane.down"),
            ("[decide]\napprove = 1", 2, "1 is fixed"),
            ("[decide]\napprove = []", 2, "without a key"),
            ("[decide]\naprove = \"o\"", 2, "Did you mean approve in [decide]?"),
            ("[pane]\ntake_over = \"F2\"", 2, "take_over in [anywhere]"),
            ("approve = \"o\"", 1, "approve under [decide]"),
            ("[decide]\napprove = \"o\"\nApprove = \"u\"", 2, "set twice"),
            ("[anywhere]\npick = \"x\"", 2, "could then not be typed"),
            ("[anywhere]\nnext_mode = \"Esc\"", 2, "keeps its meaning"),
            ("[anywhere]\npick = \"Ctrl+C\"", 2, "Ctrl+C is fixed"),
            ("[empty]\nquit = \"q\"", 2, "begin a message"),
            ("[debugger]\nfork = \"Enter\"", 2, "keeps its meaning"),
            ("[dashboard]\nperiod = \"hyper+s\"", 2, "is not a key"),
            ("[dashboard]\nperiod = true", 2, "in quotes"),
            ("\n[decide]\napprove = o", 3, "not valid TOML"),
            ("version = 2\n[new]\nx = 1", 1, "version 2"),
        ] {
            let (offset, problem) = Keymap::parse(text).unwrap_err();
            assert!(problem.contains(words), "{text}: {problem}");
            assert_eq!(text[..offset].matches('\n').count() + 1, line, "{text}");
        }
    }

    #[test]
    fn keys_can_be_swapped_and_shared_by_screens_that_never_meet() {
        let text = "[decide]\napprove = \"e\"\nedit = \"y\"\n[message]\nsend = \"Ctrl+J\"\nnew_line = \"Enter\"\n\
                    [anywhere]\npage_up = \"Ctrl+B\"\n[debugger]\npage_up = \"Ctrl+B\"";
        assert_eq!(Keymap::parse(text).unwrap().changed(), 6);
    }
}
