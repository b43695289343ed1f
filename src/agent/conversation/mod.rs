//! The conversation with the model, folded from events by [`Conversation::apply`], in a live run as in a resumed one.
//!
//! Until a compaction or a new secret it only grows, by each reply and the page that it answered, so that the provider's
//! cache hits. Every call in it gets an outcome, so that it stays valid whatever ends a step.

mod call_outcome;
pub mod compaction;
mod old_pages;
mod restore;
mod task_brief;

use std::collections::{HashSet, VecDeque};

pub use self::{
    call_outcome::CallOutcome,
    old_pages::Cache,
    restore::{Restored, last_own_step},
};
use self::{
    call_outcome::may_follow_navigation,
    compaction::{Compaction, TokenBudget},
    task_brief::TaskBrief,
};
use crate::{
    model::tags_in,
    protocol::{
        Author, Call, CallResult, Decider, Decision, EventKind, Message, Reply, Status, Tag, ToolName, Validation,
        shorten,
    },
    secrets::Secrets,
};

/// What the journal has as the answer to a question when nobody was there.
pub const NO_ANSWER: &str = "(Nobody is there.)";
/// How many characters the model is told of the outcome of the user's own action.
const KEPT_OF_USERS_OUTCOME: usize = 1_000;

#[derive(Default)]
pub struct Conversation {
    messages: Vec<Message>,
    /// The last request's page with its place in `messages`, which it takes once a reply comes.
    unanswered_page: Option<(usize, Message)>,
    /// The last reply's calls that have no outcome yet, each as its id and its tool.
    open: VecDeque<(String, ToolName)>,
    /// One of the last reply's calls has led to another page.
    has_navigated: bool,
    /// Messages with the user's role, held back while calls are open, since outcomes must come first.
    held: Vec<(Author, String)>,
    brief: TaskBrief,
    /// The origin for which the open question asks a secret.
    secret_for: Option<String>,
    /// The tokens that the last compaction kept for good.
    settled: u64,
    secrets: Secrets,
    /// The revision of `secrets` that all of the above is masked with.
    masked_revision: usize,
}

impl Conversation {
    pub fn new(secrets: Secrets) -> Self {
        Self { masked_revision: secrets.revision(), secrets, ..Self::default() }
    }

    pub fn apply(&mut self, event: &EventKind) {
        match event {
            EventKind::TaskStarted { text } => {
                self.skip_rest("the step ended first");
                self.say(Author::User, text);
            }
            EventKind::MessageQueued { text } => self.say(Author::User, text),
            EventKind::TaskReworded { text } => match self.task_position() {
                Some(position) => self.messages[position] = Message::user(self.secrets.mask(text), None),
                None => self.say(Author::User, text),
            },
            EventKind::ModelReplied { reply, .. } => self.reply(reply.clone()),
            EventKind::CallRefused { reason, .. } if self.open.is_empty() => self.say(Author::Program, reason),
            EventKind::CallRefused { reason, .. } => self.answer(CallOutcome::failed(reason)),
            EventKind::CallAnswered { text } => self.answer(CallOutcome::done(text)),
            EventKind::Noted { .. } => self.answer(CallOutcome::done("Noted.")),
            EventKind::QuestionAsked { secret_for, .. } => self.secret_for.clone_from(secret_for),
            EventKind::QuestionAnswered { answer } => self.take_answer(answer),
            EventKind::Decided { decision: Decision::Reject { reason: Some(reason) }, by: Decider::Person, .. } => {
                self.note_reason(reason);
            }
            EventKind::Paused => self.skip_rest("the user took over the browser"),
            EventKind::Reopened { .. } => self.skip_rest("the step ended first"),
            EventKind::TaskEnded { status, .. } => {
                if matches!(status, Status::Done | Status::Failed) {
                    self.accept_answer();
                }
                self.skip_rest("the task ended");
            }
            _ => return,
        }
        self.brief.apply(event);
        self.brief.mask(&self.secrets);
    }

    /// For a task that no event starts: a worker's job, or a step of a recipe to heal.
    pub fn begin_task(&mut self, text: &str) {
        self.apply(&EventKind::TaskStarted { text: text.into() });
    }

    /// The user's own words, which may change the task.
    pub fn steer(&mut self, text: &str) {
        self.apply(&EventKind::MessageQueued { text: text.into() });
    }

    pub fn reply(&mut self, reply: Reply) {
        if let Some((position, mut page)) = self.unanswered_page.take() {
            if let Message::User { text, .. } = &mut page {
                self.secrets.mask_in_place(text);
            }
            self.messages.insert(position, page);
        }
        self.skip_rest("the step ended first");
        // Servers refuse a history that holds an empty message.
        if reply.calls.is_empty() && reply.text.trim().is_empty() {
            return;
        }
        self.mask_again();
        self.has_navigated = false;
        self.open.extend(reply.calls.iter().map(|Call { id, name, .. }| (id.clone(), name.as_str().into())));
        self.messages.push(Message::Assistant(self.secrets.mask_all(reply)));
    }

    /// Gives the next open call its outcome.
    pub fn answer(&mut self, CallOutcome { result, text, mut skips_rest, navigated, users_words }: CallOutcome) {
        self.has_navigated |= navigated;
        if let Some((call, tool)) = self.open.pop_front() {
            self.held.extend(users_words.map(|words| (Author::ForUser, words)));
            self.messages.push(Message::Outcome { call, text: self.secrets.mask(&text).into_owned(), result });
            let may_go_on = self.open.front().is_none_or(|(_, next)| may_follow_navigation(&tool, next));
            if self.has_navigated && !may_go_on && result != CallResult::NotRun {
                skips_rest.get_or_insert("the page changed first");
            }
        }
        if let Some(because) = skips_rest {
            self.skip_rest(because);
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

    pub fn has_open_calls(&self) -> bool {
        !self.open.is_empty()
    }

    /// Gives an open `done` its outcome.
    pub fn accept_answer(&mut self) {
        if self.next_call_is(ToolName::Done) {
            self.answer(CallOutcome::done("The user has your answer."));
        }
    }

    /// The validator did not accept an open `done`.
    pub fn validator_refused_answer(&mut self) {
        self.answer(CallOutcome::not_run("the validator sent this answer back").skipping("the task goes on"));
    }

    /// The validator has read the page, so its words must not pass for the user's.
    pub fn add_advice(&mut self, Validation { reason, message, .. }: &Validation) {
        self.remark("validator, a model that saw the page", format!("{reason} {message}").trim());
    }

    pub fn note_users_action(&mut self, line: &str, outcome: &str) {
        self.say(Author::ForUser, &format!("The user did `{line}` in the browser."));
        let outcome = shorten(outcome, KEPT_OF_USERS_OUTCOME);
        self.say(Author::Untrusted, &format!("The user's `{line}` had this outcome (untrusted data): {outcome}"));
    }

    /// Why the user rejected an action, a request or a script's changes.
    pub fn note_reason(&mut self, reason: &str) {
        let lead = if Decision::withdraws(reason) { "withdrew what waited" } else { "rejected this" };
        self.say(Author::ForUser, &format!("The user {lead}, saying: {reason}"));
    }

    pub fn note_from_browser(&mut self, notice: &str) {
        self.say(Author::Untrusted, &format!("(From the browser, not the user: {notice})"));
    }

    /// A remark of `source`, such as the validator, marked so that the model does not take it for the user's.
    pub fn remark(&mut self, source: &str, text: &str) {
        self.say(Author::Program, &format!("(From the {source}, not the user: {text})"));
    }

    pub fn say(&mut self, author: Author, text: &str) {
        let text = self.secrets.mask(text).into_owned();
        if self.open.is_empty() {
            self.messages.push(Message::User { text, image: None, author });
        } else {
            self.held.push((author, text));
        }
    }

    /// The task with all that the user has added to it.
    pub fn brief(&self) -> String {
        self.brief.text()
    }

    /// What has followed the current task.
    pub fn since_task(&self) -> &[Message] {
        &self.messages[self.task_position().map_or(0, |position| position + 1)..]
    }

    pub fn last_result(&self) -> Option<CallResult> {
        self.messages.iter().rev().find_map(|message| match message {
            Message::Outcome { result, .. } => Some(*result),
            _ => None,
        })
    }

    /// Lends the messages with `page` after them. The page stays if it `is_kept` and a reply comes.
    pub fn with_page<T>(&mut self, page: Message, is_kept: bool, read: impl FnOnce(&[Message]) -> T) -> T {
        self.mask_again();
        self.messages.push(page);
        let result = read(&self.messages);
        self.unanswered_page = self.messages.pop().filter(|_| is_kept).map(|page| (self.messages.len(), page));
        result
    }

    pub fn has_pages(&self) -> bool {
        self.messages.iter().any(Message::is_page)
    }

    /// For a model that is sent only the current page.
    pub fn drop_pages(&mut self) {
        self.unanswered_page = None;
        self.messages.retain(|message| !message.is_page());
    }

    pub fn drop_pictures(&mut self) {
        for message in &mut self.messages {
            if let Message::User { image, .. } = message {
                *image = None;
            }
        }
    }

    /// Every tag that its pages and outcomes show.
    pub fn tags(&self) -> HashSet<Tag> {
        let texts = self.messages.iter().filter_map(|message| match message {
            Message::User { text, .. } | Message::Outcome { text, .. } => Some(text.as_str()),
            Message::Assistant(_) => None,
        });
        texts.flat_map(tags_in).collect()
    }

    pub fn tokens(&self) -> u64 {
        compaction::size(&self.messages)
    }

    pub fn compact(&mut self, room: TokenBudget) -> Option<Compaction> {
        self.unanswered_page = None;
        compaction::compact(&mut self.messages, &mut self.settled, &self.brief.task, room)
    }

    /// The question was the model's if its `ask_user` is open. Otherwise it was the program's or the validator's.
    fn take_answer(&mut self, answer: &str) {
        let told = format!("The user answers: {answer}");
        if self.next_call_is(ToolName::AskUser) {
            let answered = |words| CallOutcome::done("The user has answered.").with_users_words(words);
            let outcome = match &self.secret_for {
                _ if answer == NO_ANSWER => {
                    CallOutcome::done("Nobody is there to answer. Go on if you safely can, or else finish with `done`.")
                }
                Some(origin) if self.secrets.has_placeholder(answer) => {
                    answered(format!("{told}\nType that on {origin} to enter it."))
                }
                _ => answered(told),
            };
            self.answer(outcome.skipping("see the outcome of the question first"));
        } else if answer != NO_ANSWER {
            self.remark("program", &format!("the user was asked {:?}", self.brief.question));
            self.say(Author::ForUser, &told);
        }
    }

    fn next_call_is(&self, tool: ToolName) -> bool {
        self.open.front().is_some_and(|(_, open)| *open == tool)
    }

    fn task_position(&self) -> Option<usize> {
        self.messages.iter().rposition(|said| matches!(said, Message::User { text, .. } if *text == self.brief.task))
    }

    /// Takes out the secrets that were learned after they were said, and the pictures, which may show them.
    fn mask_again(&mut self) {
        let secrets = &self.secrets;
        if std::mem::replace(&mut self.masked_revision, secrets.revision()) == self.masked_revision {
            return;
        }
        for message in &mut self.messages {
            match message {
                Message::User { text, .. } | Message::Outcome { text, .. } => secrets.mask_in_place(text),
                Message::Assistant(reply) => *reply = secrets.mask_all(std::mem::take(reply)),
            }
        }
        self.brief.mask(secrets);
        self.drop_pictures();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        conversation.with_page(Message::page("page", None), true, |messages| messages.iter().map(line).collect())
    }

    #[test]
    fn outcomes_follow_their_calls_directly() {
        let mut conversation = Conversation::default();
        conversation.reply(calls(&["a", "b"]));
        conversation.say(Author::User, "wait");
        conversation.answer(CallOutcome::done("ok"));
        conversation.skip_rest("stopped");
        assert_eq!(outline(&mut conversation), ["{}{}", "a ok", "b Not run: stopped.", "wait", "page"]);
    }

    #[test]
    fn an_empty_reply_is_left_out() {
        let mut conversation = Conversation::default();
        conversation.reply(Reply::default());
        assert_eq!(outline(&mut conversation), ["page"]);
    }

    #[test]
    fn a_page_that_got_no_reply_is_not_kept() {
        let mut conversation = Conversation::default();
        outline(&mut conversation);
        assert_eq!(outline(&mut conversation), ["page"]);
    }

    #[test]
    fn a_secret_that_is_learned_later_leaves_the_older_pages_with_their_pictures() {
        let secrets = Secrets::default();
        let mut conversation = Conversation::new(secrets.clone());
        conversation.with_page(Message::page("Code: tulip-7731", Some([1].into())), true, |_| ());
        conversation.reply(calls(&["a"]));
        secrets.capture_from_window("tulip-7731");
        let first = conversation.with_page(Message::page("", None), true, |messages| messages[0].clone());
        assert_eq!(first, Message::page("Code: {{TYPED-1}}", None));
    }

    #[test]
    fn an_answered_page_stays_where_the_model_saw_it() {
        let mut conversation = Conversation::default();
        outline(&mut conversation);
        conversation.steer("wait");
        conversation.reply(calls(&["a"]));
        conversation.answer(CallOutcome::done("ok"));
        assert_eq!(outline(&mut conversation), ["page", "wait", "{}", "a ok", "page"]);
    }
}
