//! Reads DuckDuckGo's page of results. It has no contract, so a page of another shape is a
//! failure and not an empty list.

use url::Url;

use super::{SearchError, SearchResult, replies};
use crate::{
    gate::web::html::{self, Piece},
    protocol::one_line,
};

#[derive(Clone, Copy)]
enum Field {
    Title,
    Snippet,
}

#[derive(Default)]
struct ResultsPage {
    results: Vec<SearchResult>,
    /// Whether the last result block is a result, and no advertisement.
    in_result: bool,
    /// What the text belongs to, until the element of this name ends.
    filling: Option<(Field, String)>,
    has_list: bool,
    says_none: bool,
    /// A block was there, and nothing in it could be read.
    has_blocks: bool,
    challenges: bool,
}

pub fn read(status: u16, body: &str) -> Result<Vec<SearchResult>, SearchError> {
    let mut page = ResultsPage::default();
    html::pieces(body).for_each(|piece| page.take(piece));
    page.results.retain(|result| !result.url.is_empty());
    for result in &mut page.results {
        result.title = one_line(&result.title);
        result.snippet = one_line(&result.snippet);
    }
    match status {
        _ if page.challenges => Err(SearchError::BotCheck),
        200..300 if !page.results.is_empty() => Ok(page.results),
        202 | 403 | 418 => Err(SearchError::BotCheck),
        200 if page.says_none || (page.has_list && !page.has_blocks) => Ok(Vec::new()),
        200 => Err(SearchError::Other("sent a page that is no list of results".into())),
        _ => Err(replies::by_status(status, "")),
    }
}

impl ResultsPage {
    fn take(&mut self, piece: Piece) {
        match piece {
            Piece::Open(element) => {
                let names = element.ids_and_classes();
                let is = |name: &str| names.iter().any(|own| own == name);
                self.challenges |= is("challenge-form") || names.iter().any(|name| name.starts_with("anomaly-modal"));
                self.has_list |= is("links");
                self.says_none |= is("no-results") || is("result--no-result");
                if is("result") || is("web-result") {
                    self.in_result = !is("result--ad") && !is("result--no-result");
                    self.has_blocks |= self.in_result;
                    self.results.push(SearchResult::default());
                }
                let Some(result) = self.results.last_mut().filter(|_| self.in_result) else { return };
                if is("result__a") {
                    result.url = element.attribute("href").and_then(|link| target(&link)).unwrap_or_default();
                    self.filling = Some((Field::Title, element.name()));
                } else if is("result__snippet") {
                    self.filling = Some((Field::Snippet, element.name()));
                }
            }
            Piece::Close(name) => drop(self.filling.take_if(|(_, open)| *open == name)),
            Piece::Text(text) => match (&self.filling, self.results.last_mut()) {
                (Some((Field::Title, _)), Some(result)) => result.title += &text,
                (Some((Field::Snippet, _)), Some(result)) => result.snippet += &text,
                _ => {}
            },
        }
    }
}

/// Where a link leads, past DuckDuckGo's own redirect. An advertisement leads nowhere.
fn target(link: &str) -> Option<String> {
    let is_own = |url: &Url| url.host_str() == Some("duckduckgo.com");
    let mut url = Url::parse("https://duckduckgo.com/").ok()?.join(link).ok()?;
    if is_own(&url) && url.path() == "/l/" {
        url = url.query_pairs().find(|(name, _)| name == "uddg")?.1.parse().ok()?;
    }
    (!(is_own(&url) && url.path() == "/y.js")).then(|| url.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_organic_results_are_read() {
        let page = r#"<script>"<form id='challenge-form'>"</script><div id="links">
            <div class="result result--ad"><a class="result__a" href="https://ad.example/">Buy</a></div>
            <div class="result web-result"><h2><a class="result__a" href="/y.js?ad=1">Buy</a></h2></div>
            <div class="result web-result"><h2><a rel=nofollow class="result__a"
              href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F%3Fb%3D1%26c&amp;rut=9">Tides &amp;
              <b>moons</b></a></h2><a class="result__url">a.example</a>
              <a class="result__snippet">On the anomaly-modal, it&#x27;s &lt;b&gt;.</a></div>
            <div class="web-result"><h2><a class="result__a" href="https://b.example/">B</a></h2></div></div>"#;
        let result = |title: &str, url: &str, snippet: &str| SearchResult {
            title: title.into(),
            url: url.into(),
            snippet: snippet.into(),
        };
        let first = result("Tides & moons", "https://a.example/?b=1&c", "On the anomaly-modal, it's <b>.");
        assert_eq!(read(200, page), Ok(vec![first, result("B", "https://b.example/", "")]));
    }

    #[test]
    fn only_an_empty_list_is_no_results() {
        for (status, page, expected) in [
            (200, r#"<div id="links"></div>"#, "none"),
            (200, r#"<div id="links"><div class="result result--no-result">No results.</div></div>"#, "none"),
            (200, r#"<div id="links"></div><form id="challenge-form"></form>"#, "bot check"),
            (200, r#"<div class="anomaly-modal__title">Select the ducks</div>"#, "bot check"),
            (202, "", "bot check"),
            (200, r#"<div id="links"><div class="web-result"><a class="new">A</a></div></div>"#, "no list"),
            (200, "<h1>Sign in to the hotel's network</h1>", "no list"),
            (429, "", "rate"),
            (503, "", "503"),
        ] {
            let text = read(status, page).map_or_else(|error| error.to_string(), |results| format!("none {results:?}"));
            assert!(text.contains(expected), "{page}: {text}");
        }
    }
}
