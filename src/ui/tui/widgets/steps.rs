//! The step log: what was proposed, decided and came of it, with tokens, cost and time.

use ratatui::text::Span;

use super::{
    scroll::ScrollItems,
    text::{Row, clip, fit, paragraph, span},
    theme::{BAD, DIM, GOOD, PLAIN, WAITING},
};
use crate::{
    protocol::{Decider, Decision, Phase, Subject, shorten},
    store::run_state::{ActionRecord, RunState, ScriptEntry, ScriptRun, Step, Worker},
    ui::text::{plural, with_commas},
};

/// Below these widths, tokens share one column, and then the figures go.
const MIN_WIDTH_FOR_TOKEN_COLUMNS: usize = 100;
const MIN_WIDTH_FOR_FIGURES: usize = 60;
const MAX_SCRIPT_LINE: usize = 300;

#[derive(Default)]
struct LogEntry<'a> {
    sign: Span<'static>,
    summary: &'a str,
    decision: &'a str,
    /// The outcome or the reason.
    detail: &'a str,
    /// What the page did in answer.
    effects: &'a [String],
    failed: bool,
    /// The rule that decided.
    rule: Option<&'a str>,
    script: Option<&'a ScriptRun>,
}

pub fn items(run: &RunState, width: usize) -> ScrollItems<'_> {
    let busy = (run.running_task().is_some() && !run.paused) || run.phase == Phase::Acting || run.runs_a_script();
    let rows = move |index: usize| match run.steps.get(index) {
        Some(step) => rows(run, step, busy && is_current(run, index), width),
        None => vec![Row::styled("No steps yet.", DIM)],
    };
    ScrollItems { count: run.steps.len().max(1), rows: Box::new(rows) }
}

/// Whether it is the step that its agent is at.
fn is_current(run: &RunState, index: usize) -> bool {
    let agent = run.steps[index].agent;
    (agent == 0 || run.workers.worker(agent).is_some_and(Worker::is_running))
        && run.steps[index + 1..].iter().all(|later| later.agent != agent)
}

fn rows(run: &RunState, step: &Step, current: bool, width: usize) -> Vec<Row> {
    let waits = |record: &ActionRecord| run.is_undecided(record.proposal.id);
    let mut entries: Vec<_> = step.actions.iter().map(|record| entry(record, step, waits(record), current)).collect();
    entries.extend(step.refused.iter().map(|(summary, detail)| LogEntry {
        sign: span("✗", BAD),
        summary,
        decision: "refused",
        detail,
        failed: true,
        ..LogEntry::default()
    }));
    let delegated = |summary| LogEntry { sign: span("→", DIM), summary, ..LogEntry::default() };
    entries.extend(step.delegated.iter().map(String::as_str).map(delegated));
    if entries.is_empty() {
        let (sign, summary) = match (step.totals.steps, current) {
            (0, true) => ("…", "thinking"),
            (0, false) => ("–", "no reply"),
            _ => ("•", "reply in the chat"),
        };
        entries.push(LogEntry { sign: span(sign, DIM), summary, ..LogEntry::default() });
    }
    let figures = figures(step, width);
    let mut rows = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let number = step.number.filter(|_| index == 0).map(|number| number.to_string()).unwrap_or_default();
        let figures = if index == 0 { figures.clone() } else { " ".repeat(figures.len()) };
        let worker = if step.agent == 0 { String::new() } else { format!("w{} ", step.agent) };
        rows.extend(entry.rows([&format!("{number:>3} "), &worker], &figures, width));
        let blank = " ".repeat(if width < MIN_WIDTH_FOR_TOKEN_COLUMNS { 0 } else { figures.len() });
        rows.extend(entry.script.into_iter().flat_map(|script| script_rows(script, run, step, &blank, width)));
    }
    rows
}

impl LogEntry<'_> {
    /// `around_sign` is what stands before its sign, and after.
    fn rows(&self, around_sign: [&str; 2], figures: &str, width: usize) -> Vec<Row> {
        let [before, after] = around_sign.map(|text| span(text, DIM));
        let mut left = vec![before, self.sign.clone(), " ".into(), after, span(self.summary, PLAIN)];
        if !self.failed && !self.detail.is_empty() {
            let effects = self.effects.first().and_then(|first| self.detail.rfind(first.as_str()));
            left.push(span(format!(" · {}", &self.detail[..effects.unwrap_or(self.detail.len())]), DIM));
        }
        let decision = format!("  {:9}", self.decision);
        let mut row = fit(&left, width.saturating_sub(decision.len() + figures.len()));
        row.push_span(span(decision, if self.decision == "waiting" { WAITING } else { PLAIN }));
        row.push_span(span(figures, DIM));
        let mut rows = vec![clip(&row.spans, width)];
        rows.extend(self.rule.iter().flat_map(|rule| paragraph(span("      rule: ", DIM), rule, DIM, width)));
        // What went wrong is worth reading whole.
        if self.failed {
            rows.extend(paragraph("      ".into(), self.detail, BAD, width));
        } else {
            rows.extend(self.effects.iter().flat_map(|effect| paragraph("      ".into(), effect, PLAIN, width)));
        }
        rows
    }
}

/// What the user decided, what failed and what was logged. While the script runs, its latest actions too.
fn script_rows(script: &ScriptRun, run: &RunState, step: &Step, figures: &str, width: usize) -> Vec<Row> {
    let is_running = script.summary.is_none();
    let line = |sign, text: &str, style| paragraph(sign, &shorten(text, MAX_SCRIPT_LINE), style, width);
    let mut rows = Vec::new();
    if script.forgotten > 0 {
        let text = format!("{} in all; the journal has each", plural(script.actions().into(), "action"));
        rows.extend(line(span("      ⋮ ", DIM), &text, DIM));
    }
    for shown in script.entries.iter().filter(|entry| is_running || script.forgotten == 0 || !entry.is_routine()) {
        rows.extend(match shown {
            ScriptEntry::Action(record) => entry(record, step, run.is_undecided(record.proposal.id), is_running).rows(
                ["      ", ""],
                figures,
                width,
            ),
            ScriptEntry::Log(text) => line(span("      │ ", DIM), text, PLAIN),
            ScriptEntry::Failure(text) => line(span("      ✗ ", BAD), &format!("item {text}"), BAD),
        });
    }
    rows
}

fn entry<'a>(record: &'a ActionRecord, step: &Step, waiting: bool, current: bool) -> LogEntry<'a> {
    let outcome = record.outcome.as_ref();
    let subject = &record.proposal.subject;
    let mut entry = LogEntry {
        sign: match (outcome, &record.decision) {
            (Some(outcome), _) if outcome.ok => span("✓", GOOD),
            (Some(_), _) | (_, Some((Decision::Reject { .. }, Decider::Rule(_)))) => span("✗", BAD),
            (_, Some((Decision::Reject { .. }, _))) => span("–", BAD),
            (_, Some((Decision::Preview, _))) => span("–", DIM),
            (None, Some(_)) if record.proposal.action().is_none() => span("✓", GOOD),
            (None, decision) => span(if waiting || (current && decision.is_some()) { "…" } else { "–" }, DIM),
        },
        summary: &record.summary,
        decision: if waiting { "waiting" } else { "not run" },
        detail: outcome.map_or("", |outcome| &outcome.text),
        effects: outcome.map_or(&[], |outcome| &outcome.effects),
        failed: outcome.is_some_and(|outcome| !outcome.ok),
        rule: None,
        script: record.script.as_deref(),
    };
    if let Some(script) = entry.script {
        let why = record.final_action().and_then(|action| action.why.as_deref());
        entry.detail = script.summary.as_deref().or(why).unwrap_or_default();
    }
    let Some((decision, by)) = &record.decision else { return entry };
    let has_why = record.proposal.action().is_some_and(|action| action.why.is_some());
    entry.decision = match (decision, by, subject) {
        (Decision::Approve, Decider::Rule(_), _) => "by rule",
        (Decision::Approve, Decider::Mode, _) => "auto",
        (Decision::Approve, Decider::Plan, _) => "with plan",
        (Decision::Approve, Decider::Earlier(_), _) => "covered",
        (Decision::Approve, _, Subject::Preview { .. }) => "applied",
        (Decision::Approve, _, Subject::Requests { .. }) => "sent",
        (Decision::Approve, _, Subject::Limit { .. }) => "raised",
        (Decision::Approve, ..) if record.proposal.script.is_some() => "approved",
        (Decision::Approve, ..) if step.number.is_none() && (step.agent == 0 || !has_why) => "by hand",
        (Decision::Approve, ..) => "approved",
        (Decision::Edit { .. }, ..) => "edited",
        (Decision::Preview, ..) => "previewed",
        (Decision::Reject { .. }, Decider::Rule(_), _) => "denied",
        (Decision::Reject { .. }, _, Subject::Requests { .. }) => "dropped",
        (Decision::Reject { .. }, ..) => "rejected",
    };
    match (decision, by) {
        (_, Decider::Rule(rule)) => entry.rule = Some(rule),
        (Decision::Reject { reason }, _) => {
            entry.detail = reason.as_deref().unwrap_or_default();
            entry.failed = false;
        }
        _ => {}
    }
    entry
}

fn figures(step: &Step, width: usize) -> String {
    let usage = step.totals.usage;
    let tokens = match width {
        MIN_WIDTH_FOR_TOKEN_COLUMNS.. => {
            format!("{:>7} in {:>5} out", with_commas(usage.input), with_commas(usage.output))
        }
        MIN_WIDTH_FOR_FIGURES.. => format!("{:>6} tok", with_commas(usage.total())),
        _ => return String::new(),
    };
    let mut bill = format!("{tokens} {:>8}", step.totals.cost);
    if step.totals.steps == 0 {
        bill = " ".repeat(bill.len());
    }
    let time = if step.millis == 0 { String::new() } else { format!("{:.1} s", step.millis as f64 / 1000.0) };
    format!("{bill} {time:>6}")
}
