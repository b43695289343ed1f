//! Where a run has been and what the user has said, which tell what is new and what could be carried.

use std::collections::{HashMap, HashSet};

use url::{Host, Url};

use super::phrases::Phrases;
use crate::protocol::{Observation, parse_address};

/// The addresses are forgotten past this many, which only means more asking.
const MAX_ADDRESSES: usize = 10_000;

#[derive(Default)]
pub struct Visited {
    approved: HashSet<String>,
    /// The sites whose content the model has been shown.
    seen: HashSet<String>,
    /// Those of them that have been a tab's page, and not only a frame.
    pages: HashSet<String>,
    /// The addresses that pages have had or linked to.
    addresses: HashSet<String>,
    /// The addresses that the user wrote, in lower case.
    written: HashSet<String>,
    user_phrases: Phrases,
    /// What each site has shown.
    site_phrases: HashMap<String, Phrases>,
}

/// The registrable domain; or else the host with its port, as for an IP address; or else the scheme.
pub fn site(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let is_name = matches!(url.host(), Some(Host::Domain(_))) && !host.ends_with(".localhost");
    match (
        psl2::lookup(host).and_then(|host| host.registrable_domain()).filter(|_| is_name),
        url.port_or_known_default(),
    ) {
        (Some(domain), _) => domain.to_owned(),
        (None, Some(port)) => format!("{host}:{port}"),
        (None, None) => format!("{}:", url.scheme()),
    }
}

/// The address that says whose content this is: a `blob:` belongs to the site that made it.
pub fn place(address: &str) -> Option<Url> {
    Url::parse(address.strip_prefix("blob:").unwrap_or(address)).ok()
}

impl Visited {
    pub fn note_message(&mut self, message: &str) {
        self.user_phrases.learn(message);
        let words = message.split_whitespace().map(|word| word.trim_matches(|c| "\"'`“”‘’<>(),;.:!?".contains(c)));
        self.written.extend(words.filter_map(|word| Some(parse_address(word).ok()?.as_str().to_lowercase())));
    }

    pub fn note_page(&mut self, page: &Observation) {
        let addresses = [&page.url].into_iter().chain(&page.frames).chain(page.tabs.iter().map(|tab| &tab.url));
        let urls = addresses.filter_map(|address| place(address));
        self.seen.extend(urls.filter(|url| matches!(url.scheme(), "http" | "https" | "file")).map(|url| site(&url)));
        if self.addresses.len() >= MAX_ADDRESSES {
            self.addresses.clear();
        }
        self.addresses.insert(page.url.clone());
        self.addresses.extend(page.elements.iter().filter_map(|element| element.href.clone()));
        self.pages.extend(place(&page.url).map(|url| site(&url)));
        self.note_text(page, &page.body());
    }

    /// A page with another site's frame does not say which words are whose.
    pub fn note_text(&mut self, page: &Observation, text: &str) {
        if let Some(url) = place(&page.url).filter(|url| url.has_host() && page.frames.is_empty()) {
            self.site_phrases.entry(site(&url)).or_default().learn(text);
        }
    }

    pub fn note_caller(&mut self) {
        self.seen.insert("the calling program".into());
    }

    pub fn note_file(&mut self, name: &str) {
        self.seen.insert(format!("the file {name}"));
    }

    /// How many sites and files the run has seen. It never falls.
    pub fn sources(&self) -> usize {
        self.seen.len()
    }

    pub fn was_page(&self, url: &Url) -> bool {
        self.pages.contains(&site(url))
    }

    /// The service wrote these addresses, so the model only chooses among them.
    pub fn note_results<'a>(&mut self, service: &Url, addresses: impl Iterator<Item = &'a str>) {
        for address in addresses {
            self.seen.insert(site(service));
            self.addresses.insert(address.into());
        }
    }

    pub fn approve(&mut self, url: &Url) {
        self.approved.insert(site(url));
    }

    pub fn is_approved(&self, url: &Url) -> bool {
        self.approved.contains(&site(url))
    }

    /// A site other than that of `url`, whose data the model could bring there.
    pub fn other_than(&self, url: &Url) -> Option<&str> {
        let own = site(url);
        self.seen.iter().filter(|seen| **seen != own).min().map(String::as_str)
    }

    /// Whether `text` only repeats what the user wrote or the site of `url` showed.
    pub fn is_known_text(&self, text: &str, url: &Url) -> bool {
        let sources: Vec<_> = [&self.user_phrases].into_iter().chain(self.site_phrases.get(&site(url))).collect();
        Phrases::cover(&sources, text)
    }

    /// Whether the model only chose this address: the user wrote it, or a page had it.
    pub fn is_given(&self, url: &Url, page: &Observation) -> bool {
        let address = url.as_str();
        let host = url.host_str().unwrap_or_default();
        let own = site(url);
        let is_plain_host = host.trim_start_matches("www.") == own || own.starts_with(&format!("{host}:"));
        let is_home = is_plain_host && address == format!("{}/", url.origin().ascii_serialization());
        is_home
            || self.addresses.contains(address)
            || page.elements.iter().any(|element| element.href.as_deref() == Some(address))
            || self.written.contains(&address.to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_is_what_one_owner_can_register() {
        for (address, name) in [
            ("https://www.shop.co.uk./a", "shop.co.uk"),
            ("https://ana.github.io", "ana.github.io"),
            ("http://127.0.0.1", "127.0.0.1:80"),
            ("http://[::1]:81", "[::1]:81"),
            ("http://a.localhost:81", "a.localhost:81"),
            ("https://intranet", "intranet:443"),
            ("blob:https://a.example.com/1", "example.com"),
            ("file:///a", "file:"),
        ] {
            assert_eq!(site(&place(address).unwrap()), name);
        }
    }

    #[test]
    fn a_sites_words_may_go_back_to_that_site_alone() {
        let mut visited = Visited::default();
        let page = serde_json::json!({"url": "https://shop.example/", "lines": [["Order A-4111, of $19.99"]]});
        visited.note_page(&serde_json::from_value(page).unwrap());
        let goes = |text, address: &str| visited.is_known_text(text, &address.parse().unwrap());
        assert!(goes("A-4111", "https://www.shop.example") && goes("19.99", "https://shop.example"));
        assert!(!goes("A-4111", "https://other.example") && !goes("A-4112", "https://shop.example"));
    }

    fn after_a_message() -> Visited {
        let mut visited = Visited::default();
        visited.note_message("Find \"Steel kettles\", for 1 or 2 people, at shop.example/kitchen.");
        visited
    }

    #[test]
    fn only_the_users_own_phrases_are_known_text() {
        let visited = after_a_message();
        for (text, theirs) in
            [("steel Kettles", true), ("", true), ("2 1 1", false), ("steel 4111", false), ("steel.,..,", false)]
        {
            assert_eq!(visited.is_known_text(text, &"https://shop.example".parse().unwrap()), theirs, "{text}");
        }
    }

    #[test]
    fn only_a_written_address_or_a_home_page_is_given() {
        let visited = after_a_message();
        for (address, given) in [
            ("https://shop.example/kitchen", true),
            ("https://www.shop.example/", true),
            ("https://shop.example/kitchen?4111", false),
            ("https://shop.example/#4111", false),
            ("https://4111.shop.example/", false),
            ("https://4111@shop.example/", false),
        ] {
            assert_eq!(visited.is_given(&address.parse().unwrap(), &Observation::default()), given, "{address}");
        }
    }
}
