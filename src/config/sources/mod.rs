//! Where a setting's value comes from: a flag, or else the environment, `config.toml` and `.env`, in that order.

mod config_file;
mod dotenv;
mod entry;
mod flags;
pub mod keys;
mod trust;
pub mod values;

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use self::entry::Parser;
pub use self::{
    config_file::ConfigFile,
    entry::{RawSetting, SettingTable},
    flags::Flags,
    trust::DotenvTrust,
};
use super::{ConfigError, Folders};

/// What the process was started with.
#[derive(Clone)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    /// The working folder.
    pub folder: PathBuf,
    pub reads_dotenv: bool,
}

impl Environment {
    /// `given` variables take the place of the process's own and of a `.env`.
    pub fn new(given: Option<BTreeMap<String, String>>) -> Self {
        let own = env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        Self {
            reads_dotenv: given.is_none(),
            variables: given.unwrap_or_else(|| own.collect()),
            folder: env::current_dir().unwrap_or_else(|_| PathBuf::from("/")),
        }
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Makes `path` absolute, from the working folder or from the `~` that it starts with.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.absolute_from(&self.folder, path)
    }

    fn absolute_from(&self, base: &Path, path: &Path) -> PathBuf {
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

pub struct SettingSources<'a> {
    pub environment: &'a Environment,
    pub dotenv: SettingTable,
    pub file: ConfigFile,
    config_folder: PathBuf,
}

impl<'a> SettingSources<'a> {
    pub fn read(
        environment: &'a Environment,
        folders: &Folders,
        warnings: &mut Vec<String>,
    ) -> Result<Self, ConfigError> {
        let file = ConfigFile::read(&folders.config.join("config.toml"))?;
        let dotenv = environment.reads_dotenv.then(|| dotenv::read(&environment.folder.join(".env"), &file, warnings));
        Ok(Self { environment, dotenv: dotenv.unwrap_or_default(), file, config_folder: folders.config.clone() })
    }

    pub fn get<T>(&self, key: &str, parse: Parser<T>) -> Result<Option<T>, ConfigError> {
        self.get_from(EVERY_LAYER, key, parse)
    }

    pub fn get_from<T>(&self, layers: &[Layer], key: &str, parse: Parser<T>) -> Result<Option<T>, ConfigError> {
        layers.iter().find_map(|&layer| self.entry(layer, key)).map(|entry| entry.one(parse)).transpose()
    }

    /// One value or a list of them.
    pub fn many<T>(&self, key: &str, parse: Parser<T>) -> Result<Option<Vec<T>>, ConfigError> {
        EVERY_LAYER.iter().find_map(|&layer| self.entry(layer, key)).map(|entry| entry.all(parse)).transpose()
    }

    /// Whether `flag` or the setting turns it on.
    pub fn is_on(&self, flag: bool, key: &str) -> Result<bool, ConfigError> {
        Ok(self.get(key, values::switch)? == Some(true) || flag)
    }

    /// An absolute path. One in `config.toml` is relative to that file's folder.
    pub fn path(&self, flag: Option<&Path>, key: &str) -> Result<Option<PathBuf>, ConfigError> {
        let set = self.get(key, values::path)?;
        let is_in_file = flag.is_none() && self.layer(key) == Some(Layer::File);
        let base = if is_in_file { &self.config_folder } else { &self.environment.folder };
        Ok(flag.or(set.as_deref()).map(|path| self.environment.absolute_from(base, path)))
    }

    /// As [`Self::path`], but a bare name stays one, to be looked for on the `PATH`.
    pub fn program(&self, flag: Option<&Path>, key: &str) -> Result<Option<PathBuf>, ConfigError> {
        match flag.map(PathBuf::from).or(self.get(key, values::path)?) {
            Some(path) if path.components().count() > 1 => self.path(flag, key),
            name => Ok(name),
        }
    }

    /// The layer whose value wins.
    pub fn layer(&self, key: &str) -> Option<Layer> {
        EVERY_LAYER.iter().copied().find(|&layer| self.entry(layer, key).is_some())
    }

    /// Whether the user has set it, as opposed to the working folder's `.env`.
    pub fn is_set_by_user(&self, key: &str) -> bool {
        self.layer(key).is_some_and(|layer| layer != Layer::Dotenv)
    }

    fn entry(&self, layer: Layer, key: &str) -> Option<RawSetting> {
        match layer {
            Layer::File => self.file.settings.entry(key).filter(|entry| !entry.is_blank()).cloned(),
            _ => self.variable(layer, keys::variables(key)),
        }
    }

    /// The first of these variables that `layer` sets.
    pub fn variable(&self, layer: Layer, names: &[&str]) -> Option<RawSetting> {
        names.iter().find_map(|&name| match layer {
            Layer::Environment => self
                .environment
                .get(name)
                .map(|value| RawSetting { place: name.into(), values: Ok(vec![value.into()]) }),
            Layer::Dotenv => self.dotenv.entry(name).filter(|entry| !entry.is_blank()).cloned(),
            Layer::File => None,
        })
    }
}
