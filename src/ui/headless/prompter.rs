//! Puts one prompt at a time to the user at a plain terminal.

use std::io::{self, Write};

use super::{
    input::Stdin,
    progress::{self, print_line},
    prompt::LinePrompt,
};
use crate::{
    platform::EchoOff,
    protocol::{ProposalId, printable},
    store::run_state::RunState,
};

#[derive(Default)]
pub struct Prompter {
    pub stdin: Stdin,
    /// The prompt that the next line answers.
    pub open: Option<LinePrompt>,
    /// Present while the prompt is for a secret.
    echo_off: Option<EchoOff>,
    /// The proposal that was last shown in full.
    shown: Option<ProposalId>,
}

impl Prompter {
    pub fn open_proposal(&self) -> Option<ProposalId> {
        Some(self.open.as_ref()?.proposal()?.id)
    }

    pub fn ask(&mut self, prompt: LinePrompt, state: &RunState) {
        if let Some(proposal) = prompt.proposal().filter(|proposal| self.shown != Some(proposal.id)) {
            progress::show_proposal(proposal, state);
        }
        self.shown = prompt.proposal().map(|proposal| proposal.id);
        self.echo_off = None;
        if let LinePrompt::Secret(_) = prompt {
            let warn = |cause: &_| print_line(&format!("warning: The secret will show: {cause}."));
            self.echo_off = EchoOff::new().inspect_err(warn).ok();
        }
        self.stdin.read_fresh_line();
        let _ = write!(io::stderr(), "{}", printable(&prompt.text(state)));
        self.open = Some(prompt);
    }

    /// Says, once for each proposal, that it is to be decided from another terminal.
    pub fn announce(&mut self, prompt: &LinePrompt, state: &RunState) {
        if let Some(proposal) = prompt.proposal() {
            if self.shown.replace(proposal.id) == Some(proposal.id) {
                return;
            }
            progress::show_details(proposal, state, Vec::new());
        }
        print_line(&format!("    waiting for you: webagent-tui attach {}", state.run));
    }

    /// Turns the terminal's echo back on once no secret is asked for.
    pub fn restore_echo(&mut self) {
        self.echo_off.take_if(|_| !matches!(self.open, Some(LinePrompt::Secret(_))));
    }
}
