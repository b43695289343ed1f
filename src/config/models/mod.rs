//! Which models a run uses, where they are served, and with which keys.

pub mod dialects;
mod headers;
mod key_or_name;
mod pasted_keys;
mod prices;
mod providers;
mod roles;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use self::{
    dialects::OPENAI,
    headers::ExtraHeader,
    providers::{Providers, Unusable},
};
pub use self::{key_or_name::looks_like_key, prices::Price, providers::Provider, roles::Role};
use super::{
    ConfigError, Flags, Folders,
    sources::{
        EVERY_LAYER, Layer, SettingSources,
        values::{self, InvalidValue},
    },
};

pub const OPENAI_URL: &str = "https://api.openai.com/v1";
const TIMEOUT: Duration = Duration::from_secs(120);
/// Without a GPU, a model can take minutes to read a prompt, and says nothing meanwhile.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug)]
pub struct ModelSettings {
    /// `provider/name`, a bare name for OpenAI, or `local`. `None` is the default model.
    pub name: Option<String>,
    /// The roles that have a model of their own.
    pub roles: BTreeMap<Role, String>,
    /// Takes over a task whose model fails.
    pub fallback: Option<String>,
    /// All but OpenAI, whose settings follow.
    pub providers: Providers,
    /// With no final slash. `None` is OpenAI's own address.
    pub base_url: Option<String>,
    pub key: Option<ApiKey>,
    pub is_key_pasted: bool,
    pub organization: Option<String>,
    pub headers: Vec<ExtraHeader>,
    /// `None` picks Responses for OpenAI's own address and Chat Completions for any other.
    pub api: Option<Api>,
    pub effort: Option<String>,
    /// How long the endpoint may stay silent.
    pub timeout: Duration,
    /// Old steps are compacted once they take about this many tokens.
    pub history_tokens: u32,
    /// Ask in the form made for small models. `None` goes by the model's size.
    pub compact: Option<bool>,
    /// Rows that replace or add to the built-in price table.
    pub prices: BTreeMap<String, Price>,
    pub local: LocalSettings,
}

/// Model servers on this machine. Addresses have no `/v1` and no final slash.
#[derive(Clone, Debug)]
pub struct LocalSettings {
    pub ollama: String,
    pub lm_studio: String,
    pub llama_server: String,
    /// The Ollama program, as a path or a name to look for.
    pub program: PathBuf,
    /// What `--model local` runs. `None` leaves the choice to us.
    pub model: Option<String>,
    /// The least context, in tokens, that a model on Ollama is given.
    pub context: u32,
    /// How long a local server may stay silent.
    pub timeout: Duration,
    /// A script that installs Ollama and builds a model, in place of the built-in one.
    pub installer: Option<PathBuf>,
}

/// A key that debug output leaves out.
#[derive(Clone, PartialEq, Eq)]
pub struct ApiKey(pub String);

impl ApiKey {
    /// Drops the space that copying leaves around a key, and refuses what cannot go in a header.
    pub fn parse(text: &str) -> Result<Self, InvalidValue> {
        let key = text.trim();
        if key.is_empty() || key.len() > 8192 || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("must be one word of at most 8,192 ASCII characters, with no space or line break inside".into());
        }
        Ok(Self(key.into()))
    }
}

impl std::fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ApiKey")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

pub fn resolve(
    flags: &Flags,
    sources: &SettingSources,
    folders: &Folders,
    warnings: &mut Vec<String>,
) -> Result<ModelSettings, ConfigError> {
    let base_url = sources.get("model.base_url", values::base_url)?.filter(|url| url != OPENAI_URL);
    let mut layers = EVERY_LAYER;
    if let Some(url) = &base_url
        && sources.layer("model.base_url") == Some(Layer::Dotenv)
    {
        layers = &[Layer::Dotenv];
        warnings.push(format!("This folder's .env sends requests to {url}. Only a key in that file goes with them."));
    }
    let is_own = sources.is_set_by_user("model.key");
    let stored = if is_own || base_url.is_some() { None } else { pasted_keys::read(&folders.key_file(OPENAI.name))? };
    let is_key_pasted = stored.is_some();
    let key = match stored {
        None => sources.get_from(layers, "model.key", ApiKey::parse)?,
        Some((key, _)) => Some(key),
    };
    // Like the user's key, their headers do not go to an address from a `.env`.
    let own_headers =
        sources.many("model.headers", ExtraHeader::parse_lines)?.filter(|_| layers.contains(&Layer::Environment));
    let headers =
        [headers::from_variables(&OPENAI, sources, layers)?, own_headers.unwrap_or_default().concat()].concat();
    let timeout = sources.get("model.timeout", values::seconds)?.map(Duration::from_secs_f64);
    let local = local(sources, timeout.unwrap_or(LOCAL_TIMEOUT))?;
    let prices = sources.file.prices.iter().map(|(name, row)| Ok((name.clone(), Price::read(row)?)));
    let mut settings = ModelSettings {
        name: flags.model.clone().or(sources.get("model.name", values::line)?),
        roles: roles::resolve(flags, sources)?,
        fallback: flags.fallback_model.clone().or(sources.get("model.fallback", values::line)?),
        providers: providers::resolve(sources, &local, timeout)?,
        timeout: timeout.unwrap_or(usual_timeout(base_url.as_deref())),
        base_url,
        key,
        is_key_pasted,
        headers,
        organization: sources.get_from(layers, "model.organization", ApiKey::parse)?.map(|id| id.0),
        api: sources.get("model.api", values::api)?,
        effort: sources.get("model.effort", values::effort)?,
        history_tokens: sources.get("model.history_tokens", values::count)?.unwrap_or(32_000),
        compact: sources.get("model.compact", values::switch)?,
        prices: prices.collect::<Result<BTreeMap<_, _>, _>>()?,
        local,
    };
    settings.add_pasted_keys(folders);
    Ok(settings)
}

pub fn usual_timeout(address: Option<&str>) -> Duration {
    if address.is_some_and(values::is_loopback) { LOCAL_TIMEOUT } else { TIMEOUT }
}

fn local(sources: &SettingSources, timeout: Duration) -> Result<LocalSettings, ConfigError> {
    let environment = sources.environment;
    Ok(LocalSettings {
        ollama: server::<11434>(sources, "local.ollama")?,
        lm_studio: server::<1234>(sources, "local.lm_studio")?,
        llama_server: server::<8080>(sources, "local.llama_server")?,
        program: sources.program(None, "local.program")?.unwrap_or_else(|| "ollama".into()),
        model: sources.get("local.model", values::line)?,
        context: sources.get("local.context", values::count)?.unwrap_or(16_384),
        timeout,
        installer: environment.get("WEBAGENT_INSTALLER").map(|path| environment.folder.join(path)),
    })
}

fn server<const USUAL_PORT: u16>(sources: &SettingSources, key: &str) -> Result<String, ConfigError> {
    Ok(sources.get(key, values::server::<USUAL_PORT>)?.unwrap_or_else(|| format!("http://127.0.0.1:{USUAL_PORT}")))
}
