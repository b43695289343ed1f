//! One try at a call: what it streams, what it is billed if it fails, and what its failure teaches.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use futures_util::StreamExt;
use serde_json::Value;

use super::{
    Assembler, Failure, Model, Progress, Received, Request, Spent, chat, failure::Cause, form, menu, messages,
    responses,
};
use crate::{config::Api, protocol::Reply};

pub type Report<'a> = &'a mut (dyn FnMut(Progress) + Send);

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    message: String,
    /// Absent where no call was made.
    failure: Option<Box<Failure>>,
    adapted: bool,
}

impl ModelError {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), failure: None, adapted: false }
    }

    pub(super) fn of(message: String, failure: Failure) -> Self {
        Self { message, failure: Some(failure.into()), adapted: false }
    }

    /// For the log. It has none of the server's words, which may quote the prompt.
    pub fn kind(&self) -> String {
        match self.failure.as_deref() {
            Some(Failure::Refused(refusal)) => {
                format!("refused, status {:?}, cause {:?}", refusal.status, refusal.cause)
            }
            Some(Failure::Unreadable(_)) => "unreadable".into(),
            Some(failure) => failure.to_string(),
            None => "not sent".into(),
        }
    }

    /// The prompt does not fit the model's context, and a shorter one may.
    pub fn is_too_long(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.cause() == Some(Cause::TooLong))
    }

    /// The server refused the request's picture, and may take the next.
    pub fn is_bad_picture(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.cause() == Some(Cause::BadPicture))
    }

    /// The server refused part of the request, which `Model::request` leaves out from now on. Make it again.
    pub fn is_adapted(&self) -> bool {
        self.adapted
    }

    /// How long to wait before the same request is tried again, if that may help after `retries` of them.
    pub fn wait(&self, retries: u32) -> Option<Duration> {
        self.failure.as_ref().filter(|_| !self.adapted)?.wait(retries)
    }
}

/// Bills a try that ends without a reply, even if it ends by being dropped.
struct Meter<'a> {
    model: &'a Model,
    report: Report<'a>,
    assembler: Box<dyn Assembler>,
    since: Instant,
    /// The server has taken the request on, and nothing has accounted for that yet.
    owing: bool,
    logprobs: Vec<Value>,
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if self.owing {
            let (spent, millis) = (self.assembler.spent(), self.since.elapsed().as_millis() as u64);
            let (usage, cost_usd) = (spent.usage.unwrap_or_default(), self.model.cost(spent));
            (self.report)(Progress::Failed { usage, cost_usd, millis });
        }
    }
}

impl Model {
    /// Streams the reply. The caller tries again, since it has limits to check first. Dropping the future ends the call.
    pub async fn attempt(&self, request: &Request, report: Report<'_>) -> Result<Reply, ModelError> {
        let assembler: Box<dyn Assembler> = match self.options.api {
            Api::Chat => Box::<chat::Assembly>::default(),
            Api::Responses => Box::<responses::Assembly>::default(),
            Api::Messages => Box::<messages::Assembly>::default(),
        };
        let mut meter =
            Meter { model: self, report, assembler, since: Instant::now(), owing: false, logprobs: Vec::new() };
        let received = self.receive(request, &mut meter).await.map_err(|failure| self.error(request, failure))?;
        meter.owing = false;
        let spent = meter.assembler.spent();
        if let Some(warning) = self.notice_cut(request, spent) {
            (meter.report)(Progress::Warning(warning));
        }
        Ok(Reply { logprobs: std::mem::take(&mut meter.logprobs), ..self.reply(request, received, spent) })
    }

    async fn receive(&self, request: &Request, meter: &mut Meter<'_>) -> Result<Received, Failure> {
        let mut events = self.endpoint.open(request.body()).await?;
        meter.owing = true;
        let (mut broken, mut first) = (None, true);
        while !meter.assembler.is_over() && broken.is_none() {
            let event = events.next().await;
            meter.logprobs.extend(event.iter().flatten().flat_map(form::scored_tokens).cloned());
            match event {
                Some(Ok(event)) => match meter.assembler.take(event) {
                    Ok(text) if text.is_empty() || menu::is_used(request) => {}
                    Ok(text) => (meter.report)(Progress::Text(text)),
                    Err(failure) => {
                        // An error and nothing else is a refusal like any other, whatever its status.
                        let is_refusal = first && matches!(failure, Failure::Refused(_));
                        meter.owing = !is_refusal || meter.assembler.spent().usage.is_some();
                        return Err(failure);
                    }
                },
                Some(Err(failure)) => broken = Some(failure),
                None => break,
            }
            first = false;
        }
        // A reply that is already whole survives the loss of what follows it.
        meter.assembler.finish().map_err(|failure| broken.unwrap_or(failure))
    }

    fn error(&self, request: &Request, failure: Failure) -> ModelError {
        let (name, said) = (&self.name, self.endpoint.quote(&failure));
        let adapted = match failure.cause() {
            Some(Cause::Images) if request.has_image() && !self.refuses_images.swap(true, Relaxed) => {
                Some(format!("{name} takes no pictures, so it goes on with text alone. Its server {said}."))
            }
            Some(Cause::Reasoning) if !self.refuses_reasoning.swap(true, Relaxed) => {
                Some(format!("{name} goes on without its earlier reasoning. Its server {said}."))
            }
            _ => self
                .simplify_forms(request, &failure)
                .map(|part| format!("{name} goes on without {part}. Its server {said}.")),
        };
        ModelError {
            adapted: adapted.is_some(),
            message: adapted.unwrap_or_else(|| self.endpoint.explain(&failure)),
            failure: Some(failure.into()),
        }
    }

    /// Says, once, that the server counted far fewer tokens than were sent.
    fn notice_cut(&self, request: &Request, spent: Spent) -> Option<String> {
        let read = spent.usage.map(|usage| usage.input).filter(|&read| read > 0 && !self.cuts_prompts.load(Relaxed))?;
        let sent = request.least_tokens();
        // A count that stops just short of a power of two is a context that is full.
        let at_ceiling = read >= 2000 && read.checked_next_power_of_two().is_some_and(|size| size - read <= size / 50);
        if sent.saturating_sub(read) < if at_ceiling { read / 5 } else { (read / 2).max(1000) } {
            return None;
        }
        self.cuts_prompts.store(true, Relaxed);
        Some(format!(
            "The server of {} seems to cut the prompt: it counted {read} tokens where about {sent} or more were sent, \
             so the model may miss the task or the page. Give the model a longer context. On Ollama that is \
             OLLAMA_CONTEXT_LENGTH or num_ctx.",
            self.name
        ))
    }
}
