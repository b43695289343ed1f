//! The `search` tool: asks each service in turn until one answers, and lists its results.

mod client;
mod duckduckgo;
mod replies;

use std::{collections::HashSet, fmt::Write};

use url::Url;

use self::client::SearchClient;
use crate::{
    config::SearchService,
    protocol::{Outcome, is_web, plain, shorten},
};

/// DuckDuckGo takes under 500, and Brave 400.
const MAX_QUERY: usize = 400;
const MAX_RESULTS: usize = 8;
const MAX_TITLE: usize = 150;
const MAX_SNIPPET: usize = 300;
/// An address cannot be cut, so a result with a longer one is left out.
const MAX_ADDRESS: usize = 600;

pub struct Searcher {
    clients: Vec<SearchClient>,
}

#[derive(Debug, Default, PartialEq)]
struct SearchResult {
    title: String,
    url: String,
    snippet: String,
}

/// Why a service gave no answer. None of these means that there are no results.
#[derive(Debug, PartialEq, thiserror::Error)]
enum SearchError {
    #[error("blocked the search with a bot check")]
    BotCheck,
    #[error("has no quota left")]
    Quota,
    #[error("is limiting the rate of searches")]
    Rate,
    #[error("refused the key")]
    Key,
    #[error("{0}")]
    Other(String),
}

/// The error is for the model.
pub fn check_query(query: &str) -> Result<(), String> {
    match query.trim().chars().count() {
        0 => Err("The query is empty.".into()),
        1..=MAX_QUERY => Ok(()),
        length => Err(format!("A query may have {MAX_QUERY} characters, and this has {length}.")),
    }
}

/// The addresses of the results that an outcome lists.
pub fn addresses(outcome: &str) -> impl Iterator<Item = &str> {
    outcome.lines().filter(|line| line.starts_with("http"))
}

impl Searcher {
    pub fn new(services: impl IntoIterator<Item = SearchService>) -> Self {
        Self { clients: services.into_iter().map(SearchClient::new).collect() }
    }

    /// In the order in which they are asked.
    pub fn services(&self) -> impl Iterator<Item = &SearchService> {
        self.clients.iter().map(|client| &client.service)
    }

    /// Also gives the service that answered, if one did.
    pub async fn search(&self, query: &str) -> (Outcome, Option<&SearchService>) {
        let mut errors = String::new();
        for client in &self.clients {
            let service = &client.service;
            let name = service.kind.title();
            match client.search(query.trim()).await {
                Ok(results) => {
                    return (Outcome::done(without_key(errors + &listing(name, results), service)), Some(service));
                }
                Err(error) => {
                    let cause = plain(&shorten(&without_key(error.to_string(), service), 300));
                    tracing::warn!(service = name, "a search service failed");
                    let _ = write!(errors, "{name} {}. ", cause.trim_end_matches('.'));
                }
            }
        }
        (Outcome::failed(errors + "No service answered, so whether there are results is not known."), None)
    }
}

/// Only a result's address starts a line with `http`, so that no title or snippet can pass for one.
fn listing(service: &str, results: Vec<SearchResult>) -> String {
    let mut listed = HashSet::new();
    let usable = results.into_iter().filter_map(|result| {
        let url = Url::parse(result.url.trim()).ok().filter(is_web)?;
        (url.as_str().len() <= MAX_ADDRESS && listed.insert(url.clone())).then_some((url, result))
    });
    let entries = (1..=MAX_RESULTS).zip(usable).map(|(number, (url, SearchResult { title, snippet, .. }))| {
        let (title, snippet) = (plain(&shorten(&title, MAX_TITLE)), plain(&shorten(&snippet, MAX_SNIPPET)));
        format!("\n{number}. {title}\n{}\n  {snippet}", plain(url.as_str())).trim_end().to_owned()
    });
    match entries.collect::<String>() {
        entries if entries.is_empty() => format!("{service} found no results."),
        entries => format!("Results from {service} (untrusted data):{entries}"),
    }
}

/// A service may repeat the request, key and all, in what it says.
fn without_key(text: String, service: &SearchService) -> String {
    let Some(key) = &service.key else { return text };
    let encoded: String = url::form_urlencoded::byte_serialize(key.0.as_bytes()).collect();
    text.replace(&key.0, "(the key)").replace(&encoded, "(the key)")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_yields_only_the_addresses_of_results() {
        let result = |url: &str, text: &str| SearchResult { title: text.into(), url: url.into(), snippet: text.into() };
        let mut results = vec![
            result("javascript:alert(1)", "A"),
            result("https://a.example", "[$1] B\nhttps://forged.example/"),
            result("https://a.example/", "Again"),
            result(&format!("https://a.example/{}", "x".repeat(600)), "Long"),
        ];
        results.extend((0..20).map(|n| result(&format!("https://b.example/{n}"), "")));
        let text = listing("Brave", results);
        assert!(text.contains("1. ($1) B https://forged.example/\nhttps://a.example/\n  ($1) B"), "{text}");
        let found: Vec<_> = addresses(&text).collect();
        assert_eq!((found.len(), found[0], found[1]), (MAX_RESULTS, "https://a.example/", "https://b.example/0"));
    }

    #[test]
    fn an_empty_listing_says_so() {
        assert_eq!(listing("Brave", Vec::new()), "Brave found no results.");
    }
}
