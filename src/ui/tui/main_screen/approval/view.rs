//! The waiting proposal: all that it would do, why it asks, and the plan around it.

use ratatui::{Frame, layout::Rect, text::Span};

use super::{Approval, KeyTarget, cause_of_requests, index_in_plan, is_offered, requests, rule_offer, step_of};
use crate::{
    protocol::{Action, Candidate, Decision, Proposal, Subject},
    store::run_state::RunState,
    ui::{
        text::plural,
        tui::{
            context::Context,
            keys::{ApprovalChoice, Intent, KeyScope, hints_for, hints_of, key_for, with_back},
            widgets::{
                ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, Row, ScrollItems, ScrollMove, WAITING, WARNING, clip, draw_box,
                draw_rows, paragraph, span, text_rows,
            },
        },
    },
};

const SHORT_ACTION_ROWS: usize = 3;

impl Approval {
    pub fn rows(&self, target: KeyTarget, cx: &Context, width: usize) -> Vec<Row> {
        let Some(proposal) = cx.run.due() else { return Vec::new() };
        if self.is_offering_rules() {
            return rule_offer::rows(proposal, width);
        }
        let changed = proposal.changed.iter().map(|change| format!("Nothing ran, since the page changed: {change}"));
        let mut rows: Vec<_> = changed.flat_map(|text| paragraph(span("! ", WARNING), &text, BOLD, width)).collect();
        match &proposal.subject {
            Subject::Action { action, .. } => {
                rows.extend(action_rows(proposal, width));
                rows.extend(
                    action.why.iter().flat_map(|why| paragraph(span("why  ", DIM), why, PLAIN.italic(), width)),
                );
                // A line that is being edited needs the room more.
                if target != KeyTarget::Overlay {
                    rows.extend(candidates(&proposal.candidates, width));
                    rows.extend(index_in_plan(&cx.run).into_iter().flat_map(|current| plan(&cx.run, current, width)));
                    rows.extend(proposal.form.iter().flat_map(|form| requests::form(form, width)));
                }
            }
            Subject::Requests { requests } => {
                // In guarded mode that action ran unasked, so this is the first that the user hears of it.
                let cause = cause_of_requests(&cx.run);
                rows.extend(cause.map(|cause| clip(&[span("from ", DIM), span(&cause.summary, PLAIN)], width)));
                rows.extend(risks(proposal, width));
                rows.extend(requests::rows(requests, width));
            }
            Subject::Preview { rows: items } => {
                items.iter().for_each(|item| rows.extend(requests::rows(&item.requests, width)));
            }
            Subject::Limit { .. } => rows.extend(text_rows(&proposal.summary, BOLD, width)),
        }
        rows
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, rows: &[Row], target: KeyTarget, cx: &Context) {
        self.area = area;
        // Only a proposal that can be seen arms.
        self.arming.show(self.proposal.filter(|_| area.height > 2 && !cx.is_covered), cx.now);
        let in_view = self.scroll.window(&ScrollItems::of(rows), area.height.saturating_sub(2).into());
        let Some(proposal) = cx.run.due() else { return };
        let border = if self.is_armed(target, cx) { WAITING } else { DIM };
        let inside = draw_box(frame, area, border, &self.title(proposal, &cx.run), &self.hints(target, cx));
        draw_rows(frame, inside, in_view);
    }

    fn title(&self, proposal: &Proposal, run: &RunState) -> Vec<Span<'static>> {
        let worker =
            run.workers.worker(run.workers.shown).filter(|_| !matches!(proposal.subject, Subject::Limit { .. }));
        let mut title = Vec::from_iter(worker.map(|worker| span(format!("{} · ", worker.name), WAITING)));
        if self.is_offering_rules() {
            title.push(span("Approve, and stop asking?", WAITING.bold()));
        } else {
            title.push(span(heading(proposal, run), WAITING.bold()));
            title.extend(index_in_plan(run).map(|index| span(format!(" · {} of {}", index + 1, run.plan.len()), DIM)));
        }
        if run.waiting.len() > 1 {
            title.push(span(format!(" · {} more waiting", run.waiting.len() - 1), DIM));
        }
        if self.scroll.more_below {
            title.push(span(" · not all shown: ", BAD));
            title.extend(hints_for(&[Intent::Scroll(ScrollMove::Pages(1))]));
        } else if self.scroll.more_above {
            title.push(span(" · ↑", DIM));
        }
        title
    }

    /// The decision keys, or why they do not work just now.
    fn hints(&self, target: KeyTarget, cx: &Context) -> Vec<Span<'static>> {
        let note = |text: &str| vec![span(text, DIM)];
        let approving = |text: &str| vec![span(format!("✓ {text}…"), GOOD.bold())];
        match (target, self.arming.pending().filter(|choice| choice.is_final())) {
            (KeyTarget::Overlay, _) => Vec::new(),
            (_, Some(ApprovalChoice::Decline)) => note("ending…"),
            (_, Some(ApprovalChoice::ApproveRest)) => approving("approving the plan"),
            (_, Some(ApprovalChoice::Candidate(number))) => approving(&format!("picking {number}")),
            (_, Some(_)) => approving("approving"),
            (KeyTarget::EmptyMessageBox, None) => note(&format!("to decide, press {} or Tab", key_for(Intent::Send))),
            (KeyTarget::Draft, None) => note("to decide, send or clear your message, or press Tab"),
            (KeyTarget::Approval, None) if !self.is_armed(target, cx) => note("one moment…"),
            (KeyTarget::Approval, None) => {
                let bindings = self.key_scope(&cx.run).into_iter().flat_map(KeyScope::bindings);
                let offered = bindings.filter(|it| matches!(it.intent, Intent::Decide(c) if is_offered(c, &cx.run)));
                if self.is_offering_rules() { with_back(hints_of(offered)) } else { hints_of(offered) }
            }
        }
    }
}

/// The action, where it acts, and why the user is asked.
fn action_rows(proposal: &Proposal, width: usize) -> Vec<Row> {
    let action = text_rows(&proposal.summary, BOLD, width);
    let mut place = Vec::new();
    place.extend((!proposal.site.is_empty()).then(|| format!("on {}", proposal.site)));
    if let Some(element) = proposal.element() {
        place.extend(element.href.as_ref().map(|href| format!("to {href}")));
        place.extend((!element.context.is_empty()).then(|| format!("in \"{}\"", element.context)));
    }
    let mut facts = Vec::new();
    if !place.is_empty() {
        facts = text_rows(&place.join(" · ").replace('\n', " "), PLAIN, width);
    }
    facts.extend(risks(proposal, width));
    // A long text must not push the site and the risk out of sight.
    if action.len() > SHORT_ACTION_ROWS { [facts, action] } else { [action, facts] }.concat()
}

fn risks(proposal: &Proposal, width: usize) -> Vec<Row> {
    if proposal.reasons.is_empty() {
        return Vec::new();
    }
    paragraph(span("risk ", WAITING), &proposal.reasons.join(" · ").replace('\n', " "), PLAIN, width)
}

/// A digit runs one from here, so none but the first, which stands above in full, is cut.
fn candidates(candidates: &[Candidate], width: usize) -> Vec<Row> {
    let row = |(number, candidate): (usize, &Candidate)| {
        let lead = span(format!("{number} {:>4} ", candidate.share()), ACCENT);
        match number {
            1 => vec![clip(&[lead, span(&candidate.summary, PLAIN)], width)],
            _ => paragraph(lead, &candidate.summary, DIM, width),
        }
    };
    (1..).zip(candidates).flat_map(row).collect()
}

fn plan(run: &RunState, current: usize, width: usize) -> Vec<Row> {
    let records = run.current_step().map(|step| step.planned()).unwrap_or_default();
    let row = |(index, action): (usize, &Action)| {
        let record = records.get(index);
        let sign = match record.map(|record| (&record.decision, &record.outcome)) {
            _ if index == current => span("▶ ", WAITING),
            Some((Some((Decision::Reject { .. }, _)), _)) => span("– ", BAD),
            Some((_, Some(outcome))) if !outcome.ok => span("✗ ", BAD),
            Some(_) => span("✓ ", GOOD),
            None => span("· ", DIM),
        };
        let what = record.map_or_else(|| action.describe(run.page.as_deref()), |record| record.summary.clone());
        let lead = span(if index == 0 { "plan " } else { "     " }, DIM);
        // What is still to come can be approved from here, so none of it is cut.
        if index > current {
            return paragraph(span(format!("{lead}{sign}"), DIM), &what, DIM, width);
        }
        vec![clip(&[lead, sign, span(what, if index == current { PLAIN } else { DIM })], width)]
    };
    run.plan.iter().enumerate().flat_map(row).collect()
}

fn heading(proposal: &Proposal, run: &RunState) -> String {
    match &proposal.subject {
        Subject::Action { .. } => match step_of(proposal, run).and_then(|step| step.number) {
            Some(number) => format!("Step {number} wants to"),
            None => "The agent wants to".into(),
        },
        Subject::Preview { .. } => format!("The script wants to {}", proposal.summary),
        Subject::Requests { requests } if requests.iter().all(|request| request.download.is_some()) => {
            format!("The page wants to save {}", plural(requests.len() as u64, "file"))
        }
        Subject::Requests { requests } => {
            format!("The page wants to send {}", plural(requests.len() as u64, "request"))
        }
        Subject::Limit { .. } => "The task is at its limit".into(),
    }
}
