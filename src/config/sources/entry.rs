//! Settings as they were written, each with the place that an error should name.

use std::{collections::BTreeMap, fmt::Display};

use super::values::InvalidValue;
use crate::config::ConfigError;

/// Reads one value from its text.
pub type Parser<T> = fn(&str) -> Result<T, InvalidValue>;

#[derive(Clone)]
pub struct RawSetting {
    /// Such as `config.toml, line 3: limits.max_steps`.
    pub place: String,
    /// One for a plain value. An error matters only if the setting is used.
    pub values: Result<Vec<String>, &'static str>,
}

impl RawSetting {
    pub fn one<T>(&self, parse: Parser<T>) -> Result<T, ConfigError> {
        let one = <[T; 1]>::try_from(self.all(parse)?);
        one.map(|[value]| value).map_err(|_| self.error("takes one value, not a list"))
    }

    pub fn all<T>(&self, parse: Parser<T>) -> Result<Vec<T>, ConfigError> {
        let values = self.values.as_ref().map_err(|problem| self.error(problem))?;
        if values.iter().any(|value| value.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(self.error("is not UTF-8"));
        }
        values.iter().map(|value| parse(value.trim()).map_err(|problem| self.error(problem))).collect()
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.values.as_deref(), Ok([value]) if value.trim().is_empty())
    }

    pub fn error(&self, problem: impl Display) -> ConfigError {
        ConfigError(format!("{} {problem}.", self.place))
    }
}

/// Entries by their key.
#[derive(Clone, Default)]
pub struct SettingTable(pub BTreeMap<String, RawSetting>);

impl SettingTable {
    pub fn entry(&self, key: &str) -> Option<&RawSetting> {
        self.0.get(key)
    }

    pub fn get<T>(&self, key: &str, parse: Parser<T>) -> Result<Option<T>, ConfigError> {
        self.entry(key).map(|entry| entry.one(parse)).transpose()
    }

    /// Empty if `key` is not set.
    pub fn list<T>(&self, key: &str, parse: Parser<T>) -> Result<Vec<T>, ConfigError> {
        self.entry(key).map_or(Ok(Vec::new()), |entry| entry.all(parse))
    }

    /// An error of the whole table, which is placed at its first entry.
    pub fn error(&self, problem: impl Display) -> ConfigError {
        ConfigError(format!("{} {problem}.", self.0.values().next().map_or("", |entry| &entry.place)))
    }
}
