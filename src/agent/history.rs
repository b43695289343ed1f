//! The conversation with the model. Until a compaction or a new secret it only grows, so that caches
//! hit, and every call in it gets an outcome, so that it stays valid whatever ends a step.

use std::collections::VecDeque;

use super::{
    compaction::{self, Compaction, Room},
    room::Fit,
};
use crate::{
    protocol::{Jpeg, Message, Reply, shorten},
    secrets::Secrets,
};

#[derive(Default)]
pub struct History {
    messages: Vec<Message>,
    /// The last reply's calls that have no outcome yet.
    open: VecDeque<String>,
    /// The user's words, held back while calls are open, since outcomes must come first.
    held: Vec<String>,
    /// The task in hand, which no compaction drops.
    task: String,
    /// What the person has added to it since, and the task before it.
    added: Vec<String>,
    earlier: String,
    /// The tokens that the last compaction kept for good.
    settled: u64,
    pub fit: Fit,
    secrets: Secrets,
    /// The revision of `secrets` that all of the above is masked with.
    masked: usize,
}

impl History {
    pub fn masking(secrets: Secrets) -> Self {
        Self { masked: secrets.revision(), secrets, ..Self::default() }
    }

    /// Carries on from a stored prompt's messages, less its page.
    pub fn restore(&mut self, messages: Vec<Message>, task: &str) {
        *self = Self { messages, task: task.into(), ..Self::masking(self.secrets.clone()) };
    }

    pub fn begin_task(&mut self, text: String) {
        self.earlier = std::mem::replace(&mut self.task, self.secrets.mask(&text).into_owned());
        self.added.clear();
        self.say(text);
    }

    /// Words of the person's own, which may change the task.
    pub fn steer(&mut self, text: String) {
        self.add_to_task(format!("The user adds: {text}"));
        self.say(text);
    }

    pub fn add_to_task(&mut self, line: String) {
        self.added.push(self.secrets.mask(&line).into_owned());
    }

    /// The task for a model that sees no history.
    pub fn brief(&self) -> String {
        let earlier = (!self.earlier.is_empty())
            .then(|| format!("(It follows this task, which is over: {})", shorten(&self.earlier, 300)));
        [&self.task].into_iter().chain(&self.added).chain(&earlier).map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    /// What has followed the task in hand.
    pub fn of_task(&self) -> &[Message] {
        let given =
            self.messages.iter().rposition(|said| matches!(said, Message::User { text, .. } if *text == self.task));
        &self.messages[given.map_or(0, |at| at + 1)..]
    }

    pub fn last_outcome(&self) -> Option<&str> {
        self.messages
            .iter()
            .rev()
            .find_map(|said| if let Message::Outcome { text, .. } = said { Some(&**text) } else { None })
    }

    /// Puts `text` where the task in hand was given.
    pub fn reword_task(&mut self, text: &str) {
        let new = self.secrets.mask(text).into_owned();
        let old = std::mem::replace(&mut self.task, new.clone());
        match self.messages.iter_mut().rfind(|said| matches!(said, Message::User { text, .. } if *text == old)) {
            Some(said) => *said = Message::User { text: new, image: None },
            None => self.say(new),
        }
    }

    pub fn say(&mut self, mut text: String) {
        self.secrets.mask_in_place(&mut text);
        if self.open.is_empty() {
            self.messages.push(Message::User { text, image: None });
        } else {
            self.held.push(text);
        }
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
        let texts = [&mut self.task, &mut self.earlier].into_iter().chain(&mut self.added);
        texts.for_each(|text| secrets.mask_in_place(text));
    }

    /// Gives the next open call its outcome.
    pub fn answer(&mut self, text: impl Into<String>) {
        if let Some(call) = self.open.pop_front() {
            self.messages.push(Message::Outcome { call, text: self.secrets.mask(&text.into()).into_owned() });
        }
        for text in std::mem::take(&mut self.held) {
            self.say(text);
        }
    }

    pub fn skip_rest(&mut self, because: &str) {
        while !self.open.is_empty() {
            self.answer(format!("Not run: {because}."));
        }
    }

    /// Lends the messages with the current page after them. The page and its picture are not kept.
    pub fn with_page<T>(&mut self, text: String, image: Option<Jpeg>, read: impl FnOnce(&[Message]) -> T) -> T {
        self.mask_again();
        self.messages.push(Message::User { text, image });
        let result = read(&self.messages);
        self.messages.pop();
        result
    }

    pub fn tokens(&self) -> u64 {
        compaction::size(&self.messages)
    }

    pub fn compact(&mut self, room: Room) -> Option<Compaction> {
        compaction::compact(&mut self.messages, &mut self.settled, &self.task, room)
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

    fn outline(history: &mut History) -> Vec<String> {
        let line = |message: &Message| match message {
            Message::User { text, .. } => text.clone(),
            Message::Assistant(reply) => reply.calls.iter().map(|call| call.arguments.as_str()).collect(),
            Message::Outcome { call, text } => format!("{call} {text}"),
        };
        history.with_page("page".into(), None, |messages| messages.iter().map(line).collect())
    }

    #[test]
    fn outcomes_follow_their_calls_directly() {
        let mut history = History::default();
        history.reply(Reply::default());
        history.reply(calls(&["a", "b"]));
        history.say("wait".into());
        history.answer("ok");
        history.skip_rest("stopped");
        let expected = ["{}{}", "a ok", "b Not run: stopped.", "wait", "page"];
        assert_eq!(outline(&mut history), expected);
        assert_eq!(outline(&mut history), expected, "the page was kept");
    }
}
