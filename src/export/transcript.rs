//! A run as a reader wants it: messages, and steps with their page and their actions.

use std::collections::HashMap;

use chrono::DateTime;
use serde_json::json;

use crate::{
    protocol::{BlobId, Decider, Decision, EventKind, Level, Source, Subject},
    store::{
        journal::{Journal, StoredAction},
        run_state::{RunState, Totals},
    },
};

pub struct Transcript {
    /// The first task, or else the run's name.
    pub title: String,
    pub facts: Vec<(&'static str, String)>,
    pub parts: Vec<Part>,
}

pub enum Part {
    /// Who or what speaks, and the words.
    Said(String, String),
    Scene(Scene),
}

#[derive(Default)]
pub struct Scene {
    agent: u32,
    pub heading: String,
    pub cost: String,
    pub remark: String,
    pub acts: Vec<Act>,
    /// The place of its observation in the journal.
    pub page: Option<usize>,
    pub screenshot: Option<BlobId>,
}

#[derive(Default)]
pub struct Act {
    pub line: String,
    pub why: Option<String>,
    pub decision: String,
    /// What the user ran in its place.
    pub instead: Option<String>,
    pub ok: bool,
    pub outcome: String,
}

impl Transcript {
    pub fn of(journal: &Journal) -> Self {
        let (stored_actions, pictures) = (journal.stored_actions(), pictures(journal));
        let (mut parts, mut pages, mut shown, mut held) = (Vec::new(), HashMap::new(), None, HashMap::new());
        for (at, entry) in journal.entries.iter().enumerate() {
            let Source { agent, role, .. } = &entry.event.source;
            let (agent, page) = (*agent, pages.get(agent).copied());
            let worker = format!("{} {agent}", if role == "executor" { "worker" } else { role });
            let scene = |heading: String, page: Option<usize>| {
                Part::Scene(Scene {
                    agent,
                    heading: if agent == 0 { heading } else { format!("{heading} ({worker})") },
                    page,
                    screenshot: page.and_then(|page| pictures.get(&page).cloned()),
                    ..Scene::default()
                })
            };
            let said = |who: &str, text: &str| Part::Said(who.into(), text.into());
            let stored =
                stored_actions.binary_search_by_key(&at, |stored| stored.at).ok().map(|found| &stored_actions[found]);
            match (&entry.event.kind, stored) {
                (_, Some(stored)) => {
                    if stored.step.is_none() {
                        let heading = if stored.retraced { "On the way back" } else { "With no model" };
                        parts.push(scene(heading.into(), stored.before));
                        shown = stored.before;
                    }
                    add(&mut parts, agent, act(stored, journal));
                }
                (EventKind::Observed { .. }, _) => drop(pages.insert(agent, at)),
                (EventKind::ModelRequested { step, .. }, _) => {
                    parts.push(scene(
                        format!("Step {step}{}", if entry.event.inherited { " (inherited)" } else { "" }),
                        page,
                    ));
                    shown = page;
                }
                (EventKind::ModelReplied { reply, millis, .. }, _) => {
                    let cost = reply.cost_usd.map_or_else(|| "price unknown".into(), |cost| cost.to_string());
                    let (input, output, seconds) = (reply.usage.input, reply.usage.output, *millis as f64 / 1000.0);
                    if let Some(scene) = last_scene(&mut parts, agent) {
                        scene.cost = format!("{input} in, {output} out, {cost}, {seconds:.1} s");
                        scene.remark = if reply.calls.is_empty() { String::new() } else { reply.text.trim().into() };
                    }
                }
                (EventKind::CallRefused { call, reason }, _) => {
                    add(
                        &mut parts,
                        agent,
                        Act {
                            line: call.clone(),
                            decision: "refused".into(),
                            outcome: reason.clone(),
                            ..Act::default()
                        },
                    );
                }
                (EventKind::Proposed { proposal, .. }, _) if !matches!(proposal.subject, Subject::Action { .. }) => {
                    held.insert(proposal.id, proposal.summary.clone());
                }
                (EventKind::Decided { proposal, decision, by }, _) => {
                    if let Some(line) = held.remove(proposal) {
                        let ok = *decision == Decision::Approve;
                        add(&mut parts, agent, Act { line, decision: decided(decision, by), ok, ..Act::default() });
                    }
                }
                (EventKind::TaskStarted { text }, _) => parts.push(said("Task", text)),
                (EventKind::MessageQueued { text } | EventKind::QuestionAnswered { answer: text }, _) => {
                    parts.push(said("You", text))
                }
                (EventKind::Validated { validation }, _) => parts.push(said("Check", &validation.to_string())),
                (EventKind::WorkerHired { goal, .. }, _) => parts.push(said(&format!("To {worker}"), goal)),
                (EventKind::WorkerEnded { status, answer, .. }, _) => {
                    parts.push(said(&format!("From {worker}: {}", word(status)), answer));
                }
                (EventKind::Noted { text }, _) => parts.push(said("Note", text)),
                (EventKind::QuestionAsked { question, .. }, _) => parts.push(said("Question", question)),
                (EventKind::Notice { level: Level::Warning | Level::Error, text }, _) => {
                    parts.push(said("Warning", text))
                }
                (EventKind::Reopened { forked, .. }, _) => parts.push(match forked {
                    Some(point) => said("Forked", &format!("From {}, before its step {}.", point.run, point.step)),
                    None => said("Resumed", &time(entry.event.at)),
                }),
                (EventKind::TaskEnded { status, answer }, _) => {
                    if page != shown {
                        parts.push(scene("Last page".into(), page));
                        shown = page;
                    }
                    parts.push(said(&format!("Result: {}", word(status)), answer));
                }
                _ => {}
            }
        }
        let task =
            journal.kinds().find_map(|kind| if let EventKind::TaskStarted { text } = kind { Some(text) } else { None });
        Self { title: task.cloned().unwrap_or_else(|| journal.name()), facts: facts(journal), parts }
    }
}

fn facts(journal: &Journal) -> Vec<(&'static str, String)> {
    let (mut state, mut own) = (RunState::default(), Totals::default());
    for event in journal.entries.iter().map(|entry| &entry.event) {
        state.apply(event);
        match &event.kind {
            _ if event.inherited => {}
            EventKind::ModelReplied { reply, .. } => own.add(reply),
            EventKind::CallBilled { usage, cost_usd, .. } => own.bill(*usage, *cost_usd),
            _ => {}
        }
    }
    let first = journal.entries.first().map(|entry| &entry.event);
    let facts = [
        ("Run", Some(journal.name())),
        ("Started", first.map(|event| time(event.at))),
        (
            "Start page",
            first
                .and_then(|event| if let EventKind::RunStarted { url, .. } = &event.kind { url.clone() } else { None }),
        ),
        ("Model", state.model),
        ("Status", state.tasks.last().map(|task| task.status.map_or_else(|| "unfinished".into(), word))),
        ("Cost", Some(format!("{} for {} tokens", own.cost, own.usage.total()))),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// Each observation's first screenshot, by the observation's place.
fn pictures(journal: &Journal) -> HashMap<usize, BlobId> {
    let (mut places, mut pictures) = (HashMap::new(), HashMap::new());
    for (at, kind) in journal.kinds().enumerate() {
        match kind {
            EventKind::Observed { id, .. } => drop(places.insert(*id, at)),
            EventKind::ScreenshotTaken { observation, image } => {
                places.get(observation).map(|place| pictures.entry(*place).or_insert_with(|| image.clone()));
            }
            _ => {}
        }
    }
    pictures
}

fn act(stored: &StoredAction, journal: &Journal) -> Act {
    let is_edited = matches!(stored.decision, Some((Decision::Edit { .. }, _)));
    Act {
        line: stored.summary.clone(),
        why: stored.proposed.why.clone(),
        decision: stored
            .decision
            .as_ref()
            .map_or_else(|| "never decided".into(), |(decision, by)| decided(decision, by)),
        instead: is_edited.then(|| stored.action().describe(journal.page_at(stored.before).ok().as_ref())),
        ok: stored.worked(),
        outcome: match &stored.outcome {
            Some(outcome) => format!("{}{}", if outcome.ok { "" } else { "Failed: " }, outcome.text),
            None if stored.was_approved() => "The run ended before its outcome was known.".into(),
            None => String::new(),
        },
    }
}

fn decided(decision: &Decision, by: &Decider) -> String {
    let by = match by {
        Decider::Person => "by you".into(),
        Decider::Plan => "with its plan".into(),
        Decider::Mode => "by the mode".into(),
        Decider::Rule(rule) => format!("by the rule \"{rule}\""),
    };
    match decision {
        Decision::Approve => format!("approved {by}"),
        Decision::Edit { .. } => format!("edited {by}"),
        Decision::Reject { reason: None } => format!("rejected {by}"),
        Decision::Reject { reason: Some(reason) } => format!("rejected {by}: {reason}"),
    }
}

fn add(parts: &mut [Part], agent: u32, act: Act) {
    if let Some(scene) = last_scene(parts, agent) {
        scene.acts.push(act);
    }
}

fn last_scene(parts: &mut [Part], agent: u32) -> Option<&mut Scene> {
    parts.iter_mut().rev().find_map(|part| match part {
        Part::Scene(scene) if scene.agent == agent => Some(scene),
        _ => None,
    })
}

fn word(status: impl serde::Serialize) -> String {
    json!(status).as_str().unwrap_or_default().into()
}

fn time(at: u64) -> String {
    let time = DateTime::from_timestamp_millis(at.try_into().unwrap_or(0)).unwrap_or_default();
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}
