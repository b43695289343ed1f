//! Secrets from `--secret`, from the `[secrets.NAME]` tables of `config.toml`, and from a run that is continued.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
    time::Duration,
};

use super::{
    ConfigError, Flags,
    files::Entries,
    sources::{Environment, Sources, one},
    values,
};
use crate::{
    protocol::Pattern,
    secrets::{Definition, Secrets, Source},
};

/// Long enough to unlock a password manager.
const COMMAND_SECONDS: f64 = 60.0;

/// Reads `NAME@SITE`. A mistake is not repeated, since people put the value here.
fn flag(text: &str) -> Result<(&str, Pattern), ConfigError> {
    let form = "--secret takes NAME@SITE, where the variable NAME holds the value";
    let (name, site_text) = text.trim().split_once('@').filter(|(name, _)| is_name(name)).unzip();
    let name = name.ok_or_else(|| ConfigError(format!("{form}.")))?;
    Ok((name, site(site_text.unwrap_or_default()).map_err(|problem| ConfigError(format!("{form}. SITE {problem}.")))?))
}

/// What secrets are read from. It is kept, since a continued run may name more, and their variables are taken out of
/// the process's environment.
#[derive(Clone)]
pub struct SecretSources {
    environment: Arc<Environment>,
    tables: BTreeMap<String, Entries>,
    flagged: BTreeMap<String, Vec<Pattern>>,
}

impl SecretSources {
    pub(super) fn new(flags: &Flags, sources: &Sources) -> Result<Self, ConfigError> {
        let mut flagged = BTreeMap::<_, Vec<_>>::new();
        for text in &flags.secret {
            let (name, site) = flag(text)?;
            flagged.entry(name.into()).or_default().push(site);
        }
        Ok(Self { environment: Arc::new(sources.environment.clone()), tables: sources.file.secrets.clone(), flagged })
    }

    pub(super) fn resolve(&self) -> Result<Secrets, ConfigError> {
        Secrets::new(self.definitions()?).map_err(ConfigError)
    }

    /// Whether `config.toml` has this secret, and the environment no value for it.
    pub fn is_unset(&self, name: &str) -> bool {
        self.definitions().iter().flatten().any(|it| it.name == name && unset_variable(it).is_some())
    }

    /// `current` with the secrets of a stored run, which are its sites by each one's name. Only a journal that
    /// `is_own` may name a variable, since another's could ask for any.
    pub fn inherit(
        &self,
        current: &Secrets,
        stored: &BTreeMap<String, Vec<String>>,
        is_own: bool,
    ) -> Result<Secrets, ConfigError> {
        let mut definitions = self.definitions()?;
        for (name, sites) in stored.iter().filter(|(name, _)| is_name(name) && !self.flagged.contains_key(*name)) {
            let fail = |problem: String| ConfigError(format!("The run had the secret {name}, {problem}."));
            let sites = sites.iter().map(|text| site(text)).collect::<Result<Vec<_>, _>>();
            let sites = sites.map_err(|problem| fail(format!("whose site {problem}")))?;
            let mut definition = match definitions.iter().position(|it| it.name == *name) {
                Some(at) => definitions.remove(at),
                None if !is_own => return Err(fail(format!("and is not yours. Give it with --secret {name}@SITE"))),
                None => {
                    let source = variable(name, &self.environment);
                    Definition { name: name.clone(), sites: sites.clone(), source, totp: false }
                }
            };
            definition.sites = Pattern::intersection(&definition.sites, &sites);
            if definition.sites.is_empty() {
                return Err(fail(format!("for other sites than config.toml gives. Choose with --secret {name}@SITE")));
            }
            if let Some(variable) = unset_variable(&definition) {
                return Err(fail(format!("which could not be masked now. Set the variable {variable} to it again")));
            }
            definitions.push(definition);
        }
        let secrets = Secrets::new(definitions).map_err(ConfigError)?;
        let listed = |secrets: &Secrets| BTreeSet::from_iter(secrets.listed());
        // The handle in use also knows what was typed in this process.
        Ok(if listed(&secrets) == listed(current) { current.clone() } else { secrets })
    }

    fn definitions(&self) -> Result<Vec<Definition>, ConfigError> {
        let (mut definitions, mut flagged) = (Vec::new(), self.flagged.clone());
        for (name, table) in &self.tables {
            definitions.push(from_table(name, table, flagged.remove(name), &self.environment)?);
        }
        for (name, sites) in flagged {
            let definition = Definition { source: variable(&name, &self.environment), name, sites, totp: false };
            if let Some(name) = unset_variable(&definition) {
                return Err(ConfigError(format!("--secret needs the variable {name}, which is not set.")));
            }
            definitions.push(definition);
        }
        Ok(definitions)
    }
}

/// Leaves out the variables, which hold the values.
impl fmt::Debug for SecretSources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretSources").finish_non_exhaustive()
    }
}

fn unset_variable(definition: &Definition) -> Option<&str> {
    if let Source::Variable { name, value: None } = &definition.source { Some(name) } else { None }
}

/// `flagged` sites replace the table's own.
fn from_table(
    name: &str,
    table: &Entries,
    flagged: Option<Vec<Pattern>>,
    environment: &Environment,
) -> Result<Definition, ConfigError> {
    let unfit = |problem: &str| {
        ConfigError(format!(
            "{} is in a secret that {problem}.",
            table.values().next().map_or("", |entry| &entry.place)
        ))
    };
    if !is_name(name) {
        return Err(unfit("needs a name of letters, digits and underscores"));
    }
    let switch = |key: &str| table.get(key).map_or(Ok(false), |entry| one(entry, values::switch));
    let listed = table.get("site").map(|entry| super::sources::all(entry, site)).transpose()?;
    let sites = flagged.or(listed).filter(|sites| !sites.is_empty()).ok_or_else(|| unfit("needs a site"))?;
    let source = match (table.get("command"), table.get("variable")) {
        (Some(_), Some(_)) => return Err(unfit("may have a command or a variable, not both")),
        (Some(entry), None) => {
            let words = match super::sources::all(entry, values::text)?.as_slice() {
                [line] if switch("shell")? => Some(vec![crate::platform::SHELL.into(), "-c".into(), line.clone()]),
                _ if switch("shell")? => return Err(entry.error("must be one text, not a list, with shell = true")),
                [line] => shlex::split(line),
                words => Some(words.to_vec()),
            };
            let words = words.filter(|words| !words.is_empty());
            let mut words = words.ok_or_else(|| entry.error("is empty or has an unclosed quote"))?;
            if words[0].starts_with("~/") {
                words[0] = environment.absolute(&environment.folder, words[0].as_ref()).display().to_string();
            }
            let seconds = table.get("timeout").map_or(Ok(COMMAND_SECONDS), |entry| one(entry, values::seconds))?;
            Source::Command { words, limit: Duration::from_secs_f64(seconds) }
        }
        (None, Some(entry)) => {
            let named = |text: &str| if is_name(text) { Ok(text.to_owned()) } else { Err("must be a name".into()) };
            variable(&one(entry, named)?, environment)
        }
        (None, None) => variable(name, environment),
    };
    Ok(Definition { name: name.into(), sites, source, totp: switch("totp")? })
}

/// A password may begin or end with a space, so only a line's end is dropped.
fn variable(name: &str, environment: &Environment) -> Source {
    let value = environment.variables.get(name).map(|value| value.trim_end_matches(['\r', '\n']));
    Source::Variable { name: name.into(), value: value.filter(|value| !value.is_empty()).map(Into::into) }
}

fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn site(text: &str) -> Result<Pattern, String> {
    let site = Pattern::parse(text).map_err(|_| "must be a host with no path, such as example.com")?;
    if psl::suffix(site.host.as_bytes()).is_some_and(|suffix| suffix.is_known() && suffix == site.host.as_str()) {
        return Err("must be one site, not a domain under which anyone can have one".into());
    }
    Ok(site)
}
