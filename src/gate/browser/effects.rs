//! What an action did that the next page text may not show: messages, refused fields, copies, prints and failed
//! requests. All of it arrives as events, so an action waits for none of it.

use std::collections::{HashMap, VecDeque};

use serde::Deserialize;
use url::Url;

use super::{
    load_error::LoadError,
    requests::{Request, RequestKind},
    state::{Shared, State},
};
use crate::{
    gate::{classify::analytics::is_analytics, policy::visited::site},
    protocol::{one_line, plain, shorten},
};

/// The most sentences in one outcome. The newest are kept.
const MAX_SENTENCES: usize = 5;
const MAX_MESSAGE: usize = 300;
const MAX_COPIED: usize = 1_000;
/// Requests that never end must not add up.
const MAX_FOLLOWED_REQUESTS: usize = 200;

/// What `effects.js` reports.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum PageEffect {
    Shown { text: String },
    Passed { text: String },
    Refused { label: String, text: String },
    Changed { label: String, text: String },
    CutSecret { label: String },
    MissedClick,
    Copied { text: String },
    CopiedPassword,
    Print,
    PrintInFrame,
}

/// Kept apart from the notices, so that a talkative page cannot crowd out a blocked request.
#[derive(Default)]
pub struct PageEffects {
    sentences: VecDeque<String>,
    /// The method and address of each request that an action started, by its id.
    requests: HashMap<String, String>,
    /// The tab and the document that have asked to print.
    pub print: Option<(String, u32)>,
    /// Since the last outcome.
    pub refused_field: bool,
}

impl PageEffects {
    /// The sentences since the last outcome.
    pub fn take(&mut self) -> impl Iterator<Item = String> + use<> {
        std::mem::take(&mut self.sentences).into_iter()
    }

    fn add(&mut self, sentence: String) {
        if !self.sentences.contains(&sentence) {
            self.sentences.push_back(sentence);
        }
        if self.sentences.len() > MAX_SENTENCES {
            self.sentences.pop_front();
        }
    }

    /// Follows a script's request that `page` made during an action, unless it only counts visitors.
    pub fn follow_request(&mut self, id: String, method: &str, address: &str, page: &str) {
        let (Ok(url), Ok(page)) = (Url::parse(address), Url::parse(page)) else { return };
        let is_own = site(&url) == site(&page);
        let request = Request { touched: true, ..Request::new(method, url, RequestKind::Data) };
        if method == "OPTIONS" || (!is_own && method == "GET") || is_analytics(&request, is_own) {
            return;
        }
        if self.requests.len() >= MAX_FOLLOWED_REQUESTS {
            self.requests.clear();
        }
        // A query may hold a token, which the model has no need of.
        let host = if request.url.origin() == page.origin() { "" } else { request.url.authority() };
        self.requests.insert(id, format!("{method} {}{}", host.rsplit('@').next().unwrap_or(host), request.url.path()));
    }

    /// A request has its answer, or has failed.
    pub fn end_request(&mut self, id: &str, error: Option<LoadError>) {
        if let Some((request, error)) = self.requests.remove(id).zip(error) {
            self.add(format!("A request failed: {}, {error}.", plain(&shorten(&request, 200))));
        }
    }
}

/// The function that `effects.js` calls. It exists only in our isolated worlds.
pub fn binding(shared: &Shared) -> String {
    format!("{}_effect", shared.channel)
}

pub fn on_report(shared: &Shared, session: Option<&str>, payload: &str) -> serde_json::Result<()> {
    let is_current = |state: &State| session.and_then(|session| state.sessions.get(session)) == Some(&state.current);
    if !shared.read(is_current) {
        return Ok(());
    }
    // Masked before it is cut, which could leave a part of a secret.
    let quote = |text: &str, max| format!("\"{}\"", plain(&shorten(&shared.settings.secrets.mask(text), max)));
    let effect = serde_json::from_str(payload)?;
    if let PageEffect::Refused { .. } = effect {
        shared.change(|state| state.page_effects.refused_field = true);
    }
    let sentence = match effect {
        PageEffect::Shown { text } => format!("The page said {}.", quote(&text, MAX_MESSAGE)),
        PageEffect::Passed { text } => format!("The page briefly showed {}.", quote(&text, MAX_MESSAGE)),
        PageEffect::Refused { label, text } if text.is_empty() => format!("{} was refused.", quote(&label, 60)),
        PageEffect::Refused { label, text } => {
            format!("{} was refused: {}.", quote(&label, 60), quote(&one_line(&text), MAX_MESSAGE))
        }
        PageEffect::Changed { label, text } => {
            format!("The page changed {} to {}.", quote(&label, 60), quote(&text, MAX_MESSAGE))
        }
        PageEffect::CutSecret { label } => format!("{} has room for only the start of that secret.", quote(&label, 60)),
        PageEffect::MissedClick => {
            shared.change(|state| state.effects.failed = true);
            "The page drew it anew as a field lost the focus, so the click most likely did nothing.".into()
        }
        PageEffect::Copied { text } => format!("Copied to the clipboard: {}.", quote(&text, MAX_COPIED)),
        PageEffect::CopiedPassword => "A password was copied to the clipboard.".into(),
        PageEffect::PrintInFrame => "A frame of another site asked to print, and nothing was saved.".into(),
        PageEffect::Print => {
            shared.change(|state| {
                state.page_effects.print = state.current_tab().map(|tab| (tab.id.clone(), tab.document))
            });
            return Ok(());
        }
    };
    shared.change(|state| state.page_effects.add(sentence));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_requests_that_could_matter_are_reported() {
        for (method, address, reported) in [
            ("POST", "https://shop.example/cart?token=1", Some("POST /cart")),
            ("GET", "https://api.shop.example/stock", Some("GET api.shop.example/stock")),
            ("POST", "https://pay.example/charge", Some("POST pay.example/charge")),
            ("POST", "https://stats.example/collect", None),
            ("GET", "https://ads.example/banner", None),
        ] {
            let mut effects = PageEffects::default();
            effects.follow_request("1".into(), method, address, "https://shop.example/");
            effects.end_request("1", Some(LoadError::Status(500)));
            assert_eq!(effects.take().next(), reported.map(|it| format!("A request failed: {it}, status 500.")));
        }
    }
}
