//! The loop of one task: observe, ask the model, carry out its reply.

use std::time::{Duration, Instant};

use super::{
    Agent, Picture,
    fast::{self, Pace},
    inbox::Stop,
    stall::{Stall, Verdict},
    validator::Checks,
};
use crate::{
    browser::BrowserError,
    config::AgentKind,
    gate::GateError,
    protocol::{EventKind, Level, Limits, Mode, Status},
    run::Totals,
};

/// This many replies in a row that hold nothing usable end a task as stalled.
const MAX_UNUSABLE: u32 = 5;
/// How long a page is left alone to show what it changes by itself: a little over a clock's tick.
const WATCH_TIME: Duration = Duration::from_millis(1_200);
const GOING_NOWHERE: &str = "(From the program, not the user: your last steps made no progress. Try another way, \
    use `ask_user`, or finish with `done`. If this goes on, the task is stopped.)";

/// What cuts a step short. It travels as an error, so that `?` leaves the step from anywhere.
pub enum Halt {
    End(Status, String),
    /// The person wants the browser. The task goes on afterwards, with a new step.
    Pause,
    /// The step's call failed, and a new step may do better: the model or its request has changed.
    Again,
}

/// What a task has used so far.
#[derive(Default)]
pub struct Tally {
    pub spent: Totals,
    pub limits: Limits,
    /// Time in steps, less that spent waiting for the person.
    pub worked: Duration,
    pub stall: Stall,
    /// Replies since the last that held something usable.
    pub unusable: u32,
    /// Answers that were sent back for not fitting the schema.
    pub misfits: u32,
    /// Time of this step that is not to count: waits for answers, and failed calls, which count themselves.
    pub asking: Duration,
    /// The first web page that the task saw.
    pub first_page: Option<String>,
    pub checks: Checks,
    pub pace: Pace,
}

impl Agent {
    pub(super) async fn task(&mut self, text: String) {
        self.recorder.emit(EventKind::TaskStarted { text: text.clone() });
        self.part.begin_task(&text);
        self.history.begin_task(text);
        self.ask_for_shape();
        self.pursue(Ok(())).await;
    }

    /// Takes the task in hand to its end. `so_far` is how whatever came before its next step went.
    pub(super) async fn pursue(&mut self, so_far: Result<(), Halt>) {
        let mut tally = Tally { limits: self.settings.limits, ..Tally::default() };
        self.common.begin_task(tally.limits);
        self.evidence.clear();
        let (status, answer) = self.strive(so_far, &mut tally).await;
        let (status, answer) = self.save_output(status, answer);
        if self.gate.abandon() {
            self.history.answer("The user stopped this midway. It may have taken effect.");
        }
        self.history.skip_rest("the task ended");
        if status == Status::Interrupted {
            self.history.say("(The user stopped that task.)".into());
        }
        self.read_steering();
        self.picture = Picture::None;
        self.inbox.brakes.end_task();
        self.paused = false;
        self.recorder.emit(EventKind::TaskEnded { status, answer });
        self.end_fallback();
        if tally.limits != self.settings.limits {
            self.recorder.emit(EventKind::LimitsChanged { limits: self.settings.limits });
        }
    }

    /// Takes steps until the task, or a worker's job, ends.
    pub(super) async fn strive(&mut self, mut so_far: Result<(), Halt>, tally: &mut Tally) -> (Status, String) {
        let (status, mut answer) = loop {
            let worked = match std::mem::replace(&mut so_far, Ok(())) {
                Ok(()) => self.work(tally).await,
                Err(halt) => Err(halt),
            };
            let halted = match worked {
                Err(Halt::Pause) => self.pause().await,
                Err(Halt::Again) => continue,
                Err(end) => Err(end),
            };
            if let Err(Halt::End(status, answer)) = halted
                && let Some(ending) = self.shape(status, answer, tally)
            {
                break ending;
            }
            tally.stall.forget();
        };

        if let (AgentKind::Fast, Status::Stalled, Some(view)) = (self.settings.agent, status, self.gate.last_view()) {
            answer = format!("{answer} {}", fast::final_page(&view.page));
        }
        self.finish_sending(status, answer).await
    }

    /// The run may end with the task, so what the page still has to send is sent or dropped now.
    async fn finish_sending(&mut self, status: Status, answer: String) -> (Status, String) {
        if status == Status::Interrupted {
            return (status, answer);
        }
        loop {
            return match self.inbox.during(self.gate.finish_sending()).await {
                Ok(Err(error)) if status == Status::Done => {
                    (Status::Stalled, format!("What the page had yet to send was dropped. {error}"))
                }
                Ok(_) => (status, answer),
                Err(Stop::Interrupted) => (Status::Interrupted, "Stopped.".into()),
                Err(Stop::Paused) => continue,
            };
        }
    }

    async fn work(&mut self, tally: &mut Tally) -> Result<std::convert::Infallible, Halt> {
        self.await_model().await?;
        self.inbox.during(self.gate.look_afresh()).await??;
        loop {
            self.check_in(tally).await?;
            let model = self.await_model().await?;
            let model = self.thinker(model).await?;
            self.keep_limits(tally).await?;
            tally.asking = Duration::ZERO;
            let (started, waited_before) = (Instant::now(), self.gate.waited());
            let view = self.inbox.during(self.gate.look()).await??;
            if !self.inbox.steering.is_empty() {
                tally.stall.forget();
            }
            if !self.step_fast(&model, &view, tally).await? {
                let reply = self.think(&model, &view, tally).await?;
                tally.unusable += 1;
                tally.pace.after_model(&reply);
                self.carry_out(reply, &view, tally).await?;
            }
            if tally.unusable >= MAX_UNUSABLE {
                let why = format!("The model gave {MAX_UNUSABLE} replies in a row that could not be used.");
                return Err(Halt::End(Status::Stalled, why));
            }
            self.check_progress(tally).await?;
            let waited = self.gate.waited() - waited_before + tally.asking;
            tally.worked += started.elapsed().saturating_sub(waited);
        }
    }

    async fn check_progress(&mut self, tally: &mut Tally) -> Result<(), Halt> {
        let page = self.inbox.during(self.gate.look()).await??.page;
        match tally.stall.judge(&page) {
            Verdict::Fine => {}
            Verdict::Watch => {
                self.inbox.during(tokio::time::sleep(WATCH_TIME)).await?;
                self.gate.expire();
                tally.stall.saw_idle(&page, &self.inbox.during(self.gate.look()).await??.page);
            }
            Verdict::Warn => {
                self.recorder.notice(Level::Warning, "The last steps made no progress. The model is told so.");
                self.history.say(GOING_NOWHERE.into());
            }
            Verdict::Stop if !self.inbox.steering.is_empty() => {}
            Verdict::Stop => {
                let why = "The task makes no progress: its steps keep leading to the same pages.";
                // Whoever starts `run` in auto mode may well have walked away.
                let may_ask = self.inbox.attended && (self.in_app || self.settings.mode != Mode::Auto);
                let answer = if may_ask { self.ask(format!("{why} How should it go on?"), tally).await? } else { None };
                let answer = answer.ok_or_else(|| Halt::End(Status::Stalled, why.into()))?;
                self.history.say(format!("You made no progress, so the user was asked how to go on: {answer}"));
                tally.stall.forget();
            }
        }
        Ok(())
    }

    pub(super) fn read_steering(&mut self) {
        if !self.inbox.steering.is_empty() {
            self.inbox.steering.drain(..).for_each(|text| self.history.steer(text));
            self.recorder.emit(EventKind::MessagesRead);
        }
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Interrupted => Self::End(Status::Interrupted, "Stopped.".into()),
            Stop::Paused => Self::Pause,
        }
    }
}

impl From<BrowserError> for Halt {
    fn from(error: BrowserError) -> Self {
        Self::End(Status::Error, error.to_string())
    }
}

impl From<GateError> for Halt {
    fn from(error: GateError) -> Self {
        let status = if matches!(error, GateError::Unattended) { Status::Stalled } else { Status::Error };
        Self::End(status, error.to_string())
    }
}
