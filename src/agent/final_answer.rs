//! What the settings ask of a task's answer: that it fits the user's JSON Schema, and that it is saved to `--output`.

use std::{fs, io};

use super::{Agent, Detail, Ending};
use crate::{
    config::Settings,
    files::{FileFormat, FormatError},
    protocol::{Author, EventKind, Level, Status},
};

/// How many answers may be sent back in one task.
const MAX_SENT_BACK: u32 = 2;

pub fn ask_for_schema(agent: &mut Agent) {
    if let Some(schema) = &agent.settings.schema {
        let text = format!("The answer of `done` must be only JSON that fits this schema: {}", schema.text());
        agent.conversation.say(Author::ForUser, &text);
    }
}

pub fn ask_for_output(agent: &mut Agent) {
    if let Some(path) = &agent.settings.delegation.output {
        let name = path.file_name().unwrap_or_default().display();
        let expected = output_format(&agent.settings).expects();
        let text = match (agent.gate.files().has_written_output(), &agent.settings.schema) {
            (true, _) => {
                format!("The user's result is the file {name}. A script wrote it, and only one can replace it.")
            }
            (false, Some(_)) => format!("The answer of `done` is saved as the file {name}, so give {expected}."),
            (false, None) => format!(
                "The answer of `done` is saved as the file {name}, so give {expected}. If a script writes that file \
                 instead, answer in a sentence."
            ),
        };
        agent.conversation.say(Author::ForUser, &text);
    }
}

/// How the task ends, or `None` if its answer was sent back and the task goes on.
pub fn check(agent: &mut Agent, ending: Ending) -> Option<Ending> {
    if ending.status != Status::Done || agent.gate.files().has_written_output() {
        return Some(ending);
    }
    let fitted = agent.settings.schema.as_ref().map(|schema| (schema.fit(&ending.answer), schema.text()));
    let (problem, wanted) = match (fitted, &agent.settings.delegation.output) {
        (Some((Ok(json), _)), _) => return Some(Ending { answer: json, ..ending }),
        (Some((Err(mismatch), schema)), _) => {
            (format!("does not fit the schema: {mismatch}."), format!("only JSON that fits {schema}"))
        }
        (None, Some(_)) if let Err(error) = content(agent, &ending.answer) => {
            (format!("cannot be saved: {error}."), output_format(&agent.settings).expects().into())
        }
        (None, _) => return Some(ending),
    };
    // A model that was given the browser after a replay could send again what the replay sent.
    let is_final = ending.detail == Detail::Replayed && agent.settings.schema.is_none();
    if is_final || agent.task.answers_sent_back == MAX_SENT_BACK {
        return Some(Ending::new(Status::Failed, format!("The answer {problem}\n\n{}", ending.answer)));
    }
    agent.task.answers_sent_back += 1;
    agent.task.stall.reset();
    agent.recorder.emit(EventKind::CallRefused { call: "done".into(), reason: format!("The answer {problem}") });
    agent.conversation.skip_rest("the answer came first");
    let advice = format!(
        "that answer was held back, as it {problem} Call `done` again with {wanted}, or with success false if you lack \
         the facts."
    );
    agent.conversation.remark("program", &advice);
    None
}

/// A file that cannot be written turns the ending into an error, which keeps the answer.
pub fn save(agent: &Agent, ending: Ending) -> Ending {
    let Some(path) = &agent.settings.delegation.output else { return ending };
    if agent.gate.files().has_written_output() {
        return ending;
    }
    let (what, text) = match (ending.status, &ending.detail) {
        (Status::Done, _) => ("the answer", &ending.answer),
        (_, Detail::Draft(draft)) => ("the last draft", draft),
        _ => return ending,
    };
    if let Err(error) = content(agent, text).map_err(io::Error::other).and_then(|bytes| fs::write(path, bytes)) {
        let answer = format!("Could not write {}: {error}.\n\n{}", path.display(), ending.answer);
        return Ending::new(Status::Error, answer);
    }
    agent.recorder.notice(Level::Info, format!("Saved {what} in {}.", path.display()));
    ending
}

fn content(agent: &Agent, answer: &str) -> Result<Vec<u8>, FormatError> {
    output_format(&agent.settings).encode(&agent.recorder.secrets().mask(answer))
}

/// What the answer must be in order to be saved. A schema says that by itself, whatever the file is called.
pub fn output_format(settings: &Settings) -> FileFormat {
    let by_name = settings.delegation.output.as_deref().and_then(FileFormat::of);
    by_name.filter(|_| settings.schema.is_none()).unwrap_or(FileFormat::Text)
}
