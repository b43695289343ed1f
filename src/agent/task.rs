//! A task from its start to its end: pauses, retries and stalls around the loop of steps.

use std::time::Duration;

use super::{
    Agent, Picture,
    call_outcome::CallOutcome,
    ending::{Ending, Halt},
    fast::{self, FastState},
    inbox::Stop,
    stall::{Stall, Verdict},
    validator::Checks,
};
use crate::{
    config::AgentKind,
    gate::GateError,
    protocol::{Author, EventKind, Level, Limits, Mode, Status},
    store::run_state::Totals,
};

/// This many replies in a row that hold nothing usable end a task as stalled.
const MAX_UNUSABLE: u32 = 5;
/// How long a page is left alone to show what it changes by itself: a little over a clock's tick.
const WATCH_TIME: Duration = Duration::from_millis(1_200);
const NO_PROGRESS: &str = "your last steps made no progress. Try another way, use `ask_user`, or finish with `done`. \
    If this goes on, the task is stopped.";

/// What a task has used so far.
#[derive(Default)]
pub struct TaskState {
    pub spent: Totals,
    pub limits: Limits,
    /// Time in steps, less that spent waiting for the user.
    pub worked: Duration,
    pub stall: Stall,
    /// Replies since the last that held something usable.
    pub unusable: u32,
    /// Answers that were sent back for not fitting the schema.
    pub schema_failures: u32,
    /// Time of this step that is not to count: waits for answers, and failed calls, which count themselves.
    pub asking: Duration,
    /// The first web page that the task saw.
    pub first_page: Option<String>,
    pub checks: Checks,
    pub fast: FastState,
}

impl Agent {
    pub(super) async fn task(&mut self, text: String) {
        self.begin_task(text);
        self.run_task(Ok(None)).await;
    }

    pub(super) fn begin_task(&mut self, text: String) {
        self.strategy.begin_task(&text);
        self.recorder.emit(EventKind::TaskStarted { text: text.clone() });
        self.conversation.begin_task(&text);
        self.ask_for_schema();
    }

    /// Takes the current task to its end, and records that. `start` is the result of what preceded
    /// its first step, such as opening a page or replaying a recipe.
    pub(super) async fn run_task(&mut self, start: Result<Option<Ending>, Halt>) {
        let mut state = TaskState { limits: self.settings.limits, ..TaskState::default() };
        self.shared.begin_task(state.limits);
        self.worker_pages.clear();
        let Ending { status, answer, .. } = self.run_to_ending(start, &mut state).await;
        let (status, answer) = self.save_output(status, answer);
        if self.gate.abandon() {
            self.conversation.answer(CallOutcome::done("The user stopped this midway. It may have taken effect."));
        }
        self.conversation.skip_rest("the task ended");
        if status == Status::Interrupted {
            self.conversation.say(Author::ForUser, "(The user stopped that task.)");
        }
        self.read_steering();
        self.picture = Picture::None;
        self.inbox.breaks.end_task();
        self.paused = false;
        tracing::info!(?status, steps = state.spent.steps, "task ended");
        self.recorder.emit(EventKind::TaskEnded { status, answer });
        self.end_fallback();
        if state.limits != self.settings.limits {
            self.recorder.emit(EventKind::LimitsChanged { limits: self.settings.limits });
        }
    }

    /// Runs the loop of steps, again after each pause or retry, until a task or a worker's job ends.
    pub(super) async fn run_to_ending(&mut self, start: Result<Option<Ending>, Halt>, state: &mut TaskState) -> Ending {
        let mut last = start;
        let mut ending = loop {
            last = match last {
                Ok(None) | Err(Halt::Again) => self.take_steps(state).await.map(Some),
                Err(Halt::Pause) => {
                    state.stall.forget();
                    self.pause().await.map(|()| None)
                }
                Ok(Some(ending)) | Err(Halt::End(ending)) => match self.shape(ending, state) {
                    Some(ending) => break ending,
                    None => Ok(None),
                },
            };
        };
        if let (AgentKind::Fast, Status::Stalled, Some(view)) =
            (self.settings.agent, ending.status, self.gate.last_view())
        {
            ending.answer = format!("{} {}", ending.answer, fast::final_page(&view.page));
        }
        self.finish_sending(ending).await
    }

    /// The run may end with the task, so what the page still has to send is sent or dropped now.
    async fn finish_sending(&mut self, ending: Ending) -> Ending {
        if ending.status == Status::Interrupted {
            return ending;
        }
        loop {
            match self.inbox.during(self.gate.finish_sending()).await {
                Ok(Err(error @ GateError::Unattended)) if ending.status == Status::Done => {
                    let answer = format!("What the page had yet to send was dropped. {error}");
                    return Ending { status: Status::Stalled, answer, unattended: true };
                }
                Ok(_) => return ending,
                Err(Stop::Interrupted) => return Ending::interrupted(),
                Err(Stop::Paused) => {}
            }
        }
    }

    /// Warns the model, asks the user or ends the task, if the last steps led nowhere.
    pub(super) async fn check_progress(&mut self, state: &mut TaskState) -> Result<(), Halt> {
        if state.unusable >= MAX_UNUSABLE {
            let why = format!("The model gave {MAX_UNUSABLE} replies in a row that could not be used.");
            return Err(Halt::end(Status::Stalled, why));
        }
        let page = self.observe().await?.page;
        match state.stall.judge(&page) {
            Verdict::Fine => {}
            Verdict::Watch => {
                self.inbox.during(tokio::time::sleep(WATCH_TIME)).await?;
                self.gate.expire();
                state.stall.saw_idle(&page, &self.observe().await?.page);
            }
            Verdict::Warn => {
                self.recorder.notice(Level::Warning, "The last steps made no progress. The model is told so.");
                self.conversation.remark("program", NO_PROGRESS);
            }
            Verdict::Stop if !self.inbox.steering.is_empty() => {}
            Verdict::Stop => {
                let why = "The task makes no progress: its steps keep leading to the same pages.";
                // Whoever starts `run` in auto mode may well have walked away.
                let may_ask = self.inbox.attended && (self.in_app || self.settings.mode != Mode::Auto);
                let answer = if may_ask { self.ask(format!("{why} How should it go on?"), state).await? } else { None };
                let answer = answer.ok_or_else(|| Halt::end(Status::Stalled, why.into()))?;
                self.conversation.say(
                    Author::ForUser,
                    &format!("You made no progress, so the user was asked how to go on: {answer}"),
                );
                state.stall.forget();
            }
        }
        Ok(())
    }

    pub(super) fn read_steering(&mut self) {
        if !self.inbox.steering.is_empty() {
            self.inbox.steering.drain(..).for_each(|text| self.conversation.steer(&text));
            self.recorder.emit(EventKind::MessagesRead);
        }
    }
}
