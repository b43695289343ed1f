//! What the model is told of each of its calls. Live and resumed runs word it here, and nothing reads the words back.

use crate::protocol::{Action, CallResult, Outcome};

pub struct CallOutcome {
    pub result: CallResult,
    pub text: String,
}

impl CallOutcome {
    pub fn done(text: impl Into<String>) -> Self {
        Self { result: CallResult::Done, text: text.into() }
    }

    pub fn failed(reason: &str) -> Self {
        Self { result: CallResult::Failed, text: format!("Failed: {reason}") }
    }

    pub fn not_run(because: &str) -> Self {
        Self { result: CallResult::NotRun, text: format!("Not run: {because}.") }
    }

    pub fn rejected(reason: Option<&str>) -> Self {
        match reason {
            None => Self { result: CallResult::Rejected, ..Self::not_run("the user rejected this") },
            Some(reason) => Self {
                result: CallResult::RejectedWithReason,
                text: format!("Not run: the user rejected this, saying: {reason}"),
            },
        }
    }

    pub fn of(outcome: &Outcome) -> Self {
        if outcome.ok { Self::done(&outcome.text) } else { Self::failed(&outcome.text) }
    }

    /// This outcome, as that of `action`, which the user ran in the call's place.
    pub fn after_edit(self, action: &Action) -> Self {
        let text = format!("The user changed this to `{}`, which ran instead.\n{}", action.line(), self.text);
        Self { result: CallResult::Edited, text }
    }

    pub fn with_note(self, note: &str) -> Self {
        Self { text: self.text + note, ..self }
    }
}
