//! What the model is told of each of its calls. Live and resumed runs word it here, and nothing reads the words back.

use crate::{
    gate::Submitted,
    protocol::{Action, CallResult, Outcome, ToolName},
};

pub struct CallOutcome {
    pub result: CallResult,
    pub text: String,
    /// Why the reply's later calls do not run, if they do not.
    pub skips_rest: Option<&'static str>,
    /// Another page is in front, so only calls that [`may_follow_navigation`] run after it.
    pub navigated: bool,
}

/// Whether `next` still means what the model meant, on a page that it has not seen. Only a page that was read is left.
pub fn may_follow_navigation(previous: &ToolName, next: &ToolName) -> bool {
    match next {
        ToolName::Read | ToolName::Find | ToolName::Look | ToolName::Wait | ToolName::Note => true,
        ToolName::Navigate => matches!(previous, ToolName::Read | ToolName::Find),
        _ => false,
    }
}

impl CallOutcome {
    pub fn done(text: impl Into<String>) -> Self {
        Self { result: CallResult::Done, text: text.into(), skips_rest: None, navigated: false }
    }

    pub fn failed(reason: &str) -> Self {
        Self {
            result: CallResult::Failed,
            text: format!("Failed: {reason}"),
            skips_rest: Some("an earlier call failed"),
            navigated: false,
        }
    }

    pub fn not_run(because: &str) -> Self {
        Self { result: CallResult::NotRun, text: format!("Not run: {because}."), skips_rest: None, navigated: false }
    }

    pub fn rejected(reason: Option<&str>) -> Self {
        let (result, text) = match reason {
            None => (CallResult::Rejected, "Not run: the user rejected this.".into()),
            Some(reason) => {
                (CallResult::RejectedWithReason, format!("Not run: the user rejected this, saying: {reason}"))
            }
        };
        Self { result, text, skips_rest: Some("the user rejected an earlier call"), navigated: false }
    }

    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome { ok: false, text, .. } => Self::failed(text),
            Outcome { navigated, text, .. } => Self { navigated: *navigated, ..Self::done(text) },
        }
    }

    pub fn of_submitted(submitted: &Submitted) -> Self {
        match submitted {
            Submitted::Ran(outcome) => Self::of(outcome),
            Submitted::Edited(action, outcome) => Self::of(outcome).after_edit(action),
            Submitted::Refused(reason) => Self::failed(&reason.to_string()),
            Submitted::Rejected(reason) => Self::rejected(reason.as_deref()),
        }
    }

    /// This outcome, as that of `action`, which the user ran in the call's place.
    pub fn after_edit(self, action: &Action) -> Self {
        let text = format!("The user changed this to `{}`, which ran instead.\n{}", action.line(), self.text);
        Self { result: CallResult::Edited, text, ..self }
    }

    pub fn skipping(self, because: &'static str) -> Self {
        Self { skips_rest: Some(because), ..self }
    }

    pub fn with_note(self, note: &str) -> Self {
        Self { text: self.text + note, ..self }
    }
}
