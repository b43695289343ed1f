//! The task with all that the user has added to it, for the models that see no history: the
//! validator, the classifier, the text writer and a team's members.

use crate::protocol::{EventKind, shorten};

#[derive(Clone, Default)]
pub struct TaskBrief {
    pub task: String,
    additions: Vec<String>,
    previous_task: String,
}

impl TaskBrief {
    /// As it stood after these events of one agent.
    pub fn of<'a>(events: impl Iterator<Item = &'a EventKind>) -> Self {
        let (mut brief, mut asked) = (Self::default(), "");
        for event in events {
            match event {
                EventKind::TaskStarted { text } => brief.begin(text),
                EventKind::TaskReworded { text } => brief.task.clone_from(text),
                EventKind::MessageQueued { text } => brief.add_message(text),
                EventKind::QuestionAsked { question, .. } => asked = question,
                EventKind::QuestionAnswered { answer } if answer != NO_ANSWER => brief.add_answer(asked, answer),
                _ => {}
            }
        }
        brief
    }

    pub fn begin(&mut self, task: &str) {
        *self = Self { previous_task: std::mem::take(&mut self.task), task: task.into(), additions: Vec::new() };
    }

    pub fn add_message(&mut self, text: &str) {
        self.additions.push(format!("The user adds: {text}"));
    }

    pub fn add_answer(&mut self, question: &str, answer: &str) {
        self.additions.push(format!("Asked {:?}, the user answers: {answer}", shorten(question, 300)));
    }

    pub fn text(&self) -> String {
        let previous = (!self.previous_task.is_empty())
            .then(|| format!("(It follows this task, which is over: {})", shorten(&self.previous_task, 300)));
        let lines = [&self.task].into_iter().chain(&self.additions).chain(&previous);
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.task, &mut self.previous_task].into_iter().chain(&mut self.additions)
    }
}

/// What the journal has for the answer to a question that nobody heard.
pub const NO_ANSWER: &str = "(Nobody is there.)";

#[cfg(test)]
mod tests {
    use super::*;

    fn started(text: &str) -> EventKind {
        EventKind::TaskStarted { text: text.into() }
    }

    #[test]
    fn corrections_and_answers_are_found_again_in_the_events() {
        let events = [
            started("Order the blue one."),
            EventKind::MessageQueued { text: "Red.".into() },
            EventKind::QuestionAsked { question: "Size?".into(), secret_for: None },
            EventKind::QuestionAnswered { answer: "Large".into() },
        ];
        let expected = "Order the blue one.\nThe user adds: Red.\nAsked \"Size?\", the user answers: Large";
        assert_eq!(TaskBrief::of(events.iter()).text(), expected);
    }

    #[test]
    fn a_new_task_drops_what_was_added_to_the_last() {
        let events = [started("One."), EventKind::MessageQueued { text: "Red.".into() }, started("Two.")];
        assert_eq!(TaskBrief::of(events.iter()).text(), "Two.\n(It follows this task, which is over: One.)");
    }
}
