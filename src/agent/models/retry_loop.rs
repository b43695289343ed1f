//! Sends a request to a model, tries again while that may help and the budget allows, and bills every try.

use tokio::time::Instant;

use super::ModelPicker;
use crate::{
    agent::budget::{Budget, BudgetError, Expense},
    config::Role,
    model::{CallProgress, Classifier, Model, ModelError, Request, Service},
    protocol::{EventKind, Level, Phase, Purpose, Reply, Usage, Usd},
    store::journal::Recorder,
};

/// The chat model or classifier service that a request goes to.
#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Chat(&'a Model),
    Service(&'a Service),
}

pub enum CallKind {
    /// The agent's own step. Its text is streamed, and retries stop once the user picks another model.
    Step(ModelPicker),
    InRole(Role),
    /// A script's `ask`.
    Script,
    /// Made by the debugger or by `check`. It leaves only its bill in the journal.
    Debugging(Purpose),
}

pub struct ModelCall<'a> {
    pub callee: Callee<'a>,
    pub kind: CallKind,
    pub recorder: Recorder,
    pub budget: &'a Budget,
}

pub struct Answered {
    pub reply: Reply,
    pub millis: u64,
}

/// The inner error is the model's last. The outer one is a limit that forbade another try.
type Sent = Result<Result<Answered, ModelError>, BudgetError>;

impl ModelCall<'_> {
    /// The caller has reserved the first try, and records the reply.
    pub async fn send(&self, request: &Request) -> Sent {
        let mut retries = 0;
        loop {
            let since = Instant::now();
            let tried = self.callee.attempt(request, &mut |progress| self.report(progress)).await;
            let millis = since.elapsed().as_millis() as u64;
            let failure = tried.as_ref().err().map(ModelError::kind);
            tracing::info!(model = self.callee.name(), millis, retries, failure, "model call");
            let error = match tried {
                Ok(reply) => {
                    self.budget.settle(reply.usage, reply.cost_usd);
                    return Ok(Ok(Answered { reply, millis }));
                }
                Err(error) => error,
            };
            let Some(wait) = error.wait(retries).filter(|_| !self.is_superseded()) else { return Ok(Err(error)) };
            let cause = error.to_string();
            self.warn(format!("{}. Trying again in {:.1} s.", cause.trim_end_matches('.'), wait.as_secs_f64()));
            tokio::time::sleep(wait).await;
            if self.is_superseded() {
                return Ok(Err(error));
            }
            self.budget.reserve(Expense::Call(self.callee)).await?;
            self.show(|recorder| recorder.phase(Phase::Thinking));
            retries += 1;
        }
    }

    /// A whole call that is not a step: reserved, sent and recorded. `build` is called again if the server refuses a
    /// part of the request that can be left out.
    pub async fn consult(&self, build: &(dyn Fn() -> Request + Sync)) -> Sent {
        loop {
            self.budget.reserve(Expense::Call(self.callee)).await?;
            let request = build();
            self.show(|recorder| {
                let request = recorder.request(&request.head, &request.messages);
                recorder.emit(EventKind::Consulted { model: self.callee.name().into(), request });
                recorder.phase(Phase::Thinking);
            });
            match self.send(&request).await? {
                Ok(Answered { reply, millis }) => {
                    self.record_bill(self.purpose(), reply.usage, reply.cost_usd, millis);
                    self.show(|recorder| recorder.emit(EventKind::ConsultReplied { text: reply.text.clone() }));
                    return Ok(Ok(Answered { reply, millis }));
                }
                Err(error) if error.is_adapted() => self.warn(error.to_string()),
                Err(error) => return Ok(Err(error)),
            }
        }
    }

    fn report(&self, progress: CallProgress) {
        match (progress, &self.kind) {
            (CallProgress::Text(text), CallKind::Step(_)) => self.recorder.emit(EventKind::TextStreamed { text }),
            (CallProgress::Text(_), _) => {}
            (CallProgress::Warning(text), _) => self.warn(text),
            (CallProgress::Failed { usage, cost_usd, millis }, kind) => {
                let purpose = if let CallKind::Debugging(purpose) = kind { *purpose } else { Purpose::Failed };
                self.budget.settle(usage, cost_usd);
                self.record_bill(purpose, usage, cost_usd, millis);
            }
        }
    }

    fn purpose(&self) -> Purpose {
        match self.kind {
            CallKind::Debugging(purpose) => purpose,
            CallKind::Script => Purpose::Script,
            CallKind::InRole(Role::Typist) => Purpose::Typing,
            CallKind::InRole(_) | CallKind::Step(_) => Purpose::Validation,
        }
    }

    fn record_bill(&self, purpose: Purpose, usage: Usage, cost_usd: Option<Usd>, millis: u64) {
        let model = self.callee.name().to_owned();
        self.recorder.emit(EventKind::CallBilled { model, purpose, usage, cost_usd, millis });
    }

    fn is_superseded(&self) -> bool {
        matches!(&self.kind, CallKind::Step(picker) if picker.is_switching())
    }

    fn warn(&self, text: String) {
        self.show(|recorder| recorder.notice(Level::Warning, text));
    }

    /// A debugging call must not disturb the screen of the run that it is billed to.
    fn show(&self, emit: impl FnOnce(&Recorder)) {
        if !matches!(self.kind, CallKind::Debugging(_)) {
            emit(&self.recorder);
        }
    }
}

impl<'a> Callee<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Chat(model) => model.name(),
            Self::Service(service) => service.name(),
        }
    }

    pub fn is_free(self) -> bool {
        match self {
            Self::Chat(model) => model.is_free(),
            Self::Service(service) => service.is_free(),
        }
    }

    pub fn is_priced(self) -> bool {
        match self {
            Self::Chat(model) => model.is_priced(),
            Self::Service(service) => service.is_priced(),
        }
    }

    async fn attempt(
        self,
        request: &Request,
        report: &mut (dyn FnMut(CallProgress) + Send),
    ) -> Result<Reply, ModelError> {
        match self {
            #[cfg(test)]
            Self::Chat(model) if let Some(fake) = &model.fake => fake.answer(request).await,
            Self::Chat(model) => Box::pin(model.attempt(request, report)).await,
            Self::Service(service) => Box::pin(service.attempt(request, report)).await,
        }
    }
}

impl<'a> From<&'a Classifier> for Callee<'a> {
    fn from(classifier: &'a Classifier) -> Self {
        match classifier {
            Classifier::Service(service) => Self::Service(service),
            Classifier::Chat(model) => Self::Chat(model),
        }
    }
}
