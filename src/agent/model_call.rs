//! Sends a step's request, and records what comes of it.

use std::time::Instant;

use super::{Agent, Picture, ending::Halt, task::TaskState};
use crate::{
    config::Role,
    model::{Classifier, Model, ModelError, Progress, Request, Service},
    protocol::{EventKind, Level, Phase, Purpose, Reply, Status},
};

/// The model or service that a request goes to.
#[derive(Clone, Copy)]
pub enum Callee<'a> {
    /// The agent's own model.
    Own(&'a Model),
    InRole(Role, &'a Model),
    Service(&'a Service),
}

impl<'a> Callee<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Own(model) | Self::InRole(_, model) => model.name(),
            Self::Service(service) => service.name(),
        }
    }

    pub fn is_free(self) -> bool {
        match self {
            Self::Own(model) | Self::InRole(_, model) => model.is_free(),
            Self::Service(service) => service.is_free(),
        }
    }
}

impl<'a> From<&'a Classifier> for Callee<'a> {
    fn from(classifier: &'a Classifier) -> Self {
        match classifier {
            Classifier::Service(service) => Self::Service(service),
            Classifier::Chat(model) => Self::InRole(Role::Classifier, model),
        }
    }
}

impl Agent {
    pub(super) async fn call(
        &mut self,
        model: &Model,
        request: &Request,
        state: &mut TaskState,
    ) -> Result<Reply, Halt> {
        match self.call_with_retries(Callee::Own(model), request, state).await? {
            Ok((reply, millis)) => {
                self.capture_secrets(&reply);
                self.recorder.emit(EventKind::ModelReplied { step: self.steps, reply: reply.clone(), millis });
                state.spent.add(&reply);
                Ok(reply)
            }
            Err(error) if error.is_bad_picture() && request.has_image() => {
                self.picture = Picture::Refused;
                self.recorder.notice(Level::Warning, format!("{error} Trying again without this picture."));
                self.conversation
                    .remark("program", "your server refused the screenshot. Go by the page's text for now.");
                Err(Halt::Again)
            }
            Err(error) => {
                if request.has_image() {
                    self.picture = Picture::Overtaken;
                }
                Err(self.recover_from(model, error).await?)
            }
        }
    }

    /// Tries again where that may help, and only while the limits allow. Failed tries are billed here, and the
    /// reply, which comes with its milliseconds, by the caller.
    pub(super) async fn call_with_retries(
        &mut self,
        callee: Callee<'_>,
        request: &Request,
        state: &mut TaskState,
    ) -> Result<Result<(Reply, u64), ModelError>, Halt> {
        let is_replaced = |agent: &Self| matches!(callee, Callee::Own(_)) && agent.inbox.switcher.is_pending();
        let mut retries = 0;
        loop {
            let since = Instant::now();
            let tried = self.try_once(callee, request, state).await?;
            let millis = since.elapsed().as_millis() as u64;
            let failure = tried.as_ref().err().map(ModelError::kind);
            tracing::info!(model = callee.name(), millis, retries, failure, "model call");
            let error = match tried {
                Ok(reply) => return Ok(Ok((reply, millis))),
                Err(error) => error,
            };
            let wait = error.wait(retries).filter(|_| !is_replaced(self));
            if let Some(wait) = wait {
                let (cause, seconds) = (error.to_string(), wait.as_secs_f64());
                let text = format!("{}. Trying again in {seconds:.1} s.", cause.trim_end_matches('.'));
                self.recorder.notice(Level::Warning, text);
                self.inbox.during(tokio::time::sleep(wait)).await?;
            }
            state.worked += since.elapsed();
            if wait.is_none() || is_replaced(self) {
                return Ok(Err(error));
            }
            self.check_limits_for(callee, state).await?;
            // That time is counted already, or was the user's, so the step must not count it.
            state.asking += since.elapsed();
            self.recorder.phase(Phase::Thinking);
            retries += 1;
        }
    }

    async fn try_once(
        &mut self,
        callee: Callee<'_>,
        request: &Request,
        state: &mut TaskState,
    ) -> Result<Result<Reply, ModelError>, Halt> {
        let recorder = match callee {
            Callee::Own(_) => self.recorder.clone(),
            Callee::InRole(role, _) => self.recorder.in_role(role.name()),
            Callee::Service(_) => self.recorder.in_role(Role::Classifier.name()),
        };
        let mut report = |progress| match progress {
            Progress::Text(text) if matches!(callee, Callee::Own(_)) => recorder.emit(EventKind::TextStreamed { text }),
            Progress::Text(_) => {}
            Progress::Warning(text) => recorder.notice(Level::Warning, text),
            Progress::Failed { usage, cost_usd, millis } => {
                let (model, purpose) = (callee.name().to_owned(), Purpose::Failed);
                recorder.emit(EventKind::CallBilled { model, purpose, usage, cost_usd, millis });
                state.spent.bill(usage, cost_usd);
            }
        };
        Ok(match callee {
            Callee::Own(model) | Callee::InRole(_, model) => {
                self.inbox.during(model.attempt(request, &mut report)).await?
            }
            Callee::Service(service) => self.inbox.during(service.attempt(request, &mut report)).await?,
        })
    }

    /// What follows a request that will not be sent again. A new step is held to the limits like any other.
    pub(super) async fn recover_from(&mut self, model: &Model, error: ModelError) -> Result<Halt, Halt> {
        let problem = error.to_string();
        if error.is_adapted() || self.inbox.switcher.is_pending() {
            self.recorder.notice(Level::Warning, problem);
            return Ok(Halt::Again);
        }
        if error.is_too_long() && self.shrink(model) {
            self.recorder.notice(Level::Warning, format!("{problem} Trying again with a shorter history."));
            return Ok(Halt::Again);
        }
        if self.fall_back(model, &problem).await? {
            return Ok(Halt::Again);
        }
        Ok(self.halt_for(problem))
    }

    /// A failed call that nothing can make up for ends the task, or in the app pauses it. A worker reports it.
    pub(super) fn halt_for(&mut self, problem: String) -> Halt {
        if !self.in_app || !self.inbox.attended || self.shared.is_worker() {
            return Halt::end(Status::Error, problem);
        }
        self.end_fallback();
        let advice = "The task is paused: /resume tries again, and /model NAME changes the model.";
        self.recorder.notice(Level::Error, format!("{problem} {advice}"));
        Halt::Pause
    }
}
