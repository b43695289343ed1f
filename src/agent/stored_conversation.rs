//! The model's history, made again from a journal: a stored prompt, and then what followed it.

use super::{call_outcome::CallOutcome, conversation::Conversation, task_brief::TaskBrief, validator, workers::Report};
use crate::{
    protocol::{Author, Decision, EventKind, Message, Reply, Status, Validation, Verdict},
    store::journal::{Journal, ReadError, StoredAction},
};

const IN_DOUBT: &str = "The run ended while this was under way. It may have taken effect: check before you repeat it.";

#[derive(Default)]
pub struct StoredConversation {
    messages: Vec<Message>,
    brief: TaskBrief,
    since: Vec<Turn>,
    pub steps: u32,
    /// The action that was in the browser when the process died.
    pub in_doubt: Option<String>,
}

enum Turn {
    Task(String),
    Reply(Reply),
    Outcome(CallOutcome),
    Message(String),
    Question(String),
    Answer(String),
    /// The user's own action, and its outcome.
    UsersAction(String, String),
    Advice(Validation),
    /// The calls that are still open never ran.
    Break,
}

impl StoredConversation {
    /// As it was when `step` was asked.
    pub fn before(journal: &Journal, step: u32) -> Result<Self, ReadError> {
        let mut messages = journal.prompt(step)?.messages;
        messages.pop();
        let events = journal.entries.iter().take(journal.place_of(step).unwrap_or(0)).map(|entry| &entry.event);
        let brief = TaskBrief::of(events.filter(|event| event.source.parent.is_none()).map(|event| &event.kind));
        Ok(Self { messages, brief, steps: step.saturating_sub(1), ..Self::default() })
    }

    /// If the last prompt is lost, the events alone give the history, though with no compaction.
    pub fn at_end(journal: &Journal) -> Self {
        let steps = Self::last_step(journal);
        let own = Self::own_step(journal, journal.entries.len());
        let (stored, from) = Self::before(journal, own).ok().zip(journal.place_of(own)).unwrap_or_default();
        let stored_actions = journal.stored_actions();
        let since = journal.kinds().enumerate().skip(from).flat_map(|(at, kind)| {
            if journal.entries[at].event.source.parent.is_some() {
                return Vec::from_iter(unreported(journal, at).map(CallOutcome::done).map(Turn::Outcome));
            }
            turns(
                kind,
                stored_actions.binary_search_by_key(&at, |stored| stored.at).ok().map(|found| &stored_actions[found]),
            )
        });
        let is_workers = |stored: &&StoredAction| stored.agent != 0 && stored.at > from;
        let in_doubt = stored_actions
            .last()
            .into_iter()
            .chain(stored_actions.iter().filter(is_workers))
            .find(|stored| stored.was_approved() && stored.outcome.is_none());
        Self {
            since: since.collect(),
            steps,
            in_doubt: in_doubt.map(|stored| stored.action().discreet_line()),
            ..stored
        }
    }

    /// The first agent's last step before `place`, or 0.
    pub fn own_step(journal: &Journal, place: usize) -> u32 {
        let mut own = journal.entries[..place].iter().rev().filter(|entry| entry.event.source.parent.is_none());
        own.find_map(
            |entry| if let EventKind::ModelRequested { step, .. } = entry.event.kind { Some(step) } else { None },
        )
        .unwrap_or(0)
    }

    pub fn last_step(journal: &Journal) -> u32 {
        let steps =
            journal.kinds().map(|kind| if let EventKind::ModelRequested { step, .. } = kind { *step } else { 0 });
        steps.max().unwrap_or(0)
    }

    pub fn restore(self, conversation: &mut Conversation) {
        conversation.restore(self.messages, self.brief);
        let mut asked = String::new();
        for turn in self.since.into_iter().chain([Turn::Break]) {
            match turn {
                Turn::Task(text) => conversation.begin_task(&text),
                Turn::Reply(reply) => conversation.reply(reply),
                Turn::Outcome(outcome) => conversation.answer(outcome),
                Turn::Message(text) => conversation.steer(&text),
                Turn::Question(question) => asked = question,
                // The program asks too, at a stall, and then no call waits for the answer.
                Turn::Answer(answer) => {
                    conversation.add_answer_to_brief(&asked, &answer);
                    conversation.answer(CallOutcome::done("The answer follows."));
                    conversation.say(Author::ForUser, &format!("The user answers: {answer}"));
                }
                Turn::UsersAction(line, outcome) => conversation.note_users_action(&line, &outcome),
                Turn::Advice(validation) => validator::add_advice(conversation, &validation),
                Turn::Break => conversation.skip_rest("the step ended first"),
            }
        }
    }
}

fn turns(kind: &EventKind, stored: Option<&StoredAction>) -> Vec<Turn> {
    let done = |text: &str| Turn::Outcome(CallOutcome::done(text));
    match (kind, stored) {
        (_, Some(stored)) if stored.step.is_some() => vec![Turn::Outcome(outcome(stored))],
        (_, Some(stored)) if !stored.retraced && stored.was_approved() => {
            vec![Turn::UsersAction(stored.action().line(), outcome(stored).text)]
        }
        (EventKind::TaskStarted { text }, _) => vec![Turn::Break, Turn::Task(text.clone())],
        (EventKind::MessageQueued { text }, _) => vec![Turn::Message(text.clone())],
        (EventKind::ModelReplied { reply, .. }, _) => vec![Turn::Break, Turn::Reply(reply.clone())],
        (EventKind::CallRefused { reason, .. }, _) => vec![Turn::Outcome(CallOutcome::failed(reason))],
        (EventKind::Validated { validation }, _) if validation.verdict != Verdict::Finish => {
            vec![Turn::Outcome(CallOutcome::not_run(validator::SENT_BACK)), Turn::Advice(validation.clone())]
        }
        (EventKind::CallAnswered { text }, _) => vec![done(text)],
        (EventKind::Noted { .. }, _) => vec![done("Noted.")],
        (EventKind::QuestionAsked { question, .. }, _) => vec![Turn::Question(question.clone())],
        (EventKind::QuestionAnswered { answer }, _) => vec![Turn::Answer(answer.clone())],
        (EventKind::TaskEnded { status: Status::Done | Status::Failed, .. }, _) => {
            vec![done("The user has your answer."), Turn::Break]
        }
        (EventKind::TaskEnded { .. } | EventKind::Paused | EventKind::Reopened { .. }, _) => vec![Turn::Break],
        _ => Vec::new(),
    }
}

/// For a worker that is added at `at`, the report that a kill kept from its parent.
fn unreported(journal: &Journal, at: usize) -> Option<String> {
    let (hired, later) = journal.entries[at..].split_first()?;
    if !matches!(hired.event.kind, EventKind::WorkerHired { .. }) {
        return None;
    }
    let mut report = IN_DOUBT.to_owned();
    for event in later.iter().map(|entry| &entry.event) {
        match &event.kind {
            EventKind::WorkerEnded { status, answer, .. } if event.source == hired.event.source => {
                report = Report::bare(*status, answer).text();
            }
            EventKind::CallAnswered { .. } => return None,
            EventKind::Reopened { .. } => break,
            _ => {}
        }
    }
    Some(report)
}

fn outcome(stored: &StoredAction) -> CallOutcome {
    let ran = stored.outcome.as_ref().map_or_else(|| CallOutcome::done(IN_DOUBT), CallOutcome::of);
    match &stored.decision {
        None => CallOutcome::not_run("it was never decided"),
        Some((Decision::Reject { reason }, _)) => CallOutcome::rejected(reason.as_deref()),
        Some((Decision::Edit { action }, _)) => ran.after_edit(action),
        Some((Decision::Approve, _)) => ran,
    }
}
