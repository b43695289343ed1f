//! Rules on each request before it leaves the browser.

use std::time::Instant;

use super::{AFTERMATH, Policy, State, Turn, Verdict, asked_again, asked_by, decider};
use crate::{
    gate::{
        analytics,
        browser::{Purpose, Request},
        changes, fields, graphql, labels, operation, risk,
        rules::{Concern, Kind, Ruling},
        visited::site,
    },
    protocol::{Decider, Effect, EventKind, Risk, is_web},
};

/// The most requests of one kind that the log tells of after one action. A page that syncs or retries would flood it.
const MAX_LOGGED: usize = 10;

impl Policy {
    pub(in crate::gate) fn denies(&self, request: &Request) -> bool {
        let state = self.state();
        state.rules.can_stop() && state.rules.find(Effect::Deny, &self.concerns(&state, request)).is_some()
    }

    /// Whether it may change something on its server.
    pub(in crate::gate) fn changes(&self, request: &Request) -> bool {
        self.may_change(&self.state(), request)
    }

    /// `Err` says why it is dropped without a question.
    pub(in crate::gate) fn rule_request(&self, request: &Request) -> Result<Verdict, String> {
        let state = self.state();
        let concerns = self.concerns(&state, request);
        if let Some(rule) = state.rules.find(Effect::Deny, &concerns) {
            return Ok(Verdict::Deny(rule.clone()));
        }
        let turn = state.turns.get(&self.agent).filter(|turn| turn.ends.is_none_or(|end| Instant::now() < end));
        let verdict = match (&request.purpose, turn) {
            _ if let Some(reason) = self.sites.question(&request.url) => {
                Verdict::Ask { reasons: vec![reason], allows: Vec::new() }
            }
            (Purpose::Download(name), _) if !request.touched && !state.handed_over.contains(&self.agent) => {
                self.rule_unprompted_download(&state, name, &concerns)?
            }
            (_, Some(turn)) => self.rule_in_turn(&state, turn, request, concerns),
            (_, None) => Verdict::Pass(Decider::Mode),
        };
        let asks = matches!(verdict, Verdict::Ask { .. });
        match turn.filter(|_| asks).and_then(|turn| turn.dropped.get(&key(request))) {
            Some(reason) => Err(reason.clone()),
            None => Ok(verdict),
        }
    }

    fn rule_unprompted_download(&self, state: &State, name: &str, concerns: &[Concern]) -> Result<Verdict, String> {
        let may_ask = self.approvals.is_attended() && (self.holds_requests() || state.has_window);
        match state.rules.weigh(concerns) {
            Ruling::Weighed { open, by } if open.is_empty() => Ok(Verdict::Pass(decider(&by))),
            Ruling::Weighed { open, .. } if may_ask => Ok(self.asking(&open, &open)),
            Ruling::Ask(rule) if self.approvals.is_attended() => Ok(asked_by(rule, concerns)),
            _ => Err(format!("The page offered the file {name}, which was not saved since no action asked for it.")),
        }
    }

    fn rule_in_turn(&self, state: &State, turn: &Turn, request: &Request, mut concerns: Vec<Concern>) -> Verdict {
        let changes = self.may_change(state, request);
        if turn.repeats && changes {
            return asked_again(&concerns);
        }
        concerns.retain(|concern| !turn.covers(concern, request));
        if let Some(rule) = state.rules.find(Effect::Ask, &concerns) {
            return asked_by(rule, &concerns);
        }
        if !self.holds_requests() || self.is_login(turn, request) {
            return Verdict::Pass(Decider::Mode);
        }
        if changes && turn.form.as_ref().is_some_and(|form| form.matches(request, &self.recorder.secrets())) {
            return Verdict::Pass(Decider::Person);
        }
        // A submit that ran unasked may have a script behind it that does its work with a GET.
        let may_be_it = || match request.purpose {
            Purpose::Page | Purpose::Frame | Purpose::Data | Purpose::Beacon | Purpose::Message => {
                request.method != "OPTIONS" && !graphql::only_reads(request) && !self.is_analytics(state, request)
            }
            Purpose::Report | Purpose::Part | Purpose::Download(_) => false,
        };
        let mut meanings = if !turn.deferred.is_empty() && may_be_it() { turn.deferred.clone() } else { Vec::new() };
        if !meanings.is_empty() {
            concerns[0].reason.get_or_insert_default();
        }
        match state.rules.weigh(&concerns) {
            Ruling::Weighed { open, .. } if !open.is_empty() => self.asking(&[meanings, open.clone()].concat(), &open),
            Ruling::Weighed { by, .. } => {
                // To allow a request is to allow its form, but not what a label says that this does.
                meanings.retain(|meaning| !meaning.is(Risk::Submit));
                if meanings.is_empty() { Verdict::Pass(decider(&by)) } else { self.asking(&meanings, &meanings) }
            }
            Ruling::Deny(rule) => Verdict::Deny(rule.clone()),
            Ruling::Ask(rule) => asked_by(rule, &concerns),
        }
    }

    /// Whether it logs in with a secret that the user gave for its site, and does no more.
    fn is_login(&self, turn: &Turn, request: &Request) -> bool {
        let secrets = self.recorder.secrets();
        request.method == "POST"
            && (turn.logs_in || [&request.url].into_iter().chain(&request.page).any(labels::is_login_address))
            && !changes::mentions_a_change(&request.url)
            && turn.deferred.iter().all(|meaning| meaning.is(Risk::Submit))
            && fields::all(request).iter().any(|(_, value)| secrets.is_given_for(value, &request.url))
    }

    /// A request is about to leave.
    pub(in crate::gate) fn sent(&self, request: &Request, by: &Decider) {
        let changes = self.changes(request);
        let mut state = self.state();
        if *by == Decider::Person {
            let concerns = self.concerns(&state, request);
            self.approve_sites(&mut state.visited_sites, &concerns);
            self.sites.approve(&request.url);
        }
        if let Some(turn) = state.turns.get_mut(&self.agent).filter(|_| changes || *by != Decider::Mode) {
            if *by == Decider::Person {
                // However long the user took, the page may go on from here.
                turn.ends = turn.ends.map(|_| Instant::now() + AFTERMATH);
                turn.form = None;
            }
            // What follows a form's own request is its answer.
            if !matches!(by, Decider::Rule(_)) || request.purpose != Purpose::Data {
                turn.deferred.clear();
            }
            turn.has_sent |= changes;
        }
        drop(state);
        if changes && (request.purpose == Purpose::Page || self.is_first(request, "sent")) {
            let url = request.url[..url::Position::AfterQuery].to_owned();
            self.recorder.emit(EventKind::RequestSent { method: request.method.clone(), url });
        }
    }

    pub(in crate::gate) fn dropped(&self, request: &Request, reason: &str) {
        self.with_turn(|turn| _ = turn.dropped.insert(key(request), reason.into()));
    }

    /// Whether the log has yet to tell, since the last action, that a request like this was `what`.
    pub(in crate::gate) fn is_first(&self, request: &Request, what: &'static str) -> bool {
        let mut state = self.state();
        let logged = state.logged.entry(self.agent).or_default().entry(what).or_default();
        logged.len() < MAX_LOGGED && logged.insert(key(request))
    }

    fn may_change(&self, state: &State, request: &Request) -> bool {
        self.posts(state, request) || changes::by_address(request).is_some()
    }

    fn posts(&self, state: &State, request: &Request) -> bool {
        changes::by_method(request) && !self.is_analytics(state, request)
    }

    fn is_analytics(&self, state: &State, request: &Request) -> bool {
        let is_own = request.page.iter().any(|page| site(page) == site(&request.url))
            || state.visited_sites.was_page(&request.url);
        let secrets = self.recorder.secrets();
        analytics::is_analytics(request, is_own)
            && fields::all(request).iter().all(|(_, value)| secrets.places(value).is_empty())
    }

    /// The first is always the request itself.
    fn concerns(&self, state: &State, request: &Request) -> Vec<Concern> {
        let (url, posts) = (&request.url, self.posts(state, request));
        let risk = |risk, reason| Concern::new(Kind::Risk(risk), url, reason);
        let kind = Kind::Request { method: request.method.clone(), operation: operation::of(request) };
        let mut concerns = vec![Concern::new(kind, url, posts.then(String::new))];
        match request.purpose {
            Purpose::Download(_) => concerns.push(risk(Risk::Download, Some("saves a file".into()))),
            Purpose::Page if is_web(url) => {
                let reason = (!self.is_known(state, url)).then(|| format!("{} is a new site", site(url)));
                concerns.push(risk(Risk::Visit, reason));
            }
            _ => {}
        }
        if posts && matches!(request.purpose, Purpose::Page | Purpose::Frame) {
            concerns.push(risk(Risk::Submit, None));
        }
        concerns.extend(changes::by_address(request).map(|meaning| risk(meaning, Some(risk::looks_like(meaning)))));
        concerns
    }
}

impl Turn {
    /// Whether the user has already said yes to this concern of `request`.
    fn covers(&self, concern: &Concern, request: &Request) -> bool {
        let mut granted = self.granted.iter().filter(|other| site(&other.url) == site(&concern.url));
        if concern.is(Risk::Change) || concern.is(Risk::Delete) {
            // The address only says again what the label said, or is where the server sends a finished change.
            return granted.any(|other| other.reason.is_some() && other.is_change())
                || (request.redirected && self.has_sent);
        }
        granted.any(|other| other.kind == concern.kind)
    }
}

/// Requests with one key are alike enough for one answer.
fn key(request: &Request) -> String {
    let name = match &request.purpose {
        Purpose::Download(name) => Some(name.clone()),
        _ => operation::of(request),
    };
    format!("{} {} {}", request.method, &request.url[..url::Position::AfterPath], name.unwrap_or_default())
}
