//! Where the browser may go. The same rules judge an address that is proposed and every request
//! that a page makes.

mod restore;
#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    net::SocketAddr,
};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::{ActionRefusal, Proposer, policy::visited::site};
use crate::{
    config::SiteSettings,
    gate::browser::{
        ConnectionPolicy, Request, RequestKind,
        addresses::{Addresses, is_plainly_private, is_private_ip},
    },
    protocol::{SitePattern, is_web, parse_address, shorten},
};

/// Why the browser may not go somewhere.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SiteRefusal {
    #[error("Only http and https addresses may be opened, not `{0}:`.")]
    Scheme(String),
    #[error("{0} is blocked by the user (--block-site).")]
    Blocked(String),
    #[error("{0} is not among the sites that the user allows (--allow-site).")]
    NotAllowed(String),
    #[error("{0} is a private address that the user did not open or approve (--allow-private).")]
    Private(String),
    #[error("{0} is a local file that the user did not open or approve.")]
    LocalFile(String),
}

pub struct Sites {
    allow: Vec<SitePattern>,
    block: Vec<SitePattern>,
    allow_private: bool,
    addresses: Addresses,
    /// What the user gave, by [`key`].
    given: Mutex<HashMap<String, Given>>,
    /// What the user opened, or approved before the run was continued, by [`site`].
    known: Mutex<HashSet<String>>,
    /// Those of `given` that led to a public address, so that their owners cannot point them at a private one later.
    public: Mutex<HashSet<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Given {
    /// It is in a message, which may say to stay away from it. If it is private, the user is asked
    /// about it, where any other private address is refused.
    Mentioned,
    /// A page wants it, and it is a private address that was mentioned, or a further local file.
    Pending,
    /// It may be private.
    Approved,
    /// It may be private, and need not be on the allow list.
    Opened,
}

impl Sites {
    /// The error names a pattern that cannot be read.
    pub fn new(settings: &SiteSettings) -> Result<Self, String> {
        let patterns = |texts: &[String]| texts.iter().map(|text| SitePattern::parse(text)).collect::<Result<_, _>>();
        Ok(Self {
            allow: patterns(&settings.allow)?,
            block: patterns(&settings.block)?,
            allow_private: settings.allow_private,
            addresses: Addresses::new(&[]),
            given: Mutex::default(),
            known: Mutex::default(),
            public: Mutex::default(),
        })
    }

    /// Looks names up as a browser that is launched with these arguments will.
    pub fn resolving_as(self, browser_args: &[String]) -> Self {
        Self { addresses: Addresses::new(browser_args), ..self }
    }

    /// Notes the addresses in a message of the user's. That makes none of them known.
    pub(super) fn note_message(&self, message: &str) {
        for word in message.split(|c: char| c.is_whitespace() || "\"'`<>(),;".contains(c)) {
            let word = word.trim_end_matches(['.', ':', '!', '?']).to_lowercase();
            let Ok(url) = parse_address(&word) else { continue };
            // Without this, "3" or "10:30" would pass for an IP address, and any word for a host.
            let spelt_out = url.host_str().is_some_and(|host| word.starts_with(host))
                && (word.contains(['.', ':']) || url.host_str() == Some("localhost"));
            if is_web(&url) && (word.contains("://") || spelt_out) {
                self.given.lock().entry(key(&url)).or_insert(Given::Mentioned);
            }
        }
    }

    /// Whether the user opened the site that `url` is on, or gave it with `--allow-site`.
    pub(super) fn is_named(&self, url: &Url) -> bool {
        self.allow.iter().any(|pattern| pattern.covers(url)) || self.known.lock().contains(&site(url))
    }

    /// For a request that [`Sites::admit_request`] admitted, why it needs the user's approval in every mode.
    pub(super) fn question(&self, url: &Url) -> Option<String> {
        (self.given.lock().get(&key(url)) == Some(&Given::Pending)).then(|| match url.scheme() {
            "file" => "opens a local file that you did not open".into(),
            _ => format!("{} is a private address", name(url)),
        })
    }

    /// The user approved going there. That opens no private address that they never mentioned.
    pub(super) fn approve(&self, url: &Url) {
        if let Some(given @ (Given::Mentioned | Given::Pending)) = self.given.lock().get_mut(&key(url)) {
            *given = Given::Approved;
        }
    }

    pub(super) fn can_refuse(&self) -> bool {
        !(self.allow_private && self.allow.is_empty() && self.block.is_empty())
    }

    /// Trusts an address that the user opens, from now on.
    fn trust(&self, url: &Url) {
        self.given.lock().insert(key(url), Given::Opened);
        self.known.lock().insert(site(url));
        self.public.lock().remove(&key(url));
    }

    /// Judges an address to open. One of the user's own is trusted from now on.
    pub(super) async fn admit_address(&self, address: &str, by: Proposer) -> Result<(), ActionRefusal> {
        let url = parse_address(address).map_err(|error| ActionRefusal::BadArgument(error.to_string()))?;
        if by == Proposer::Person {
            self.trust(&url);
        } else if !is_web(&url) && url.as_str() != "about:blank" {
            return Err(SiteRefusal::Scheme(shorten(url.scheme(), 20).into()).into());
        }
        Ok(self.admit(&url, true).await?)
    }

    /// Judges a request. If the user `can_answer`, one that passes may still have a [`Sites::question`].
    pub(super) async fn admit_request(&self, request: &Request, can_answer: bool) -> Result<(), SiteRefusal> {
        let url = &request.url;
        self.admit(url, request.purpose == RequestKind::Page).await?;
        if can_answer || self.question(url).is_none() { Ok(()) } else { Err(not_given(url)) }
    }

    async fn admit(&self, url: &Url, is_page: bool) -> Result<(), SiteRefusal> {
        if url.scheme() == "file" {
            if !self.known.lock().contains(&site(url)) {
                return Err(not_given(url));
            }
            self.given.lock().entry(key(url)).or_insert(Given::Pending);
        }
        // Other schemes, such as `data:` and `blob:`, reach no network.
        let reaches_network = is_web(url) || matches!(url.scheme(), "ws" | "wss");
        if !reaches_network || self.may_lead_anywhere(url)? || self.may_lead_to(url, &self.addresses.of(url).await) {
            return Ok(());
        }
        match self.given.lock().get_mut(&key(url)) {
            Some(given @ (Given::Mentioned | Given::Pending)) if is_page => *given = Given::Pending,
            _ => return Err(not_given(url)),
        }
        Ok(())
    }

    /// Checks the lists, and says whether the settings let `url` lead to any address.
    fn may_lead_anywhere(&self, url: &Url) -> Result<bool, SiteRefusal> {
        let given = self.given.lock().get(&key(url)).copied();
        // Listing `10.0.0.5` gives that address. Listing a public name does not give what it points at.
        let is_listed = self.check_lists(url, given)? && url.host().is_some_and(|host| is_plainly_private(&host));
        Ok(self.allow_private || is_listed)
    }

    fn may_lead_to(&self, url: &Url, found: &[SocketAddr]) -> bool {
        let given = self.given.lock().get(&key(url)).copied();
        if url.host().is_some_and(|host| is_plainly_private(&host)) || found.iter().any(|it| is_private_ip(it.ip())) {
            return matches!(given, Some(Given::Approved | Given::Opened)) && !self.public.lock().contains(&key(url));
        }
        self.public.lock().extend((given.is_some() && !found.is_empty()).then(|| key(url)));
        true
    }

    /// Judges a search service. Its address is from the settings, so it may be private.
    pub(super) fn admit_service(&self, url: &Url) -> Result<(), SiteRefusal> {
        self.check_lists(url, None).map(drop)
    }

    /// Says whether the allow list has it.
    fn check_lists(&self, url: &Url, given: Option<Given>) -> Result<bool, SiteRefusal> {
        if self.block.iter().any(|pattern| pattern.covers(url)) {
            return Err(SiteRefusal::Blocked(name(url)));
        }
        let listed = self.allow.iter().any(|pattern| pattern.covers(url));
        if !listed && !self.allow.is_empty() && given != Some(Given::Opened) {
            return Err(SiteRefusal::NotAllowed(name(url)));
        }
        Ok(listed)
    }
}

impl ConnectionPolicy for Sites {
    fn admit_connection<'a>(&'a self, url: &'a Url) -> BoxFuture<'a, Result<Option<Vec<SocketAddr>>, String>> {
        Box::pin(async {
            if self.may_lead_anywhere(url).map_err(|refusal| refusal.to_string())? {
                return Ok(None);
            }
            let found = self.addresses.for_connection(url).await;
            if self.may_lead_to(url, &found) { Ok(Some(found)) } else { Err(not_given(url).to_string()) }
        })
    }
}

fn not_given(url: &Url) -> SiteRefusal {
    match url.scheme() {
        "file" => SiteRefusal::LocalFile(shorten(url.path(), 200).into()),
        _ => SiteRefusal::Private(name(url)),
    }
}

/// What the user gives at a time: one file, or one host and port.
fn key(url: &Url) -> String {
    if url.scheme() != "file" {
        return name(url);
    }
    // The browser escapes other characters than our parser does, and adds a slash to a folder.
    let path: Vec<_> = percent_decode_str(url[..Position::AfterPath].trim_end_matches('/')).collect();
    path.escape_ascii().to_string()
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
