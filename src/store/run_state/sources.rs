//! The pages that an answer rests on, and the addresses in it that the run never saw. Both follow
//! from the events alone, so no model can vouch for itself.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::Serialize;
use url::Url;

use super::addresses::{dois, key, paths, written_in};
use crate::protocol::{
    Action, Decision, Event, EventKind, Observation, Outcome, ProposalId, Span, Status, ToolName, parse_address, plain,
    shorten, tool,
};

/// Besides those that the answer cites.
const MAX_USED: usize = 10;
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
    /// The keys of the pages that the task in hand read or took a note on.
    used: Vec<String>,
    agents: BTreeMap<u32, Place>,
    proposed: HashMap<ProposalId, Action>,
}

/// Where one agent is.
#[derive(Clone, Debug, Default, PartialEq)]
struct Place {
    url: String,
    tabs: Vec<String>,
    /// The page is what it last looked at in this task, and not a list of search results.
    in_use: bool,
    /// The key of the address that its last action opened, which may have redirected to the next page.
    meant: Option<String>,
    /// The page did not load, and an error is shown under its address.
    broken: bool,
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
    pub fn take(&mut self, event: &Event) {
        let agent = event.source.agent;
        match &event.kind {
            EventKind::Observed { page, .. } => self.see(agent, page),
            EventKind::TaskStarted { text } if event.source.parent.is_none() => {
                self.used.clear();
                self.agents.retain(|other, _| *other == agent);
                self.agents.entry(agent).or_default().in_use = true;
                self.hear(text);
            }
            EventKind::MessageQueued { text } | EventKind::QuestionAnswered { answer: text }
                if event.source.parent.is_none() =>
            {
                self.hear(text);
            }
            EventKind::Proposed { proposal, .. } => {
                self.proposed.extend(proposal.action().map(|action| (proposal.id, action.clone())));
            }
            EventKind::Decided { proposal, decision: Decision::Edit { action }, .. } => {
                self.proposed.insert(*proposal, action.clone());
            }
            EventKind::Acted { proposal, outcome, .. } if let Some(action) = self.proposed.remove(proposal) => {
                self.act(agent, &action, outcome);
            }
            EventKind::Noted { .. } => {
                self.used.extend(self.agents.get(&agent).filter(|place| place.in_use).map(|place| key(&place.url)));
            }
            _ => {}
        }
    }

    /// What the answer cites, then what the task read or took notes on, then where each agent ended.
    pub fn behind(&self, status: Status, answer: &str) -> Sources {
        if !matches!(status, Status::Done | Status::Failed) {
            return Sources::default();
        }
        let (mut sources, mut cited) = (Sources::default(), HashSet::new());
        for address in written_in(answer) {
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
        let last = self.agents.values().filter(|place| place.in_use).map(|place| key(&place.url));
        let mut used = Vec::new();
        for page in self.used.iter().cloned().chain(last).filter_map(|key| self.opened.get(&key)) {
            if !sources.pages.contains(page) && !used.contains(page) {
                used.push(page.clone());
            }
        }
        sources.pages.extend(used.split_off(used.len().saturating_sub(MAX_USED)));
        sources
    }

    fn see(&mut self, agent: u32, page: &Observation) {
        let (place, own) =
            (self.agents.entry(agent).or_insert(Place { in_use: true, ..Place::default() }), key(&page.url));
        (place.url, place.tabs) = (page.url.clone(), page.tabs.iter().map(|tab| tab.url.clone()).collect());
        let meant = place.meant.take();
        if place.broken || !(page.url.starts_with("http") || page.url.starts_with("file:")) {
            return;
        }
        let source = Source { url: plain(&page.url), title: plain(&shorten(&page.title, MAX_TITLE)), opened: true };
        self.opened.extend(meant.into_iter().chain([own]).map(|key| (key, source.clone())));
        let links = page.elements.iter().filter_map(|element| element.href.as_deref());
        links.chain([page.url.as_str()]).for_each(|address| self.mention(address));
        for span in page.lines.iter().flatten() {
            if let Span::Text(text) = span {
                self.hear(text);
            }
        }
    }

    fn act(&mut self, agent: u32, action: &Action, outcome: &Outcome) {
        let place = self.agents.entry(agent).or_default();
        let meant =
            action.text("url").filter(|_| action.tool == ToolName::Navigate).and_then(|url| parse_address(url).ok());
        if outcome.navigated {
            place.meant = meant.map(|url| key(url.as_str()));
            place.broken = !outcome.ok || outcome.text.contains(Outcome::BAD_STATUS);
        }
        let Outcome { ok: true, text: outcome, .. } = outcome else { return };
        place.in_use = action.tool != ToolName::Search;
        match &action.tool {
            ToolName::Read => {
                let tab = action.args.get("tab").and_then(|tab| place.tabs.get(tab.as_u64()?.checked_sub(1)? as usize));
                let url = tab.unwrap_or(&place.url).clone();
                self.used.push(key(&url));
                let origin = Url::parse(&url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
                paths(outcome).for_each(|path| self.mention(&format!("{origin}{path}")));
                self.hear(outcome);
            }
            ToolName::Search => self.hear(outcome),
            // What comes before the page is a model's answer.
            ToolName::Browse => self.hear(outcome.rsplit_once("\nFinal page:").map_or("", |(_, page)| page)),
            // These outcomes may repeat what a model wrote.
            name if tool(name.as_str()).is_some() => {}
            _ => self.hear(outcome),
        }
    }

    fn hear(&mut self, text: &str) {
        written_in(text).for_each(|address| self.mention(address));
        dois(text).for_each(|address| self.mention(&address));
    }

    /// Whoever cites an address may leave out its query, or all but its site.
    fn mention(&mut self, address: &str) {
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
