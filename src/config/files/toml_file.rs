//! The reader of every TOML file that a person writes. Its errors name the file and the line.

use std::{fmt::Display, path::Path};

use serde::{Deserialize, de::DeserializeOwned};
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use super::read_text;
use crate::{
    config::ConfigError,
    protocol::{printable, shorten},
};

pub struct TomlFile {
    /// What errors call it.
    name: String,
    text: String,
}

impl TomlFile {
    pub fn new(name: impl Display, text: impl Into<String>) -> Self {
        Self { name: name.to_string(), text: text.into() }
    }

    /// A missing file is empty.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Ok(Self::new(path.display(), read_text(path)?))
    }

    /// The top table with its keys as written, less `version`, which must be absent or the one given.
    pub fn table(&self, version: u32) -> Result<DeTable<'_>, ConfigError> {
        // The parser's own display quotes the line, which may hold an API key.
        let table = DeTable::parse(&self.text)
            .map_err(|error| self.error(start(&error), format!("this is not valid TOML: {}", error.message())))?;
        let mut rest = DeTable::new();
        for (key, value) in table.into_inner() {
            if plain_key(key.get_ref()) != "version" {
                rest.insert(key, value);
                continue;
            }
            let found = shorten(self.text[value.span()].trim_matches(['"', '\'', ' ']), 20);
            if found != version.to_string() {
                let found = if found.is_empty() { "\"\"" } else { &found };
                let problem = format!("this file is version {found}, and this webagent-tui reads version {version}");
                return Err(self.error(key.span().start, format!("{problem}. Upgrade webagent-tui")));
            }
        }
        Ok(rest)
    }

    /// Deserializes [`Self::table`], with every key as [`plain_key`] spells it, and dates as text.
    pub fn deserialize<T: DeserializeOwned>(&self, version: u32) -> Result<T, ConfigError> {
        let mut table = self.table(version)?;
        self.normalize_table(&mut table)?;
        T::deserialize(Deserializer::from(Spanned::new(0..0, table)))
            .map_err(|error| self.error(start(&error), shorten(&error.to_string().trim().replace('\n', ", "), 400)))
    }

    /// Such as `config.toml, line 3`, for a byte offset.
    pub fn place(&self, offset: usize) -> String {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        format!("{}, line {line}", self.name)
    }

    /// `problem` gets a full stop, unless it ends a sentence already.
    pub fn error(&self, offset: usize, problem: impl Display) -> ConfigError {
        let problem = problem.to_string();
        let stop = if problem.ends_with(['.', '?']) { "" } else { "." };
        ConfigError(format!("{}: {}{stop}", self.place(offset), printable(&problem)))
    }

    fn normalize_table(&self, table: &mut DeTable) -> Result<(), ConfigError> {
        for (key, mut value) in std::mem::take(table) {
            self.normalize(value.get_mut())?;
            let name = plain_key(key.get_ref());
            if table.insert(Spanned::new(key.span(), name.clone().into()), value).is_some() {
                return Err(self.error(key.span().start, format!("`{}` is set twice", shorten(&name, 40))));
            }
        }
        Ok(())
    }

    fn normalize(&self, value: &mut DeValue) -> Result<(), ConfigError> {
        match value {
            DeValue::Table(table) => self.normalize_table(table)?,
            DeValue::Array(items) => items.iter_mut().try_for_each(|item| self.normalize(item.get_mut()))?,
            DeValue::Datetime(date) => *value = DeValue::String(date.to_string().into()),
            _ => {}
        }
        Ok(())
    }
}

fn start(error: &toml::de::Error) -> usize {
    error.span().map_or(0, |span| span.start)
}

/// A list of texts, for which one text may stand. Each is trimmed, and blank ones are dropped.
#[derive(Default, Deserialize)]
#[serde(from = "WrittenList")]
pub struct OneOrMany(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "this must be text in quotes, or a list of such texts")]
enum WrittenList {
    One(String),
    Many(Vec<String>),
}

impl From<WrittenList> for OneOrMany {
    fn from(list: WrittenList) -> Self {
        let texts = match list {
            WrittenList::One(text) => vec![text],
            WrittenList::Many(texts) => texts,
        };
        Self(texts.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect())
    }
}

/// A key in the one spelling that is compared: `Max-Steps` is `max_steps`.
pub fn plain_key(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

/// The known key that is most like `wrong`. Among dotted keys, a right name in the wrong table is the nearest.
pub fn nearest<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    let last = |key: &str| key.rsplit('.').next().unwrap_or_default().to_owned();
    let likeness = |key: &str| strsim::jaro_winkler(wrong, key) + 2.0 * strsim::jaro_winkler(&last(wrong), &last(key));
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
