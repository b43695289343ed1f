//! Who decides what: the mode, a rule or the user. `actions` rules on each action before it runs, and
//! `requests` on each request before it leaves the browser.

mod actions;
mod phrases;
mod reading;
mod requests;
pub mod rules;
mod script;
pub mod visited;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;
use url::Url;

pub use self::{
    requests::{Dropped, Logged},
    script::{ItemEnd, ItemStop, Pass},
};
use self::{
    rules::{Concern, Rules},
    script::{ScriptPolicy, SentItems},
    visited::Visited,
};
use super::{
    Approvals, Proposer, Sites,
    approval::{DecisionError, ShownForm},
    tools::SearchServices,
};
use crate::{
    config::{Extensions, Settings},
    protocol::{Decider, Decision, Event, EventKind, Mode, Observation, Offer, ProposalId, Risk, Rule, Scope},
    store::journal::Recorder,
};

/// In a browser with a window, where the user may be at work, how long after its task a request is
/// still attributed to the agent's last action. Mail services wait up to half of this to send.
const ATTRIBUTION_TIME: Duration = Duration::from_secs(60);

/// One agent's policy. Its locks are taken in the order `run`, `agent`, `script`.
pub struct Policy {
    pub(super) approvals: Approvals,
    pub(super) sites: Arc<Sites>,
    pub(super) search: Arc<SearchServices>,
    pub(super) extensions: Extensions,
    recorder: Recorder,
    run: Arc<Mutex<RunPolicy>>,
    agent: Mutex<AgentPolicy>,
    /// Present while a script runs.
    script: Mutex<Option<ScriptPolicy>>,
}

/// What all the agents of a run share.
struct RunPolicy {
    rules: Rules,
    visited: Visited,
    sent_items: SentItems,
    has_window: bool,
}

#[derive(Default)]
struct AgentPolicy {
    /// Absent before its first action, and while the user has the browser.
    last_action: Option<LastAction>,
    /// The keys of the requests that the journal has had since its last action.
    logged: HashMap<Logged, HashSet<String>>,
    /// The user has its browser.
    handed_over: bool,
}

/// An agent's last action, to which requests are attributed until its next.
#[derive(Default)]
pub(super) struct LastAction {
    step: Option<u32>,
    /// After this, requests are the user's.
    expires: Option<Instant>,
    /// What the user approved with the action, and is not asked again at its requests.
    granted: Vec<Concern>,
    /// What the action would have asked about, which its first requests ask about in its place.
    deferred: Vec<Concern>,
    /// The form that the user saw with the action, until its request has been sent.
    pub form: Option<ShownForm>,
    /// The action's label says that it logs in.
    logs_in: bool,
    /// A request that changes something has left.
    has_sent: bool,
    /// By key, so that a page that retries a dropped request does not ask again.
    dropped: HashMap<String, Dropped>,
    /// The action is being repeated unasked, so what it sends must ask.
    is_repeat: bool,
}

pub(super) enum Verdict {
    Deny(Rule),
    Pass(Decider),
    Ask(AskDetails),
}

#[derive(Default)]
pub(super) struct AskDetails {
    pub reasons: Vec<String>,
    /// The rules that would stop it from being asked again.
    pub allows: Vec<Rule>,
    pub offers: Vec<Offer>,
    /// No decision on something like it may stand in for the user's.
    pub every_time: bool,
    /// What it is asked about.
    pub open: Vec<Concern>,
}

impl Policy {
    pub(super) fn new(settings: &Settings, sites: Sites, recorder: Recorder) -> Self {
        let run = RunPolicy {
            rules: Rules::new(settings.folders.rules_file(), &settings.rules),
            visited: Visited::default(),
            sent_items: SentItems::default(),
            has_window: settings.browser.has_window(),
        };
        let policy = Self {
            approvals: Approvals::new(settings.mode),
            search: Arc::new(SearchServices::new(&settings.search, &sites)),
            sites: Arc::new(sites),
            extensions: settings.extensions.clone(),
            recorder,
            run: Arc::new(Mutex::new(run)),
            agent: Mutex::default(),
            script: Mutex::default(),
        };
        if !settings.rules.is_empty() {
            policy.emit_rules();
        }
        policy
    }

    /// The same policy, for the agent that `recorder` belongs to.
    pub(super) fn branch(&self, recorder: Recorder) -> Self {
        Self {
            approvals: self.approvals.for_agent(recorder.agent()),
            sites: self.sites.clone(),
            search: self.search.clone(),
            extensions: self.extensions.clone(),
            recorder,
            run: self.run.clone(),
            agent: Mutex::default(),
            script: Mutex::default(),
        }
    }

    /// Approves a waiting proposal and adds its rules. If they cannot be stored, it goes on waiting.
    pub fn allow(&self, id: ProposalId, scope: Scope) -> Result<(), DecisionError> {
        let rules = self.approvals.offered_rules(id)?;
        self.run.lock().rules.add(&rules, scope)?;
        self.emit_rules();
        self.approvals.decide(id, Decision::Approve)
    }

    /// Reads the rules file again, and emits the rules in force.
    pub fn list_rules(&self) -> Result<(), DecisionError> {
        let reloaded = self.run.lock().rules.reload();
        self.emit_rules();
        Ok(reloaded?)
    }

    pub fn remove_rule(&self, number: u32) -> Result<(), DecisionError> {
        self.run.lock().rules.remove(number)?;
        self.emit_rules();
        Ok(())
    }

    /// Notes a message of the user's: the sites that it names, and its words.
    pub fn note_message(&self, message: &str) {
        self.sites.note_message(message);
        self.run.lock().visited.note_message(message);
    }

    /// Another program's model proposes the actions, and may bring text from its own files.
    pub fn note_external_caller(&self) {
        self.run.lock().visited.note_caller();
    }

    /// No script of a resumed or forked run sends these items again unasked.
    pub(super) fn restore_sent_items(&self, past: &[Event]) {
        self.run.lock().sent_items.restore(past);
    }

    pub(super) fn note_page(&self, page: &Observation) {
        self.run.lock().visited.note_page(page);
    }

    /// Notes text that the site of `page` showed the model, beyond the page's own.
    pub(super) fn note_text(&self, page: &Observation, text: &str) {
        self.run.lock().visited.note_text(page, text);
    }

    pub(super) fn note_file(&self, name: &str) {
        self.run.lock().visited.note_file(name);
    }

    pub(super) fn note_search_results<'a>(&self, addresses: impl Iterator<Item = &'a str>) {
        if let Some(service) = self.search.address() {
            self.run.lock().visited.note_results(service, addresses);
        }
    }

    /// The user has the browser, so what it sends from now on is theirs.
    pub(super) fn hand_over(&self) {
        self.run.lock().has_window = true;
        let mut agent = self.agent.lock();
        agent.last_action = None;
        agent.handed_over = true;
    }

    /// Whether anything but the site rules could stop an action or a request.
    pub(super) fn may_ask_or_deny(&self) -> bool {
        self.mode_asks() || self.run.lock().rules.can_stop()
    }

    /// Whether anything but the site rules could stop a request.
    pub(super) fn may_hold(&self) -> bool {
        let runs_script = self.script.lock().is_some();
        runs_script
            || self.may_ask_or_deny()
            || self.agent.lock().last_action.as_ref().is_some_and(|action| action.is_repeat)
    }

    /// An action is about to run.
    pub(super) fn begin_action(&self, by: Proposer, action: LastAction) {
        self.approve_sites(&mut self.run.lock().visited, &action.granted);
        let last_action = (by != Proposer::Person).then_some(action);
        *self.agent.lock() = AgentPolicy { last_action, ..AgentPolicy::default() };
    }

    /// The action is over, so a request that only reads no longer stands for it.
    pub(super) fn end_action(&self) {
        self.update_last_action(|action| action.deferred.clear());
    }

    /// The agent has stopped for now.
    pub(super) fn end_task(&self) {
        self.end_action();
        if self.run.lock().has_window {
            self.update_last_action(|action| _ = action.expires.get_or_insert(Instant::now() + ATTRIBUTION_TIME));
        }
    }

    /// The step that requests are attributed to.
    pub(super) fn step(&self) -> Option<u32> {
        self.agent.lock().last_action.as_ref()?.step
    }

    /// Asks for the reasons of `shown`, and offers the rules that allow `open`, unless one would store a secret.
    fn ask_about(&self, shown: &[Concern], open: &[Concern]) -> Verdict {
        let secrets = self.recorder.secrets();
        let mut allows = rules::allowing(open);
        if allows.iter().map(Rule::to_string).any(|rule| secrets.mask(&rule) != rule) {
            allows.clear();
        }
        Verdict::Ask(AskDetails { reasons: reasons(shown), allows, open: open.to_vec(), ..AskDetails::default() })
    }

    fn approve_sites(&self, visited: &mut Visited, concerns: &[Concern]) {
        for concern in concerns.iter().filter(|concern| concern.is(Risk::Visit) && concern.reason.is_some()) {
            visited.approve(&concern.url);
            self.sites.approve(&concern.url);
        }
    }

    fn is_known(&self, run: &RunPolicy, url: &Url) -> bool {
        run.visited.is_approved(url) || self.sites.is_named(url)
    }

    fn mode_asks(&self) -> bool {
        self.approvals.mode() != Mode::Auto
    }

    fn update_last_action(&self, update: impl FnOnce(&mut LastAction)) {
        self.agent.lock().last_action.as_mut().map(update);
    }

    fn emit_rules(&self) {
        let rules = self.run.lock().rules.listed().to_vec();
        self.recorder.emit(EventKind::RulesListed { rules });
    }
}

impl LastAction {
    /// For an action of which nothing more than its own words was approved.
    pub(super) fn of_step(step: Option<u32>) -> Self {
        Self { step, ..Self::default() }
    }
}

impl Verdict {
    /// With no `rules`, the mode lets it pass.
    fn allowed_by(rules: &[String]) -> Self {
        Self::Pass(if rules.is_empty() { Decider::Mode } else { Decider::Rule(rules.join(", ")) })
    }

    /// No rule that the user could add would beat this one, so none is offered.
    fn asked_by(rule: &Rule, concerns: &[Concern]) -> Self {
        Self::ask_every_time(format!("your rule: {rule}"), concerns)
    }

    /// No rule answers this for good, since the next repeat may be of a payment.
    fn ask_before_repeating(concerns: &[Concern]) -> Self {
        Self::ask_every_time("this ran before, and may send the same again".into(), concerns)
    }

    fn ask_every_time(reason: String, concerns: &[Concern]) -> Self {
        Self::Ask(AskDetails { reasons: reasons(concerns), every_time: true, ..AskDetails::default() }.because(reason))
    }

    /// What it asks, which is nothing if it does not.
    fn into_question(self) -> AskDetails {
        if let Self::Ask(question) = self { question } else { AskDetails::default() }
    }
}

impl AskDetails {
    fn because(mut self, reason: String) -> Self {
        self.reasons.insert(0, reason);
        self
    }
}

fn reasons(concerns: &[Concern]) -> Vec<String> {
    distinct(concerns.iter().filter_map(|concern| concern.reason.as_ref()).filter(|reason| !reason.is_empty()))
}

/// In the order of their first appearance.
pub(super) fn distinct<'a, T: Clone + PartialEq + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(item) {
            kept.push(item.clone());
        }
    }
    kept
}
