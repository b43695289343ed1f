//! Sites as the user names them in flags and settings.

use std::fmt;

use url::Url;

use super::shorten;

/// A host with its subdomains, on one port or on all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SitePattern {
    pub host: String,
    port: Option<u16>,
}

impl SitePattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        let bare = text.trim().split_once("://").map_or(text.trim(), |(_, rest)| rest);
        let bare = bare.trim_start_matches("*.").trim_start_matches('.').trim_end_matches('/');
        let url = Url::parse(&format!("http://{bare}")).ok().filter(|_| !bare.contains(['*', '/', '?', '#', '@']));
        let url = url.ok_or_else(|| {
            let text = shorten(text, 100);
            format!("\"{text}\" is not a site. Write a host with no path, such as example.com or localhost:8080.")
        })?;
        // The URL forgets a port that is its scheme's default.
        let port = bare.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        Ok(Self { host: host(&url).to_owned(), port })
    }

    /// The sites that both lists cover.
    pub fn intersection(one: &[Self], other: &[Self]) -> Vec<Self> {
        let mut both = Vec::new();
        for (a, b) in one.iter().flat_map(|a| other.iter().map(move |b| (a, b))) {
            let (long, short) = if a.host.len() >= b.host.len() { (&a.host, &b.host) } else { (&b.host, &a.host) };
            let overlaps = (long == short || long.ends_with(&format!(".{short}")))
                && a.port.zip(b.port).is_none_or(|(a, b)| a == b);
            let site = Self { host: long.clone(), port: a.port.or(b.port) };
            if overlaps && !both.contains(&site) {
                both.push(site);
            }
        }
        both
    }

    pub fn covers(&self, url: &Url) -> bool {
        let prefix = host(url).strip_suffix(&self.host);
        prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

impl fmt::Display for SitePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}
