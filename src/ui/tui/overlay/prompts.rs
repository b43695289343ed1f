//! The overlays that ask for one line, in the place of the message box.

use crossterm::event::{KeyCode, KeyEvent};

use super::Flow;
use crate::{
    protocol::{Command, Level, ProposalId, Subject, shorten},
    ui::tui::{
        app::{App, Draft, Pane},
        field::Field,
        keys::{self, Intent, Scope, spell},
        scroll::Seek,
        text::{clip, span},
        theme::{ACCENT, PLAIN},
        view::{Prompt, notice},
    },
};

/// Why a proposal is rejected.
pub struct Reason {
    pub proposal: ProposalId,
    pub field: Field,
}

impl Reason {
    pub(super) fn key(&mut self, key: KeyEvent, app: &mut App) -> Flow {
        if key.code != KeyCode::Enter {
            self.field.key(key);
            return Flow::Stay;
        }
        let reason = Some(self.field.text().trim().to_owned()).filter(|reason| !reason.is_empty());
        app.send(Command::Reject { proposal: self.proposal, reason });
        Flow::Close
    }

    pub(super) fn prompt(&self, app: &App, width: usize) -> Prompt {
        let held = app.proposal().is_some_and(|proposal| matches!(proposal.subject, Subject::Requests { .. }));
        Prompt::new(
            "reason",
            &self.field,
            width,
            spell(&[("Enter", if held { "drop" } else { "reject" }), ("Esc", "back")]),
        )
        .or_placeholder("Tell the model why, or just press Enter")
    }
}

/// A search through earlier messages.
#[derive(Default)]
pub struct Recall {
    field: Field,
    /// How many newer matches have been passed.
    skipped: usize,
}

impl Recall {
    pub(super) fn key(&mut self, key: KeyEvent, app: &mut App) -> Flow {
        let found: Vec<_> = app.history.search(&self.field.text()).collect();
        match keys::intent(&[Scope::Message, Scope::Anywhere], key) {
            Some(Intent::SearchHistory | Intent::Recall(..0)) => {
                self.skipped = (self.skipped + 1).min(found.len().saturating_sub(1));
            }
            Some(Intent::Recall(_)) => self.skipped = self.skipped.saturating_sub(1),
            Some(Intent::Send | Intent::NextPane) => {
                if let Some(text) = found.get(self.skipped) {
                    app.draft = Draft::new(text);
                }
                return Flow::Close;
            }
            _ => self.change(|field| field.key(key)),
        }
        Flow::Stay
    }

    pub(super) fn change(&mut self, edit: impl FnOnce(&mut Field)) {
        edit(&mut self.field);
        self.skipped = 0;
    }

    pub(super) fn prompt(&self, app: &App, width: usize) -> Prompt {
        let [take, older] = [Intent::Send, Intent::SearchHistory].map(|intent| keys::label([intent.key()]));
        let hints = spell(&[(&*take, "take"), (&older, "older"), ("Esc", "back")]);
        let mut prompt = Prompt::new("history", &self.field, width, hints);
        prompt.above = match app.history.search(&self.field.text()).nth(self.skipped) {
            Some(text) => vec![clip(&[span("→ ", ACCENT), span(shorten(text, width), PLAIN)], width)],
            None => notice(Level::Info, "No earlier message matches.", width),
        };
        prompt
    }
}

/// A search through a pane. The pane carries it out when it is next drawn.
pub struct Search {
    pub pane: Pane,
    pub field: Field,
    pub seek: Option<Seek>,
    pub missing: bool,
}

impl Search {
    pub fn new(pane: Pane) -> Self {
        Self { pane, field: Field::default(), seek: None, missing: false }
    }

    pub(super) fn key(&mut self, key: KeyEvent) -> Flow {
        match key.code {
            KeyCode::Enter | KeyCode::Down => self.seek = Some(Seek::Next),
            KeyCode::Up => self.seek = Some(Seek::Previous),
            _ => self.change(|field| field.key(key)),
        }
        Flow::Stay
    }

    pub(super) fn change(&mut self, edit: impl FnOnce(&mut Field)) {
        edit(&mut self.field);
        self.seek = Some(Seek::Nearest);
    }

    pub(super) fn prompt(&self, width: usize) -> Prompt {
        Prompt::new("search", &self.field, width, spell(&[("Enter", "next"), ("Up", "previous"), ("Esc", "close")]))
    }
}
