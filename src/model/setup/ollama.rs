//! Ollama's own API: what it has, pulling more, and giving a model a longer context.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::{RequestBuilder, Response, StatusCode};
use serde_json::{Value, json};
use tokio::time::{error::Elapsed, timeout};

use super::discover::{LIST_TIMEOUT, MAX_MODELS};
use crate::model::{ModelError, failure::root_cause, http, list, text};

/// Checking a large download reports no progress.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_LINE: usize = 1 << 20;
/// Ends the name of a copy that we made, before its context length.
const COPY: &str = "-webagent-";

pub struct Ollama {
    address: String,
    http: reqwest::Client,
}

#[derive(Debug, thiserror::Error)]
pub enum OllamaError {
    #[error("{}", root_cause(.0))]
    Http(#[from] reqwest::Error),
    #[error("Ollama said nothing for {} s", SILENCE_TIMEOUT.as_secs())]
    Silent(#[from] Elapsed),
    #[error("Ollama stopped before it had finished")]
    Unfinished,
    #[error("Ollama answered {0}")]
    Status(StatusCode),
    /// In Ollama's own words.
    #[error("{0}")]
    Reported(String),
}

impl OllamaError {
    pub fn needs_upgrade(&self) -> bool {
        matches!(self, Self::Reported(message) if message.contains("newer version"))
    }
}

pub struct ModelDetails {
    /// The context that the model sets for itself, which beats the server's.
    pub context: Option<u32>,
    pub calls_tools: bool,
}

/// Ollama ignores letter case, and a name with no tag means `:latest`.
pub fn same_name(one: &str, other: &str) -> bool {
    one.trim_end_matches(":latest").eq_ignore_ascii_case(other.trim_end_matches(":latest"))
}

impl Ollama {
    pub async fn at(address: &str) -> Result<Self, ModelError> {
        let http = http::client(address).await.map_err(|failure| ModelError::new(format!("Ollama {failure}.")))?;
        Ok(Self { address: address.into(), http })
    }

    /// The models that it holds, or `None` if no Ollama answers. One that only relays to Ollama's
    /// cloud is neither private nor free, and is left out.
    pub async fn models(&self) -> Option<Vec<String>> {
        let request = self.http.get(format!("{}/api/tags", self.address)).timeout(LIST_TIMEOUT);
        let answer: Value = send(request).await.ok()?.json().await.ok()?;
        let held = list(answer.get("models")?).iter().filter(|model| text(&model["remote_host"]).is_empty());
        Some(held.map(|model| text(&model["name"]).trim_end_matches(":latest").into()).collect())
    }

    /// Those that call tools, without our own copies.
    pub async fn usable_models(&self) -> Vec<String> {
        let names = self.models().await.into_iter().flatten().filter(|name| !name.contains(COPY)).take(MAX_MODELS);
        let checks = names.map(|name| async move {
            // A busy server is no reason to hide a model.
            let unfit =
                matches!(timeout(LIST_TIMEOUT, self.details(&name)).await, Ok(Ok(details)) if !details.calls_tools);
            (!unfit).then_some(name)
        });
        join_all(checks).await.into_iter().flatten().collect()
    }

    pub async fn details(&self, model: &str) -> Result<ModelDetails, OllamaError> {
        let shown = send(self.post("show", json!({"model": model})).timeout(SILENCE_TIMEOUT)).await?;
        let shown: Value = shown.json().await?;
        let context =
            text(&shown["parameters"]).lines().find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
        let calls_tools = shown["capabilities"].as_array().is_none_or(|can| can.contains(&"tools".into()));
        Ok(ModelDetails { context, calls_tools })
    }

    /// Makes a copy with this context and returns its name. The copy shares the model's weights.
    /// The chat API cannot ask for a context, and a prompt that is too long is cut silently.
    pub async fn with_context(&self, model: &str, tokens: u32) -> Result<String, OllamaError> {
        let copy = format!("{model}{COPY}{tokens}");
        let body = json!({"model": copy, "from": model, "parameters": {"num_ctx": tokens}});
        self.run_job("create", body, |_| {}).await.map(|()| copy)
    }

    /// Reports the bytes done and the bytes in all, over every layer seen so far.
    pub async fn pull(&self, model: &str, mut progress: impl FnMut(u64, u64)) -> Result<(), OllamaError> {
        let mut layers = std::collections::BTreeMap::new();
        let track = |line: &Value| {
            let Some(total) = line["total"].as_u64() else { return };
            layers
                .insert(text(&line["digest"]).to_owned(), (line["completed"].as_u64().unwrap_or(0).min(total), total));
            let sum = |side: fn(&(u64, u64)) -> u64| layers.values().map(side).fold(0, u64::saturating_add);
            progress(sum(|layer| layer.0), sum(|layer| layer.1));
        };
        self.run_job("pull", json!({"model": model}), track).await
    }

    /// Reads a job's lines of JSON until one says that it succeeded.
    async fn run_job(&self, job: &str, body: Value, mut each: impl FnMut(&Value)) -> Result<(), OllamaError> {
        let mut response = timeout(SILENCE_TIMEOUT, send(self.post(job, body))).await??;
        let mut pending = Vec::new();
        loop {
            let piece = timeout(SILENCE_TIMEOUT, response.chunk()).await??;
            pending.extend(piece.as_deref().unwrap_or(b"\n"));
            while let Some(end) = pending.iter().position(|&byte| byte == b'\n') {
                let line: Value = serde_json::from_slice(pending.drain(..=end).as_slice()).unwrap_or_default();
                match (line["error"].as_str(), text(&line["status"])) {
                    (Some(error), _) => return Err(OllamaError::Reported(error.into())),
                    (None, "success") => return Ok(()),
                    _ => each(&line),
                }
            }
            if piece.is_none() || pending.len() > MAX_LINE {
                return Err(OllamaError::Unfinished);
            }
        }
    }

    fn post(&self, job: &str, body: Value) -> RequestBuilder {
        self.http.post(format!("{}/api/{job}", self.address)).json(&body)
    }
}

async fn send(request: RequestBuilder) -> Result<Response, OllamaError> {
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body: Value = response.json().await.unwrap_or_default();
    Err(body["error"].as_str().map_or(OllamaError::Status(status), |error| OllamaError::Reported(error.into())))
}
