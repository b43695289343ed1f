//! Puts flags, sources and defaults together into checked settings.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use directories::{ProjectDirs, UserDirs};

use super::{
    ApiKey, BrowserSettings, ConfigError, Flags, Folders, LocalSettings, ModelSettings, OPENAI_URL, Price, Redirects,
    Schema, ScreenSettings, SecretSources, Settings, SiteSettings,
    files::{self, ConfigFile, Entries},
    providers,
    remote::{self, Remote},
    roles,
    sources::{self, EVERY_LAYER, Environment, Layer, Sources},
    values::{self, switch},
};
use crate::protocol::{Breakpoint, Limits};

const TIMEOUT: Duration = Duration::from_secs(120);
/// Without a GPU, a model can take minutes to read a prompt, and says nothing meanwhile.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(600);

pub fn sources<'a>(
    environment: &'a Environment,
    folders: &Folders,
    warnings: &mut Vec<String>,
) -> Result<Sources<'a>, ConfigError> {
    let file = ConfigFile::read(&folders.config.join("config.toml"))?;
    let dotenv = match environment.reads_dotenv {
        true => files::dotenv(&environment.folder.join(".env"), &file, warnings),
        false => Entries::new(),
    };
    Ok(Sources { environment, dotenv, file, config_folder: folders.config.clone() })
}

pub fn resolve(flags: &Flags, environment: &Environment) -> Result<Settings, ConfigError> {
    let folders = folders(environment)?;
    let mut warnings = Vec::new();
    let mut sources = sources(environment, &folders, &mut warnings)?;
    if let Some(warning) = Redirects::find(flags, &sources, &folders)?.as_ref().and_then(Redirects::warning) {
        // All of it, or a key that is meant for its address would go to another.
        sources.dotenv.clear();
        warnings.push(warning);
    }
    let secret_sources = SecretSources::new(flags, &sources)?;
    let max_cost = flags.max_cost.or(sources.get("limits.max_cost", values::dollars)?);
    let usual = Limits::default();
    let allowed = sources.list("sites.allow", values::word)?;
    Ok(Settings {
        url: flags.url.clone().or(sources.get("url", values::address)?),
        mode: flags.mode.or(sources.get("mode", values::mode)?).unwrap_or_default(),
        agent: flags
            .agent
            .or(flags.team.as_ref().map(|_| super::AgentKind::Team))
            .or(sources.get("agent", values::agent)?)
            .unwrap_or_default(),
        validate: sources.get("validate", switch)?.unwrap_or(false) || flags.validate,
        schema: flags
            .schema
            .as_ref()
            .map(|path| Schema::read(&environment.absolute(&environment.folder, path)))
            .transpose()?,
        validator: super::validator::resolve(&sources)?,
        fast: super::fast::resolve(&sources)?,
        crew: super::workers::resolve(flags, &sources)?,
        rules: folders.rules_file().read()?,
        limits: Limits {
            max_steps: flags.max_steps.or(sources.get("limits.max_steps", values::count)?).unwrap_or(usual.max_steps),
            max_cost: max_cost.unwrap_or(usual.max_cost),
            max_run_cost: flags.max_run_cost.or(sources.get("limits.max_run_cost", values::dollars)?),
            max_day_cost: flags
                .max_day_cost
                .or(sources.get("limits.max_day_cost", values::dollars)?)
                .or(usual.max_day_cost),
            max_seconds: flags.max_time.or(sources.get("limits.max_time", values::seconds)?),
        },
        vision: sources.get("vision", switch)?.unwrap_or(false) || flags.vision,
        breakpoints: flags.step.then_some(Breakpoint::Every).into_iter().chain(flags.breakpoints.clone()).collect(),
        cases: sources
            .path("cases")?
            .map_or(folders.data.join("cases"), |(base, path)| environment.absolute(base, &path)),
        model: model(flags, &sources, &folders, &mut warnings)?,
        browser: browser(flags, &sources, &secret_sources, &folders, &mut warnings)?,
        sites: SiteSettings {
            allow_private: sources.get("sites.allow_private", switch)?.unwrap_or(false) || flags.allow_private,
            // Each way round, a flag can only be as strict as it looks.
            allow: if flags.allow_site.is_empty() { allowed } else { flags.allow_site.clone() },
            block: [sources.list("sites.block", values::word)?, flags.block_site.clone()].concat(),
        },
        search: super::search::resolve(&sources)?,
        screen: ScreenSettings {
            graphics: sources.get("screen.graphics", values::graphics)?.unwrap_or_default(),
            mouse: sources.get("screen.mouse", switch)?.unwrap_or(true),
            bell: sources.get("screen.bell", switch)?,
        },
        extensions: Default::default(),
        secret_sources,
        folders,
        warnings,
    })
}

pub fn folders(environment: &Environment) -> Result<Folders, ConfigError> {
    if let Some(home) = environment.get("WEBAGENT_HOME") {
        let home = environment.absolute(&environment.folder, Path::new(home));
        if home.exists() && !home.is_dir() {
            return Err(ConfigError(format!("WEBAGENT_HOME must be a folder, and {} is a file.", home.display())));
        }
        return Ok(Folders { config: home.clone(), data: home });
    }
    let usual = ProjectDirs::from("", "", "webagent-tui")
        .ok_or_else(|| ConfigError("There is no home folder to keep settings in. Set WEBAGENT_HOME.".into()))?;
    Ok(Folders { config: usual.config_dir().into(), data: usual.data_dir().into() })
}

fn model(
    flags: &Flags,
    sources: &Sources,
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
    let is_own = sources.layer("model.key").is_some_and(|layer| layer != Layer::Dotenv);
    let stored = if is_own || base_url.is_some() { None } else { stored_key(&folders.key_file())? };
    let key = match stored {
        None => sources.get_from(layers, "model.key", ApiKey::parse)?,
        stored => stored,
    };
    let timeout = sources.get("model.timeout", values::seconds)?.map(Duration::from_secs_f64);
    let local = local(sources, timeout.unwrap_or(LOCAL_TIMEOUT))?;
    let prices = sources.file.prices.iter().map(|(name, row)| Ok((name.clone(), price(row)?)));
    Ok(ModelSettings {
        name: flags.model.clone().or(sources.get("model.name", values::word)?),
        roles: roles::resolve(flags, sources)?,
        fallback: flags.fallback_model.clone().or(sources.get("model.fallback", values::word)?),
        providers: providers::resolve(sources, &local, timeout)?,
        timeout: timeout.unwrap_or(usual_timeout(base_url.as_deref())),
        base_url,
        key,
        organization: sources.get_from(layers, "model.organization", ApiKey::parse)?.map(|id| id.0),
        api: sources.get("model.api", values::api)?,
        effort: sources.get("model.effort", values::effort)?,
        history_tokens: sources.get("model.history_tokens", values::count)?.unwrap_or(32_000),
        compact: sources.get("model.compact", switch)?,
        prices: prices.collect::<Result<BTreeMap<_, _>, _>>()?,
        local,
    })
}

pub fn usual_timeout(address: Option<&str>) -> Duration {
    if address.is_some_and(values::is_loopback) { LOCAL_TIMEOUT } else { TIMEOUT }
}

fn stored_key(path: &Path) -> Result<Option<ApiKey>, ConfigError> {
    let text = files::read(path)?;
    let key = (!text.trim().is_empty()).then(|| ApiKey::parse(&text)).transpose();
    key.map_err(|problem| ConfigError(format!("The key in {} {problem}.", path.display())))
}

fn price(row: &Entries) -> Result<Price, ConfigError> {
    let rate = |key: &str| row.get(key).map(|entry| sources::one(entry, values::dollars)).transpose();
    let lacks = |keys: &str| {
        let place = row.values().next().map_or("", |entry| &entry.place);
        ConfigError(format!("{place} is in a price that needs {keys}."))
    };
    let (input, output) = rate("input")?.zip(rate("output")?).ok_or_else(|| lacks("both input and output"))?;
    let long_above = row.get("long_above").map(|entry| sources::one(entry, values::count)).transpose()?.map(u64::from);
    let (long_input, long_output) = (rate("long_input")?, rate("long_output")?);
    if long_above.is_some() != (long_input.is_some() || long_output.is_some()) {
        return Err(lacks("long_above together with long_input or long_output"));
    }
    let (cached, cache_write) = (rate("cached")?, rate("cache_write")?);
    let context = row.get("context").map(|entry| sources::one(entry, values::count)).transpose()?.map(u64::from);
    Ok(Price { input, cached, cache_write, output, long_above, long_input, long_output, context })
}

fn local(sources: &Sources, timeout: Duration) -> Result<LocalSettings, ConfigError> {
    let server = |key, port| -> Result<String, ConfigError> {
        Ok(sources.get(key, |text| values::server(text, port))?.unwrap_or_else(|| format!("http://127.0.0.1:{port}")))
    };
    let environment = sources.environment;
    Ok(LocalSettings {
        ollama: server("local.ollama", 11434)?,
        lm_studio: server("local.lm_studio", 1234)?,
        llama_server: server("local.llama_server", 8080)?,
        program: sources.path("local.program")?.map_or("ollama".into(), |path| program(environment, path)),
        model: sources.get("local.model", values::word)?,
        context: sources.get("local.context", values::count)?.unwrap_or(16_384),
        timeout,
        installer: environment.get("WEBAGENT_INSTALLER").map(|path| environment.folder.join(path)),
    })
}

/// A bare name stays one, to be looked for on the `PATH`.
fn program(environment: &Environment, (base, path): (&Path, PathBuf)) -> PathBuf {
    if path.components().count() > 1 { environment.absolute(base, &path) } else { path }
}

fn browser(
    flags: &Flags,
    sources: &Sources,
    secrets: &SecretSources,
    folders: &Folders,
    warnings: &mut Vec<String>,
) -> Result<BrowserSettings, ConfigError> {
    let environment = sources.environment;
    let here = |path: &Option<PathBuf>| path.clone().map(|path| (environment.folder.as_path(), path));
    let downloads = match here(&flags.downloads).or(sources.path("browser.downloads")?) {
        Some((base, path)) => environment.absolute(base, &path),
        None => UserDirs::new()
            .filter(|_| environment.get("WEBAGENT_HOME").is_none())
            .and_then(|folders| folders.download_dir().map(PathBuf::from))
            .unwrap_or_else(|| folders.data.join("downloads")),
    };
    if downloads.is_file() {
        return Err(ConfigError(format!("Downloads need a folder, and {} is a file.", downloads.display())));
    }
    let files = flags.file.iter().map(|path| {
        let fail = |cause: String| ConfigError(format!("--file {}: {cause}.", path.display()));
        let real = environment.absolute(&environment.folder, path);
        let found = real.metadata().map_err(|error| fail(error.to_string()))?;
        if found.is_file() { Ok(real) } else { Err(fail("this is not a file".into())) }
    });
    let (profile, cdp) = remote::resolve(flags, sources)?;
    warnings.extend(cdp.as_ref().and_then(Remote::unused));
    Ok(BrowserSettings {
        path: here(&flags.browser).or(sources.path("browser.path")?).map(|path| program(environment, path)),
        headed: sources.get("browser.headed", switch)?.unwrap_or(false) || flags.headed,
        args: [sources.list("browser.args", values::text)?, flags.browser_arg.clone()].concat(),
        profile: profile.map(|name| folders.profile(&name)),
        cdp,
        downloads,
        files: files.collect::<Result<_, _>>()?,
        page_tokens: sources.get("browser.page_tokens", values::count)?.unwrap_or(800),
        readers: super::readers::resolve(sources)?,
        secrets: secrets.resolve()?,
        filters: Default::default(),
        ocr: sources.get("browser.ocr", switch)?.unwrap_or(true),
    })
}
