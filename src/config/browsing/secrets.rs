//! Secrets from `--secret`, from the `[secrets.NAME]` tables of `config.toml`, and from a run that is continued.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
    time::Duration,
};

use crate::{
    config::{
        ConfigError, Flags,
        sources::{
            Environment, RawSetting, SettingSources, SettingTable,
            values::{self, InvalidValue},
        },
    },
    platform,
    protocol::SitePattern,
    secrets::{Definition, Secrets, Source},
};

/// Long enough to unlock a password manager.
const COMMAND_SECONDS: f64 = 60.0;

/// Reads `NAME@SITE`. An error does not quote it, since people put the secret itself here by mistake.
fn flag(text: &str) -> Result<(&str, SitePattern), ConfigError> {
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
    tables: BTreeMap<String, SettingTable>,
    flagged: BTreeMap<String, Vec<SitePattern>>,
}

impl SecretSources {
    pub(in crate::config) fn new(flags: &Flags, sources: &SettingSources) -> Result<Self, ConfigError> {
        let mut flagged = BTreeMap::<_, Vec<_>>::new();
        for text in &flags.secret {
            let (name, site) = flag(text)?;
            flagged.entry(name.into()).or_default().push(site);
        }
        Ok(Self { environment: Arc::new(sources.environment.clone()), tables: sources.file.secrets.clone(), flagged })
    }

    pub(super) fn resolve(&self) -> Result<Secrets, ConfigError> {
        Secrets::new(self.definitions()?).map_err(|problem| ConfigError(problem.to_string()))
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
            definition.sites = SitePattern::intersection(&definition.sites, &sites);
            if definition.sites.is_empty() {
                return Err(fail(format!("for other sites than config.toml gives. Choose with --secret {name}@SITE")));
            }
            if let Some(variable) = unset_variable(&definition) {
                return Err(fail(format!("which could not be masked now. Set the variable {variable} to it again")));
            }
            definitions.push(definition);
        }
        let secrets = Secrets::new(definitions).map_err(|problem| ConfigError(problem.to_string()))?;
        let listed = |secrets: &Secrets| BTreeSet::from_iter(secrets.listed());
        // The handle in use also knows what was typed in this process.
        Ok(if listed(&secrets) == listed(current) { current.clone() } else { secrets })
    }

    fn definitions(&self) -> Result<Vec<Definition>, ConfigError> {
        let mut definitions = Vec::new();
        let mut flagged = self.flagged.clone();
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
    table: &SettingTable,
    flagged: Option<Vec<SitePattern>>,
    environment: &Environment,
) -> Result<Definition, ConfigError> {
    let invalid = |problem: &str| table.error(format!("is in a secret that {problem}"));
    if !is_name(name) {
        return Err(invalid("needs a name of letters, digits and underscores"));
    }
    let sites = flagged.unwrap_or(table.list("site", site)?);
    if sites.is_empty() {
        return Err(invalid("needs a site"));
    }
    let source = match (table.entry("command"), table.entry("variable")) {
        (Some(_), Some(_)) => return Err(invalid("may have a command or a variable, not both")),
        (Some(entry), None) => command(entry, table, environment)?,
        (None, Some(entry)) => {
            let name =
                entry.one(|text| if is_name(text) { Ok(text.to_owned()) } else { Err("must be a name".into()) })?;
            variable(&name, environment)
        }
        (None, None) => variable(name, environment),
    };
    Ok(Definition { name: name.into(), sites, source, totp: table.get("totp", values::switch)?.unwrap_or(false) })
}

fn command(entry: &RawSetting, table: &SettingTable, environment: &Environment) -> Result<Source, ConfigError> {
    let in_shell = table.get("shell", values::switch)?.unwrap_or(false);
    let mut words = match entry.all(values::text)?.as_slice() {
        [line] if in_shell => vec![platform::SHELL.into(), "-c".into(), line.clone()],
        _ if in_shell => return Err(entry.error("must be one text, not a list, with shell = true")),
        [line] => shlex::split(line).unwrap_or_default(),
        words => words.to_vec(),
    };
    let program = words.first_mut().ok_or_else(|| entry.error("is empty or has an unclosed quote"))?;
    if program.starts_with("~/") {
        *program = environment.absolute(program.as_ref()).display().to_string();
    }
    let seconds = table.get("timeout", values::seconds)?.unwrap_or(COMMAND_SECONDS);
    Ok(Source::Command { words, limit: Duration::from_secs_f64(seconds) })
}

/// A password may begin or end with a space, so only a line's end is dropped.
fn variable(name: &str, environment: &Environment) -> Source {
    let value = environment.variables.get(name).map(|value| value.trim_end_matches(['\r', '\n']));
    Source::Variable { name: name.into(), value: value.filter(|value| !value.is_empty()).map(Into::into) }
}

fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn site(text: &str) -> Result<SitePattern, InvalidValue> {
    let site = values::site(text)?;
    if psl2::lookup(&site.host).is_some_and(|host| host.is_known() && host.is_public_suffix()) {
        return Err("must be one site, not a domain under which anyone can have one".into());
    }
    Ok(site)
}
