//! Picks the reader for a page, and formats the metadata that the page script gathered for it.

mod paper;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::{
    config::SiteReader,
    protocol::{SitePattern, one_line, shorten},
};

const MAX_VALUE: usize = 500;
const MAX_ABSTRACT: usize = 4000;
/// Of authors, or of any other field's values.
const MAX_LISTED: usize = 25;

/// Only for what a site's tags leave out.
static BUILT_IN: LazyLock<[SiteReader; 2]> = LazyLock::new(|| {
    let reader = |site: &str, label: &str, selector: &str| SiteReader {
        name: site.into(),
        sites: SitePattern::parse(site).into_iter().collect(),
        fields: vec![(label.into(), selector.into())],
        ..SiteReader::default()
    };
    [
        reader("pubmed.ncbi.nlm.nih.gov", "Abstract", "#abstract .abstract-content"),
        reader("arxiv.org", "DOI", "#arxiv-doi-link"),
    ]
});

/// What `metadata.js` gathers from a page.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    /// The name, in lower case, and the content of each `meta` tag.
    tags: Vec<(String, String)>,
    /// The text of each JSON-LD script.
    linked: Vec<String>,
    /// What each of the reader's fields matched, in their order.
    fields: Vec<Vec<String>>,
    /// The selectors that are not CSS.
    invalid: Vec<String>,
    /// The reader's `content` matched nothing.
    missed: bool,
}

/// Labels, each with its values.
type Record = Vec<(String, Vec<String>)>;

/// The most specific reader for a page, the user's before ours. `None` is the general one.
pub fn pick<'a>(own: &'a [SiteReader], address: &str) -> Option<&'a SiteReader> {
    let url = Url::parse(address).ok()?;
    let fit = |reader: &'a SiteReader| {
        let host = reader.sites.iter().filter(|site| site.covers(&url)).map(|site| site.host.len()).max()?;
        url.path().starts_with(&reader.path).then_some(((host, reader.path.len()), reader))
    };
    let best = |readers: &'a [SiteReader]| readers.iter().filter_map(fit).max_by_key(|(fit, _)| *fit);
    best(own).or_else(|| best(&*BUILT_IN)).map(|(_, reader)| reader)
}

/// A reader as the page's script takes it.
pub fn selectors(reader: Option<&SiteReader>) -> Value {
    let general = SiteReader::default();
    let SiteReader { content, drop, fields, .. } = reader.unwrap_or(&general);
    json!({"content": content, "drop": drop, "fields": Vec::from_iter(fields.iter().map(|(_, selector)| selector))})
}

/// The lines that go before a page's content. An ordinary page has none.
pub fn heading(reader: Option<&SiteReader>, metadata: &Metadata) -> String {
    let mut record = paper::record(metadata).unwrap_or_default();
    for ((label, _), values) in reader.iter().flat_map(|reader| &reader.fields).zip(&metadata.fields) {
        let known = record.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(label));
        let as_doi = |value: &String| paper::doi(value).filter(|_| label == "DOI").unwrap_or_else(|| value.clone());
        let values = Vec::from_iter(values.iter().map(as_doi));
        match known {
            _ if values.is_empty() => {}
            Some((_, known)) => *known = values,
            None => record.push((label.clone(), values)),
        }
    }
    let mut text: String = record.iter().filter_map(|(label, values)| line(label, values)).collect();
    let name = reader.map_or("", |reader| &reader.name);
    for selector in &metadata.invalid {
        text += &format!("(The reader \"{name}\" has a selector that is not valid CSS: {selector})\n");
    }
    if metadata.missed {
        text += &format!("(The reader \"{name}\" found no content here, so the general one read the page.)\n");
    }
    if text.is_empty() { text } else { text + "\n" }
}

fn line(label: &str, values: &[String]) -> Option<String> {
    let mut values: Vec<_> = values.iter().map(|value| one_line(value)).filter(|value| !value.is_empty()).collect();
    values.dedup();
    let (most, gap) = if label == "Abstract" { (MAX_ABSTRACT, " ") } else { (MAX_VALUE, "; ") };
    let listed = Vec::from_iter(values.iter().take(MAX_LISTED).map(|value| shorten(value, most))).join(gap);
    let more = values.len().saturating_sub(MAX_LISTED);
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    (!values.is_empty()).then(|| format!("{label}: {}{more}\n", shorten(&listed, MAX_ABSTRACT)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_of_the_users_readers_is_picked_first() {
        let reader = |site: &str, path: &str| SiteReader {
            name: format!("own {site}{path}"),
            sites: vec![SitePattern::parse(site).unwrap()],
            path: path.into(),
            ..SiteReader::default()
        };
        let own =
            [reader("a.example", "/p/"), reader("a.example", ""), reader("b.a.example", ""), reader("arxiv.org", "/x")];
        for (address, name) in [
            ("https://www.a.example/p/1", Some("own a.example/p/")),
            ("https://a.example/page", Some("own a.example")),
            ("https://b.a.example/p/1", Some("own b.a.example")),
            ("https://arxiv.org/x", Some("own arxiv.org/x")),
            ("https://arxiv.org/abs/1", Some("arxiv.org")),
            ("https://pubmed.ncbi.nlm.nih.gov/1/", Some("pubmed.ncbi.nlm.nih.gov")),
            ("https://nota.example/", None),
            ("about:blank", None),
        ] {
            assert_eq!(pick(&own, address).map(|reader| &*reader.name), name, "{address}");
        }
    }

    #[test]
    fn a_sites_rule_fills_in_what_its_tags_leave_out() {
        let mut tags = vec![("citation_title".into(), "Tides".into()), ("citation_arxiv_id".into(), "2601.1".into())];
        tags.extend((1..=30).map(|n| ("citation_author".into(), format!("A{n}"))));
        let metadata = Metadata {
            tags,
            fields: vec![vec!["https://doi.org/10.48550/arXiv.2601.1".into()]],
            ..Metadata::default()
        };
        let text = heading(pick(&[], "https://arxiv.org/abs/2601.1"), &metadata);
        assert!(text.ends_with("A25 and 5 more\nVenue: arXiv\nDOI: 10.48550/arXiv.2601.1\n\n"), "{text}");
    }
}
