//! Reads one value from text, the same way wherever it was written. An error says what the value
//! must be and never repeats it, since it may be a key.

use std::path::PathBuf;

use url::{Host, Url};

use crate::{
    config::{Api, Graphics},
    protocol::{Mode, SitePattern, Usd, parse_address},
};

/// Each worker has at least one process of the browser.
const MAX_WORKERS: u32 = 16;

/// What is wrong with a value, as words that follow its name: "must be true or false".
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(String);

impl From<String> for InvalidValue {
    fn from(problem: String) -> Self {
        Self(problem)
    }
}

impl From<&str> for InvalidValue {
    fn from(problem: &str) -> Self {
        Self(problem.into())
    }
}

pub fn one_of<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, InvalidValue> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
    let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    found.map(|(_, value)| *value).ok_or_else(|| format!("must be one of {}", names()).into())
}

pub fn mode(text: &str) -> Result<Mode, InvalidValue> {
    one_of(text, &[("supervised", Mode::Supervised), ("guarded", Mode::Guarded), ("auto", Mode::Auto)])
}

pub fn worker_count(text: &str) -> Result<u32, InvalidValue> {
    let count = count(text).ok().filter(|count| *count <= MAX_WORKERS);
    count.ok_or_else(|| format!("must be a whole number from 1 to {MAX_WORKERS}").into())
}

pub fn api(text: &str) -> Result<Api, InvalidValue> {
    one_of(text, &[("chat", Api::Chat), ("responses", Api::Responses), ("messages", Api::Messages)])
}

pub fn effort(text: &str) -> Result<String, InvalidValue> {
    one_of(text, &["none", "minimal", "low", "medium", "high", "xhigh", "max"].map(|name| (name, name))).map(Into::into)
}

pub fn graphics(text: &str) -> Result<Graphics, InvalidValue> {
    use Graphics::*;
    one_of(
        text,
        &[("auto", Auto), ("kitty", Kitty), ("iterm2", Iterm2), ("sixel", Sixel), ("blocks", Blocks), ("off", Off)],
    )
}

pub fn switch(text: &str) -> Result<bool, InvalidValue> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("must be true or false".into()),
    }
}

pub fn count(text: &str) -> Result<u32, InvalidValue> {
    let count = text.trim().parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| "must be a whole number from 1 to 4294967295".into())
}

pub fn seconds(text: &str) -> Result<f64, InvalidValue> {
    let seconds = text.trim().parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 1e8);
    seconds.ok_or_else(|| "must be a number of seconds above 0 and at most 100000000".into())
}

pub fn dollars(text: &str) -> Result<Usd, InvalidValue> {
    let amount = text.trim().trim_start_matches('$').parse::<f64>().ok().and_then(|amount| amount.try_into().ok());
    amount.ok_or_else(|| "must be an amount of dollars from 0 to a billion, such as 0.50".into())
}

pub fn text(text: &str) -> Result<String, InvalidValue> {
    Ok(text.into())
}

pub fn path(text: &str) -> Result<PathBuf, InvalidValue> {
    Ok(text.into())
}

pub fn line(text: &str) -> Result<String, InvalidValue> {
    match text.trim() {
        word if word.is_empty() || word.contains(char::is_control) => Err("must be one line of text".into()),
        word => Ok(word.into()),
    }
}

pub fn address(text: &str) -> Result<String, InvalidValue> {
    Ok(parse_address(text).map_err(|problem| problem.to_string())?.into())
}

pub fn site(text: &str) -> Result<SitePattern, InvalidValue> {
    SitePattern::parse(text).map_err(|_| "must be a host with no path, such as example.com".into())
}

pub fn with_scheme(text: &str, schemes: &[&str]) -> Result<Url, InvalidValue> {
    let url = parse_address(text).ok().filter(|url| schemes.contains(&url.scheme()));
    url.ok_or_else(|| format!("must be an address that starts with {}://", schemes.join(":// or ")).into())
}

/// A name that is safe as a folder's, and means the same where letter case does not count.
pub fn profile(text: &str) -> Result<String, InvalidValue> {
    let name = text.trim().to_lowercase();
    let safe =
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if safe && name.chars().count() <= 50 {
        Ok(name)
    } else {
        Err("must be a name of at most 50 letters, digits, - _ and . that starts with a letter or digit".into())
    }
}

/// The address that API paths are added to. People often paste a whole endpoint.
pub fn base_url(text: &str) -> Result<String, InvalidValue> {
    let url = with_scheme(text, &["http", "https"])?;
    if url.query().is_some() || url.fragment().is_some() || !url.username().is_empty() || url.password().is_some() {
        return Err("must be an address with no user name, password, ? or #".into());
    }
    let base = url.as_str().trim_end_matches('/');
    Ok(base.trim_end_matches("/chat/completions").trim_end_matches("/responses").into())
}

/// A local server's address, also in the forms that `OLLAMA_HOST` takes: `:11500`, `0.0.0.0`, `box`.
pub fn server<const USUAL_PORT: u16>(text: &str) -> Result<String, InvalidValue> {
    let text = if text.starts_with(':') { &format!("127.0.0.1{text}") } else { text };
    let bare = !text.contains("://");
    let mut url = with_scheme(&if bare { format!("http://{text}") } else { text.into() }, &["http", "https"])?;
    // Neither setter can fail on an http address.
    if bare && url.port().is_none() && !text.ends_with(":80") {
        _ = url.set_port(Some(USUAL_PORT));
    }
    if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
        _ = url.set_host(Some("127.0.0.1"));
    }
    Ok(base_url(url.as_str())?.trim_end_matches("/v1").into())
}

pub fn is_loopback(address: &str) -> bool {
    Url::parse(address).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    })
}
