//! Addresses as people and models write them.

use url::{Host, Url};

/// Parses an address whose scheme may be missing. That is `http` for an IP address, a local name
/// or an explicit port, and `https` otherwise.
pub fn parse_address(text: &str) -> Result<Url, String> {
    let text = text.trim();
    let invalid = |cause| format!("\"{}\" is not an address: {cause}.", super::shorten(text, 100));
    let after_colon = text.split(['/', '?', '#']).next().and_then(|head| head.rsplit_once(':')).map(|(_, rest)| rest);
    let has_port = after_colon.is_some_and(|port| port.parse::<u16>().is_ok());
    if !has_port && after_colon.is_some() && !text.starts_with('[') {
        return Url::parse(text).map_err(invalid);
    }
    let plain = Url::parse(&format!("http://{text}")).map_err(invalid)?;
    let public_name =
        matches!(plain.host(), Some(Host::Domain(name)) if name.contains('.') && !name.ends_with(".localhost"));
    if plain.port() == Some(443) || (public_name && !has_port) {
        return Url::parse(&format!("https://{text}")).map_err(invalid);
    }
    Ok(plain)
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_scheme_is_supplied() {
        for (text, url) in [
            (" example.com/a?b=c:d ", "https://example.com/a?b=c:d"),
            ("example.com:443", "https://example.com/"),
            ("localhost:8080/x", "http://localhost:8080/x"),
            ("127.0.0.1", "http://127.0.0.1/"),
            ("[::1]", "http://[::1]/"),
            ("HTTP://Example.com:81", "http://example.com:81/"),
            ("about:blank", "about:blank"),
            ("javascript:alert(1)", "javascript:alert(1)"),
        ] {
            assert_eq!(parse_address(text).unwrap().as_str(), url);
        }
        assert!(parse_address("two words").unwrap_err().contains("not an address"));
        assert!(parse_address("").is_err());
    }
}
