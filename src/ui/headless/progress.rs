//! A run's progress as lines on stderr.

use std::io::{self, Write};

use crate::{
    protocol::{
        Decider, Decision, Event, EventKind, Level, ListedRule, Proposal, SetupState, TodoState, Usage, one_line,
        printable,
    },
    store::run_state::{RunState, Worker},
    ui::{
        describe::{brief, detail, proposal_heading, proposal_lines},
        text::gigabytes,
    },
};

#[derive(Default)]
pub struct ProgressLines {
    /// The setup's work and its percentage as last shown, since a download reports many times a second.
    setup: (String, u64),
}

/// Writes to stderr. The text may come from anywhere, and stderr may be closed.
pub fn print_line(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Workers' lines come mixed, so each says whose it is.
fn print_for(worker: Option<&Worker>, text: &str) {
    print_line(&worker.map_or_else(|| text.into(), |worker| format!("[{}] {text}", worker.name)));
}

impl ProgressLines {
    /// `state` already holds `event`.
    pub fn show(&mut self, event: &Event, state: &RunState) {
        let worker = state.workers.worker(event.source.agent);
        let page = state.page_of(event.source.agent);
        let print = |text: &str| print_for(worker, text);
        match &event.kind {
            EventKind::TodoChanged { items } => items.iter().for_each(|item| {
                let mark = match item.state {
                    TodoState::Open => ' ',
                    TodoState::Doing => '>',
                    TodoState::Done => 'x',
                };
                print(&format!("  [{mark}] {}", one_line(&item.text)));
            }),
            EventKind::WorkerHired { goal, .. } => print(&format!("Goal: {}", brief(goal))),
            EventKind::WorkerEnded { status, answer, .. } => print(&format!("{status:?}: {}", brief(answer))),
            EventKind::SetupChanged { state: SetupState::Working { what, done, total } } => {
                let now = (what.clone(), done.saturating_mul(20).checked_div(*total).unwrap_or(0) * 5);
                if now != self.setup {
                    let share = if *total > 0 { format!(": {}% of {}", now.1, gigabytes(*total)) } else { "".into() };
                    print(&format!("{what}{share}"));
                    self.setup = now;
                }
            }
            EventKind::ModelReplied { step, reply, millis } => {
                let cost = reply.cost_usd.map_or_else(|| "price unknown".into(), |cost| cost.to_string());
                let Usage { input, output, .. } = reply.usage;
                let seconds = *millis as f64 / 1000.0;
                print(&format!("Step {step}: {input} in, {output} out, {cost}, {seconds:.1} s"));
                if !reply.calls.is_empty() && !reply.text.trim().is_empty() {
                    print(&format!("  agent: {}", brief(&reply.text)));
                }
            }
            EventKind::Planned { actions } if actions.len() > 1 => {
                let plan: Vec<_> = actions.iter().map(|action| action.describe(page)).collect();
                print(&format!("  plan: {}", plan.join("; ")));
            }
            // One that waits is shown with its prompt, since another may be ahead of it.
            EventKind::Proposed { proposal, waiting: false, .. } => print(&proposal_heading(proposal)),
            EventKind::Decided { decision, by: Decider::Rule(rule), .. } => {
                print(&format!(
                    "    {} by the rule: {rule}",
                    if *decision == Decision::Approve { "approved" } else { "refused" }
                ));
            }
            EventKind::Decided { decision: Decision::Edit { action }, .. } => {
                print(&format!("    edited: {}", action.describe(page)));
            }
            EventKind::Decided { decision: Decision::Reject { .. }, .. } => print("    rejected"),
            EventKind::Acted { outcome, .. } => {
                print(&format!("    {}: {}", if outcome.ok { "ok" } else { "failed" }, brief(&outcome.text)));
            }
            EventKind::Reopened { run, forked: None, .. } => print(&format!("Resuming {run}")),
            EventKind::Reopened { run, forked: Some(point), .. } => {
                print(&format!("Forking {} at step {}, as {run}", point.run, point.step));
            }
            EventKind::CallRefused { call, reason } => print(&format!("  refused {}: {}", brief(call), brief(reason))),
            EventKind::BreakpointHit { .. } if let Some(stopped) = &state.stopped => {
                print(&format!("{}. `webagent-tui open {}` shows it.", one_line(&stopped.to_string()), state.run));
            }
            EventKind::Validated { validation } => print(&one_line(&validation.to_string())),
            EventKind::Noted { text } => print(&format!("  note: {}", brief(text))),
            EventKind::QuestionAsked { question, .. } => {
                print(&format!("  question: {}", question.trim().replace('\n', "\n  | ")));
            }
            // It is the browser failing to start, which the task is about to report as its result.
            EventKind::Notice { level: Level::Error, .. } => {}
            EventKind::Notice { level, text } => {
                print(&format!("{}{}", if *level == Level::Info { "" } else { "warning: " }, one_line(text)));
            }
            _ => {}
        }
    }
}

pub fn show_proposal(proposal: &Proposal, state: &RunState) {
    let rules: Vec<_> = proposal.allows.iter().map(ToString::to_string).collect();
    let offer = (!rules.is_empty()).then(|| detail("a adds", &rules.join("; ")));
    show_details(proposal, state, offer);
}

pub fn show_details(proposal: &Proposal, state: &RunState, offer: Option<String>) {
    let worker = state.workers.worker(state.workers.proposer(proposal.id));
    proposal_lines(proposal).iter().chain(&offer).for_each(|line| print_for(worker, line));
}

pub fn show_rules(rules: &[ListedRule]) {
    rules.iter().for_each(|ListedRule { number, rule, scope }| print_line(&format!("    {number}. {rule} ({scope})")));
    print_line(if rules.is_empty() { "    There are no rules." } else { "    /rules remove N removes one." });
}
