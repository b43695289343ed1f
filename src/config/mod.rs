//! Resolves settings once. A flag beats the environment, then `config.toml`, then `.env`, then the default.
//!
//! `sources` looks single values up. `models`, `browsing`, `agents` and `search` each resolve their own settings, and
//! `resolve` puts those together. `files` reads the user's other files, and `library` holds what a program adds.

mod agents;
mod browsing;
mod files;
mod library;
mod models;
mod resolve;
mod search;
mod settings;
mod sources;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, fmt::Display, path::Path};

#[cfg(test)]
pub use self::sources::keys::KEYS;
use self::sources::{Environment, SettingSources};
pub use self::{
    agents::{AgentKind, FastSettings, Unsure, ValidatorSettings, WorkerSettings},
    browsing::{BrowserSettings, Endpoint, FirstTab, PAPER_FIELDS, Remote, SecretSources, SiteReader, TagNumbers},
    files::{Duty, Member, OneOrMany, RulesFile, Schema, Team, TomlFile, nearest, plain_key, read_text},
    library::{AddedTool, Extensions, Filters, Handler},
    models::{Api, ApiKey, LocalSettings, ModelSettings, OPENAI_URL, Price, Provider, Role, dialects, looks_like_key},
    search::{SearchKind, SearchService},
    settings::{Folders, Graphics, ScreenSettings, Settings, SiteSettings},
    sources::{DotenvTrust, Flags, values::is_loopback},
};

/// A setting or a file that cannot be used. The message names where it came from.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self(format!("Could not read {}: {cause}.", path.display()))
    }

    fn unwritable(path: &Path, cause: impl Display) -> Self {
        Self(format!("Could not write {}: {cause}.", path.display()))
    }
}

pub fn load(flags: &Flags) -> Result<Settings, ConfigError> {
    load_with(flags, None)
}

/// Where the settings are, which is known even if they cannot be read.
pub fn folders() -> Result<Folders, ConfigError> {
    resolve::folders(&Environment::new(None))
}

/// `None` if this folder's `.env` needs no trust. It is known even if the settings do not work without that file.
pub fn dotenv_trust(flags: &Flags) -> Result<Option<DotenvTrust>, ConfigError> {
    dotenv_trust_in(flags, &Environment::new(None))
}

fn dotenv_trust_in(flags: &Flags, environment: &Environment) -> Result<Option<DotenvTrust>, ConfigError> {
    let folders = resolve::folders(environment)?;
    DotenvTrust::find(flags, &SettingSources::read(environment, &folders, &mut Vec::new())?, &folders)
}

/// `given` variables take the place of the process's own and of a `.env`.
pub fn load_with(flags: &Flags, given: Option<BTreeMap<String, String>>) -> Result<Settings, ConfigError> {
    resolve::resolve(flags, &Environment::new(given))
}

/// The defaults with everything under `home`, whose `.env` is trusted, and every local server at a closed port.
#[cfg(test)]
pub fn for_tests(home: &Path) -> Settings {
    for_tests_with(home, &[]).unwrap()
}

#[cfg(test)]
pub fn for_tests_with(home: &Path, more: &[(&str, &str)]) -> Result<Settings, String> {
    let closed = ["OLLAMA_HOST", "WEBAGENT_LM_STUDIO", "WEBAGENT_LLAMA_SERVER", "VLLM_BASE_URL"]
        .map(|name| (name, "127.0.0.1:1"));
    let variables = [("WEBAGENT_HOME", "."), ("WEBAGENT_OLLAMA_PROGRAM", "./no-ollama")].into_iter().chain(closed);
    let variables = variables.chain(more.iter().copied()).map(|(name, value)| (name.into(), value.into())).collect();
    let environment = Environment { variables, folder: home.into(), reads_dotenv: true };
    if let Ok(Some(dotenv)) = dotenv_trust_in(&Flags::default(), &environment) {
        dotenv.remember(true).unwrap();
    }
    resolve::resolve(&Flags::default(), &environment).map_err(|error| error.0)
}
