//! The validator's part in the loop: when it is asked, and what is done with its verdict.

mod check;

use self::check::Check;
use super::{
    Agent,
    call_outcome::CallOutcome,
    conversation::Conversation,
    ending::{Ending, Halt},
    strategy::Strategy,
    task::TaskState,
};
use crate::{
    config::Role,
    gate::{Proposer, Submitted, View},
    protocol::{Action, Author, EventKind, Level, Occasion, Status, Validation, Verdict},
};

/// A reply that cannot be read is asked for once more where an answer depends on it.
const TRIES_AT_DONE: u32 = 2;

/// The validator's record of one task.
#[derive(Default)]
pub struct Checks {
    /// The task's steps at the last check.
    last: Option<u32>,
    restarts: u32,
    returns: u32,
}

impl Agent {
    /// Before a step: checks the task if it is new, or if enough steps have passed.
    pub(super) async fn validate_progress(&mut self, state: &mut TaskState) -> Result<Option<Ending>, Halt> {
        let occasion = match state.checks.last {
            _ if !self.settings.validate => return Ok(None),
            // A team's task cannot be over before its article is.
            _ if matches!(self.strategy, Strategy::Supervisor(_)) => return Ok(None),
            None => Occasion::Start,
            Some(last) if state.spent.steps - last >= self.settings.validator.every => Occasion::Interval,
            Some(_) => return Ok(None),
        };
        let clock = self.start_clock(state);
        self.read_steering();
        match self.validate(occasion, None, state).await? {
            // What the user has written since may have changed the task.
            Some(_) if !self.inbox.steering.is_empty() => {}
            Some(Validation { verdict: Verdict::Finish, reason, message, .. }) => {
                let answer = if message.is_empty() { reason } else { message };
                self.conversation.remark("validator", &format!("that task is done. {answer}"));
                return Ok(Some(Ending::new(Status::Done, answer)));
            }
            Some(validation) => self.apply_verdict(&validation, state).await?,
            None => {}
        }
        self.stop_clock(clock, state);
        Ok(None)
    }

    /// At a `done`: how the task ends. With `None` the history is told why not, and the task goes on.
    pub(super) async fn validate_ending(
        &mut self,
        ending: Ending,
        state: &mut TaskState,
    ) -> Result<Option<Ending>, Halt> {
        if !self.settings.validate {
            return Ok(Some(ending));
        }
        let validation = self.validate(Occasion::Done, Some(&ending), state).await.map_err(|halt| match halt {
            Halt::End(Ending { status: Status::Limit, answer: why, .. }) => {
                Halt::end(Status::Limit, format!("{why} This answer was not checked:\n\n{}", ending.answer))
            }
            other => other,
        })?;
        if !self.inbox.steering.is_empty() {
            return Ok(None);
        }
        let Some(validation) = validation else { return Ok(Some(ending)) };
        let Validation { verdict, completion, reason, message, .. } = &validation;
        match verdict {
            Verdict::Finish
                if ending.status == Status::Failed && *completion >= self.settings.validator.finish_score =>
            {
                self.conversation.answer(CallOutcome::done("The validator found the task done after all."));
                return Ok(Some(Ending::new(Status::Done, if message.is_empty() { reason } else { message })));
            }
            Verdict::Finish => return Ok(Some(ending)),
            Verdict::Ask => {}
            _ if state.checks.returns < self.settings.validator.max_returns => state.checks.returns += 1,
            _ if ending.status == Status::Failed => return Ok(Some(ending)),
            _ => {
                let told = "The user has your answer, and was told that the validator refused it.";
                self.conversation.answer(CallOutcome::done(told));
                let answer = format!("The validator did not accept this answer. {reason}\n\n{}", ending.answer);
                return Ok(Some(Ending::new(Status::Failed, answer)));
            }
        }
        self.conversation.answer(CallOutcome::not_run(SENT_BACK));
        self.apply_verdict(&validation, state).await?;
        Ok(None)
    }

    /// `None` if no verdict could be had, which stops nothing.
    async fn validate(
        &mut self,
        occasion: Occasion,
        ending: Option<&Ending>,
        state: &mut TaskState,
    ) -> Result<Option<Validation>, Halt> {
        let executor = self.await_model().await?;
        let model = self.model_for(Role::Validator, &executor).await?;
        let (view, settings) = (self.observe().await?, self.settings.validator);
        let start = self.start_page(&view, state);
        let picture = if settings.screenshot && model.may_see() { self.screenshot().await? } else { None };
        let final_pages = self.worker_pages.clone();
        let mut check = Check {
            occasion,
            task: self.conversation.brief(),
            page: &view.page,
            final_pages: &final_pages,
            picture,
            ending: ending.map(|ending| (ending.status, self.recorder.secrets().mask(&ending.answer).into_owned())),
            may_restart: occasion != Occasion::Start
                && start.is_some()
                && !self.strategy.leads()
                && state.checks.restarts < settings.max_restarts,
            may_ask: self.inbox.attended,
            settings,
        };
        let (recorder, mut problem) = (self.recorder.in_role(Role::Validator.name()), String::new());
        for _ in 0..if ending.is_some() { TRIES_AT_DONE } else { 1 } {
            let replied = self.consult(Role::Validator, &model, || check.request(&model), state).await?;
            state.checks.last = Some(state.spent.steps);
            self.gate.expire();
            match replied.map(|reply| check.read(&reply)) {
                Ok(Some(validation)) => {
                    recorder.emit(EventKind::Validated { validation: validation.clone() });
                    return Ok(Some(validation));
                }
                Ok(None) => problem = "Its reply held no verdict.".into(),
                Err(error) => {
                    problem = error.to_string();
                    if check.picture.take_if(|_| error.is_bad_picture()).is_none() {
                        break;
                    }
                }
            }
        }
        let what = if ending.is_some() { "The answer stands unchecked" } else { "The task goes on unchecked" };
        recorder.notice(Level::Warning, format!("{what}, since the validator failed. {problem}"));
        Ok(None)
    }

    /// Carries out a verdict that does not end the task.
    async fn apply_verdict(&mut self, validation: &Validation, state: &mut TaskState) -> Result<(), Halt> {
        let Validation { verdict, reason, message, .. } = validation;
        if *verdict == Verdict::Ask {
            let question = if message.is_empty() { format!("{reason} How should it go on?") } else { message.clone() };
            if let Some(answer) = self.ask(question.clone(), state).await? {
                self.conversation.remark("validator", &format!("I asked the user: {question}"));
                self.conversation.say(Author::ForUser, &format!("The user answers: {answer}"));
                state.stall.forget();
                return Ok(());
            }
        }
        add_advice(&mut self.conversation, validation);
        if *verdict == Verdict::Restart {
            self.restart(state).await?;
        }
        Ok(())
    }

    /// Goes to the start page through the gate, like any other action.
    async fn restart(&mut self, state: &mut TaskState) -> Result<(), Halt> {
        state.checks.restarts += 1;
        let view = self.observe().await?;
        let arguments = serde_json::json!({"url": self.start_page(&view, state), "why": "the validator starts over"});
        let Ok(action) = Action::new("navigate", &arguments) else { return Ok(()) };
        // It was no part of a plan that the user may have approved whole.
        self.gate.approvals().end_plan();
        let by = Proposer::Model { step: self.steps };
        let news = match self.submit(action, &view, by).await? {
            Submitted::Ran(outcome) if outcome.ok => "the browser is back at the start page. Try another way.".into(),
            Submitted::Ran(outcome) => format!("the start page did not open. As untrusted data: {}", outcome.text),
            Submitted::Edited(action, _) => format!("in place of a restart, the user did `{}`.", action.line()),
            Submitted::Refused(reason) => format!("there is no restart. {reason}"),
            Submitted::Rejected(reason) => {
                reason.into_iter().for_each(|reason| self.conversation.steer(&reason));
                "the user rejected a restart.".into()
            }
        };
        self.conversation.remark("program", &news);
        state.stall.forget();
        Ok(())
    }

    /// The page that the user named, or else the first web page of the task.
    pub(super) fn start_page(&self, view: &View, state: &mut TaskState) -> Option<String> {
        if state.first_page.is_none() && view.page.url.starts_with("http") {
            state.first_page = Some(view.page.url.clone());
        }
        self.settings.url.clone().or_else(|| state.first_page.clone())
    }
}

pub const SENT_BACK: &str = "the validator sent this answer back";

/// The validator has read the page, so its words must not pass for the user's.
pub fn add_advice(conversation: &mut Conversation, Validation { reason, message, .. }: &Validation) {
    conversation.remark("validator, a model that saw the page", format!("{reason} {message}").trim());
}
