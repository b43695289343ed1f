//! Who decides what: the mode, a rule or the person. It rules on each action before that runs, and
//! on each request before that leaves the browser.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use url::Url;

use super::{
    Approvals, Proposer, Sites, added, fields,
    risk::{self, Assessment},
    rules::{self, Concern, Kind, Rules, Ruling},
    searching::{self, Services},
    trail::{Trail, site},
};
use crate::{
    browser::{Purpose, Request},
    config::{Extensions, Settings},
    journal::Recorder,
    protocol::{Action, Decider, Decision, Effect, EventKind, Mode, Observation, ProposalId, Risk, Rule, Scope},
};

/// How long after its task a request is still put down to the agent's last action. Mail services
/// wait up to half of this to send.
const AFTERMATH: Duration = Duration::from_secs(60);
const SENT_BEFORE: &str = "this ran before, and may send the same again";

#[derive(Clone)]
pub struct Policy {
    pub(super) approvals: Approvals,
    pub(super) sites: Arc<Sites>,
    pub(super) services: Arc<Services>,
    pub(super) extensions: Extensions,
    recorder: Recorder,
    holds_when_supervised: bool,
    /// Shared by all the agents of a run.
    state: Arc<Mutex<State>>,
    agent: u32,
}

struct State {
    rules: Rules,
    trail: Trail,
    /// By agent. Absent before its first action, and while the person has the browser.
    turns: HashMap<u32, Turn>,
    /// By agent, what the log already tells of requests that rules decided since its last action.
    logged: HashMap<u32, HashSet<String>>,
}

/// The time from one of the agent's actions to the next, in which requests are put down to it.
#[derive(Default)]
pub(super) struct Turn {
    step: Option<u32>,
    ends: Option<Instant>,
    /// What the person approved with the action, and is not asked again at its requests.
    granted: Vec<Concern>,
    /// What the action would have asked about, which its first requests ask about in its place.
    deferred: Vec<Concern>,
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
pub(super) struct Circumstances<'a> {
    pub page: &'a Observation,
    pub by: Proposer,
    /// It comes back after a change, or its proposer doubts it, so only the person may approve it.
    pub returned: bool,
    /// The page could send something that cannot be held.
    pub has_socket: bool,
}

impl Policy {
    pub(super) fn new(settings: &Settings, sites: Arc<Sites>, recorder: Recorder) -> Self {
        let rules = Rules::new(settings.folders.rules_file(), &settings.rules);
        let state = State { rules, trail: Trail::default(), turns: HashMap::new(), logged: HashMap::new() };
        let policy = Self {
            approvals: Approvals::new(settings.mode),
            extensions: settings.extensions.clone(),
            services: Arc::new(Services::new(&settings.search, &sites)),
            sites,
            recorder,
            holds_when_supervised: settings.hold_requests,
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
        self.state().trail.hear(message);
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

    /// The person has the browser, so what it sends from now on is theirs.
    pub(super) fn hand_over(&self) {
        self.state().turns.remove(&self.agent);
    }

    pub(super) fn see(&self, page: &Observation) {
        self.state().trail.see(page);
    }

    /// Notes the outcome of a search.
    pub(super) fn see_results(&self, outcome: &str) {
        if let Some(service) = self.services.address() {
            self.state().trail.see_results(service, crate::web::search::addresses(outcome));
        }
    }

    /// Whether anything but the site rules could stop an action or a request.
    pub(super) fn is_wary(&self) -> bool {
        self.approvals.mode() != Mode::Auto || self.state().rules.can_stop()
    }

    pub(super) fn watches_requests(&self) -> bool {
        let (holding, state) = (self.holds_requests(), self.state());
        holding || state.rules.can_stop() || state.turns.get(&self.agent).is_some_and(|turn| turn.repeats)
    }

    /// Rules on an action. The turn is for [`Policy::begin`], if the action runs as it is.
    pub(super) fn rule(&self, action: &Action, circumstances: &Circumstances) -> (Verdict, Turn) {
        let Circumstances { page, by, returned, has_socket } = *circumstances;
        let (mode, step, secrets) = (self.approvals.mode(), by.step(), self.recorder.secrets().used_by(action));
        let planned = step.is_some_and(|step| self.approvals.covers_rest_of(step));
        let state = self.state();
        let is_known = |url: &Url| self.is_known(&state, url);
        let Assessment { mut concerns, posts } = match searching::query(action) {
            Some(query) => self.services.assess(query, &state.trail),
            None if let Some(tool) = self.extensions.added(&action.tool) => added::assess(tool, page),
            None => risk::assess(action, &secrets, page, &state.trail, &is_known),
        };
        if let Some(tool) = concerns.first_mut().filter(|_| mode == Mode::Supervised) {
            tool.reason = Some(String::new());
        }
        let mut turn = Turn { repeats: by == Proposer::Repeat { sends: false }, ..Turn::after(step) };
        let verdict = match state.rules.weigh(&concerns) {
            Ruling::Deny(rule) => Verdict::Deny(rule.clone()),
            _ if by == Proposer::Person => Verdict::Pass(Decider::Person),
            _ if by == Proposer::Repeat { sends: true } => asked_again(&concerns),
            Ruling::Ask(rule) => asked_by(rule, &concerns),
            Ruling::Weighed { open, .. } if returned => self.asking(&open, &open),
            Ruling::Weighed { .. } if mode == Mode::Auto => Verdict::Pass(Decider::Mode),
            Ruling::Weighed { open, by } if open.is_empty() => Verdict::Pass(decider(&by)),
            // The request says more than the label, and one question is enough.
            Ruling::Weighed { open, .. }
                if mode == Mode::Guarded && posts && !has_socket && open.iter().all(is_sent) =>
            {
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
        self.approve_sites(&mut state.trail, &turn.granted);
        state.logged.remove(&self.agent);
        state.turns.remove(&self.agent);
        state.turns.extend((by != Proposer::Person).then_some((self.agent, turn)));
    }

    /// The action is over, so what the page merely fetches is its own business again.
    pub(super) fn acted(&self) {
        self.with_turn(|turn| turn.deferred.clear());
    }

    /// The agent has stopped for now.
    pub(super) fn wind_down(&self) {
        self.acted();
        self.with_turn(|turn| _ = turn.ends.get_or_insert(Instant::now() + AFTERMATH));
    }

    pub(super) fn step(&self) -> Option<u32> {
        self.state().turns.get(&self.agent)?.step
    }

    pub(super) fn denies(&self, request: &Request) -> bool {
        let state = self.state();
        state.rules.can_stop() && state.rules.find(Effect::Deny, &self.concerns(&state, request)).is_some()
    }

    /// Rules on a request. `Err` says why one like it was dropped a moment ago.
    pub(super) fn rule_request(&self, request: &Request) -> Result<Verdict, String> {
        let holding = self.holds_requests();
        let state = self.state();
        let turn = state.turns.get(&self.agent).filter(|turn| turn.ends.is_none_or(|end| Instant::now() < end));
        let mut concerns = self.concerns(&state, request);
        if let Some(rule) = state.rules.find(Effect::Deny, &concerns) {
            return Ok(Verdict::Deny(rule.clone()));
        }
        if let Some(reason) = self.sites.question(&request.url) {
            let dropped = turn.and_then(|turn| turn.dropped.get(&key(request)).cloned());
            return dropped.map_or(Ok(Verdict::Ask { reasons: vec![reason], allows: Vec::new() }), Err);
        }
        let Some(turn) = turn else { return Ok(Verdict::Pass(Decider::Mode)) };
        if turn.repeats && fields::changes_state(request) {
            return turn.dropped.get(&key(request)).cloned().map_or_else(|| Ok(asked_again(&concerns)), Err);
        }
        concerns.retain(|concern| {
            !turn.granted.iter().any(|other| other.kind == concern.kind && site(&other.url) == site(&concern.url))
        });
        let asking_rule = state.rules.find(Effect::Ask, &concerns);
        let mut meanings = Vec::new();
        // A submit that ran unasked may have a script behind it that does its work with a GET.
        let may_be_it =
            matches!(request.purpose, Purpose::Page | Purpose::Frame | Purpose::Data) && !fields::is_query(request);
        if !turn.deferred.is_empty() && may_be_it && request.method != "OPTIONS" {
            concerns[0].reason.get_or_insert_default();
            meanings.clone_from(&turn.deferred);
        }
        let verdict = match (asking_rule, state.rules.weigh(&concerns)) {
            (Some(rule), _) => asked_by(rule, &concerns),
            (None, Ruling::Weighed { open, .. }) if holding && !open.is_empty() => {
                self.asking(&[meanings, open.clone()].concat(), &open)
            }
            (None, Ruling::Weighed { by, .. }) if holding => {
                // To allow a request is to allow its form, but not what a label says that this does.
                meanings.retain(|meaning| !meaning.is(Risk::Submit));
                if meanings.is_empty() { Verdict::Pass(decider(&by)) } else { self.asking(&meanings, &meanings) }
            }
            _ => Verdict::Pass(Decider::Mode),
        };
        match turn.dropped.get(&key(request)) {
            Some(reason) if matches!(verdict, Verdict::Ask { .. }) => Err(reason.clone()),
            _ => Ok(verdict),
        }
    }

    /// A request was let go, by the person or a rule.
    pub(super) fn sent(&self, request: &Request, by: &Decider) {
        let mut state = self.state();
        if *by == Decider::Person {
            let concerns = self.concerns(&state, request);
            self.approve_sites(&mut state.trail, &concerns);
            self.sites.approve(&request.url);
            // However long the person took, the page may go on from here.
            let ends = state.turns.get_mut(&self.agent).and_then(|turn| turn.ends.as_mut());
            ends.into_iter().for_each(|end| *end = Instant::now() + AFTERMATH);
        }
        // What follows a form's own request is its answer.
        if let Some(turn) =
            state.turns.get_mut(&self.agent).filter(|_| *by == Decider::Person || request.purpose != Purpose::Data)
        {
            turn.deferred.clear();
        }
    }

    pub(super) fn dropped(&self, request: &Request, reason: &str) {
        self.with_turn(|turn| _ = turn.dropped.insert(key(request), reason.into()));
    }

    /// Whether the log has yet to tell of this request. A page that syncs or retries would flood it.
    pub(super) fn is_news(&self, request: &Request) -> bool {
        const MOST: usize = 10;
        let mut state = self.state();
        let logged = state.logged.entry(self.agent).or_default();
        logged.len() < MOST && logged.insert(key(request))
    }

    /// The first is always the request itself.
    fn concerns(&self, state: &State, request: &Request) -> Vec<Concern> {
        let (url, changes) = (&request.url, fields::changes_state(request));
        let risk = |risk, reason| Concern::new(Kind::Risk(risk), url, reason);
        let mut concerns = vec![Concern::new(Kind::Request(request.method.clone()), url, changes.then(String::new))];
        match request.purpose {
            Purpose::Download(_) => concerns.push(risk(Risk::Download, Some("saves a file".into()))),
            Purpose::Page if matches!(url.scheme(), "http" | "https") => {
                let reason = (!self.is_known(state, url)).then(|| format!("{} is a new site", site(url)));
                concerns.push(risk(Risk::Visit, reason));
            }
            _ => {}
        }
        if changes && matches!(request.purpose, Purpose::Page | Purpose::Frame) {
            concerns.push(risk(Risk::Submit, None));
        }
        concerns
    }

    fn asking(&self, told: &[Concern], open: &[Concern]) -> Verdict {
        let (secrets, mut allows) = (self.recorder.secrets(), rules::allowing(open));
        if allows.iter().any(|rule| secrets.mask(&rule.to_string()) != rule.to_string()) {
            allows.clear();
        }
        Verdict::Ask { reasons: reasons(told), allows }
    }

    fn approve_sites(&self, trail: &mut Trail, concerns: &[Concern]) {
        for concern in concerns.iter().filter(|concern| concern.is(Risk::Visit) && concern.reason.is_some()) {
            trail.approve(&concern.url);
            self.sites.approve(&concern.url);
        }
    }

    fn is_known(&self, state: &State, url: &Url) -> bool {
        state.trail.is_approved(url) || self.sites.is_named(url)
    }

    fn holds_requests(&self) -> bool {
        match self.approvals.mode() {
            Mode::Supervised => self.holds_when_supervised,
            Mode::Guarded => true,
            Mode::Auto => false,
        }
    }

    fn with_turn(&self, change: impl FnOnce(&mut Turn)) {
        self.state().turns.get_mut(&self.agent).map(change);
    }

    fn announce(&self) {
        let rules = self.state().rules.listed().to_vec();
        self.recorder.emit(EventKind::RulesListed { rules });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Turn {
    /// For an action of which nothing more than its words was approved.
    pub(super) fn after(step: Option<u32>) -> Self {
        Self { step, ..Self::default() }
    }
}

/// Whether it is something that a form's request does.
fn is_sent(concern: &Concern) -> bool {
    [Risk::Submit, Risk::Pay, Risk::Send, Risk::Delete].into_iter().any(|risk| concern.is(risk))
}

fn decider(rules: &[String]) -> Decider {
    if rules.is_empty() { Decider::Mode } else { Decider::Rule(rules.join(", ")) }
}

/// No rule that the person could add would beat this one, so none is offered.
fn asked_by(rule: &Rule, concerns: &[Concern]) -> Verdict {
    let reasons = [format!("your rule: {rule}")].into_iter().chain(reasons(concerns)).collect();
    Verdict::Ask { reasons, allows: Vec::new() }
}

/// No rule answers this for good, since the next repeat may be of a payment.
fn asked_again(concerns: &[Concern]) -> Verdict {
    Verdict::Ask { reasons: [SENT_BEFORE.into()].into_iter().chain(reasons(concerns)).collect(), allows: Vec::new() }
}

fn reasons(concerns: &[Concern]) -> Vec<String> {
    concerns.iter().filter_map(|concern| concern.reason.clone()).filter(|reason| !reason.is_empty()).collect()
}

fn key(request: &Request) -> String {
    format!("{} {}", request.method, &request.url[..url::Position::AfterPath])
}
