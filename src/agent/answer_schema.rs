//! Holds the answer to the user's JSON Schema: says what is wanted, and sends back what does not fit.

use super::{Agent, ending::Ending, task::TaskState};
use crate::protocol::{Author, EventKind, Status};

/// Answers that may be sent back in one task.
const MAX_RETURNS: u32 = 2;

impl Agent {
    pub(super) fn ask_for_schema(&mut self) {
        if let Some(schema) = &self.settings.schema {
            self.conversation.say(
                Author::ForUser,
                &format!("The answer of `done` must be only JSON that fits this schema: {}", schema.text()),
            );
        }
    }

    /// How the task ends, or `None` if its answer was sent back and it goes on.
    pub(super) fn shape(&mut self, ending: Ending, state: &mut TaskState) -> Option<Ending> {
        let Some(schema) = self.settings.schema.as_ref().filter(|_| ending.status == Status::Done) else {
            return Some(ending);
        };
        let fault = match schema.fit(&ending.answer) {
            Ok(json) => return Some(Ending { answer: json, ..ending }),
            Err(fault) => format!("does not fit the schema: {fault}."),
        };
        if state.schema_failures == MAX_RETURNS {
            return Some(Ending::new(Status::Failed, format!("The answer {fault}\n\n{}", ending.answer)));
        }
        state.schema_failures += 1;
        self.recorder.emit(EventKind::CallRefused { call: "done".into(), reason: format!("The answer {fault}") });
        self.conversation.skip_rest("the answer came first");
        state.stall.forget();
        self.conversation.remark(
            "program",
            &format!(
                "that answer was held back, as it {fault} Call `done` again with only JSON \
             that fits {}, or with success false if you lack the facts.",
                schema.text()
            ),
        );
        None
    }
}
