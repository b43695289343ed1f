//! Asks why a proposal is rejected.

use crossterm::event::{KeyCode, KeyEvent};

use super::{InlinePrompt, PromptOutcome};
use crate::{
    protocol::{Command, ProposalId, Subject},
    ui::tui::{
        context::Context,
        keys::{key_hints, with_back},
        widgets::{InputLine, TextField},
    },
};

pub struct RejectReason {
    proposal: ProposalId,
    field: TextField,
}

impl RejectReason {
    pub fn new(proposal: ProposalId) -> Self {
        Self { proposal, field: TextField::default() }
    }
}

impl InlinePrompt for RejectReason {
    fn view(&self, cx: &Context, width: usize) -> InputLine {
        let is_request = cx.run.due().is_some_and(|proposal| matches!(proposal.subject, Subject::Requests { .. }));
        let hints = with_back(key_hints(&[("Enter", if is_request { "drop" } else { "reject" })]));
        InputLine::new("reason", &self.field, width, hints).or_placeholder("Tell the model why, or just press Enter")
    }

    fn key(&mut self, key: KeyEvent, cx: &mut Context) -> PromptOutcome {
        if key.code != KeyCode::Enter {
            self.field.key(key);
            return PromptOutcome::Stay;
        }
        let reason = Some(self.field.text().trim().to_owned()).filter(|reason| !reason.is_empty());
        cx.send(Command::Reject { proposal: self.proposal, reason });
        PromptOutcome::Close
    }

    fn paste(&mut self, text: &str) {
        self.field.insert_one_line(text);
    }

    fn is_stale(&self, cx: &Context) -> bool {
        !cx.run.is_undecided(self.proposal)
    }

    fn unsent_text(&self, _: &Context) -> Option<String> {
        Some(self.field.text())
    }
}
