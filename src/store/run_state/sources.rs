//! The pages that an answer rests on, and the addresses in it that the run never saw. Both follow
//! from the events alone, so a model cannot invent a source.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::Serialize;
use url::Url;

use super::addresses::{dois_in, key, link_paths_in, urls_in};
use crate::protocol::{
    Action, ActionKind, Decision, Event, EventKind, Observation, Outcome, ProposalId, Span, Status, ToolName,
    parse_address, plain, shorten, tool,
};

/// Besides those that the answer cites.
const MAX_USED: usize = 10;
/// Of those, from one script.
const MAX_FROM_SCRIPT: usize = 5;
const MAX_TITLE: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    pub pages: Vec<Source>,
    /// Addresses in the answer that no page, search result or message had.
    pub unseen: Vec<String>,
}

/// A page that an answer rests on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Source {
    /// Its address.
    pub url: String,
    /// Empty if it has none, or was not opened.
    pub title: String,
    /// False where the run saw only its address, as in a link or a search result.
    pub opened: bool,
}

/// What all the agents of a run have seen.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// By the key of each address that led to the page.
    opened: HashMap<String, Source>,
    /// The hashes of keys, since a run passes very many links.
    mentioned: HashSet<u64>,
    /// The keys of the pages that the current task read or took a note on.
    used: Vec<String>,
    agents: BTreeMap<u32, Location>,
    proposed: HashMap<ProposalId, Action>,
}

/// Where one agent is.
#[derive(Clone, Debug, Default, PartialEq)]
struct Location {
    url: String,
    tabs: Vec<String>,
    /// The page is what it last looked at in this task, and not a list of search results.
    in_use: bool,
    /// The key of the address that its last action opened, which may have redirected to the next page.
    requested_key: Option<String>,
    /// The page did not load, and an error is shown under its address.
    load_failed: bool,
    script: Option<ScriptPages>,
}

/// A script may read hundreds of pages that are alike, so it counts as having read the first of each kind.
#[derive(Clone, Debug, Default, PartialEq)]
struct ScriptPages {
    /// Their keys.
    pages: Vec<String>,
    has_acted: bool,
}

impl ScriptPages {
    /// Pages are of one kind if their addresses differ only in the query, or in segments that have a digit.
    fn add(&mut self, key: String) {
        fn kind(key: &str) -> impl Iterator<Item = &str> {
            let segments = key.split('?').next().unwrap_or_default().split('/').enumerate();
            segments.map(|(at, part)| if at > 0 && part.contains(|c: char| c.is_ascii_digit()) { "" } else { part })
        }
        if self.pages.len() < MAX_FROM_SCRIPT && !self.pages.iter().any(|page| kind(page).eq(kind(&key))) {
            self.pages.push(key);
        }
    }
}

impl Source {
    /// Its title and address, for a person.
    pub(crate) fn line(&self) -> String {
        match (self.opened, self.title.as_str()) {
            (false, _) => format!("{} (not opened)", self.url),
            (true, "") => self.url.clone(),
            (true, title) => format!("{title} · {}", self.url),
        }
    }
}

impl Sources {
    pub fn warning(&self) -> Option<String> {
        let what = if self.unseen.len() == 1 { "an address" } else { "addresses" };
        let list = shorten(&self.unseen.join(" "), 2000).into_owned();
        (!self.unseen.is_empty()).then(|| format!("The answer cites {what} that this run never saw: {list}"))
    }
}

impl Evidence {
    pub fn record(&mut self, event: &Event) {
        let agent = event.source.agent;
        match &event.kind {
            EventKind::Observed { page, .. } => self.add_page(agent, page),
            EventKind::TaskStarted { text } if event.source.parent.is_none() => {
                self.used.clear();
                self.agents.retain(|other, _| *other == agent);
                self.agents.entry(agent).or_default().in_use = true;
                self.add_mentions_in(text);
            }
            EventKind::MessageQueued { text } | EventKind::QuestionAnswered { answer: text }
                if event.source.parent.is_none() =>
            {
                self.add_mentions_in(text);
            }
            EventKind::Proposed { proposal, .. } => {
                let Some(action) = proposal.action() else { return };
                self.proposed.insert(proposal.id, action.clone());
                // A script that leaves its first page at once has not used it.
                if let Some(script) = self.agents.get_mut(&agent).and_then(|location| location.script.as_mut())
                    && !std::mem::replace(&mut script.has_acted, true)
                    && action.tool == ToolName::Navigate
                {
                    script.pages.clear();
                }
            }
            EventKind::Decided { proposal, decision: Decision::Reject { .. }, .. } => {
                _ = self.proposed.remove(proposal)
            }
            EventKind::Decided { proposal, decision, .. } => {
                if let Decision::Edit { action } = decision {
                    self.proposed.insert(*proposal, action.clone());
                }
                if self.proposed.get(proposal).is_some_and(|action| action.tool == ToolName::Script) {
                    let location = self.agents.entry(agent).or_default();
                    location.script = Some(ScriptPages { pages: vec![key(&location.url)], has_acted: false });
                }
            }
            EventKind::Acted { proposal, outcome, .. } if let Some(action) = self.proposed.remove(proposal) => {
                self.add_outcome(agent, &action, outcome);
            }
            EventKind::Noted { .. } => {
                self.used.extend(
                    self.agents.get(&agent).filter(|location| location.in_use).map(|location| key(&location.url)),
                );
            }
            _ => {}
        }
    }

    /// What the answer cites, then what the task read or took notes on, then where each agent ended.
    pub fn sources_of(&self, status: Status, answer: &str) -> Sources {
        if !matches!(status, Status::Done | Status::Failed) {
            return Sources::default();
        }
        let mut sources = Sources::default();
        let mut cited = HashSet::new();
        for address in urls_in(answer) {
            let key = key(Url::parse(address).as_ref().map_or(address, Url::as_str));
            match self.opened.get(&key) {
                _ if !cited.insert(key.clone()) => {}
                Some(page) if sources.pages.contains(page) => {}
                Some(page) => sources.pages.push(page.clone()),
                None if self.mentioned.contains(&hash(&key)) => {
                    sources.pages.push(Source { url: plain(address), title: String::new(), opened: false });
                }
                None => sources.unseen.push(plain(address)),
            }
        }
        let last = self.agents.values().filter(|location| location.in_use).map(|location| key(&location.url));
        let mut used = Vec::new();
        for page in self.used.iter().cloned().chain(last).filter_map(|key| self.opened.get(&key)) {
            if !sources.pages.contains(page) && !used.contains(page) {
                used.push(page.clone());
            }
        }
        sources.pages.extend(used.split_off(used.len().saturating_sub(MAX_USED)));
        sources
    }

    fn add_page(&mut self, agent: u32, page: &Observation) {
        let location = self.agents.entry(agent).or_insert(Location { in_use: true, ..Location::default() });
        location.url.clone_from(&page.url);
        location.tabs = page.tabs.iter().map(|tab| tab.url.clone()).collect();
        let requested_key = location.requested_key.take();
        if location.load_failed || !(page.url.starts_with("http") || page.url.starts_with("file:")) {
            return;
        }
        location.script.iter_mut().for_each(|script| script.add(key(&page.url)));
        let source = Source { url: plain(&page.url), title: plain(&shorten(&page.title, MAX_TITLE)), opened: true };
        self.opened.extend(requested_key.into_iter().chain([key(&page.url)]).map(|key| (key, source.clone())));
        let links = page.elements.iter().filter_map(|element| element.href.as_deref());
        links.chain([page.url.as_str()]).for_each(|address| self.add_mention(address));
        for span in page.lines.iter().flatten() {
            if let Span::Text(text) = span {
                self.add_mentions_in(text);
            }
        }
    }

    fn add_outcome(&mut self, agent: u32, action: &Action, outcome: &Outcome) {
        let location = self.agents.entry(agent).or_default();
        if let Some(code) = action.script_code() {
            self.used.extend(location.script.take().into_iter().flat_map(|script| script.pages));
            // A script reads links that no observation had. One that stands in its code is only the model's word.
            return urls_in(&outcome.text).filter(|url| !code.contains(url)).for_each(|url| self.add_mention(url));
        }
        if outcome.navigated {
            location.requested_key = match action.kind() {
                ActionKind::Navigate { url, .. } => parse_address(url).ok().map(|url| key(url.as_str())),
                _ => None,
            };
            location.load_failed = !outcome.ok || outcome.http_error;
        }
        let Outcome { ok: true, text, .. } = outcome else { return };
        if action.file_to_read().is_some() {
            return self.add_mentions_in(text);
        }
        location.in_use = !matches!(action.kind(), ActionKind::Search { .. });
        match action.kind() {
            ActionKind::Read { tab, .. } => {
                let tab = tab.and_then(|tab| location.tabs.get(tab.checked_sub(1)?));
                let url = tab.unwrap_or(&location.url).clone();
                self.used.push(key(&url));
                let origin = Url::parse(&url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
                link_paths_in(text).for_each(|path| self.add_mention(&format!("{origin}{path}")));
                self.add_mentions_in(text);
            }
            // The rest of its text is a model's answer.
            ActionKind::Browse { .. } => self.add_mentions_in(outcome.final_page.as_deref().unwrap_or_default()),
            ActionKind::Search { .. } => self.add_mentions_in(text),
            // The outcome of another built-in tool may repeat what a model wrote.
            _ if tool(action.tool.as_str()).is_some() => {}
            _ => self.add_mentions_in(text),
        }
    }

    fn add_mentions_in(&mut self, text: &str) {
        urls_in(text).for_each(|address| self.add_mention(address));
        dois_in(text).for_each(|address| self.add_mention(&address));
    }

    /// A citation of an address may leave out its query, or all but its site.
    fn add_mention(&mut self, address: &str) {
        let key = key(address);
        let up_to = |marks: &[char]| key.split(marks).next().unwrap_or_default();
        self.mentioned.extend([&key, up_to(&['?']), up_to(&['/', '?'])].map(hash));
    }
}

fn hash(key: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish()
}
