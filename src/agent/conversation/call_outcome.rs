//! What the model is told of each of its calls. Live and resumed runs word it here, and nothing reads the words back.

use crate::{
    gate::Submitted,
    protocol::{Action, CallResult, Decision, Outcome, ToolName},
};

pub struct CallOutcome {
    pub result: CallResult,
    pub text: String,
    /// Why the reply's later calls do not run, if they do not.
    pub skips_rest: Option<&'static str>,
    /// Another page is in front, so only calls that [`may_follow_navigation`] run after it.
    pub navigated: bool,
    /// What the user did about the call. It follows the outcomes in the user's role.
    pub users_words: Option<String>,
}

/// Whether `next` still means what the model meant, on a page that it has not seen. Only a page that was read is left.
pub fn may_follow_navigation(previous: &ToolName, next: &ToolName) -> bool {
    match next {
        ToolName::Read | ToolName::Find | ToolName::Look | ToolName::Wait | ToolName::Note | ToolName::Todo => true,
        ToolName::Navigate => matches!(previous, ToolName::Read | ToolName::Find),
        _ => false,
    }
}

impl CallOutcome {
    pub fn done(text: impl Into<String>) -> Self {
        Self { result: CallResult::Done, text: text.into(), skips_rest: None, navigated: false, users_words: None }
    }

    pub fn failed(reason: &str) -> Self {
        Self { result: CallResult::Failed, ..Self::done(format!("Failed: {reason}")) }
            .skipping("an earlier call failed")
    }

    pub fn not_run(because: &str) -> Self {
        Self { result: CallResult::NotRun, ..Self::done(format!("Not run: {because}.")) }
    }

    /// The reason itself is left to [`super::Conversation::note_reason`].
    pub fn rejected(reason: Option<&str>) -> Self {
        if reason.is_some_and(Decision::withdraws) {
            let because = "the user sent a message first";
            return Self::not_run(because).skipping(because);
        }
        let result = if reason.is_some() { CallResult::RejectedWithReason } else { CallResult::Rejected };
        Self { result, ..Self::done("Not run: the user rejected this.") }.skipping("the user rejected an earlier call")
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
        let text = format!("The user changed this call.\n{}", self.text);
        let users_words = Some(format!("The user changed this to `{}`, which ran instead.", action.line()));
        Self { result: CallResult::Edited, text, users_words, ..self }
    }

    pub fn with_users_words(self, words: String) -> Self {
        Self { users_words: Some(words), ..self }
    }

    pub fn skipping(self, because: &'static str) -> Self {
        Self { skips_rest: Some(because), ..self }
    }

    pub fn with_note(self, note: &str) -> Self {
        Self { text: self.text + note, ..self }
    }
}
