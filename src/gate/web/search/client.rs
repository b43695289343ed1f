//! One request to one service. Its address may hold the key, so no error repeats it.

use std::{error::Error, time::Duration};

use reqwest::{
    Client, RequestBuilder,
    header::{ACCEPT, CONTENT_TYPE},
};
use tokio::sync::OnceCell;
use url::form_urlencoded::Serializer;

use super::{SearchError, SearchResult, duckduckgo, replies};
use crate::config::{SearchKind, SearchService};

const MAX_BYTES: usize = 4 << 20;

pub struct SearchClient {
    pub service: SearchService,
    /// Made for the first search, since loading root certificates would delay the start.
    client: OnceCell<Client>,
}

impl SearchClient {
    pub fn new(service: SearchService) -> Self {
        Self { service, client: OnceCell::new() }
    }

    pub async fn search(&self, query: &str) -> Result<Vec<SearchResult>, SearchError> {
        let client = self.client.get_or_try_init(|| crate::tls::client(self.service.url.as_str())).await;
        let request = self.request(client.map_err(|error| unreachable(&error))?, query);
        let timeout = self.service.timeout;
        let mut response = request.timeout(timeout).send().await.map_err(|error| failed(error, timeout))?;
        let mut body = Vec::new();
        while let Some(piece) = response.chunk().await.map_err(|error| failed(error, timeout))? {
            body.extend(piece);
            if body.len() > MAX_BYTES {
                return Err(SearchError::Other(format!("sent more than {} MB", MAX_BYTES >> 20)));
            }
        }
        let (status, body) = (response.status().as_u16(), String::from_utf8_lossy(&body));
        match self.service.kind {
            SearchKind::DuckDuckGo => duckduckgo::read(status, &body),
            kind => replies::read(kind, status, &body),
        }
    }

    fn request(&self, client: &Client, query: &str) -> RequestBuilder {
        let SearchService { kind, url, key, engine, .. } = &self.service;
        let (key, engine) = (key.as_ref().map_or("", |key| &key.0), engine.as_deref().unwrap_or_default());
        let address = |path: &str| format!("{}/{path}", url.as_str().trim_end_matches('/'));
        let fields =
            |more: &[(&str, &str)]| Serializer::new(String::new()).append_pair("q", query).extend_pairs(more).finish();
        let get =
            |path, more| client.get(format!("{}?{}", address(path), fields(more))).header(ACCEPT, "application/json");
        match kind {
            SearchKind::Brave => get("res/v1/web/search", &[("count", "10"), ("text_decorations", "false")])
                .header("x-subscription-token", key),
            SearchKind::SerpApi => get("search.json", &[("engine", "google"), ("api_key", key)]),
            SearchKind::SearXng => get("search", &[("format", "json")]),
            SearchKind::Google => get("customsearch/v1", &[("num", "10"), ("cx", engine), ("key", key)]),
            SearchKind::DuckDuckGo => client
                .post(address("html/"))
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(fields(&[("kl", "wt-wt")])),
        }
    }
}

fn failed(error: reqwest::Error, timeout: Duration) -> SearchError {
    if error.is_timeout() {
        return SearchError::Other(format!("did not answer within {} s", timeout.as_secs_f64()));
    }
    unreachable(&error.without_url())
}

fn unreachable(error: &dyn Error) -> SearchError {
    let cause = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    SearchError::Other(format!("could not be reached: {cause}"))
}
