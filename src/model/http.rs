//! The client of one model server. async-openai sends the request and reads the server-sent events, over an HTTP
//! service of ours that never retries by itself and keeps the status and headers of a refusal.

use std::{io, path::PathBuf, time::Duration};

use async_openai::{Client, config::OpenAIConfig, error::OpenAIError, middleware::HttpRequestFactory};
use futures_util::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::{Value, value::RawValue};
use tokio::{sync::OnceCell, time::timeout};

use super::{
    failure::{Cause, Failure, MAX_WAIT},
    list,
    sse_framing::Framer,
};
use crate::{
    config::{Api, Provider, is_loopback},
    protocol::{one_line, printable, shorten},
};

const MAX_BYTES: usize = 32 << 20;

pub struct ApiClient {
    pub provider: Provider,
    pub organization: Option<String>,
    /// Where the key is kept, if it may be a pasted one.
    pub key_file: Option<PathBuf>,
    /// Made for the first call, since loading root certificates would delay the start.
    http: OnceCell<reqwest::Client>,
}

/// A header of a call. Where it carries the key, `value` is only what comes before the key.
#[derive(Debug, PartialEq, Eq)]
pub struct Header {
    pub name: &'static str,
    pub value: String,
    /// The environment variable that stands for the key: capitals, digits and `_`.
    pub key_variable: Option<String>,
}

impl ApiClient {
    pub fn new(provider: Provider) -> Self {
        Self { provider, organization: None, key_file: None, http: OnceCell::new() }
    }

    pub fn url(&self) -> String {
        let path = match self.provider.api {
            Api::Chat => "chat/completions",
            Api::Responses => "responses",
            Api::Messages => "messages",
        };
        format!("{}/{path}", self.provider.base_url)
    }

    pub fn headers(&self) -> Vec<Header> {
        let Provider { dialect, key, key_variable, .. } = &self.provider;
        let plain = |(name, value): (&'static str, &str)| Header { name, value: value.into(), key_variable: None };
        let variable = key_variable.as_deref().unwrap_or("API_KEY");
        let key = key.as_ref().map(|_| Header { key_variable: Some(variable.into()), ..plain(dialect.key_header) });
        let organization = self.organization.as_deref().map(|id| ("openai-organization", id));
        let rest = [("content-type", "application/json")].into_iter().chain(dialect.headers.iter().copied());
        key.into_iter().chain(rest.chain(organization).map(plain)).collect()
    }

    fn header_map(&self) -> Result<HeaderMap, Failure> {
        let mut headers = HeaderMap::new();
        for Header { name, value, key_variable } in self.headers() {
            let key = key_variable.and(self.provider.key.as_ref()).map_or("", |key| &key.0);
            let mut value = HeaderValue::from_str(&(value + key)).map_err(|error| Failure::unreachable(&error))?;
            value.set_sensitive(!key.is_empty());
            headers.insert(name, value);
        }
        Ok(headers)
    }

    async fn http(&self) -> Result<&reqwest::Client, Failure> {
        self.http.get_or_try_init(|| client(&self.provider.base_url)).await
    }

    /// The entries of the server's list of models. An answer that is no such list has none.
    pub async fn models(&self, limit: Duration) -> Result<Vec<Value>, Failure> {
        let request = self.http().await?.get(format!("{}/models", self.provider.base_url)).headers(self.header_map()?);
        let response = request.timeout(limit).send().await.map_err(|error| Failure::unreachable(&error))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.text().await.unwrap_or_default();
        if !status.is_success() {
            return Err(Failure::from_response(status.as_u16(), &headers, &body));
        }
        Ok(list(&serde_json::from_str::<Value>(&body).unwrap_or_default()["data"]).to_vec())
    }

    /// Sends JSON to `url` and reads the JSON of its reply. `on_accepted` is called once the server has accepted it.
    pub async fn post(&self, url: &str, body: &Value, on_accepted: impl FnOnce()) -> Result<Value, Failure> {
        let http = self.http().await?;
        let exchange = async {
            let sent = http.post(url).headers(self.header_map()?).body(body.to_string()).send().await;
            let mut response = sent.map_err(|error| Failure::unreachable(&error))?;
            let (status, headers) = (response.status(), response.headers().clone());
            let mut bytes = Vec::new();
            status.is_success().then(on_accepted);
            while bytes.len() <= MAX_BYTES
                && let Ok(Some(piece)) = response.chunk().await
            {
                bytes.extend_from_slice(&piece);
            }
            let text = String::from_utf8_lossy(&bytes);
            match serde_json::from_str(&text) {
                _ if !status.is_success() => Err(Failure::from_response(status.as_u16(), &headers, &text)),
                Ok(reply) => Ok(reply),
                Err(error) if error.is_eof() => Err(Failure::Cut),
                Err(_) => Err(Failure::Unreadable(text.into())),
            }
        };
        timeout(self.provider.timeout, exchange).await.map_err(|_| Failure::Silent(self.provider.timeout))?
    }

    /// Sends a request and returns the events of its reply.
    pub async fn open(&self, body: Box<RawValue>) -> Result<BoxStream<'static, Result<Value, Failure>>, Failure> {
        let client = self.openai_client().await?;
        let chat = client.chat();
        // Every API here is a POST of JSON and a stream of JSON, and our service puts in the address.
        let opening = chat.create_stream_byot::<_, Value>(body);
        let silence = self.provider.timeout;
        let events = timeout(silence, opening).await.map_err(|_| Failure::Silent(silence))?.map_err(failure)?;
        let timed = stream::unfold(events, move |mut events| async move {
            loop {
                let event = match timeout(silence, events.next()).await {
                    Ok(Some(Err(OpenAIError::JSONDeserialize(_, data)))) if data.trim().is_empty() => continue,
                    Ok(event) => event?.map_err(failure),
                    Err(_) => Err(Failure::Silent(silence)),
                };
                return Some((event, events));
            }
        });
        Ok(timed.boxed())
    }

    async fn openai_client(&self) -> Result<Client<OpenAIConfig>, Failure> {
        let http = self.http().await?.clone();
        let headers = self.header_map()?;
        let url = reqwest::Url::parse(&self.url()).map_err(|error| Failure::unreachable(&error))?;
        // Its defaults come from the environment, which would bypass the rules on where a key may go.
        let config = OpenAIConfig::new().with_api_base(&self.provider.base_url);
        let config = config.with_api_key("").with_org_id("").with_project_id("");
        Ok(Client::build(http.clone(), config).with_http_service(tower::service_fn(
            move |factory: HttpRequestFactory| {
                let (http, headers, url) = (http.clone(), headers.clone(), url.clone());
                async move {
                    let mut request = factory.build().await?;
                    *request.headers_mut() = headers;
                    *request.url_mut() = url;
                    exchange(&http, request).await.map_err(|failure| OpenAIError::Boxed(Box::new(failure)))
                }
            },
        )))
    }

    /// What failed and what to try.
    pub fn explain(&self, failure: &Failure) -> String {
        let address = &self.provider.base_url;
        let what = self.quote(failure);
        format!("The model server at {address} {what}. {}", self.advice(failure)).trim_end().into()
    }

    /// What the server did, on one line and without the key, which servers like to quote.
    pub fn quote(&self, failure: &Failure) -> String {
        let mut what = failure.to_string();
        if let Some(key) = self.provider.key.as_ref().filter(|key| key.0.len() >= 4) {
            what = what.replace(&key.0, "[key]");
        }
        let what = one_line(&printable(&what));
        shorten(what.trim_end_matches('.'), 400).into()
    }

    pub fn advice(&self, failure: &Failure) -> String {
        let Provider { name, base_url, key, key_variable, address_setting, .. } = &self.provider;
        let address =
            format!("Check the model's name, and the address in {address_setting}, which usually ends in /v1.");
        let refusal = match failure {
            Failure::Unreachable(_) if is_loopback(base_url) => return "Check that it is running.".into(),
            Failure::Unreachable(_) => return "Check the address and the network.".into(),
            Failure::Silent(_) => return "WEBAGENT_TIMEOUT sets how many seconds to wait.".into(),
            Failure::Unreadable(_) => return address,
            Failure::Cut | Failure::Empty | Failure::Filtered => return String::new(),
            Failure::Refused(refusal) => refusal,
        };
        let setting = key_variable.clone().unwrap_or_else(|| format!("the key of [providers.{name}]"));
        match (refusal.cause, refusal.status, &self.key_file) {
            (Some(Cause::OutOfCredit), ..) => {
                "The account is out of credit, or over its quota or spending limit.".into()
            }
            (Some(Cause::TooLong), ..) => "The prompt is longer than the model takes.".into(),
            (Some(Cause::BadKey), ..) | (_, Some(403), _) if key.is_none() => {
                format!("No key was sent: set {setting}.")
            }
            (Some(Cause::BadKey), _, Some(file)) => {
                format!("The key was refused: check {setting}, or delete {} to paste another.", file.display())
            }
            (Some(Cause::BadKey), ..) => format!("The key was refused: check {setting}."),
            (_, Some(300..=399 | 404 | 405), _) => address,
            _ if refusal.message.contains("/v1/responses") && address_setting == "OPENAI_BASE_URL" => {
                "Set WEBAGENT_API=responses.".into()
            }
            _ if refusal.message.contains("/v1/responses") => format!("Set api = \"responses\" in [providers.{name}]."),
            _ => match refusal.wait.filter(|&wait| wait > MAX_WAIT) {
                Some(wait) => format!("It asks for a wait of {} s.", wait.as_secs()),
                None => String::new(),
            },
        }
    }
}

pub async fn client(address: &str) -> Result<reqwest::Client, Failure> {
    crate::tls::client(address).await.map_err(|error| Failure::unreachable(&error))
}

/// Succeeds only with a stream of events. A whole reply from a server that does not stream becomes one event.
async fn exchange(http: &reqwest::Client, request: reqwest::Request) -> Result<reqwest::Response, Failure> {
    let response = http.execute(request).await.map_err(|error| Failure::unreachable(&error))?;
    let (status, headers) = (response.status(), response.headers().clone());
    tracing::debug!(status = status.as_u16(), "the model server answered");
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let respond = |body: reqwest::Body| reqwest::Response::from(http::Response::new(body));
    let mut size = 0;
    let limited = response.bytes_stream().map(move |piece| {
        let piece = piece.map_err(io::Error::other)?;
        size += piece.len();
        if size > MAX_BYTES { Err(io::Error::other("too long")) } else { Ok(piece) }
    });
    if status.is_success() && kind.contains("event-stream") {
        return Ok(respond(framed(limited)));
    }
    let body = respond(reqwest::Body::wrap_stream(limited)).text().await;
    if !status.is_success() {
        return Err(Failure::from_response(status.as_u16(), &headers, &body.unwrap_or_default()));
    }
    // A body that breaks off goes on as a stream that does, since the call is billed all the same.
    let body = body.map(|body| match serde_json::from_str::<Value>(&body) {
        Ok(whole) => Ok(format!("data: {whole}\n\n")),
        Err(_) if body.lines().any(|line| line.starts_with("data:")) => Ok(body),
        Err(error) if error.is_eof() => Ok(String::new()),
        Err(_) => Err(Failure::Unreadable(body)),
    });
    Ok(respond(framed(stream::iter([Ok(body.unwrap_or(Ok(String::new()))?)]))))
}

fn framed(pieces: impl Stream<Item = io::Result<impl AsRef<[u8]> + 'static>> + Send + 'static) -> reqwest::Body {
    let mut framer = Framer::default();
    let ended = pieces.map(Some).chain(stream::once(async { None }));
    reqwest::Body::wrap_stream(ended.map(move |piece| match piece {
        Some(piece) => piece.map(|piece| framer.take(piece.as_ref())),
        None => Ok(framer.finish()),
    }))
}

fn failure(error: OpenAIError) -> Failure {
    match error {
        OpenAIError::Boxed(error) => error.downcast().map_or_else(|other| Failure::unreachable(&*other), |ours| *ours),
        OpenAIError::JSONDeserialize(_, data) => Failure::Unreadable(data),
        OpenAIError::StreamError(_) => Failure::Cut,
        other => Failure::unreachable(&other),
    }
}
