//! Saves a task's answer where `--output` says.

use std::fs;

use super::Strategy;
use crate::{
    agent::Agent,
    protocol::{Level, Status, printable},
};

impl Agent {
    /// A team that runs into a limit saves its last draft, which has been paid for. Gives how the task ends.
    pub(in crate::agent) fn save_output(&self, status: Status, answer: String) -> (Status, String) {
        let Some(path) = &self.settings.crew.output else { return (status, answer) };
        let (what, text) = match (status, &self.strategy) {
            (Status::Done, _) => ("the answer", answer.as_str()),
            (Status::Limit, Strategy::Supervisor(team_state)) if let Some(draft) = team_state.draft() => {
                ("the last draft", draft)
            }
            _ => return (status, answer),
        };
        let masked = self.recorder.secrets().mask(text).into_owned();
        match fs::write(path, format!("{}\n", printable(masked.trim_end()))) {
            Ok(()) => {
                self.recorder.notice(Level::Info, format!("Saved {what} in {}.", path.display()));
                (status, answer)
            }
            Err(error) => (Status::Error, format!("Could not write {}: {error}.\n\n{answer}", path.display())),
        }
    }
}
