//! Where the browser may go. The same rules judge an address that is proposed and every request
//! that a page makes.

#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    sync::{Mutex, MutexGuard, PoisonError},
};

use futures_util::future::BoxFuture;
use url::Url;

use super::addresses::{Addresses, Resolver, is_plainly_private, system_resolver};
use super::trail::site;
use crate::{
    browser::{Request, RequestPolicy},
    config::SiteSettings,
    protocol::{Pattern, parse_address, shorten},
};

pub struct Sites {
    allow: Vec<Pattern>,
    block: Vec<Pattern>,
    allow_private: bool,
    addresses: Addresses,
    /// What the user gave, by [`name`].
    given: Mutex<HashMap<String, Given>>,
    /// The same, by [`site`].
    named: Mutex<HashSet<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Given {
    /// It may be private. It gains nothing else, since the message may say to stay away from it.
    Mentioned,
    /// It may be private, and need not be on the allow list.
    Opened,
}

impl Sites {
    /// The error names a pattern that cannot be read.
    pub fn new(settings: &SiteSettings) -> Result<Self, String> {
        Self::with_resolver(settings, system_resolver())
    }

    /// Looks names up as a browser that is launched with these arguments will.
    pub fn resolving_as(self, browser_args: &[String]) -> Self {
        Self { addresses: Addresses::new(super::host_rules::resolver(browser_args, system_resolver())), ..self }
    }

    fn with_resolver(settings: &SiteSettings, resolver: Resolver) -> Result<Self, String> {
        let patterns = |texts: &[String]| texts.iter().map(|text| Pattern::parse(text)).collect::<Result<_, _>>();
        Ok(Self {
            allow: patterns(&settings.allow)?,
            block: patterns(&settings.block)?,
            allow_private: settings.allow_private,
            addresses: Addresses::new(resolver),
            given: Mutex::default(),
            named: Mutex::default(),
        })
    }

    /// Notes the addresses in a message of the user's.
    pub fn hear(&self, message: &str) {
        for word in message.split(|c: char| c.is_whitespace() || "\"'`<>(),;".contains(c)) {
            let word = word.trim_end_matches(['.', ':', '!', '?']).to_lowercase();
            let Ok(url) = parse_address(&word) else { continue };
            // Without this, "3" or "10:30" would pass for an IP address, and any word for a host.
            let spelt_out = url.host_str().is_some_and(|host| word.starts_with(host))
                && (word.contains(['.', ':']) || url.host_str() == Some("localhost"));
            if is_web(&url) && (word.contains("://") || spelt_out) {
                self.given().entry(name(&url)).or_insert(Given::Mentioned);
                self.named().insert(site(&url));
            }
        }
    }

    /// Whether the user named the site that `url` is on, in a message, an address or `--allow-site`.
    pub(super) fn is_named(&self, url: &Url) -> bool {
        self.allow.iter().any(|pattern| pattern.covers(url)) || self.named().contains(&site(url))
    }

    fn named(&self) -> MutexGuard<'_, HashSet<String>> {
        self.named.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Judges an address that the user opens, and trusts its origin from now on.
    pub(super) async fn admit_own(&self, url: &Url) -> Result<(), String> {
        self.given().insert(name(url), Given::Opened);
        self.named().insert(site(url));
        self.admit(url).await
    }

    /// Judges an address that a model or an MCP caller wrote.
    pub(super) async fn admit_proposed(&self, url: &Url) -> Result<(), String> {
        if !is_web(url) && url.as_str() != "about:blank" {
            let scheme = shorten(url.scheme(), 20);
            return Err(format!("Only http and https addresses may be opened, not `{scheme}:`."));
        }
        self.admit(url).await
    }

    async fn admit(&self, url: &Url) -> Result<(), String> {
        let site = name(url);
        let given = self.given().get(&site).copied();
        if url.scheme() == "file" && given.is_none() {
            return Err("Local files are refused unless the user opened one.".into());
        }
        // Other schemes, such as `data:` and `blob:`, reach no network.
        let Some(host) = url.host().filter(|_| is_web(url) || matches!(url.scheme(), "ws" | "wss")) else {
            return Ok(());
        };
        let listed = self.check_lists(url, given)?;
        // Listing `10.0.0.5` gives that address. Listing a public name does not give what it points at.
        let trusted = self.allow_private || given.is_some() || (listed && is_plainly_private(&host));
        if !trusted && self.addresses.is_private(&host).await {
            return Err(format!("{site} is a private address that the user did not give (--allow-private)."));
        }
        Ok(())
    }

    /// Judges a search service. Its address is from the settings, so it may be private.
    pub(super) fn admit_service(&self, url: &Url) -> Result<(), String> {
        self.check_lists(url, None).map(drop)
    }

    /// Says whether the allow list has it.
    fn check_lists(&self, url: &Url, given: Option<Given>) -> Result<bool, String> {
        if self.block.iter().any(|pattern| pattern.covers(url)) {
            return Err(format!("{} is blocked by the user (--block-site).", name(url)));
        }
        let listed = self.allow.iter().any(|pattern| pattern.covers(url));
        if !listed && !self.allow.is_empty() && given != Some(Given::Opened) {
            return Err(format!("{} is not among the sites that the user allows (--allow-site).", name(url)));
        }
        Ok(listed)
    }

    fn given(&self) -> MutexGuard<'_, HashMap<String, Given>> {
        self.given.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl RequestPolicy for Sites {
    fn judge<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(self.admit(&request.url))
    }
}

/// A site as people know it: the host with any unusual port, or else the scheme.
pub(super) fn name(url: &Url) -> String {
    match (host(url), url.port()) {
        ("", _) => format!("{}:", url.scheme()),
        (host, None) => host.to_owned(),
        (host, Some(port)) => format!("{host}:{port}"),
    }
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}
