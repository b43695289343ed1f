//! A search, which passes the gate like any action but goes to a service and not to the browser.

use std::time::Instant;

use url::Url;

use super::{
    Gate, Sites,
    risk::Assessment,
    rules::{Concern, Kind},
    visited::{Visited, site},
};
use crate::{
    config::SearchService,
    gate::web::search::{self, Searcher},
    protocol::{Action, EventKind, Outcome, Purpose, Risk, ToolName, Usage, Usd},
};

pub fn query(action: &Action) -> Option<&str> {
    action.text("query").filter(|_| action.tool == ToolName::Search)
}

/// The services that the site rules leave.
pub struct Services {
    searcher: Searcher,
    /// Why there is none, if there is none.
    lack: String,
}

impl Services {
    pub fn new(services: &[SearchService], sites: &Sites) -> Self {
        let mut lack = "The user has turned search off.".to_owned();
        let usable = services.iter().filter(|service| {
            sites.admit_service(&service.url).map_err(|why| lack = format!("No search service is left: {why}")).is_ok()
        });
        Self { searcher: Searcher::new(usable.cloned()), lack }
    }

    /// The first that is asked, which stands for them all as a site.
    pub fn address(&self) -> Option<&Url> {
        self.searcher.services().next().map(|service| &service.url)
    }

    pub fn admit(&self, query: &str) -> Result<(), String> {
        self.address().ok_or_else(|| self.lack.clone())?;
        search::check_query(query)
    }

    /// A query goes to a site like any text that is typed there.
    pub fn assess(&self, query: &str, visited_sites: &Visited) -> Assessment {
        let tool = |service: &SearchService| Concern::new(Kind::Tool("search".into()), &service.url, None);
        let carry = self.address().filter(|url| !visited_sites.is_known_text(query, url)).and_then(|url| {
            let (from, to) = (visited_sites.other_than(url)?, site(url));
            let reason = format!("a query that you did not write could carry data from {from} to {to}");
            Some(Concern::new(Kind::Risk(Risk::Carry), url, Some(reason)))
        });
        Assessment { concerns: self.searcher.services().map(tool).chain(carry).collect(), ..Assessment::default() }
    }
}

impl Gate {
    /// Whether `action` may cost money.
    pub fn is_paid(&self, action: &Action) -> bool {
        query(action).is_some() && self.policy.services.searcher.services().any(|service| service.price.nanos > 0)
    }

    /// What actions have cost since this was last called. The journal has it already.
    pub fn take_cost(&mut self) -> Usd {
        std::mem::take(&mut self.cost)
    }

    pub(super) async fn search(&mut self, query: &str) -> Outcome {
        let since = Instant::now();
        let (mut outcome, answered) = self.policy.services.searcher.search(query).await;
        self.recorder.secrets().mask_in_place(&mut outcome.text);
        let service = answered.map_or("", |service| service.url.as_str());
        outcome.text = self.policy.extensions.filters.text(service, "", outcome.text);
        if let Some(SearchService { kind, price, .. }) = answered.filter(|service| service.price.nanos > 0) {
            self.recorder.in_role("search").emit(EventKind::CallBilled {
                model: format!("search/{}", kind.name()),
                purpose: Purpose::Search,
                usage: Usage::default(),
                cost_usd: Some(*price),
                millis: since.elapsed().as_millis() as u64,
            });
            self.cost.nanos += price.nanos;
        }
        self.policy.see_results(&outcome.text);
        outcome
    }
}
