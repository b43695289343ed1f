//! What the approval box says about a script: where in it a proposal comes from, and the further ways to decide.

use unicode_width::UnicodeWidthStr;

use crate::{
    protocol::{Action, Offer, Proposal},
    store::run_state::RunState,
    ui::{
        describe::offer_meaning,
        tui::{
            keys::{ApprovalChoice, BINDINGS, Intent, key_name},
            widgets::{ACCENT, BOLD, DIM, PLAIN, Row, clip, code_rows, hang, paragraph, span},
        },
    },
};

/// The lines on either side of the one that is stepped through.
const CONTEXT_LINES: u32 = 2;
const MAX_ROWS_PER_LINE: usize = 2;

pub fn item_row(proposal: &Proposal, width: usize) -> Option<Row> {
    let item = proposal.script.as_ref()?.item.as_ref()?;
    let number = span(format!("{} of {} · ", item.number, item.of), PLAIN);
    Some(clip(&[span("item ", DIM), number, span(&item.label, BOLD)], width))
}

/// The line that asked for `proposal`, with its neighbours while the user steps through.
pub fn line_rows(proposal: &Proposal, run: &RunState, width: usize) -> Vec<Row> {
    let Some(line) = proposal.script.as_ref().and_then(|place| place.line) else { return Vec::new() };
    let script = run.script_of(run.workers.proposer(proposal.id)).and_then(|(record, _)| record.final_action());
    let around = if proposal.offers.contains(&Offer::ApproveRest) { CONTEXT_LINES } else { 0 };
    let code = script.and_then(Action::script_code).unwrap_or_default();
    // A line may be thousands of characters long, and must not push the proposal out of sight.
    let rows_of = |number: u32| {
        code_rows(code, number..number.saturating_add(1), Some(line), width).into_iter().take(MAX_ROWS_PER_LINE)
    };
    (line.saturating_sub(around)..=line.saturating_add(around)).flat_map(rows_of).collect()
}

/// Each offer with its key, and what it covers.
pub fn offer_rows(proposal: &Proposal, width: usize) -> Vec<Row> {
    let bound = |offer: &Offer| {
        let binding = BINDINGS.iter().find(|it| it.intent == Intent::Decide(ApprovalChoice::Take(*offer)))?;
        Some((key_name(Some(binding.action.key()?)), binding.word, offer_meaning(*offer, proposal)))
    };
    let offers: Vec<_> = proposal.offers.iter().filter_map(bound).collect();
    let column = offers.iter().map(|(_, word, _)| word.width()).max().unwrap_or(0) + 2;
    let rows = offers.into_iter().flat_map(|(key, word, meaning)| {
        let key = span(format!("{key} "), ACCENT.bold());
        let room = width.saturating_sub(key.width());
        hang(key, paragraph(span(format!("{word:column$}"), BOLD), meaning, PLAIN, room))
    });
    rows.collect()
}
