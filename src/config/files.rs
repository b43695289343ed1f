//! Reads `config.toml` and `.env`, as people really save them, into values that know their line.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use toml::de::{DeTable, DeValue};

use super::{
    ConfigError,
    keys::{self, KEYS, PRICE_KEYS, PROVIDER_KEYS, READER_KEYS, SECRET_KEYS},
    providers,
};
use crate::protocol::{printable, shorten};

const MOST_BYTES: u64 = 1 << 20;
const VERSION: u32 = 1;

/// A setting as it was written.
#[derive(Clone)]
pub struct Entry {
    /// Such as `config.toml, line 3: limits.max_steps`.
    pub place: String,
    /// One for a plain value. An error matters only if the setting is used.
    pub values: Result<Vec<String>, &'static str>,
}

impl Entry {
    pub fn error(&self, problem: &str) -> ConfigError {
        ConfigError(format!("{} {problem}.", self.place))
    }
}

pub type Entries = BTreeMap<String, Entry>;

/// The text of a file, which is empty if there is none. A `.env` is often a Python environment's folder.
pub fn read(path: &Path) -> Result<String, ConfigError> {
    let fail = |cause: String| ConfigError(format!("Could not read {}: {cause}.", path.display()));
    if !path.is_file() {
        return Ok(String::new());
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| fail(error.to_string()))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(fail("it is over 1 MiB".into()));
    }
    // A byte order mark chooses UTF-16, and is dropped.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(fail("it is not text; save it as UTF-8".into()));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// The variables of a `.env` that it may set. Lines meant for other programs are never parsed.
pub fn dotenv(path: &Path, file: &ConfigFile, warnings: &mut Vec<String>) -> Entries {
    let text = read(path).unwrap_or_else(|error| {
        warnings.push(error.0);
        String::new()
    });
    let mut entries = Entries::new();
    for (line, number) in text.lines().zip(1..) {
        let line = line.trim();
        let Some((name, value)) = line.strip_prefix("export ").unwrap_or(line).split_once('=') else { continue };
        let name = name.trim().to_uppercase();
        let place = format!("{}, line {number}: {}", path.display(), shorten(&printable(&name), 60));
        if keys::dotenv_may_set(&name) || providers::reads(file, &name) {
            entries.insert(name, Entry { place, values: dotenv_value(value.trim()).map(|value| vec![value]) });
        } else if (name.starts_with("WEBAGENT_") || name == "OLLAMA_HOST" || name == "SEARXNG_URL")
            && warnings.len() < 10
        {
            warnings.push(format!("{place} was ignored. A .env may set only models, their addresses, and keys."));
        }
    }
    entries
}

fn dotenv_value(written: &str) -> Result<String, &'static str> {
    // Expansion would let the file put any variable of the environment into its own address or key.
    if written.split(" #").next().is_some_and(|value| value.contains('$')) {
        return Err("holds a $, and variables are not expanded here; set it in the environment instead");
    }
    let line = format!("NAME={}", written.replace('$', "\\$"));
    match dotenvy::from_read_iter(line.as_bytes()).next() {
        Some(Ok((_, value))) => Ok(value),
        _ => Err("has an unclosed quote, a line break or a space in its value"),
    }
}

#[derive(Default)]
pub struct ConfigFile {
    path: PathBuf,
    pub entries: Entries,
    /// By the model's name, in lower case.
    pub prices: BTreeMap<String, Entries>,
    /// By the provider's name, in lower case.
    pub providers: BTreeMap<String, Entries>,
    pub readers: BTreeMap<String, Entries>,
    /// By the secret's name, as it was written.
    pub secrets: BTreeMap<String, Entries>,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = read(path)?;
        let mut file = Self { path: path.into(), ..Self::default() };
        // The parser's own display quotes the line, which may hold a key.
        let table = DeTable::parse(&text).map_err(|error| {
            let place = file.place(&text, error.span().map_or(0, |span| span.start));
            ConfigError(format!("{place}: this is not valid TOML: {}.", error.message()))
        })?;
        // Checked first, since a newer file is likely to have keys that we do not know.
        if let Some((key, value)) = table.get_ref().iter().find(|(key, _)| plain(key.get_ref()) == "version") {
            let version = scalar(value.get_ref()).unwrap_or_default();
            if version != VERSION.to_string() {
                return Err(ConfigError(format!(
                    "{}: this file is version {}, and this webagent-tui reads version {VERSION}. Upgrade webagent-tui.",
                    file.place(&text, key.span().start),
                    shorten(&printable(&version), 20)
                )));
            }
        }
        file.take(&text, table.get_ref(), &[])?;
        Ok(file)
    }

    fn place(&self, text: &str, offset: usize) -> String {
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        format!("{}, line {line}", self.path.display())
    }

    fn take(&mut self, text: &str, table: &DeTable, parents: &[String]) -> Result<(), ConfigError> {
        for (key, value) in table {
            let name = match parents {
                [table] if table == "prices" || table == "providers" => key.get_ref().to_lowercase(),
                [table] if table == "secrets" => key.get_ref().to_string(),
                _ => plain(key.get_ref()),
            };
            let path = [parents, &[name]].concat();
            if let DeValue::Table(inner) = value.get_ref()
                && path.len() < 3
            {
                self.take(text, inner, &path)?;
                continue;
            }
            let mut name = path.join(".");
            if keys::RETIRED_KEYS.contains(&name.as_str()) {
                continue;
            }
            // A short way to write the one model setting that most people want.
            if name == "model" {
                name.push_str(".name");
            }
            let place = format!("{}: {}", self.place(text, key.span().start), shorten(&printable(&name), 80));
            let values = match value.get_ref() {
                DeValue::Array(items) => items.iter().map(|item| scalar(item.get_ref())).collect(),
                one => scalar(one).map(|value| vec![value]),
            };
            let entry = Entry { place, values: values.ok_or("must be text, a number, true or false") };
            let (entries, name, known) = match path.as_slice() {
                [prices, _, _] if prices == "prices" && value.get_ref().is_table() => {
                    return Err(entry.error("needs quotes around the model's name, as in [prices.\"gpt-5.5\"]"));
                }
                [prices, model, key] if prices == "prices" => {
                    (self.prices.entry(model.clone()).or_default(), key.clone(), PRICE_KEYS.to_vec())
                }
                [providers, name, key] if providers == "providers" => {
                    (self.providers.entry(name.clone()).or_default(), key.clone(), PROVIDER_KEYS.to_vec())
                }
                [providers, ..] if providers == "providers" => {
                    return Err(entry.error("must be a table such as [providers.NAME], with a base_url"));
                }
                [readers, name, key] if readers == "readers" => {
                    (self.readers.entry(name.clone()).or_default(), key.clone(), READER_KEYS.to_vec())
                }
                [readers, ..] if readers == "readers" => {
                    return Err(entry.error("must be a table such as [readers.NAME], with a site and selectors"));
                }
                [secrets, name, key] if secrets == "secrets" => {
                    (self.secrets.entry(name.clone()).or_default(), key.clone(), SECRET_KEYS.to_vec())
                }
                [secrets, ..] if secrets == "secrets" => {
                    return Err(entry.error("must be a table such as [secrets.NAME], with a site and no value"));
                }
                _ => (&mut self.entries, name, KEYS.iter().map(|(key, _)| *key).chain(["model"]).collect()),
            };
            if !known.contains(&name.as_str()) {
                let nearest = keys::nearest(&name, known.into_iter());
                let hint = nearest.split_once('.').map_or(nearest.into(), |(table, key)| format!("{key} in [{table}]"));
                return Err(ConfigError(format!("{} is not a setting. Did you mean {hint}?", entry.place)));
            }
            if let Some(twin) = entries.insert(name, entry) {
                return Err(twin.error("is set twice"));
            }
        }
        Ok(())
    }
}

/// A key in the one spelling that we compare: `Max-Steps` is `max_steps`.
fn plain(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

fn scalar(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok().map(|n| n.to_string()),
        DeValue::Float(number) => Some(number.as_str().into()),
        DeValue::Boolean(switch) => Some(switch.to_string()),
        DeValue::Datetime(_) | DeValue::Array(_) | DeValue::Table(_) => None,
    }
}
