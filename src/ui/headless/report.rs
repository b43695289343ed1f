//! What a run leaves for whoever started it: JSON lines, advice, and an exit status.

use std::io::{self, Write};

use serde_json::json;

use crate::{
    protocol::{Event, EventKind, FoundModel, Status},
    store::run_state::{RunState, Sources},
};

/// The process's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Limit = 3,
    Error = 4,
    Interrupted = 130,
}

impl From<Status> for Code {
    fn from(status: Status) -> Self {
        match status {
            Status::Done => Self::Done,
            Status::Failed | Status::Stalled => Self::Failed,
            Status::Limit => Self::Limit,
            Status::Error => Self::Error,
            Status::Interrupted => Self::Interrupted,
        }
    }
}

pub fn write_line(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// An observation also carries its page text, which a reader could not easily render.
pub fn event_line(event: &Event) -> String {
    let mut line = json!(event);
    if let EventKind::Observed { page, .. } = &event.kind {
        line["text"] = page.text().into();
    }
    line.to_string()
}

pub fn result_line(state: &RunState, status: Status, answer: &str, sources: &Sources, has_schema: bool) -> String {
    let (totals, usage) = (state.totals, state.totals.usage);
    let mut line = json!({
        "type": "result",
        "run": state.run,
        "status": status,
        "answer": answer,
        "steps": totals.steps,
        "usage": {"input": usage.input, "cached": usage.cached, "output": usage.output},
        "cost_usd": totals.cost.known(),
        "sources": sources.pages,
        "unseen": sources.unseen,
    });
    if has_schema && status == Status::Done {
        line["data"] = serde_json::from_str(answer).unwrap_or_default();
    }
    line.to_string()
}

pub fn summary(state: &RunState) -> String {
    let totals = state.totals;
    let steps = if totals.steps == 1 { "1 step".into() } else { format!("{} steps", totals.steps) };
    format!("{steps}, {} tokens, {}, run {}", totals.usage.total(), totals.cost, state.run)
}

/// The ways to get a model, for a run that has none.
pub fn advice(found: &[FoundModel], problem: Option<&str>) -> String {
    let mut lines = Vec::from_iter(problem.map(str::to_owned));
    lines.push("There is no model. Any of these gives you one:".into());
    for FoundModel { server, model, .. } in found {
        lines.push(format!("  {server} is running: add --model {model}"));
    }
    lines.push("  Set OPENAI_API_KEY, with OPENAI_BASE_URL for a provider other than OpenAI".into());
    lines.push("  Add --model local to run a small model on this machine with Ollama".into());
    lines.push("  Open the app, `webagent-tui`, and choose there".into());
    lines.join("\n")
}

pub fn unconfirmed(question: &str) -> String {
    format!("Nobody is there to answer \"{question}\" Run this once on a terminal.")
}

pub fn gigabytes(bytes: u64) -> String {
    format!("{:.1} GB", bytes as f64 / 1e9)
}
