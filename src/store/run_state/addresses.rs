//! Web addresses in running text, and when two of them mean the same page.

/// In order, without the punctuation around them.
pub fn urls_in(text: &str) -> impl Iterator<Item = &str> {
    let mut end = 0;
    text.match_indices("://").filter_map(move |(at, _)| {
        let is_scheme = |scheme: &&str| {
            at >= end + scheme.len()
                && text.get(at - scheme.len()..at).is_some_and(|it| it.eq_ignore_ascii_case(scheme))
        };
        let start = at - ["https", "http"].into_iter().find(is_scheme)?.len();
        let rest = leading_address(&text[at + 3..]);
        end = at + 3 + rest.len();
        (!rest.is_empty()).then(|| &text[start..end])
    })
}

/// Each DOI, as the address that resolves it.
pub fn dois_in(text: &str) -> impl Iterator<Item = String> {
    let is_doi =
        |doi: &&str| doi.find('/').is_some_and(|slash| slash >= 7 && doi[3..slash].bytes().all(|b| b.is_ascii_digit()));
    text.match_indices("10.")
        .map(|(at, _)| leading_address(&text[at..]))
        .filter(is_doi)
        .map(|doi| format!("https://doi.org/{doi}"))
}

/// The links that `read` writes as paths.
pub fn link_paths_in(markdown: &str) -> impl Iterator<Item = &str> {
    markdown.match_indices("](/").filter_map(|(at, _)| markdown[at + 2..].split_once(')')).map(|(path, _)| path)
}

/// The start of `text`, up to a space, a quote or a bracket that it did not open.
fn leading_address(text: &str) -> &str {
    const MAX_LENGTH: usize = 4096;
    let (text, mut depth) = (&text[..text.floor_char_boundary(MAX_LENGTH)], 0);
    let end = text.find(|c: char| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        depth < 0 || c.is_whitespace() || "<>\"`|\\“”—。，、；（）「」".contains(c)
    });
    text[..end.unwrap_or(text.len())].trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '_', '\'', '’'])
}

/// The form in which addresses are compared: without the scheme, `www.`, last slash, anchor and escapes.
pub fn key(address: &str) -> String {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    // After `#/` or `#!` comes a page of an application.
    let rest = rest.split_once('#').filter(|(_, after)| !after.starts_with(['/', '!'])).map_or(rest, |(page, _)| page);
    let (host, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    let host = host.to_lowercase();
    let host = host.trim_start_matches("www.").trim_start_matches("dx.");
    let key = format!("{host}{}{query}", path.trim_end_matches('/'));
    let key = percent_encoding::percent_decode_str(&key).decode_utf8_lossy();
    if host == "doi.org" { key.to_lowercase() } else { key.into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_found_without_surrounding_punctuation() {
        for (text, found) in [
            ("See https://a.example/b, or (HTTP://c.example).", "https://a.example/b HTTP://c.example"),
            ("[https://a.example](https://a.example/Tide_(sea)).", "https://a.example https://a.example/Tide_(sea)"),
            (
                r#"{"u":"https://a.example/?b=1\nMore"} **http://[::1]:81/a**"#,
                "https://a.example/?b=1 http://[::1]:81/a",
            ),
            ("見てhttps://a.example/東京。ftp://b https:// 東://", "https://a.example/東京"),
            ("|https://old.example/1/https://a.example/|", "https://old.example/1/https://a.example/"),
        ] {
            assert_eq!(Vec::from_iter(urls_in(text)).join(" "), found);
        }
    }

    #[test]
    fn a_doi_becomes_the_address_that_resolves_it() {
        assert_eq!(Vec::from_iter(dois_in("On 10.12/2026 (doi:10.1234/a(1)b).")), ["https://doi.org/10.1234/a(1)b"]);
    }

    #[test]
    fn spellings_of_one_page_share_a_key() {
        for (one, other, same) in [
            ("https://www.A.example/K%C3%B6ln_%28a%29/#top", "http://a.example/Köln_(a)", true),
            ("https://a.example/?b=1", "https://a.example?b=1", true),
            ("https://dx.doi.org/10.1234/AB", "https://doi.org/10.1234/ab", true),
            ("https://a.example/?b=1", "https://a.example/?b=2", false),
            ("https://a.example/#/one", "https://a.example/#/two", false),
            ("https://a.example/A", "https://a.example/a", false),
        ] {
            assert_eq!(key(one) == key(other), same, "{one}");
        }
    }
}
