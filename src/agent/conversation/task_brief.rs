//! The task with all that the user has added to it, for the models that see no history: the validator, the classifier,
//! the typist and a team's members.

use super::NO_ANSWER;
use crate::{
    protocol::{EventKind, shorten},
    secrets::Secrets,
};

#[derive(Default)]
pub struct TaskBrief {
    pub task: String,
    /// The latest question that the user was asked.
    pub question: String,
    additions: Vec<String>,
    previous_task: String,
}

impl TaskBrief {
    pub fn apply(&mut self, event: &EventKind) {
        match event {
            EventKind::TaskStarted { text } => {
                *self = Self { previous_task: std::mem::take(&mut self.task), task: text.clone(), ..Self::default() };
            }
            EventKind::TaskReworded { text } => self.task.clone_from(text),
            EventKind::MessageQueued { text } => self.additions.push(format!("The user adds: {text}")),
            EventKind::QuestionAsked { question, .. } => self.question.clone_from(question),
            EventKind::QuestionAnswered { answer } if answer != NO_ANSWER => {
                self.additions.push(format!("Asked {:?}, the user answers: {answer}", shorten(&self.question, 300)));
            }
            _ => {}
        }
    }

    pub fn text(&self) -> String {
        let previous = (!self.previous_task.is_empty())
            .then(|| format!("(It follows this task, which is over: {})", shorten(&self.previous_task, 300)));
        let lines = [&self.task].into_iter().chain(&self.additions).chain(&previous);
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    pub fn mask(&mut self, secrets: &Secrets) {
        let texts = [&mut self.task, &mut self.question, &mut self.previous_task];
        texts.into_iter().chain(&mut self.additions).for_each(|text| secrets.mask_in_place(text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started(text: &str) -> EventKind {
        EventKind::TaskStarted { text: text.into() }
    }

    fn brief(events: &[EventKind]) -> String {
        let mut brief = TaskBrief::default();
        events.iter().for_each(|event| brief.apply(event));
        brief.text()
    }

    #[test]
    fn what_the_user_adds_follows_the_task() {
        let events = [
            started("Order the blue one."),
            EventKind::MessageQueued { text: "Red.".into() },
            EventKind::QuestionAsked { question: "Size?".into(), secret_for: None },
            EventKind::QuestionAnswered { answer: "Large".into() },
        ];
        assert_eq!(
            brief(&events),
            "Order the blue one.\nThe user adds: Red.\nAsked \"Size?\", the user answers: Large"
        );
    }

    #[test]
    fn a_new_task_drops_what_was_added_to_the_last() {
        let events = [started("One."), EventKind::MessageQueued { text: "Red.".into() }, started("Two.")];
        assert_eq!(brief(&events), "Two.\n(It follows this task, which is over: One.)");
    }
}
