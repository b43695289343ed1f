//! A run's progress as lines on stderr.

use std::io::{self, Write};

use super::report::gigabytes;
use crate::{
    protocol::{
        Decider, Decision, Event, EventKind, Level, ListedRule, Proposal, SetupState, Subject, TodoState, printable,
        shorten,
    },
    store::run_state::{RunState, Worker},
};

#[derive(Default)]
pub struct Progress {
    /// The setup's work and its percentage as last shown, since a download reports many times a second.
    setup: (String, u64),
}

/// Writes to stderr. The text may come from anywhere, and stderr may be closed.
pub fn tell(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Workers' lines come mixed, so each says whose it is.
fn tell_of(worker: Option<&Worker>, text: &str) {
    tell(&worker.map_or_else(|| text.into(), |worker| format!("[{}] {text}", worker.name)));
}

impl Progress {
    /// `state` already holds `event`.
    pub fn show(&mut self, event: &Event, state: &RunState) {
        let (worker, page) = (state.crew.worker(event.source.agent), state.page_of(event.source.agent));
        let tell = |text: &str| tell_of(worker, text);
        match &event.kind {
            EventKind::TodoChanged { items } => items.iter().for_each(|item| {
                let mark = match item.state {
                    TodoState::Open => ' ',
                    TodoState::Doing => '>',
                    TodoState::Done => 'x',
                };
                tell(&format!("  [{mark}] {}", one_line(&item.text)));
            }),
            EventKind::WorkerHired { goal, .. } => tell(&format!("Goal: {}", brief(goal))),
            EventKind::WorkerEnded { status, answer, .. } => tell(&format!("{status:?}: {}", brief(answer))),
            EventKind::SetupChanged { state: SetupState::Working { what, done, total } } => {
                let now = (what.clone(), done.saturating_mul(20).checked_div(*total).unwrap_or(0) * 5);
                if now != self.setup {
                    let share = if *total > 0 { format!(": {}% of {}", now.1, gigabytes(*total)) } else { "".into() };
                    tell(&format!("{what}{share}"));
                    self.setup = now;
                }
            }
            EventKind::ModelReplied { step, reply, millis } => {
                let cost = reply.cost_usd.map_or_else(|| "price unknown".into(), |cost| cost.to_string());
                let (input, output, seconds) = (reply.usage.input, reply.usage.output, *millis as f64 / 1000.0);
                tell(&format!("Step {step}: {input} in, {output} out, {cost}, {seconds:.1} s"));
                if !reply.calls.is_empty() && !reply.text.trim().is_empty() {
                    tell(&format!("  agent: {}", brief(&reply.text)));
                }
            }
            EventKind::Planned { actions } if actions.len() > 1 => {
                let plan: Vec<_> = actions.iter().map(|action| action.describe(page)).collect();
                tell(&format!("  plan: {}", plan.join("; ")));
            }
            // One that waits is shown with its prompt, since another may be ahead of it.
            EventKind::Proposed { proposal, waiting: false, .. } => tell(&heading(proposal)),
            EventKind::Decided { decision, by: Decider::Rule(rule), .. } => {
                tell(&format!(
                    "    {} by the rule: {rule}",
                    if *decision == Decision::Approve { "approved" } else { "refused" }
                ));
            }
            EventKind::Decided { decision: Decision::Edit { action }, .. } => {
                tell(&format!("    edited: {}", action.describe(page)));
            }
            EventKind::Decided { decision: Decision::Reject { .. }, .. } => tell("    rejected"),
            EventKind::Acted { outcome, .. } => {
                tell(&format!("    {}: {}", if outcome.ok { "ok" } else { "failed" }, brief(&outcome.text)));
            }
            EventKind::Reopened { run, forked: None, .. } => tell(&format!("Resuming {run}")),
            EventKind::Reopened { run, forked: Some(point), .. } => {
                tell(&format!("Forking {} at step {}, as {run}", point.run, point.step));
            }
            EventKind::CallRefused { call, reason } => tell(&format!("  refused {}: {}", brief(call), brief(reason))),
            EventKind::BreakpointHit { .. } if let Some(stopped) = &state.stopped => {
                tell(&format!("{}. `webagent-tui open {}` shows it.", one_line(&stopped.to_string()), state.run));
            }
            EventKind::Validated { validation } => tell(&one_line(&validation.to_string())),
            EventKind::Noted { text } => tell(&format!("  note: {}", brief(text))),
            EventKind::QuestionAsked { question, .. } => {
                tell(&format!("  question: {}", question.trim().replace('\n', "\n  | ")));
            }
            // It is the browser failing to start, which the task is about to report as its result.
            EventKind::Notice { level: Level::Error, .. } => {}
            EventKind::Notice { level, text } => {
                tell(&format!("{}{}", if *level == Level::Info { "" } else { "warning: " }, one_line(text)));
            }
            _ => {}
        }
    }
}

pub fn show_proposal(proposal: &Proposal, state: &RunState) {
    let rules: Vec<_> = proposal.allows.iter().map(ToString::to_string).collect();
    let offer = (!rules.is_empty()).then(|| detail("a adds", &rules.join("; ")));
    show_facts(proposal, state, offer);
}

pub fn show_facts(proposal: &Proposal, state: &RunState, offer: Option<String>) {
    let worker = state.crew.worker(state.crew.proposer(proposal.id));
    facts(proposal).iter().chain(&offer).for_each(|line| tell_of(worker, line));
}

/// Everything that a decision rests on, in lines.
pub fn facts(proposal: &Proposal) -> Vec<String> {
    let mut lines = vec![heading(proposal)];
    if let Some(element) = proposal.element() {
        lines.extend(
            element
                .href
                .iter()
                .chain(element.form.iter().filter(|_| proposal.form.is_none()))
                .map(|address| detail("to", address)),
        );
        lines.extend((!element.context.is_empty()).then(|| detail("in", &element.context)));
    }
    let field = |(name, value): &(String, String)| format!("      {} = {}", one_line(name), one_line(value));
    if let Some(form) = &proposal.form {
        lines.push(detail("form", &form.line()));
        lines.extend(form.fields.iter().map(field));
    }
    if let Subject::Requests { requests } = &proposal.subject {
        for request in requests {
            lines.extend((requests.len() > 1).then(|| format!("    {}", one_line(&request.line()))));
            lines.extend(request.fields.iter().map(field));
        }
    }
    for (number, candidate) in (1..).zip(&proposal.candidates) {
        lines.push(format!("    {number} {:>4} {}", candidate.share(), one_line(&candidate.summary)));
    }
    lines.extend(proposal.changed.iter().map(|change| detail("it comes back", change)));
    lines.extend((!proposal.reasons.is_empty()).then(|| detail("it asks", &proposal.reasons.join("; "))));
    lines
}

fn detail(name: &str, text: &str) -> String {
    format!("    {name}: {}", one_line(text))
}

pub fn show_rules(rules: &[ListedRule]) {
    rules.iter().for_each(|ListedRule { number, rule, scope }| tell(&format!("    {number}. {rule} ({scope})")));
    tell(if rules.is_empty() { "    There are no rules." } else { "    /rules remove N removes one." });
}

fn heading(proposal: &Proposal) -> String {
    let Some(action) = proposal.action() else { return format!("  > {}", one_line(&proposal.summary)) };
    let why = action.why.as_ref().map(|why| format!(" · {}", brief(why))).unwrap_or_default();
    let share =
        proposal.candidates.first().filter(|own| own.probability.is_some()).map(|own| format!(" · {}", own.share()));
    format!("  > {} on {}{why}{}", proposal.summary, proposal.site, share.unwrap_or_default())
}

fn brief(text: &str) -> String {
    one_line(&shorten(text, 300))
}

/// A line break in a page's or a model's words could pass for a line of ours.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
