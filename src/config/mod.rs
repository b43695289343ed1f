//! Resolves settings once: flag, environment, `config.toml`, `.env`, default.

pub mod dialects;
mod extensions;
mod fast;
mod files;
mod filters;
mod flags;
mod keys;
mod providers;
mod readers;
mod remote;
mod resolve;
mod roles;
mod rules;
mod schema;
mod search;
mod secrets;
mod settings;
mod sources;
mod team;
#[cfg(test)]
mod tests;
mod trust;
mod validator;
mod values;
mod workers;

use std::{collections::BTreeMap, env, path::PathBuf};

pub use extensions::{AddedTool, Extensions, Handler};
pub use fast::{FastSettings, Unsure};
pub use files::read as read_text;
pub use filters::Filters;
pub use flags::Flags;
pub use providers::Provider;
pub use readers::{PAPER_FIELDS, SiteReader};
pub use remote::{Endpoint, Remote};
pub use roles::Role;
pub use rules::RulesFile;
pub use schema::Schema;
pub use search::{SearchKind, SearchService};
pub use secrets::SecretSources;
pub use settings::*;
use sources::Environment;
pub use team::{Duty, Member, Team};
pub use trust::Redirects;
pub use validator::ValidatorSettings;
pub use values::is_loopback;
pub use workers::WorkerSettings;

/// Settings that cannot be used. The message names where they came from.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

pub fn load(flags: &Flags) -> Result<Settings, ConfigError> {
    load_with(flags, None)
}

/// Where the settings are, which is known even if they cannot be read.
pub fn folders() -> Result<Folders, ConfigError> {
    resolve::folders(&environment(None))
}

/// What this folder's `.env` would redirect, which is known even if the settings do not work without it.
pub fn redirects(flags: &Flags) -> Result<Option<Redirects>, ConfigError> {
    redirects_in(flags, &environment(None))
}

fn redirects_in(flags: &Flags, environment: &Environment) -> Result<Option<Redirects>, ConfigError> {
    let folders = resolve::folders(environment)?;
    Redirects::find(flags, &resolve::sources(environment, &folders, &mut Vec::new())?, &folders)
}

/// `given` variables stand in for the process's own and for a `.env`.
pub fn load_with(flags: &Flags, given: Option<BTreeMap<String, String>>) -> Result<Settings, ConfigError> {
    resolve::resolve(flags, &environment(given))
}

fn environment(given: Option<BTreeMap<String, String>>) -> Environment {
    let own = || env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
    let (reads_dotenv, variables) = (given.is_none(), given.unwrap_or_else(|| own().collect()));
    let folder = env::current_dir().unwrap_or_else(|_| PathBuf::from("/"));
    Environment { variables, folder, reads_dotenv }
}

/// The defaults with everything under `home`, whose `.env` is trusted, and every local server at a closed port.
#[cfg(test)]
pub fn for_tests(home: &std::path::Path) -> Settings {
    for_tests_with(home, &[]).unwrap()
}

#[cfg(test)]
pub fn for_tests_with(home: &std::path::Path, more: &[(&str, &str)]) -> Result<Settings, String> {
    let closed = ["OLLAMA_HOST", "WEBAGENT_LM_STUDIO", "WEBAGENT_LLAMA_SERVER", "VLLM_BASE_URL"]
        .map(|name| (name, "127.0.0.1:1"));
    let variables = [("WEBAGENT_HOME", "."), ("WEBAGENT_OLLAMA_PROGRAM", "./no-ollama")].into_iter().chain(closed);
    let variables = variables.chain(more.iter().copied()).map(|(name, value)| (name.into(), value.into())).collect();
    let environment = Environment { variables, folder: home.into(), reads_dotenv: true };
    if let Ok(Some(dotenv)) = redirects_in(&Flags::default(), &environment) {
        dotenv.remember(true).unwrap();
    }
    resolve::resolve(&Flags::default(), &environment).map_err(|error| error.0)
}
