//! What the settings ask of a task's answer: that it fits the user's JSON Schema, and that it is saved to `--output`.

use std::fs;

use super::{Agent, Detail, Ending};
use crate::protocol::{Author, EventKind, Level, Status, printable};

/// How many answers may be sent back in one task.
const MAX_SCHEMA_FAILURES: u32 = 2;

pub fn ask_for_schema(agent: &mut Agent) {
    if let Some(schema) = &agent.settings.schema {
        let text = format!("The answer of `done` must be only JSON that fits this schema: {}", schema.text());
        agent.conversation.say(Author::ForUser, &text);
    }
}

/// How the task ends, or `None` if its answer was sent back and the task goes on.
pub fn check_schema(agent: &mut Agent, ending: Ending) -> Option<Ending> {
    let Some(schema) = agent.settings.schema.as_ref().filter(|_| ending.status == Status::Done) else {
        return Some(ending);
    };
    let problem = match schema.fit(&ending.answer) {
        Ok(json) => return Some(Ending { answer: json, ..ending }),
        Err(mismatch) => format!("does not fit the schema: {mismatch}."),
    };
    if agent.task.schema_failures == MAX_SCHEMA_FAILURES {
        return Some(Ending::new(Status::Failed, format!("The answer {problem}\n\n{}", ending.answer)));
    }
    agent.task.schema_failures += 1;
    agent.task.stall.reset();
    agent.recorder.emit(EventKind::CallRefused { call: "done".into(), reason: format!("The answer {problem}") });
    agent.conversation.skip_rest("the answer came first");
    let advice = format!(
        "that answer was held back, as it {problem} Call `done` again with only JSON that fits {}, or with success \
         false if you lack the facts.",
        schema.text()
    );
    agent.conversation.remark("program", &advice);
    None
}

/// A file that cannot be written turns the ending into an error, which keeps the answer.
pub fn save(agent: &Agent, ending: Ending) -> Ending {
    let Some(path) = &agent.settings.delegation.output else { return ending };
    let (what, text) = match (ending.status, &ending.detail) {
        (Status::Done, _) => ("the answer", &ending.answer),
        (_, Detail::Draft(draft)) => ("the last draft", draft),
        _ => return ending,
    };
    let masked = agent.recorder.secrets().mask(text).into_owned();
    if let Err(error) = fs::write(path, format!("{}\n", printable(masked.trim_end()))) {
        let answer = format!("Could not write {}: {error}.\n\n{}", path.display(), ending.answer);
        return Ending::new(Status::Error, answer);
    }
    agent.recorder.notice(Level::Info, format!("Saved {what} in {}.", path.display()));
    ending
}
