//! Chat models; the only user of async-openai.

mod adapt_history;
mod advice;
mod cache;
mod chat;
mod classifier;
mod effort;
mod failure;
#[cfg(test)]
pub mod fake;
mod form;
mod http;
mod menu;
mod messages;
mod parts;
mod recorded;
mod refused;
mod repair_calls;
mod request;
mod responses;
pub mod setup;
mod single_try;
mod sse_framing;
mod temperature;
#[cfg(test)]
mod tests;
mod written_calls;

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32},
    },
};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::{
    config::{
        Api, Price, Provider, Settings,
        dialects::{Dialect, LOCAL, OPENAI, THINKING_CLAUDES},
    },
    protocol::{Author, Call, Jpeg, Message, Observation, Tool, Usage, Usd},
    store::cost::prices,
};
pub use classifier::{Answer, Capacity, Classifier, ClassifierRequest, NONE, Question, Reader, Service, json_tokens};
use failure::Failure;
pub use form::{Form, ReasoningUse, field};
use http::ApiClient;
pub use http::Header;
pub use menu::{labelled, tags_in, untagged};
pub use parts::tokens as message_tokens;
pub use recorded::Playback;
use refused::{Refused, RequestPart};
pub use request::Request;
pub use single_try::ModelError;
use single_try::ProgressSink;

pub use crate::config::dialects::DEFAULT_MODEL;

pub struct Prompt<'a> {
    pub instructions: &'a str,
    pub tools: &'a [&'a Tool],
    pub messages: &'a [Message],
    /// The page that the last message shows, where it is at hand.
    pub page: Option<&'a Observation>,
}

pub enum CallProgress {
    Text(String),
    /// A try that the provider took on gave no reply, and must be billed. This also comes if the call is dropped.
    Failed {
        usage: Usage,
        /// Absent when it is not known.
        cost_usd: Option<Usd>,
        millis: u64,
    },
    /// Something is amiss that stops nothing.
    Warning(String),
}

/// A model that is ready for calls. Dropping it stops a server that we started for it.
pub struct Model {
    name: String,
    options: RequestOptions,
    endpoint: ApiClient,
    price: Option<Price>,
    /// The most tokens of a prompt, where that is known.
    context: Option<u64>,
    caveats: Vec<String>,
    ids_made: AtomicU32,
    /// The user has been told that its server cuts prompts.
    cuts_prompts: AtomicBool,
    server: Option<setup::ChildProcess>,
    playback: Option<Box<dyn Playback>>,
    /// Answers in the endpoint's place.
    #[cfg(test)]
    pub fake: Option<fake::FakeModel>,
}

/// What shapes a request, besides the prompt.
#[derive(Clone)]
struct RequestOptions {
    api: Api,
    dialect: &'static Dialect,
    /// The name that the server knows.
    model: String,
    effort: Option<String>,
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    /// Tools are put to it as a menu.
    compact: bool,
    refused: Arc<Refused>,
}

impl RequestOptions {
    /// A gateway may have put the model's maker before its name.
    fn bare_name(&self) -> &str {
        self.model.rsplit('/').next().unwrap_or_default()
    }

    fn is_thinking_claude(&self) -> bool {
        THINKING_CLAUDES.iter().any(|family| self.model.contains(family))
    }
}

/// A reply as it came off the server, in any API.
#[derive(Default)]
struct Received {
    text: String,
    calls: Vec<Call>,
    raw: Vec<Value>,
    truncated: bool,
}

/// What the provider has said that a call used.
#[derive(Clone, Copy, Default)]
struct ReportedUsage {
    usage: Option<Usage>,
    /// Its own figure for the cost.
    charged: Option<Usd>,
}

/// Puts a reply together from the events of a stream.
trait Assembler: Send {
    /// Returns the text that the event added.
    fn take(&mut self, event: Value) -> Result<String, Failure>;
    /// Whether nothing more is to come.
    fn is_over(&self) -> bool;
    /// Whether the model has begun to write or to think.
    fn has_output(&self) -> bool;
    /// As reported so far, even by an event that was an error.
    fn spent(&self) -> ReportedUsage;
    /// Fails if the stream was cut short.
    fn finish(&mut self) -> Result<Received, Failure>;
}

impl Model {
    /// The model that `provider` calls `model`. This does no I/O.
    fn new(settings: &Settings, provider: Provider, model: &str) -> Self {
        let (wanted, is_openai) = (&settings.model, provider.name == OPENAI.name);
        // The name must lead back to this model when it is opened again.
        let is_bare = is_openai && wanted.split(model).1 == model && !model.eq_ignore_ascii_case(LOCAL.name);
        let name = if is_bare { model.into() } else { format!("{}/{model}", provider.name) };
        let (price, context) = match provider.free {
            true => (Some(Price::default()), None),
            false => (prices::find(&name, &wanted.prices), prices::context(&name, &wanted.prices)),
        };
        let Provider { api, dialect, .. } = provider;
        let max_tokens = dialect.output_cap.or((api == Api::Messages).then_some(messages::MAX_TOKENS));
        let (context, caveats) = (provider.context.map(u64::from).or(context), Vec::from_iter(provider.caveat.clone()));
        let compact = api == Api::Chat && wanted.compact.unwrap_or(provider.free && menu::suits(model));
        let mut endpoint = ApiClient::new(provider);
        if is_openai {
            endpoint.organization = wanted.organization.clone();
        }
        let refused = Refused::default();
        if dialect.refuses_made_up_calls {
            refused.add(RequestPart::MadeUpCalls);
        }
        Self {
            options: RequestOptions {
                api,
                dialect,
                model: model.into(),
                effort: wanted.effort.clone(),
                max_tokens,
                temperature: None,
                compact,
                refused: refused.into(),
            },
            // A history outlives the process, and may hold ids that an earlier one made.
            ids_made: AtomicU32::new(RandomState::new().hash_one(&name) as u32),
            name,
            endpoint,
            price,
            context,
            caveats,
            cuts_prompts: AtomicBool::new(false),
            server: None,
            playback: None,
            #[cfg(test)]
            fake: None,
        }
    }

    /// `provider/name`, or the bare name for OpenAI.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_priced(&self) -> bool {
        self.price.is_some() || self.options.dialect.reports_cost
    }

    pub fn is_free(&self) -> bool {
        self.price.as_ref().is_some_and(Price::is_free)
    }

    /// It is asked in the form made for small models.
    pub fn is_small(&self) -> bool {
        self.options.compact
    }

    pub fn is_at_openai(&self) -> bool {
        self.endpoint.provider.base_url == crate::config::OPENAI_URL
    }

    /// It has not refused a picture yet.
    pub fn may_see(&self) -> bool {
        !self.options.refused.has(RequestPart::Images)
    }

    /// It has not refused its own earlier reasoning yet.
    pub fn takes_reasoning_back(&self) -> bool {
        !self.options.refused.has(RequestPart::Reasoning)
    }

    pub fn api(&self) -> Api {
        self.options.api
    }

    /// What the user should know before relying on this model.
    pub fn caveats(&self) -> &[String] {
        &self.caveats
    }

    /// A call's address and headers, with the key's variable in place of the key.
    pub fn curl_parts(&self) -> (String, Vec<Header>) {
        (self.endpoint.url(), self.endpoint.headers())
    }

    pub fn request(&self, prompt: &Prompt) -> Request {
        let recorded_reply = self.recorded_reply(prompt).map(Box::new);
        let (messages, hash) = self.adapt(prompt);
        let prompt = &Prompt { messages: &messages, ..*prompt };
        let options = &self.options_at(self.options.effort.as_deref(), !prompt.tools.is_empty() && !self.is_small());
        let mut request = match options.api {
            Api::Chat if self.uses_menu(prompt) => menu::request(options, prompt),
            Api::Chat if options.compact => chat::request(options, &Prompt { tools: &[], ..*prompt }),
            Api::Chat => chat::request(options, prompt),
            Api::Responses => responses::request(options, prompt),
            Api::Messages => messages::request(options, prompt),
        };
        request.hash = hash;
        request.recorded_reply = recorded_reply;
        request
    }

    /// A model that can only answer, as a writer, does so in plain text. Asked for a field, a small one leaves it empty.
    fn uses_menu(&self, prompt: &Prompt) -> bool {
        self.options.compact && prompt.tools.iter().any(|tool| tool.name != "done")
    }

    /// The provider's own figure wins over our table.
    fn cost(&self, spent: ReportedUsage) -> Option<Usd> {
        let charged = spent.charged.filter(|_| !self.endpoint.provider.free);
        charged.or_else(|| prices::cost(self.price.as_ref()?, spent.usage))
    }

    /// Raw items mean something only to the same model behind the same API and address.
    fn origin(&self) -> String {
        format!("{} {}", self.endpoint.url(), self.options.model)
    }
}

/// Some servers refuse a whole conversation if one earlier call's arguments are not an object.
fn replayable(arguments: &str) -> &str {
    if is_object(arguments) { arguments } else { "{}" }
}

fn is_object(json: &str) -> bool {
    serde_json::from_str::<Value>(json).is_ok_and(|value| value.is_object())
}

/// For the APIs whose tool results take pictures: each message with the picture that belongs inside it, after the index
/// of the later of the two.
fn with_result_pictures(messages: &[Message]) -> impl Iterator<Item = (usize, &Message, Option<&Jpeg>)> {
    let picture = |index: usize| match messages.get(index) {
        Some(Message::User { image, author: Author::Untrusted, .. }) => image.as_ref(),
        _ => None,
    };
    messages.iter().enumerate().filter(move |(index, _)| picture(*index).is_none()).map(move |(index, message)| {
        let inside = picture(index + 1);
        (index + usize::from(inside.is_some()), message, inside)
    })
}

/// Arguments as JSON text, whether the server sent text, an object or nothing.
fn arguments_text(arguments: &Value) -> String {
    match arguments {
        Value::Null => "{}".into(),
        Value::String(text) if text.trim().is_empty() => "{}".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl ReportedUsage {
    /// Reads the `usage` of either of OpenAI's APIs, whose names differ only in these prefixes.
    fn read(counts: &Value, input: &str, output: &str) -> Self {
        let detail = |side: &str, name: &str| count(&counts[format!("{side}_tokens_details")][name]);
        let sides = count(&counts[format!("{input}_tokens")]).zip(count(&counts[format!("{output}_tokens")]));
        let usage = sides.map(|(read, written)| {
            // Some bill their reasoning as output, and show it only in the total.
            let unlisted = count(&counts["total_tokens"]).unwrap_or(0).saturating_sub(read.saturating_add(written));
            Usage {
                input: read,
                cached: detail(input, "cached_tokens").or(count(&counts["prompt_cache_hit_tokens"])).unwrap_or(0),
                cache_written: detail(input, "cache_write_tokens").unwrap_or(0),
                output: written + unlisted,
                reasoning: detail(output, "reasoning_tokens").unwrap_or(0).max(unlisted),
            }
        });
        let dollars = |value: &Value| Usd::try_from(value.as_f64().or_else(|| value.as_str()?.parse().ok())?).ok();
        // With the user's own key at the model's maker, `cost` is only the gateway's fee.
        let upstream = match counts["is_byok"] == true {
            true => dollars(&counts["cost_details"]["upstream_inference_cost"]),
            false => Some(Usd::default()),
        };
        let charged = dollars(&counts["cost"]).zip(upstream).map(|(fee, rest)| Usd { nanos: fee.nanos + rest.nanos });
        Self { usage, charged }
    }
}

/// A number of tokens, however it was written.
fn count(value: &Value) -> Option<u64> {
    let whole = || value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u64);
    value.as_u64().or_else(whole).or_else(|| value.as_str()?.trim().parse().ok())
}

fn data_url(jpeg: &[u8]) -> String {
    format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg))
}

/// Servers leave out, or set to null, whatever they have nothing for.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
