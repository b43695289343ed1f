//! Who decides what: the mode, a rule or the user. It rules on each action before that runs, and
//! on each request before that leaves the browser.

mod requests;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use url::Url;

use super::{
    Approvals, Proposer, Sites, custom_tools,
    form::ShownForm,
    risk::{self, Assessment},
    rules::{self, Concern, Rules, Ruling},
    visited::Visited,
    web_search::{self, Services},
};
use crate::{
    config::{Extensions, Settings},
    protocol::{Action, Decider, Decision, EventKind, Mode, Observation, ProposalId, Risk, Rule, Scope},
    store::journal::Recorder,
};

/// In a browser with a window, where the user may be at work, how long after its task a request is
/// still put down to the agent's last action. Mail services wait up to half of this to send.
const AFTERMATH: Duration = Duration::from_secs(60);
const SENT_BEFORE: &str = "this ran before, and may send the same again";

#[derive(Clone)]
pub struct Policy {
    pub(super) approvals: Approvals,
    pub(super) sites: Arc<Sites>,
    pub(super) services: Arc<Services>,
    pub(super) extensions: Extensions,
    recorder: Recorder,
    /// Shared by all the agents of a run.
    state: Arc<Mutex<State>>,
    agent: u32,
}

struct State {
    rules: Rules,
    visited_sites: Visited,
    /// By agent. Absent before its first action, and while the user has the browser.
    turns: HashMap<u32, Turn>,
    /// By agent, the requests since its last action that the log already tells of, by what it tells.
    logged: HashMap<u32, HashMap<&'static str, HashSet<String>>>,
    /// The agents whose browser the user has.
    handed_over: HashSet<u32>,
    has_window: bool,
}

/// The time from one of the agent's actions to the next, in which requests are put down to it.
#[derive(Default)]
pub(super) struct Turn {
    step: Option<u32>,
    ends: Option<Instant>,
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
    /// Why each request was dropped, so that a page that tries again does not ask again.
    dropped: HashMap<String, String>,
    /// The action is being done again unasked, so what it sends must ask.
    repeats: bool,
}

pub(super) enum Verdict {
    Deny(Rule),
    Pass(Decider),
    Ask { reasons: Vec<String>, allows: Vec<Rule> },
}

/// What is known of an action beyond its words.
pub(super) struct ActionContext<'a> {
    pub page: &'a Observation,
    pub by: Proposer,
    /// It comes back after a change, or its proposer doubts it, so only the user may approve it.
    pub returned: bool,
}

impl Policy {
    pub(super) fn new(settings: &Settings, sites: Arc<Sites>, recorder: Recorder) -> Self {
        let rules = Rules::new(settings.folders.rules_file(), &settings.rules);
        let state = State {
            rules,
            visited_sites: Visited::default(),
            turns: HashMap::new(),
            logged: HashMap::new(),
            handed_over: HashSet::new(),
            has_window: settings.browser.has_window(),
        };
        let policy = Self {
            approvals: Approvals::new(settings.mode),
            extensions: settings.extensions.clone(),
            services: Arc::new(Services::new(&settings.search, &sites)),
            sites,
            recorder,
            state: Arc::new(Mutex::new(state)),
            agent: 0,
        };
        if !settings.rules.is_empty() {
            policy.announce();
        }
        policy
    }

    /// The same policy, for the agent that `recorder` belongs to.
    pub(super) fn branch(&self, recorder: Recorder) -> Self {
        let agent = recorder.agent();
        Self { approvals: self.approvals.for_agent(agent), recorder, agent, ..self.clone() }
    }

    /// Notes a message of the user's: the sites that it names, and its words.
    pub fn hear(&self, message: &str) {
        self.sites.hear(message);
        self.state().visited_sites.hear(message);
    }

    /// Approves a waiting proposal and adds its rules. If they cannot be stored, it goes on waiting.
    pub fn allow(&self, id: ProposalId, scope: Scope) -> Result<(), String> {
        self.state().rules.add(&self.approvals.allows(id)?, scope)?;
        self.announce();
        self.approvals.decide(id, Decision::Approve)
    }

    pub fn list_rules(&self) -> Result<(), String> {
        let reloaded = self.state().rules.reload();
        self.announce();
        reloaded
    }

    pub fn remove_rule(&self, number: u32) -> Result<(), String> {
        self.state().rules.remove(number)?;
        self.announce();
        Ok(())
    }

    /// The user has the browser, so what it sends from now on is theirs.
    pub(super) fn hand_over(&self) {
        let mut state = self.state();
        state.turns.remove(&self.agent);
        state.handed_over.insert(self.agent);
        state.has_window = true;
    }

    /// Another program's model gives the orders, and may bring text from its own files.
    pub fn note_external_caller(&self) {
        self.state().visited_sites.see_caller();
    }

    /// Notes text that the site of `page` showed the model, beyond the page's own.
    pub(super) fn see_text(&self, page: &Observation, text: &str) {
        self.state().visited_sites.see_text(page, text);
    }

    pub(super) fn see(&self, page: &Observation) {
        self.state().visited_sites.see(page);
    }

    /// Notes the outcome of a search.
    pub(super) fn see_results(&self, outcome: &str) {
        if let Some(service) = self.services.address() {
            self.state().visited_sites.see_results(service, crate::gate::web::search::addresses(outcome));
        }
    }

    /// Whether anything but the site rules could stop an action or a request.
    pub(super) fn may_ask_or_deny(&self) -> bool {
        self.approvals.mode() != Mode::Auto || self.state().rules.can_stop()
    }

    /// Whether a request could be stopped by anything but the site rules.
    pub(super) fn may_hold(&self) -> bool {
        self.may_ask_or_deny() || self.state().turns.get(&self.agent).is_some_and(|turn| turn.repeats)
    }

    /// Rules on an action. The turn is for [`Policy::begin`], if the action runs as it is.
    pub(super) fn rule(&self, action: &Action, context: &ActionContext) -> (Verdict, Turn) {
        let ActionContext { page, by, returned } = *context;
        let (mode, step, secrets) = (self.approvals.mode(), by.step(), self.recorder.secrets().used_by(action));
        let planned = step.is_some_and(|step| self.approvals.covers_rest_of(step));
        let state = self.state();
        let is_known = |url: &Url| self.is_known(&state, url);
        let Assessment { mut concerns, defers, logs_in } = match web_search::query(action) {
            Some(query) => self.services.assess(query, &state.visited_sites),
            None if let Some(tool) = self.extensions.added(action.tool.as_str()) => custom_tools::assess(tool, page),
            None => risk::assess(action, &secrets, page, &state.visited_sites, &is_known),
        };
        if let Some(tool) = concerns.first_mut().filter(|_| mode == Mode::Supervised) {
            tool.reason = Some(String::new());
        }
        let mut turn = Turn { repeats: by == Proposer::Repeat { sends: false }, logs_in, ..Turn::after(step) };
        let verdict = match state.rules.weigh(&concerns) {
            Ruling::Deny(rule) => Verdict::Deny(rule.clone()),
            _ if by == Proposer::Person => Verdict::Pass(Decider::Person),
            _ if by == Proposer::Repeat { sends: true } => asked_again(&concerns),
            Ruling::Ask(rule) => asked_by(rule, &concerns),
            Ruling::Weighed { open, .. } if returned => self.asking(&open, &open),
            Ruling::Weighed { .. } if mode == Mode::Auto => Verdict::Pass(Decider::Mode),
            Ruling::Weighed { open, by } if open.is_empty() => Verdict::Pass(decider(&by)),
            // The request says more than the label, and one question is enough.
            Ruling::Weighed { open, .. } if mode == Mode::Guarded && defers && open.iter().all(Concern::is_change) => {
                turn.deferred = open;
                Verdict::Pass(Decider::Mode)
            }
            Ruling::Weighed { open, .. } if planned && open.iter().all(|concern| concern.evident) => {
                Verdict::Pass(Decider::Plan)
            }
            Ruling::Weighed { open, .. } => self.asking(&open, &open),
        };
        if matches!(verdict, Verdict::Ask { .. } | Verdict::Pass(Decider::Plan | Decider::Person)) {
            turn.granted = concerns;
        }
        (verdict, turn)
    }

    /// An action is about to run.
    pub(super) fn begin(&self, by: Proposer, turn: Turn) {
        let mut state = self.state();
        self.approve_sites(&mut state.visited_sites, &turn.granted);
        state.logged.remove(&self.agent);
        state.handed_over.remove(&self.agent);
        state.turns.remove(&self.agent);
        state.turns.extend((by != Proposer::Person).then_some((self.agent, turn)));
    }

    /// The action is over, so what the page merely fetches is its own business again.
    pub(super) fn acted(&self) {
        self.with_turn(|turn| turn.deferred.clear());
    }

    /// The agent has stopped for now.
    pub(super) fn end_task(&self) {
        self.acted();
        if self.state().has_window {
            self.with_turn(|turn| _ = turn.ends.get_or_insert(Instant::now() + AFTERMATH));
        }
    }

    pub(super) fn step(&self) -> Option<u32> {
        self.state().turns.get(&self.agent)?.step
    }

    fn asking(&self, told: &[Concern], open: &[Concern]) -> Verdict {
        let (secrets, mut allows) = (self.recorder.secrets(), rules::allowing(open));
        if allows.iter().any(|rule| secrets.mask(&rule.to_string()) != rule.to_string()) {
            allows.clear();
        }
        Verdict::Ask { reasons: reasons(told), allows }
    }

    fn approve_sites(&self, visited_sites: &mut Visited, concerns: &[Concern]) {
        for concern in concerns.iter().filter(|concern| concern.is(Risk::Visit) && concern.reason.is_some()) {
            visited_sites.approve(&concern.url);
            self.sites.approve(&concern.url);
        }
    }

    fn is_known(&self, state: &State, url: &Url) -> bool {
        state.visited_sites.is_approved(url) || self.sites.is_named(url)
    }

    fn holds_requests(&self) -> bool {
        self.approvals.mode() != Mode::Auto
    }

    fn with_turn(&self, change: impl FnOnce(&mut Turn)) {
        self.state().turns.get_mut(&self.agent).map(change);
    }

    fn announce(&self) {
        let rules = self.state().rules.listed().to_vec();
        self.recorder.emit(EventKind::RulesListed { rules });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl Turn {
    /// For an action of which nothing more than its words was approved.
    pub(super) fn after(step: Option<u32>) -> Self {
        Self { step, ..Self::default() }
    }
}

fn decider(rules: &[String]) -> Decider {
    if rules.is_empty() { Decider::Mode } else { Decider::Rule(rules.join(", ")) }
}

/// No rule that the user could add would beat this one, so none is offered.
fn asked_by(rule: &Rule, concerns: &[Concern]) -> Verdict {
    let reasons = [format!("your rule: {rule}")].into_iter().chain(reasons(concerns)).collect();
    Verdict::Ask { reasons, allows: Vec::new() }
}

/// No rule answers this for good, since the next repeat may be of a payment.
fn asked_again(concerns: &[Concern]) -> Verdict {
    Verdict::Ask { reasons: [SENT_BEFORE.into()].into_iter().chain(reasons(concerns)).collect(), allows: Vec::new() }
}

fn reasons(concerns: &[Concern]) -> Vec<String> {
    distinct(concerns.iter().filter_map(|concern| concern.reason.as_ref()).filter(|reason| !reason.is_empty()))
}

pub(super) fn distinct<'a, T: Clone + PartialEq + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(item) {
            kept.push(item.clone());
        }
    }
    kept
}
