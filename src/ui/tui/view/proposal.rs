//! The waiting proposal: all that it would do, why it asks, and the plan around it.

use std::time::Instant;

use ratatui::{Frame, text::Span};

use super::{
    chrome::{boxed, put},
    requests, rules,
};
use crate::{
    protocol::{Action, Candidate, Decision, Proposal, Subject},
    store::run_state::RunState,
    ui::tui::{
        app::{App, Focus},
        keys::{Choice, Intent, hints, hints_of, key_for, or_back},
        scroll::{Items, Move},
        text::{Row, clip, counted, paragraph, span},
        theme::{ACCENT, BAD, DUE, GOOD, PLAIN, QUIET, STRONG, WARNING},
    },
};

/// In rows.
const SHORT_ACTION: usize = 3;

pub fn rows(app: &App, width: usize) -> Vec<Row> {
    let Some(proposal) = app.proposal() else { return Vec::new() };
    if app.allowing.is_some() {
        return rules::rows(proposal, width);
    }
    let changed = proposal.changed.iter().map(|change| format!("Nothing ran, since the page changed: {change}"));
    let mut rows: Vec<_> = changed.flat_map(|text| paragraph(span("! ", WARNING), &text, STRONG, width)).collect();
    match &proposal.subject {
        Subject::Action { action, .. } => {
            rows.extend(act(proposal, width));
            rows.extend(action.why.iter().flat_map(|why| paragraph(span("why  ", QUIET), why, PLAIN.italic(), width)));
            // A line that is being edited needs the room more.
            if app.overlays.is_empty() {
                rows.extend(candidates(&proposal.candidates, width));
            }
            if let Some(current) = app.place_in_plan().filter(|_| app.overlays.is_empty()) {
                rows.extend(plan(&app.run, current, width));
            }
            if let Some(form) = proposal.form.as_ref().filter(|_| app.overlays.is_empty()) {
                rows.extend(requests::form(form, width));
            }
        }
        Subject::Requests { requests } => {
            {
                // In guarded mode that action ran unasked, so this is the first that the user hears of it.
                rows.extend(app.cause().map(|cause| clip(&[span("from ", QUIET), span(&cause.summary, PLAIN)], width)));
                rows.extend([risks(proposal, width), requests::rows(requests, width)].concat());
            }
        }
        Subject::Limit { .. } => rows.extend(paragraph("".into(), &proposal.summary, STRONG, width)),
    }
    rows
}

/// The action, where it acts, and why the user is asked.
fn act(proposal: &Proposal, width: usize) -> Vec<Row> {
    let action = paragraph("".into(), &proposal.summary, STRONG, width);
    let mut place = Vec::new();
    place.extend((!proposal.site.is_empty()).then(|| format!("on {}", proposal.site)));
    if let Some(element) = proposal.element() {
        place.extend(element.href.as_ref().map(|href| format!("to {href}")));
        place.extend((!element.context.is_empty()).then(|| format!("in \"{}\"", element.context)));
    }
    let mut facts = Vec::new();
    if !place.is_empty() {
        facts = paragraph("".into(), &place.join(" · ").replace('\n', " "), PLAIN, width);
    }
    facts.extend(risks(proposal, width));
    // A long text must not push the site and the risk out of sight.
    if action.len() > SHORT_ACTION { [facts, action] } else { [action, facts] }.concat()
}

fn risks(proposal: &Proposal, width: usize) -> Vec<Row> {
    if proposal.reasons.is_empty() {
        return Vec::new();
    }
    paragraph(span("risk ", DUE), &proposal.reasons.join(" · ").replace('\n', " "), PLAIN, width)
}

/// A digit runs one from here, so none but the first, which stands above in full, is cut.
fn candidates(candidates: &[Candidate], width: usize) -> Vec<Row> {
    let row = |(number, candidate): (usize, &Candidate)| {
        let lead = span(format!("{number} {:>4} ", candidate.share()), ACCENT);
        match number {
            1 => vec![clip(&[lead, span(&candidate.summary, PLAIN)], width)],
            _ => paragraph(lead, &candidate.summary, QUIET, width),
        }
    };
    (1..).zip(candidates).flat_map(row).collect()
}

fn plan(run: &RunState, current: usize, width: usize) -> Vec<Row> {
    let records = run.current_step().map(|step| step.planned()).unwrap_or_default();
    let row = |(index, action): (usize, &Action)| {
        let record = records.get(index);
        let sign = match record.map(|record| (&record.decision, &record.outcome)) {
            _ if index == current => span("▶ ", DUE),
            Some((Some((Decision::Reject { .. }, _)), _)) => span("– ", BAD),
            Some((_, Some(outcome))) if !outcome.ok => span("✗ ", BAD),
            Some(_) => span("✓ ", GOOD),
            None => span("· ", QUIET),
        };
        let what = record.map_or_else(|| action.describe(run.page.as_deref()), |record| record.summary.clone());
        let lead = span(if index == 0 { "plan " } else { "     " }, QUIET);
        // What is still to come can be approved from here, so none of it is cut.
        if index > current {
            return paragraph(span(format!("{lead}{sign}"), QUIET), &what, QUIET, width);
        }
        vec![clip(&[lead, sign, span(what, if index == current { PLAIN } else { QUIET })], width)]
    };
    run.plan.iter().enumerate().flat_map(row).collect()
}

pub fn draw(app: &mut App, frame: &mut Frame, rows: &[Row], now: Instant) {
    let area = app.areas.proposal;
    let items = Items { count: rows.len(), rows: Box::new(|index| vec![rows[index].clone()]) };
    let shown = app.proposal_scroll.window(&items, area.height.saturating_sub(2).into());
    let Some(proposal) = app.proposal() else { return };

    let worker = app.run.crew.worker(app.run.crew.shown).filter(|_| !matches!(proposal.subject, Subject::Limit { .. }));
    let mut title = Vec::from_iter(worker.map(|worker| span(format!("{} · ", worker.name), DUE)));
    title.push(span(heading(app, proposal), DUE.bold()));
    if let Some(index) = app.place_in_plan().filter(|_| app.allowing.is_none()) {
        title.push(span(format!(" · {} of {}", index + 1, app.run.plan.len()), QUIET));
    }
    if app.run.waiting.len() > 1 {
        title.push(span(format!(" · {} more waiting", app.run.waiting.len() - 1), QUIET));
    }
    if app.proposal_scroll.more_below {
        title.push(span(" · not all shown: ", BAD));
        title.extend(hints(&[Intent::Scroll(Move::Pages(1))]));
    } else if app.proposal_scroll.more_above {
        title.push(span(" · ↑", QUIET));
    }
    let border = if app.is_armed(now) { DUE } else { QUIET };
    let inside = boxed(frame, area, border, &title, &keys(app, now));
    put(frame, inside, shown);
}

fn heading(app: &App, proposal: &Proposal) -> String {
    match &proposal.subject {
        _ if app.allowing.is_some() => "Approve, and stop asking?".into(),
        Subject::Action { .. } => {
            let step = app.run.steps.iter().rfind(|step| step.actions.iter().any(|it| it.proposal.id == proposal.id));
            step.and_then(|step| step.number).map_or("The agent wants to".into(), |n| format!("Step {n} wants to"))
        }
        Subject::Requests { requests } if requests.iter().all(|request| request.download.is_some()) => {
            format!("The page wants to save {}", counted(requests.len() as u64, "file"))
        }
        Subject::Requests { requests } => {
            format!("The page wants to send {}", counted(requests.len() as u64, "request"))
        }
        Subject::Limit { .. } => "The task is at its limit".into(),
    }
}

/// The decision keys, or why they do not work just now.
fn keys(app: &App, now: Instant) -> Vec<Span<'static>> {
    let wait = |text: &str| vec![span(text, QUIET)];
    match (app.listening(), app.arming.pending().filter(|choice| choice.is_final())) {
        _ if !app.overlays.is_empty() => Vec::new(),
        (_, Some(Choice::Decline)) => wait("ending…"),
        (_, Some(Choice::ApproveRest)) => vec![span("✓ approving the plan…", GOOD.bold())],
        (_, Some(Choice::Candidate(number))) => vec![span(format!("✓ picking {number}…"), GOOD.bold())],
        (_, Some(_)) => vec![span("✓ approving…", GOOD.bold())],
        (Some(_), _) if !app.is_armed(now) => wait("one moment…"),
        (Some(_), _) if app.allowing.is_some() => or_back(hints_of(app.decision_keys())),
        (Some(_), _) => hints_of(app.decision_keys()),
        _ if app.focus == Focus::MessageOnly && app.draft.field.is_empty() => {
            wait(&format!("to decide, press {} or Tab", key_for(Intent::Send)))
        }
        _ => wait("to decide, send or clear your message, or press Tab"),
    }
}
