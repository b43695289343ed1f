//! One try at a call: what it streams, what it is billed if it fails, and how the next request adapts to its failure.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use futures_util::StreamExt;
use serde_json::Value;

use super::{
    Assembler, CallProgress, Failure, Model, Received, ReportedUsage, Request, RequestPart, chat, failure::Cause, form,
    menu, messages, responses,
};
use crate::{
    config::{Api, is_loopback},
    protocol::{Reply, Usage, Usd},
};

pub type ProgressSink<'a> = &'a mut (dyn FnMut(CallProgress) + Send);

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

    /// For the log. It has none of the server's message, which may quote the prompt.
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

/// Bills a try that the server accepted and that gives no reply, even if its future is dropped.
pub(super) struct PendingBill<'a> {
    report: ProgressSink<'a>,
    since: Instant,
    /// What to bill if the try ends now. The cost is absent where it is not known.
    pub owed: Option<(Usage, Option<Usd>)>,
}

impl<'a> PendingBill<'a> {
    pub fn new(report: ProgressSink<'a>) -> Self {
        Self { report, since: Instant::now(), owed: None }
    }
}

impl Drop for PendingBill<'_> {
    fn drop(&mut self) {
        if let Some((usage, cost_usd)) = self.owed {
            (self.report)(CallProgress::Failed { usage, cost_usd, millis: self.since.elapsed().as_millis() as u64 });
        }
    }
}

impl Model {
    /// Streams the reply. The caller tries again, since it has limits to check first. Dropping the future ends the call.
    pub async fn attempt(&self, request: &Request, report: ProgressSink<'_>) -> Result<Reply, ModelError> {
        if let Some(reply) = &request.recorded_reply {
            tokio::time::sleep(super::recorded::REPLY_TIME).await;
            return Ok(Reply::clone(reply));
        }
        let mut assembler: Box<dyn Assembler> = match self.options.api {
            Api::Chat => Box::<chat::ChatAssembler>::default(),
            Api::Responses => Box::<responses::ResponsesAssembler>::default(),
            Api::Messages => Box::<messages::MessagesAssembler>::default(),
        };
        let mut bill = PendingBill::new(report);
        let mut logprobs = Vec::new();
        let received = self.receive(request, &mut *assembler, &mut bill, &mut logprobs).await;
        let received = received.map_err(|failure| self.error(request, failure))?;
        bill.owed = None;
        let spent = assembler.spent();
        if let Some(warning) = self.truncation_warning(request, spent) {
            (bill.report)(CallProgress::Warning(warning));
        }
        Ok(Reply { logprobs, ..self.reply(request, received, spent) })
    }

    async fn receive(
        &self,
        request: &Request,
        assembler: &mut dyn Assembler,
        bill: &mut PendingBill<'_>,
        logprobs: &mut Vec<Value>,
    ) -> Result<Received, Failure> {
        let owed = |spent: ReportedUsage| Some((spent.usage.unwrap_or_default(), self.cost(spent)));
        let mut events = self.endpoint.open(request.body()).await?;
        bill.owed = owed(assembler.spent());
        while !assembler.is_over()
            && let Some(event) = events.next().await
        {
            let event = match event {
                Ok(event) => event,
                // A reply that is already whole survives the loss of what follows it.
                Err(broken) => return assembler.finish().map_err(|_| broken),
            };
            logprobs.extend_from_slice(form::scored_tokens(&event));
            let added = assembler.take(event);
            let spent = assembler.spent();
            // An error before any output is a refusal like any other, whatever its status.
            let is_refusal =
                matches!(added, Err(Failure::Refused(_))) && !assembler.has_output() && spent.usage.is_none();
            bill.owed = owed(spent).filter(|_| !is_refusal);
            let text = added?;
            if !text.is_empty() && !menu::is_used(request) {
                (bill.report)(CallProgress::Text(text));
            }
        }
        assembler.finish()
    }

    fn error(&self, request: &Request, failure: Failure) -> ModelError {
        let name = &self.name;
        let said = self.endpoint.quote(&failure);
        let adapted = match failure.cause() {
            Some(Cause::Images) if request.has_image() && self.options.refused.add(RequestPart::Images) => {
                Some(format!("{name} takes no pictures, so it goes on with text alone. Its server {said}."))
            }
            Some(Cause::Reasoning) if self.options.refused.add(RequestPart::Reasoning) => {
                Some(format!("{name} goes on without its earlier reasoning. Its server {said}."))
            }
            _ => self
                .simplify_requests(request, &failure)
                .or_else(|| self.simplify_forms(request, &failure))
                .map(|part| format!("without {part}"))
                .or_else(|| self.change_effort(request, &failure))
                .map(|how| format!("{name} goes on {how}. Its server {said}.")),
        };
        ModelError {
            adapted: adapted.is_some(),
            message: adapted.unwrap_or_else(|| self.endpoint.explain(&failure)),
            failure: Some(failure.into()),
        }
    }

    /// Says, once, that the server counted far fewer tokens than were sent.
    fn truncation_warning(&self, request: &Request, spent: ReportedUsage) -> Option<String> {
        let read = spent.usage.map(|usage| usage.input).filter(|&read| read > 0 && !self.cuts_prompts.load(Relaxed))?;
        let sent = request.least_tokens();
        // A count that stops just short of a power of two is a context that is full.
        let at_ceiling = read >= 2000 && read.checked_next_power_of_two().is_some_and(|size| size - read <= size / 50);
        if sent.saturating_sub(read) < if at_ceiling { read / 5 } else { (read / 2).max(1000) } {
            return None;
        }
        self.cuts_prompts.store(true, Relaxed);
        let is_local = self.endpoint.provider.free || is_loopback(&self.endpoint.provider.base_url);
        let how = if is_local { " On Ollama that is OLLAMA_CONTEXT_LENGTH or num_ctx." } else { "" };
        Some(format!(
            "The server of {} seems to cut the prompt: it counted {read} tokens where about {sent} or more were sent, \
             so the model may miss the task or the page. Give the model a longer context.{how}",
            self.name
        ))
    }
}
