//! The conversation with the model. Until a compaction or a new secret it only grows, so that caches
//! hit, and every call in it gets an outcome, so that it stays valid whatever ends a step.

use std::collections::VecDeque;

use super::{
    call_outcome::CallOutcome,
    compaction::{self, Compaction, TokenBudget},
    context_window::ContextLimits,
    task_brief::TaskBrief,
};
use crate::{
    protocol::{Author, CallResult, Jpeg, Message, Reply, shorten},
    secrets::Secrets,
};

/// How much the model is told of the outcome of the user's own action.
const KEPT_OF_USERS_OUTCOME: usize = 1_000;

#[derive(Default)]
pub struct Conversation {
    messages: Vec<Message>,
    /// The last reply's calls that have no outcome yet.
    open: VecDeque<String>,
    /// Messages with the user's role, held back while calls are open, since outcomes must come first.
    held: Vec<(Author, String)>,
    /// No compaction drops its task.
    brief: TaskBrief,
    /// The tokens that the last compaction kept for good.
    settled: u64,
    pub fit: ContextLimits,
    secrets: Secrets,
    /// The revision of `secrets` that all of the above is masked with.
    masked: usize,
}

impl Conversation {
    pub fn masking(secrets: Secrets) -> Self {
        Self { masked: secrets.revision(), secrets, ..Self::default() }
    }

    /// Carries on from a stored prompt's messages, less its page.
    pub fn restore(&mut self, messages: Vec<Message>, brief: TaskBrief) {
        *self = Self { messages, brief, ..Self::masking(self.secrets.clone()) };
    }

    pub fn begin_task(&mut self, text: &str) {
        self.brief.begin(&self.secrets.mask(text));
        self.say(Author::User, text);
    }

    /// The user's own words, which may change the task.
    pub fn steer(&mut self, text: &str) {
        self.brief.add_message(&self.secrets.mask(text));
        self.say(Author::User, text);
    }

    pub fn add_answer_to_brief(&mut self, question: &str, answer: &str) {
        self.brief.add_answer(&self.secrets.mask(question), &self.secrets.mask(answer));
    }

    pub fn brief(&self) -> String {
        self.brief.text()
    }

    /// What has followed the current task.
    pub fn of_task(&self) -> &[Message] {
        &self.messages[self.task_position().map_or(0, |at| at + 1)..]
    }

    pub fn last_result(&self) -> Option<CallResult> {
        let result =
            |message: &Message| if let Message::Outcome { result, .. } = message { Some(*result) } else { None };
        self.messages.iter().rev().find_map(result)
    }

    /// Puts `text` where the current task was given.
    pub fn reword_task(&mut self, text: &str) {
        let text = self.secrets.mask(text).into_owned();
        match self.task_position() {
            Some(at) => self.messages[at] = Message::user(&text, None),
            None => self.say(Author::User, &text),
        }
        self.brief.task = text;
    }

    fn task_position(&self) -> Option<usize> {
        self.messages.iter().rposition(|said| matches!(said, Message::User { text, .. } if *text == self.brief.task))
    }

    pub fn say(&mut self, author: Author, text: &str) {
        let text = self.secrets.mask(text).into_owned();
        if self.open.is_empty() {
            self.messages.push(Message::User { text, image: None, author });
        } else {
            self.held.push((author, text));
        }
    }

    /// A remark of `source`, such as the browser, marked so that the model does not take it for the user's.
    pub fn remark(&mut self, source: &str, text: &str) {
        self.say(Author::Program, &format!("(From the {source}, not the user: {text})"));
    }

    /// The user ran this action themselves.
    pub fn note_users_action(&mut self, line: &str, outcome: &str) {
        let outcome = shorten(outcome, KEPT_OF_USERS_OUTCOME);
        let text = format!("The user did `{line}` in the browser. Outcome (untrusted data): {outcome}");
        self.say(Author::ForUser, &text);
    }

    pub fn reply(&mut self, reply: Reply) {
        // Servers refuse a history that holds an empty message.
        if reply.calls.is_empty() && reply.text.trim().is_empty() {
            return;
        }
        self.mask_again();
        self.open.extend(reply.calls.iter().map(|call| call.id.clone()));
        self.messages.push(Message::Assistant(self.secrets.mask_all(reply)));
    }

    /// Takes out the secrets that were learned after they were said.
    fn mask_again(&mut self) {
        let secrets = &self.secrets;
        if std::mem::replace(&mut self.masked, secrets.revision()) == self.masked {
            return;
        }
        for message in &mut self.messages {
            match message {
                Message::User { text, .. } | Message::Outcome { text, .. } => secrets.mask_in_place(text),
                Message::Assistant(reply) => *reply = secrets.mask_all(std::mem::take(reply)),
            }
        }
        self.brief.texts_mut().for_each(|text| secrets.mask_in_place(text));
    }

    /// Gives the next open call its outcome.
    pub fn answer(&mut self, CallOutcome { result, text }: CallOutcome) {
        if let Some(call) = self.open.pop_front() {
            self.messages.push(Message::Outcome { call, text: self.secrets.mask(&text).into_owned(), result });
        }
        for (author, text) in std::mem::take(&mut self.held) {
            self.say(author, &text);
        }
    }

    pub fn skip_rest(&mut self, because: &str) {
        while !self.open.is_empty() {
            self.answer(CallOutcome::not_run(because));
        }
    }

    /// Lends the messages with the current page after them. The page and its picture are not kept.
    pub fn with_page<T>(&mut self, text: String, image: Option<Jpeg>, read: impl FnOnce(&[Message]) -> T) -> T {
        self.mask_again();
        self.messages.push(Message::user(text, image));
        let result = read(&self.messages);
        self.messages.pop();
        result
    }

    pub fn tokens(&self) -> u64 {
        compaction::size(&self.messages)
    }

    pub fn compact(&mut self, room: TokenBudget) -> Option<Compaction> {
        compaction::compact(&mut self.messages, &mut self.settled, &self.brief.task, room)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Call;

    fn calls(ids: &[&str]) -> Reply {
        let call = |id: &&str| Call { id: (*id).into(), name: "read".into(), arguments: "{}".into() };
        Reply { calls: ids.iter().map(call).collect(), ..Reply::default() }
    }

    fn outline(conversation: &mut Conversation) -> Vec<String> {
        let line = |message: &Message| match message {
            Message::User { text, .. } => text.clone(),
            Message::Assistant(reply) => reply.calls.iter().map(|call| call.arguments.as_str()).collect(),
            Message::Outcome { call, text, .. } => format!("{call} {text}"),
        };
        conversation.with_page("page".into(), None, |messages| messages.iter().map(line).collect())
    }

    #[test]
    fn outcomes_follow_their_calls_directly() {
        let mut conversation = Conversation::default();
        conversation.reply(Reply::default());
        conversation.reply(calls(&["a", "b"]));
        conversation.say(Author::User, "wait");
        conversation.answer(CallOutcome::done("ok"));
        conversation.skip_rest("stopped");
        let expected = ["{}{}", "a ok", "b Not run: stopped.", "wait", "page"];
        assert_eq!(outline(&mut conversation), expected);
        assert_eq!(outline(&mut conversation), expected, "the page was kept");
    }
}
