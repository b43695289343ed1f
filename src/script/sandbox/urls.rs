//! The parsing behind `URL` and `URLSearchParams` in `assets/script/url.js`.

use serde_json::json;
use url::{Url, form_urlencoded, quirks};

/// The JSON of the address's parts, after `part` is set to `value`. As in a browser, a value that does not fit is ignored.
pub fn parse_url(address: String, base: Option<String>, part: String, value: String) -> Option<String> {
    let base = base.map(|base| Url::parse(&base)).transpose().ok()?;
    let url = &mut Url::options().base_url(base.as_ref()).parse(&address).ok()?;
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(url, &value),
        "username" => _ = quirks::set_username(url, &value),
        "password" => _ = quirks::set_password(url, &value),
        "host" => _ = quirks::set_host(url, &value),
        "hostname" => _ = quirks::set_hostname(url, &value),
        "port" => _ = quirks::set_port(url, &value),
        "pathname" => quirks::set_pathname(url, &value),
        "search" => quirks::set_search(url, &value),
        "hash" => quirks::set_hash(url, &value),
        _ => {}
    }
    let parts = json!({
        "href": quirks::href(url), "origin": quirks::origin(url), "protocol": quirks::protocol(url),
        "username": quirks::username(url), "password": quirks::password(url), "host": quirks::host(url),
        "hostname": quirks::hostname(url), "port": quirks::port(url), "pathname": quirks::pathname(url),
        "search": quirks::search(url), "hash": quirks::hash(url),
    });
    Some(parts.to_string())
}

pub fn parse_query(query: String) -> Vec<Vec<String>> {
    form_urlencoded::parse(query.as_bytes()).map(|(name, value)| vec![name.into(), value.into()]).collect()
}
