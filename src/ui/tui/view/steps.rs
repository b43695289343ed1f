//! The step log: what was proposed, decided and came of it, with tokens, cost and time.

use ratatui::text::Span;

use crate::{
    protocol::{Decider, Decision, Phase, Subject},
    store::run_state::{ActionRecord, RunState, Step, Worker},
    ui::tui::{
        scroll::Items,
        text::{Row, clip, fit, grouped, paragraph, span},
        theme::{BAD, DUE, GOOD, PLAIN, QUIET},
    },
};

/// Below these widths, tokens share one column, and then the figures go.
const SPLIT_TOKENS: usize = 100;
const FIGURES: usize = 60;

struct Entry<'a> {
    sign: Span<'static>,
    what: &'a str,
    decision: &'a str,
    /// The outcome or the reason.
    detail: &'a str,
    failed: bool,
    /// The rule that decided.
    rule: Option<&'a str>,
}

pub fn items(run: &RunState, width: usize) -> Items<'_> {
    let busy = (run.running_task().is_some() && !run.paused) || run.phase == Phase::Acting;
    let rows = move |index: usize| match run.steps.get(index) {
        Some(step) => rows(run, step, busy && is_current(run, index), width),
        None => vec![Row::styled("No steps yet.", QUIET)],
    };
    Items { count: run.steps.len().max(1), rows: Box::new(rows) }
}

/// Whether it is the step that its agent is at.
fn is_current(run: &RunState, index: usize) -> bool {
    let agent = run.steps[index].agent;
    (agent == 0 || run.crew.worker(agent).is_some_and(Worker::is_running))
        && run.steps[index + 1..].iter().all(|later| later.agent != agent)
}

fn rows(run: &RunState, step: &Step, current: bool, width: usize) -> Vec<Row> {
    let waits = |record: &ActionRecord| run.waiting.iter().any(|waiting| waiting.id == record.proposal.id);
    let mut entries: Vec<_> = step.actions.iter().map(|record| entry(record, step, waits(record), current)).collect();
    entries.extend(step.refused.iter().map(|(what, detail)| Entry {
        sign: span("✗", BAD),
        what,
        decision: "refused",
        detail,
        failed: true,
        rule: None,
    }));
    let handed = |what| Entry { sign: span("→", QUIET), what, decision: "", detail: "", failed: false, rule: None };
    entries.extend(step.handed.iter().map(String::as_str).map(handed));
    if entries.is_empty() {
        let (sign, what) = match (step.totals.steps, current) {
            (0, true) => ("…", "thinking"),
            (0, false) => ("–", "no reply"),
            _ => ("•", "reply in the chat"),
        };
        entries.push(Entry { sign: span(sign, QUIET), what, decision: "", detail: "", failed: false, rule: None });
    }
    let figures = figures(step, width);
    let mut rows = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let number = step.number.filter(|_| index == 0).map(|number| number.to_string()).unwrap_or_default();
        let mut left = vec![span(format!("{number:>3} "), QUIET), entry.sign, " ".into()];
        left.extend((step.agent != 0).then(|| span(format!("w{} ", step.agent), QUIET)));
        left.push(span(entry.what, PLAIN));
        if !entry.failed && !entry.detail.is_empty() {
            left.push(span(format!(" · {}", entry.detail), QUIET));
        }
        let decision = format!("  {:9}", entry.decision);
        let mut row = fit(&left, width.saturating_sub(decision.len() + figures.len()));
        row.push_span(span(decision, if entry.decision == "waiting" { DUE } else { PLAIN }));
        row.push_span(span(if index == 0 { &figures } else { "" }, QUIET));
        rows.push(clip(&row.spans, width));
        rows.extend(entry.rule.iter().flat_map(|rule| paragraph(span("      rule: ", QUIET), rule, QUIET, width)));
        // What went wrong is worth reading whole.
        if entry.failed {
            rows.extend(paragraph("      ".into(), entry.detail, BAD, width));
        }
    }
    rows
}

fn entry<'a>(record: &'a ActionRecord, step: &Step, waiting: bool, current: bool) -> Entry<'a> {
    let (outcome, subject) = (record.outcome.as_ref(), &record.proposal.subject);
    let mut entry = Entry {
        sign: match (outcome, &record.decision) {
            (Some(outcome), _) if outcome.ok => span("✓", GOOD),
            (Some(_), _) | (_, Some((Decision::Reject { .. }, Decider::Rule(_)))) => span("✗", BAD),
            (_, Some((Decision::Reject { .. }, _))) => span("–", BAD),
            (None, Some(_)) if record.proposal.action().is_none() => span("✓", GOOD),
            (None, decision) => span(if waiting || (current && decision.is_some()) { "…" } else { "–" }, QUIET),
        },
        what: &record.summary,
        decision: if waiting { "waiting" } else { "not run" },
        detail: outcome.map_or("", |outcome| &outcome.text),
        failed: outcome.is_some_and(|outcome| !outcome.ok),
        rule: None,
    };
    let Some((decision, by)) = &record.decision else { return entry };
    let has_why = record.proposal.action().is_some_and(|action| action.why.is_some());
    entry.decision = match (decision, by, subject) {
        (Decision::Approve, Decider::Rule(_), _) => "by rule",
        (Decision::Approve, Decider::Mode, _) => "auto",
        (Decision::Approve, Decider::Plan, _) => "with plan",
        (Decision::Approve, _, Subject::Requests { .. }) => "sent",
        (Decision::Approve, _, Subject::Limit { .. }) => "raised",
        (Decision::Approve, ..) if step.number.is_none() && (step.agent == 0 || !has_why) => "by hand",
        (Decision::Approve, ..) => "approved",
        (Decision::Edit { .. }, ..) => "edited",
        (Decision::Reject { .. }, Decider::Rule(_), _) => "denied",
        (Decision::Reject { .. }, _, Subject::Requests { .. }) => "dropped",
        (Decision::Reject { .. }, ..) => "rejected",
    };
    match (decision, by) {
        (_, Decider::Rule(rule)) => entry.rule = Some(rule),
        (Decision::Reject { reason }, _) => {
            (entry.detail, entry.failed) = (reason.as_deref().unwrap_or_default(), false)
        }
        _ => {}
    }
    entry
}

fn figures(step: &Step, width: usize) -> String {
    let usage = step.totals.usage;
    let tokens = match width {
        SPLIT_TOKENS.. => format!("{:>7} in {:>5} out", grouped(usage.input), grouped(usage.output)),
        FIGURES.. => format!("{:>6} tok", grouped(usage.total())),
        _ => return String::new(),
    };
    let mut bill = format!("{tokens} {:>8}", step.totals.cost);
    if step.totals.steps == 0 {
        bill = " ".repeat(bill.len());
    }
    let time = if step.millis == 0 { String::new() } else { format!("{:.1} s", step.millis as f64 / 1000.0) };
    format!("{bill} {time:>6}")
}
