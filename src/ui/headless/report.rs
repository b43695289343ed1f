//! The output of a run: JSON lines, the answer, and an exit status.

use std::io::{self, Write};

use serde_json::json;

use super::{Style, progress::print_line};
use crate::{
    protocol::{Event, EventKind, Status, printable},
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

pub struct TaskResult {
    pub status: Status,
    pub answer: String,
    pub sources: Sources,
}

impl TaskResult {
    pub fn error(message: String) -> Self {
        Self { status: Status::Error, answer: message, sources: Sources::default() }
    }

    /// Writes the answer to stdout, and all else to stderr. `has_schema` says that the answer was asked for as JSON.
    pub fn write(&self, style: Style, state: &RunState, has_schema: bool) -> io::Result<()> {
        let Self { status, answer, sources } = self;
        let is_answered = matches!(status, Status::Done | Status::Failed);
        if !is_answered {
            print_line(&format!("{}{answer}", if *status == Status::Error { "error: " } else { "" }));
        }
        let written = match style {
            Style::Json => return write_line(&self.json_line(state, has_schema)),
            // With a schema, stdout holds JSON or nothing.
            _ if *status == Status::Failed && has_schema => {
                print_line(answer);
                Ok(())
            }
            _ if is_answered => write_line(&printable(answer)),
            _ => Ok(()),
        };
        if state.totals.steps > 0 {
            sources.pages.iter().for_each(|source| print_line(&format!("Source: {}", source.line())));
            state.written_files().for_each(|path| print_line(&format!("File: {}", path.display())));
            sources.warning().inspect(|warning| print_line(&format!("warning: {warning}")));
            print_line(&summary(state));
        }
        written
    }

    fn json_line(&self, state: &RunState, has_schema: bool) -> String {
        let usage = state.totals.usage;
        let mut line = json!({
            "type": "result",
            "run": state.run,
            "status": self.status,
            "answer": self.answer,
            "steps": state.totals.steps,
            "usage": {"input": usage.input, "cached": usage.cached, "output": usage.output},
            "cost_usd": state.totals.cost.known(),
            "sources": self.sources.pages,
            "unseen": self.sources.unseen,
            "files": state.written_files().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        });
        if has_schema && self.status == Status::Done {
            line["data"] = serde_json::from_str(&self.answer).unwrap_or_default();
        }
        line.to_string()
    }
}

fn summary(state: &RunState) -> String {
    let totals = state.totals;
    let steps = if totals.steps == 1 { "1 step".into() } else { format!("{} steps", totals.steps) };
    format!("{steps}, {} tokens, {}, run {}", totals.usage.total(), totals.cost, state.run)
}
