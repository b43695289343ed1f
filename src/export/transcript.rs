//! A run in reading order, for the HTML and Markdown exports: messages, and steps with their page and actions.

use std::collections::HashMap;

use chrono::DateTime;
use serde_json::json;

use crate::{
    protocol::{BlobId, Decider, Decision, Event, EventKind, Level, ProposalId, Reply, Source, Status},
    store::{
        run_log::{RunLog, StoredAction},
        run_state::worker_name,
    },
};

#[derive(Default)]
pub struct Transcript {
    /// The first task, or else the run's name.
    pub title: String,
    pub facts: Vec<(&'static str, String)>,
    pub sections: Vec<Section>,
    /// The position of the last page that has a section.
    last_page: Option<usize>,
    /// The summaries of undecided proposals that are not actions: held requests and raised limits.
    undecided: HashMap<ProposalId, String>,
}

pub enum Section {
    Message { heading: String, text: String },
    Page(PageSection),
}

/// A page with what was done on it: a step, an action with no model, or a task's last page.
#[derive(Default)]
pub struct PageSection {
    agent: u32,
    pub heading: String,
    pub cost: String,
    /// What the model wrote beside its calls.
    pub remark: String,
    pub actions: Vec<ActionSummary>,
    /// The position of its observation in the journal.
    pub page: Option<usize>,
    pub screenshot: Option<BlobId>,
}

#[derive(Default)]
pub struct ActionSummary {
    pub line: String,
    pub why: Option<String>,
    pub decision: String,
    /// What the user ran in its place.
    pub edited_to: Option<String>,
    pub ok: bool,
    pub outcome: String,
}

impl Transcript {
    pub fn of(log: &RunLog) -> Self {
        let title = log.tasks().next().map_or_else(|| log.name(), |task| task.text.to_string());
        let mut transcript = Self { title, facts: facts(log), ..Self::default() };
        for (position, event) in log.events().enumerate() {
            transcript.add(log, position, event);
            transcript.sections.extend(message(event).map(|(heading, text)| Section::Message { heading, text }));
        }
        transcript
    }

    fn add(&mut self, log: &RunLog, position: usize, event: &Event) {
        let agent = event.source.agent;
        let page = || log.observation_at(agent, position).map(|observation| observation.position);
        match &event.kind {
            EventKind::ModelRequested { step, .. } => {
                let heading = format!("Step {step}{}", if event.inherited { " (inherited)" } else { "" });
                let section = self.add_page(log, &event.source, &heading, page());
                if let Some((reply, millis)) = log.call_at(position).and_then(|call| log.reply(call)) {
                    section.cost = cost_line(reply, millis);
                    section.remark = if reply.calls.is_empty() { String::new() } else { reply.text.trim().into() };
                }
            }
            EventKind::Proposed { .. } if let Some(action) = log.action_at(position) => {
                if action.step.is_none() {
                    let heading = if action.retraced { "On the way back" } else { "With no model" };
                    self.add_page(log, &event.source, heading, action.before);
                }
                self.add_action(agent, ActionSummary::of(action, log));
            }
            EventKind::Proposed { proposal, .. } if proposal.action().is_none() => {
                self.undecided.insert(proposal.id, proposal.summary.clone());
            }
            EventKind::Decided { proposal, decision, by } if let Some(line) = self.undecided.remove(proposal) => {
                let ok = *decision == Decision::Approve;
                let decision = decision_line(decision, by);
                self.add_action(agent, ActionSummary { line, decision, ok, ..Default::default() });
            }
            EventKind::CallRefused { call, reason } => {
                let refused = ActionSummary { decision: "refused".into(), ..Default::default() };
                self.add_action(agent, ActionSummary { line: call.clone(), outcome: reason.clone(), ..refused });
            }
            EventKind::TaskEnded { .. } if page() != self.last_page => {
                self.add_page(log, &event.source, "Last page", page());
            }
            _ => {}
        }
    }

    fn add_page(&mut self, log: &RunLog, source: &Source, heading: &str, page: Option<usize>) -> &mut PageSection {
        let agent = source.agent;
        let heading = if agent == 0 { heading.into() } else { format!("{heading} ({})", worker_name(source)) };
        let screenshot = page.and_then(|page| Some(log.observation_at(agent, page)?.screenshots.first()?.1.clone()));
        self.last_page = page;
        self.sections.push(Section::Page(PageSection { agent, heading, page, screenshot, ..Default::default() }));
        self.last_page_of(agent).expect("it was just added")
    }

    fn add_action(&mut self, agent: u32, action: ActionSummary) {
        if let Some(section) = self.last_page_of(agent) {
            section.actions.push(action);
        }
    }

    fn last_page_of(&mut self, agent: u32) -> Option<&mut PageSection> {
        self.sections.iter_mut().rev().find_map(|section| match section {
            Section::Page(page) if page.agent == agent => Some(page),
            _ => None,
        })
    }
}

impl ActionSummary {
    fn of(stored: &StoredAction, log: &RunLog) -> Self {
        let is_edited = matches!(stored.decision, Some((Decision::Edit { .. }, _)));
        Self {
            line: stored.summary.clone(),
            why: stored.proposed.why.clone(),
            decision: match &stored.decision {
                Some((decision, by)) => decision_line(decision, by),
                None => "never decided".into(),
            },
            edited_to: is_edited.then(|| stored.action().describe(log.page_at(stored.before).ok().as_ref())),
            ok: stored.worked(),
            outcome: match &stored.outcome {
                Some(outcome) => format!("{}{}", if outcome.ok { "" } else { "Failed: " }, outcome.text),
                None if stored.was_approved() => "The run ended before its outcome was known.".into(),
                None => String::new(),
            },
        }
    }

    pub fn mark(&self) -> char {
        if self.ok { '✓' } else { '✗' }
    }
}

/// The heading and text of an event that is shown as a message.
fn message(event: &Event) -> Option<(String, String)> {
    let worker = || worker_name(&event.source);
    Some(match &event.kind {
        EventKind::TaskStarted { text } => ("Task".into(), text.clone()),
        EventKind::MessageQueued { text } | EventKind::QuestionAnswered { answer: text } => {
            ("You".into(), text.clone())
        }
        EventKind::Validated { validation } => ("Check".into(), validation.to_string()),
        EventKind::WorkerHired { goal, .. } => (format!("To {}", worker()), goal.clone()),
        EventKind::WorkerEnded { status, answer, .. } => {
            (format!("From {}: {}", worker(), status_name(*status)), answer.clone())
        }
        EventKind::Noted { text } => ("Note".into(), text.clone()),
        EventKind::QuestionAsked { question, .. } => ("Question".into(), question.clone()),
        EventKind::Notice { level: Level::Warning | Level::Error, text } => ("Warning".into(), text.clone()),
        EventKind::Reopened { forked: Some(point), .. } => {
            ("Forked".into(), format!("From {}, before its step {}.", point.run, point.step))
        }
        EventKind::Reopened { .. } => ("Resumed".into(), utc_time(event.at)),
        EventKind::TaskEnded { status, answer } => (format!("Result: {}", status_name(*status)), answer.clone()),
        _ => return None,
    })
}

fn facts(log: &RunLog) -> Vec<(&'static str, String)> {
    let start_page = match log.kinds().next() {
        Some(EventKind::RunStarted { url, .. }) => url.clone(),
        _ => None,
    };
    let facts = [
        ("Run", Some(log.name())),
        ("Started", log.events().next().map(|event| utc_time(event.at))),
        ("Start page", start_page),
        ("Model", log.model().map(str::to_owned)),
        ("Status", log.last_task().map(|task| task.status.map_or_else(|| "unfinished".into(), status_name))),
        ("Cost", Some(format!("{} for {} tokens", log.spent().cost, log.spent().usage.total()))),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn cost_line(Reply { usage, cost_usd, .. }: &Reply, millis: u64) -> String {
    let cost = cost_usd.map_or_else(|| "price unknown".into(), |cost| cost.to_string());
    format!("{} in, {} out, {cost}, {:.1} s", usage.input, usage.output, millis as f64 / 1000.0)
}

fn decision_line(decision: &Decision, by: &Decider) -> String {
    let by = match by {
        Decider::Person => "by you".into(),
        Decider::Plan => "with its plan".into(),
        Decider::Earlier(proposal) => format!("by your decision on proposal {proposal}"),
        Decider::Mode => "by the mode".into(),
        Decider::Rule(rule) => format!("by the rule \"{rule}\""),
    };
    match decision {
        Decision::Approve => format!("approved {by}"),
        Decision::Edit { .. } => format!("edited {by}"),
        Decision::Preview => format!("kept back for a preview {by}"),
        Decision::Reject { reason: None } => format!("rejected {by}"),
        Decision::Reject { reason: Some(reason) } => format!("rejected {by}: {reason}"),
    }
}

fn status_name(status: Status) -> String {
    json!(status).as_str().unwrap_or_default().into()
}

fn utc_time(at: u64) -> String {
    let time = DateTime::from_timestamp_millis(at.try_into().unwrap_or(0)).unwrap_or_default();
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}
