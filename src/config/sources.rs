//! Looks a setting up in the environment, `config.toml` and `.env`, in that order.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{
    ConfigError,
    files::{ConfigFile, Entries, Entry},
    keys, values,
};

/// What the process was started with.
#[derive(Clone)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    /// The working folder.
    pub folder: PathBuf,
    pub reads_dotenv: bool,
}

impl Environment {
    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Makes `path` absolute, from `base` or from the `~` that it starts with.
    pub fn absolute(&self, base: &Path, path: &Path) -> PathBuf {
        let path = match (path.strip_prefix("~"), self.get("HOME")) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => base.join(path),
        };
        path.components().collect()
    }
}

/// The strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Layer {
    Environment,
    File,
    Dotenv,
}

pub const EVERY_LAYER: &[Layer] = &[Layer::Environment, Layer::File, Layer::Dotenv];

pub struct Sources<'a> {
    pub environment: &'a Environment,
    pub dotenv: Entries,
    pub file: ConfigFile,
    pub config_folder: PathBuf,
}

pub type Setting<T> = Result<Option<T>, ConfigError>;

impl Sources<'_> {
    pub fn get<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T, String>) -> Setting<T> {
        self.get_from(EVERY_LAYER, key, parse)
    }

    pub fn get_from<T>(&self, layers: &[Layer], key: &str, parse: impl Fn(&str) -> Result<T, String>) -> Setting<T> {
        layers.iter().find_map(|&layer| self.entry(layer, key)).map(|entry| one(&entry, parse)).transpose()
    }

    /// A list, which only `config.toml` can hold.
    pub fn list(&self, key: &str, parse: impl Fn(&str) -> Result<String, String>) -> Result<Vec<String>, ConfigError> {
        self.file.entries.get(key).map_or(Ok(Vec::new()), |entry| all(entry, parse))
    }

    /// One value or a list of them.
    pub fn many<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T, String>) -> Setting<Vec<T>> {
        EVERY_LAYER.iter().find_map(|&layer| self.entry(layer, key)).map(|entry| all(&entry, parse)).transpose()
    }

    /// A path, with the folder that it is relative to.
    pub fn path(&self, key: &str) -> Setting<(&Path, PathBuf)> {
        let base = if self.layer(key) == Some(Layer::File) { &self.config_folder } else { &self.environment.folder };
        Ok(self.get(key, values::path)?.map(|path| (base.as_path(), path)))
    }

    /// The layer whose value wins.
    pub fn layer(&self, key: &str) -> Option<Layer> {
        EVERY_LAYER.iter().copied().find(|&layer| self.entry(layer, key).is_some())
    }

    fn entry(&self, layer: Layer, key: &str) -> Option<Entry> {
        match layer {
            Layer::File => self.file.entries.get(key).filter(filled).cloned(),
            _ => self.variable(layer, keys::variables(key)),
        }
    }

    /// The first of these variables that `layer` sets.
    pub fn variable(&self, layer: Layer, names: &[&str]) -> Option<Entry> {
        let mut names = names.iter();
        match layer {
            Layer::Environment => names.find_map(|&name| {
                self.environment.get(name).map(|value| Entry { place: name.into(), values: Ok(vec![value.into()]) })
            }),
            Layer::Dotenv => names.find_map(|&name| self.dotenv.get(name).filter(filled)).cloned(),
            Layer::File => None,
        }
    }
}

fn filled(entry: &&Entry) -> bool {
    !matches!(entry.values.as_deref(), Ok([value]) if value.trim().is_empty())
}

pub fn one<T>(entry: &Entry, parse: impl Fn(&str) -> Result<T, String>) -> Result<T, ConfigError> {
    <[T; 1]>::try_from(all(entry, parse)?).map(|[value]| value).map_err(|_| entry.error("takes one value, not a list"))
}

pub fn all<T>(entry: &Entry, parse: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, ConfigError> {
    let values = entry.values.as_ref().map_err(|problem| entry.error(problem))?;
    if values.iter().any(|value| value.contains(char::REPLACEMENT_CHARACTER)) {
        return Err(entry.error("is not UTF-8"));
    }
    values.iter().map(|value| parse(value.trim()).map_err(|problem| entry.error(&problem))).collect()
}
