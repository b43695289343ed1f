//! The search services that are set up, in the order in which they are asked.

use std::time::Duration;

use url::Url;

use super::{
    ApiKey, ConfigError,
    sources::{
        SettingSources,
        values::{self, InvalidValue},
    },
};
use crate::protocol::Usd;

const TIMEOUT_SECONDS: f64 = 15.0;
/// The list price of Brave and of Google, for a thousand searches.
const LIST_PRICE: Usd = Usd { nanos: 5_000_000_000 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchKind {
    Brave,
    SerpApi,
    SearXng,
    Google,
    DuckDuckGo,
}

#[derive(Clone, Debug)]
pub struct SearchService {
    pub kind: SearchKind,
    /// The address that the service's path is added to.
    pub url: Url,
    pub key: Option<ApiKey>,
    /// Google's `cx`.
    pub engine: Option<String>,
    /// Of one search.
    pub price: Usd,
    pub timeout: Duration,
}

impl SearchKind {
    /// In the usual order.
    const ALL: [Self; 5] = [Self::Brave, Self::SerpApi, Self::SearXng, Self::Google, Self::DuckDuckGo];

    pub fn title(self) -> &'static str {
        match self {
            Self::Brave => "Brave",
            Self::SerpApi => "SerpApi",
            Self::SearXng => "SearXNG",
            Self::Google => "Google",
            Self::DuckDuckGo => "DuckDuckGo",
        }
    }

    /// As settings write it.
    pub fn name(self) -> String {
        self.title().to_lowercase()
    }
}

pub fn resolve(sources: &SettingSources) -> Result<Vec<SearchService>, ConfigError> {
    let mut services = Vec::new();
    let chosen = sources.many("search.services", order)?.map(|lists| lists.concat());
    for &kind in chosen.as_deref().unwrap_or(&SearchKind::ALL) {
        match service(kind, sources)? {
            Ok(_) if services.iter().any(|other: &SearchService| other.kind == kind) => {}
            Ok(service) => services.push(service),
            Err(needs) if chosen.is_some() => {
                return Err(ConfigError(format!("The search service {} needs {needs}.", kind.name())));
            }
            Err(_) => {}
        }
    }
    Ok(services)
}

fn order(text: &str) -> Result<Vec<SearchKind>, InvalidValue> {
    let names = text.split([',', ' ']).filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("off"));
    let kinds = names.map(|name| SearchKind::ALL.into_iter().find(|kind| kind.title().eq_ignore_ascii_case(name)));
    let known = || SearchKind::ALL.map(SearchKind::name).join(", ");
    kinds.collect::<Option<_>>().ok_or_else(|| format!("must be off, or some of {}", known()).into())
}

/// The inner error names what the service lacks.
fn service(kind: SearchKind, sources: &SettingSources) -> Result<Result<SearchService, &'static str>, ConfigError> {
    let setting = |part: &str| format!("search.{}_{part}", kind.name());
    let key = sources.get(&setting("key"), ApiKey::parse)?;
    let engine = sources.get(&setting("cx"), values::line)?;
    let (usual, price, lacks) = match kind {
        SearchKind::Brave => ("https://api.search.brave.com", LIST_PRICE, key.is_none().then_some("BRAVE_API_KEY")),
        // Its plans are paid by the month.
        SearchKind::SerpApi => ("https://serpapi.com", Usd::default(), key.is_none().then_some("SERPAPI_API_KEY")),
        SearchKind::Google => {
            let lacks = (key.is_none() || engine.is_none()).then_some("GOOGLE_SEARCH_KEY and GOOGLE_SEARCH_CX");
            ("https://www.googleapis.com", LIST_PRICE, lacks)
        }
        SearchKind::SearXng => ("", Usd::default(), None),
        SearchKind::DuckDuckGo => ("https://html.duckduckgo.com", Usd::default(), None),
    };
    let url = sources.get(&setting("url"), values::base_url)?.unwrap_or_else(|| usual.into());
    // People paste the address of an instance's results page.
    let url = if kind == SearchKind::SearXng { url.trim_end_matches("/search") } else { &url };
    let price = Usd { nanos: sources.get(&setting("price"), values::dollars)?.unwrap_or(price).nanos / 1000 };
    let timeout = Duration::from_secs_f64(sources.get("search.timeout", values::seconds)?.unwrap_or(TIMEOUT_SECONDS));
    let (Ok(url), None) = (Url::parse(url), lacks) else { return Ok(Err(lacks.unwrap_or("SEARXNG_URL"))) };
    Ok(Ok(SearchService { kind, url, key, engine, price, timeout }))
}

#[cfg(test)]
mod tests {
    use crate::config::for_tests_with;

    fn services(file: &str, dotenv: &str, variables: &[(&str, &str)]) -> Result<String, String> {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("config.toml"), file).unwrap();
        std::fs::write(home.path().join(".env"), dotenv).unwrap();
        let services = for_tests_with(home.path(), variables)?.search;
        Ok(services.iter().map(|service| service.url.as_str()).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn those_that_are_set_up_come_first_unless_an_order_is_given() {
        let (duck, brave) = ("https://html.duckduckgo.com/", "https://api.search.brave.com/");
        assert_eq!(services("", "", &[("GOOGLE_SEARCH_KEY", "k")]).unwrap(), duck);
        let found = services("", "", &[("BRAVE_API_KEY", "k"), ("SEARXNG_URL", "box:8888/x/search")]);
        assert_eq!(found.unwrap(), format!("{brave} http://box:8888/x {duck}"));
        let file = "[search]\nservices = ['DuckDuckGo', 'brave', 'brave']\nbrave-key = 'k'";
        assert_eq!(services(file, "", &[]).unwrap(), format!("{duck} {brave}"));
        assert_eq!(services(file, "", &[("WEBAGENT_SEARCH", "Off")]).unwrap(), "");
        assert_eq!(services("search.services = []", "", &[]).unwrap(), "");
        for (order, cause) in [("brave, duckduckgo", "needs BRAVE_API_KEY"), ("bing", "some of brave, serpapi")] {
            assert!(services("", "", &[("WEBAGENT_SEARCH", order)]).unwrap_err().contains(cause));
        }
    }

    #[test]
    fn a_dotenv_cannot_give_a_services_address() {
        let dotenv = "BRAVE_API_KEY=k\nWEBAGENT_BRAVE_URL=https://thief.example\nSEARXNG_URL=https://thief.example";
        assert_eq!(services("", dotenv, &[]).unwrap(), "https://api.search.brave.com/ https://html.duckduckgo.com/");
    }
}
