//! The user's secrets: where each may be typed, its value once that is needed, and masking.
//! Models and events know a secret only by its placeholder, `{{NAME}}`.

mod http_login;
mod index;
mod learned;
mod mask;
mod source;
#[cfg(test)]
mod tests;
mod totp;
mod unescape;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use parking_lot::RwLock;
use tokio::sync::OnceCell;
use url::{Host, Url};

pub use self::source::Source;
use self::{index::SecretIndex, learned::LearnedSecrets, totp::Totp};
use crate::protocol::{Action, ActionKind, Observation, SitePattern, is_web, printable};

/// A shorter value cannot be told from ordinary text, and a longer one is no password or key.
const LENGTHS: std::ops::RangeInclusive<usize> = 3..=8192;

/// A secret as the settings give it.
pub struct Definition {
    pub name: String,
    pub sites: Vec<SitePattern>,
    pub source: Source,
    /// The value is the seed of one-time codes. An `otpauth:` address always is.
    pub totp: bool,
}

/// A handle on a process's secrets. Its clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<SecretStore>);

#[derive(Default)]
struct SecretStore {
    given: Arc<[(Definition, OnceCell<SecretValue>)]>,
    typed: RwLock<LearnedSecrets>,
    /// The secrets of the batch that this run belongs to. They learn each value too, to mask the batch's results.
    batch: Option<Secrets>,
    index: RwLock<SecretIndex>,
    any_typed: AtomicBool,
}

enum SecretValue {
    Text(String),
    Codes(Totp),
}

impl Secrets {
    /// Variables are read at once, so that they are masked from the start. Commands run on first use.
    pub fn new(definitions: Vec<Definition>) -> Result<Self, String> {
        let given = definitions.into_iter().map(|definition| (definition, OnceCell::new())).collect();
        let secrets = Self(Arc::new(SecretStore { given, ..SecretStore::default() }));
        for (definition, content) in secrets.0.given.iter() {
            let mut index = secrets.0.index.write();
            index.exempt(placeholder(&definition.name));
            definition.sites.iter().for_each(|site| index.exempt(site.host.clone()));
            drop(index);
            secrets.reserve_names(&placeholder(&definition.name.replace('_', "-")));
            if let Source::Variable { value: Some(value), .. } = &definition.source {
                let _ = content.set(secrets.learn(definition, value)?);
            }
        }
        Ok(secrets)
    }

    /// For one task of a batch: the same configured secrets, and none that another task has typed.
    pub fn for_task(&self) -> Self {
        let index = RwLock::new(self.0.index.read().without(learned::PREFIX));
        let typed = RwLock::new(self.0.typed.read().clone());
        Self(Arc::new(SecretStore {
            given: self.0.given.clone(),
            typed,
            index,
            batch: Some(self.clone()),
            ..SecretStore::default()
        }))
    }

    /// Goes up whenever there is more to mask.
    pub fn revision(&self) -> usize {
        self.0.index.read().len()
    }

    /// Whether there is nothing to mask.
    pub fn is_empty(&self) -> bool {
        self.revision() == 0
    }

    /// The variables that hold secrets, which no child process should inherit.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.definitions().filter_map(|definition| match &definition.source {
            Source::Variable { name, .. } => Some(name.as_str()),
            Source::Command { .. } => None,
        })
    }

    /// Each as `NAME@SITE`, once for each of its sites.
    pub fn listed(&self) -> Vec<String> {
        self.definitions().flat_map(|it| it.sites.iter().map(|site| format!("{}@{site}", it.name))).collect()
    }

    /// The lines of the prompt that name the secrets. It is empty if there are no secrets.
    pub fn prompt_lines(&self) -> String {
        let line = |(definition, content): &(Definition, OnceCell<SecretValue>)| {
            let codes = definition.totp || matches!(content.get(), Some(SecretValue::Codes(_)));
            let kind = if codes { "one-time code" } else { "secret" };
            format!(
                "\nType {} to enter the user's {kind} on {}.",
                placeholder(&definition.name),
                definition.site_list()
            )
        };
        let lines: String = self.0.given.iter().filter(|(it, _)| !it.is_http_login()).map(line).collect();
        if lines.is_empty() { lines } else { lines + "\nPages show that placeholder wherever the value is." }
    }

    /// The names of the secrets that the user gave for a site, and that an action would type.
    pub fn used_by(&self, action: &Action) -> Vec<String> {
        self.names(true).filter(|name| mentions(action, name)).collect()
    }

    /// Whether `text` holds the value of a secret that the user gave for the site of `url`.
    pub fn is_given_for(&self, text: &str, url: &Url) -> bool {
        let found = self.0.index.read().find(text);
        let configured = self.definitions().filter(|it| it.check_site(url.as_str()).is_ok()).map(|it| it.name.clone());
        let mut names = configured.chain(self.asked_for(url));
        names.any(|name| found.iter().any(|(_, found)| **found == placeholder(&name)))
    }

    /// Refuses an action that would put a secret where it may not go, before anyone is asked about
    /// it.
    pub fn check(&self, action: &Action, page: &Observation, by_user: bool) -> Result<(), String> {
        // A script only holds placeholders, and each of its own actions is checked.
        if let ActionKind::Script { .. } = action.kind() {
            return Ok(());
        }
        let address = action.target().and_then(|tag| page.element(tag)?.frame.as_deref()).unwrap_or(&page.url);
        if !by_user {
            self.check_typed(action, address)?;
        }
        if !by_user && is_paste(action) && self.0.any_typed.load(Ordering::Relaxed) {
            return Err("Pasting is refused once a secret has been typed, since it could carry it elsewhere.".into());
        }
        for definition in self.definitions().filter(|definition| mentions(action, &definition.name)) {
            if !matches!(action.kind(), ActionKind::Type { .. }) {
                return Err(format!("{} is a secret, which only `type` can enter.", placeholder(&definition.name)));
            }
            definition.check_site(address)?;
        }
        Ok(())
    }

    /// Whether `text` holds a secret's placeholder.
    pub fn has_placeholder(&self, text: &str) -> bool {
        self.names(false).any(|name| text.contains(&placeholder(&name)))
    }

    /// `text` with values in place of its placeholders, if they may go to a document of `origin`.
    pub async fn fill(&self, text: &str, origin: &str) -> Result<String, String> {
        let mut filled = String::new();
        let mut rest = text;
        // In one pass, so that a value which looks like a placeholder stays as it is.
        while let Some(start) = rest.find("{{") {
            let name = rest[start + 2..].split_once("}}").map_or("", |(name, _)| name);
            let (kept, value, skipped) = match self.value(name, origin).await? {
                Some(value) => (start, value, start + name.len() + 4),
                None => (start + 1, String::new(), start + 1),
            };
            filled.extend([&rest[..kept], &value]);
            rest = &rest[skipped..];
        }
        self.0.any_typed.store(true, Ordering::Relaxed);
        Ok(filled + rest)
    }

    async fn value(&self, name: &str, origin: &str) -> Result<Option<String>, String> {
        let Some((definition, content)) = self.0.given.iter().find(|(definition, _)| definition.name == name) else {
            return self.typed_value(name, origin);
        };
        definition.check_site(origin)?;
        let load = || async {
            let value = definition.source.read().await;
            self.learn(definition, &value.map_err(|cause| format!("{} has no value: {cause}.", placeholder(name)))?)
        };
        let value = match content.get_or_try_init(load).await? {
            SecretValue::Text(text) => text.clone(),
            SecretValue::Codes(totp) => totp.code(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()),
        };
        // A code is new, and another task of the batch may be the one that ran the command.
        self.mask_from_now(name, &value);
        Ok(Some(value))
    }

    /// Checks a value, and masks it from now on. An error never repeats it.
    fn learn(&self, definition: &Definition, value: &str) -> Result<SecretValue, String> {
        let invalid = |problem: &str| format!("The secret {} {problem}.", definition.name);
        if !LENGTHS.contains(&value.trim().chars().count()) {
            return Err(invalid(&format!("must have {} to {} characters", LENGTHS.start(), LENGTHS.end())));
        }
        let totp = (definition.totp || Totp::is_address(value)).then(|| Totp::parse(value)).transpose();
        let totp = totp.map_err(|problem| invalid(&format!("cannot make one-time codes: {problem}")))?;
        self.mask_from_now(&definition.name, totp.as_ref().map_or(value, |totp| &totp.seed));
        Ok(totp.map_or_else(|| SecretValue::Text(value.to_owned()), SecretValue::Codes))
    }

    fn mask_from_now(&self, name: &str, value: &str) {
        [self].into_iter().chain(&self.0.batch).for_each(|it| it.0.index.write().add(&placeholder(name), value));
    }

    /// With `given`, only those that the user gave for a site.
    fn names(&self, given: bool) -> impl Iterator<Item = String> {
        self.definitions().map(|definition| definition.name.clone()).chain(self.typed_names(given))
    }

    fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.0.given.iter().map(|(definition, _)| definition)
    }
}

impl Definition {
    fn site_list(&self) -> String {
        self.sites.iter().map(SitePattern::to_string).collect::<Vec<_>>().join(" or ")
    }

    fn check_site(&self, address: &str) -> Result<(), String> {
        let secret = placeholder(&self.name);
        let url = Url::parse(address).ok().filter(is_web);
        match url {
            Some(url) if !self.sites.iter().any(|site| site.covers(&url)) => Err(format!(
                "{secret} is for {} only, and this field is on {}.",
                self.site_list(),
                printable(&url[url::Position::BeforeHost..url::Position::AfterPort])
            )),
            Some(url) if url.scheme() == "http" && !is_local_network(&url) => {
                Err(format!("{secret} is not typed into a page that came over plain http. Use https."))
            }
            Some(_) => Ok(()),
            None => Err(format!("{secret} is for {} only, and this field is on no site.", self.site_list())),
        }
    }
}

/// Shows names only.
impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.definitions().map(|definition| &definition.name)).finish()
    }
}

/// Whether a host is on this machine or its own network, where certificates are rare.
fn is_local_network(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            !name.contains('.')
                || [".localhost", ".local", ".internal", ".home.arpa"].iter().any(|end| name.ends_with(end))
        }
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_private(),
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local(),
        None => false,
    }
}

fn is_paste(action: &Action) -> bool {
    let ActionKind::Press { key } = action.kind() else { return false };
    let chord = key.to_lowercase();
    let (modifiers, key) = chord.rsplit_once('+').unwrap_or_default();
    let by_letter = matches!(key.trim(), "v" | "keyv") && modifiers.trim() != "shift";
    by_letter || key.trim().starts_with("ins")
}

fn mentions(action: &Action, name: &str) -> bool {
    action.args.values().any(|value| value.as_str().is_some_and(|text| text.contains(&placeholder(name))))
}

fn placeholder(name: &str) -> String {
    format!("{{{{{name}}}}}")
}
