//! The two services that classify: TypeSafe's System One API, and OpenAI's Decisions API.

use serde_json::{Map, Value, json};

use super::{Answer, Capacity, ClassifierRequest, Question, Reader};
use crate::{
    config::{Price, Provider, Settings, dialects::OPENAI},
    model::{
        ApiClient, Failure, Header, ModelError, ProgressSink, ReportedUsage, Request, list, single_try::PendingBill,
    },
    protocol::{Reply, Usage, Usd},
    store::cost::prices,
};

/// TypeSafe documents 64k tokens in all, but has been measured at 32k. Decisions documents no limit on them.
pub const CAPACITY: Capacity = Capacity { options: 255, tokens: 28_000, reader: Reader::Service };

const TYPESAFE: &str = "typesafe";
const DECISIONS: &str = "decisions";
const DECISIONS_MODEL: &str = "gpt-6-luna";
/// Billionths of a dollar for a million tokens of input. Output is free at both.
const JEV_RATE: u64 = 42_000_000;
const DECISIONS_RATE: u64 = 100_000_000;

pub struct Service {
    name: String,
    api: ServiceApi,
    model: String,
    endpoint: ApiClient,
    price: Option<Price>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ServiceApi {
    SystemOne,
    Decisions,
}

impl Service {
    /// The service that `name` means: `typesafe` or `decisions`, with or without `/MODEL`. Any other is a chat model's.
    pub fn named(settings: &Settings, name: &str) -> Option<Result<Self, String>> {
        let (service, model) = name.split_once('/').unwrap_or((name, ""));
        let service = service.to_lowercase();
        let model = Some(model).filter(|model| !model.is_empty());
        let (api, model, provider) = match service.as_str() {
            TYPESAFE => {
                let provider = settings.fast.typesafe.clone().ok_or("typesafe needs a key: set TYPESAFE_API_KEY.");
                (ServiceApi::SystemOne, model.unwrap_or(&settings.fast.typesafe_model), provider)
            }
            DECISIONS => {
                let is_set = settings.model.key.is_some() || settings.model.base_url.is_some();
                let provider = settings.model.provider(OPENAI.name).ok().filter(|_| is_set);
                (
                    ServiceApi::Decisions,
                    model.unwrap_or(DECISIONS_MODEL),
                    provider.ok_or("decisions needs a key: set OPENAI_API_KEY."),
                )
            }
            _ => return None,
        };
        let name = format!("{service}/{model}");
        let rate = match api {
            ServiceApi::SystemOne => {
                model.rsplit('/').next().is_some_and(|model| model.starts_with("jev-")).then_some(JEV_RATE)
            }
            ServiceApi::Decisions => model.starts_with(DECISIONS_MODEL).then_some(DECISIONS_RATE),
        };
        // The row of the same model for chat does not apply, since it bills the output.
        let own = [Some(&*name.to_lowercase()), Some(model).filter(|_| api == ServiceApi::SystemOne)];
        let own = own.into_iter().flatten().find_map(|name| settings.model.prices.get(name)).cloned();
        let price = own.or(rate.map(|nanos| Price { input: Usd { nanos }, ..Price::default() }));
        Some(provider.map_err(str::to_owned).map(|provider| {
            let mut endpoint = ApiClient::new(provider);
            endpoint.organization = settings.model.organization.clone().filter(|_| api == ServiceApi::Decisions);
            Self { name, api, model: model.into(), endpoint, price }
        }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn provider(&self) -> &Provider {
        &self.endpoint.provider
    }

    pub fn is_priced(&self) -> bool {
        self.price.is_some()
    }

    pub fn is_free(&self) -> bool {
        self.price.as_ref().is_some_and(Price::is_free)
    }

    pub fn caveat(&self) -> Option<&str> {
        self.endpoint.provider.caveat.as_deref()
    }

    /// A call's address and headers, with the key's variable in place of the key.
    pub fn curl_parts(&self) -> (String, Vec<Header>) {
        let path = if self.api == ServiceApi::SystemOne { "systemone" } else { "decisions" };
        (format!("{}/{path}", self.endpoint.provider.base_url), self.endpoint.headers())
    }

    pub(super) fn request(&self, poll: &ClassifierRequest) -> Request {
        let head = match self.api {
            ServiceApi::SystemOne => {
                let state: Map<_, _> = poll.state.iter().map(|(name, text)| ((*name).into(), json!(text))).collect();
                let questions = poll.questions.iter().map(|Question { name, instructions, options, .. }| {
                    let criteria: Map<_, _> = options.iter().map(|(key, about)| (key.clone(), json!(about))).collect();
                    (name.clone(), json!({"type": "choice", "instructions": instructions, "criteria": criteria}))
                });
                json!({"model": self.model, "state": state, "questions": questions.collect::<Map<_, _>>()})
            }
            ServiceApi::Decisions => {
                let questions = poll.questions.iter().map(|Question { name, instructions, options, .. }| {
                    let choices = options.iter().map(|(key, about)| json!({"value": key, "description": about}));
                    json!({"type": "choice", "name": name, "instructions": instructions, "choices": choices.collect::<Value>()})
                });
                json!({"model": self.model, "input": poll.state_text(), "questions": questions.collect::<Value>()})
            }
        };
        Request::new(head, [])
    }

    /// The reply's one raw item is the whole answer. Dropping the future ends the call.
    pub async fn attempt(&self, request: &Request, report: ProgressSink<'_>) -> Result<Reply, ModelError> {
        let failed = |failure| ModelError::of(self.endpoint.explain(&failure), failure);
        let mut bill = PendingBill::new(report);
        let unknown = (Usage::default(), self.is_free().then(Usd::default));
        let on_accepted = || bill.owed = Some(unknown);
        let body = self.endpoint.post(&self.curl_parts().0, &request.head, on_accepted).await.map_err(failed)?;

        let mut counts = body["usage"].as_object().cloned().unwrap_or_default();
        counts.entry("output_tokens").or_insert(0.into());
        let ReportedUsage { usage, charged } = ReportedUsage::read(&counts.into(), "input", "output");
        let cost_usd = charged.or_else(|| prices::cost(self.price.as_ref()?, usage));
        if body["answers"].is_object() || body["answers"].is_array() {
            bill.owed = None;
            return Ok(Reply { raw: vec![body], usage: usage.unwrap_or_default(), cost_usd, ..Reply::default() });
        }
        // An error and nothing else is a refusal like any other, whatever its status.
        let is_error = !body["error"].is_null();
        bill.owed = (usage.is_some() || !is_error).then_some((usage.unwrap_or_default(), cost_usd));
        Err(failed(if is_error { Failure::inside_reply(&body) } else { Failure::Unreadable(body.to_string()) }))
    }
}

/// TypeSafe answers by name and Decisions by place. A refusal has no choice.
pub fn answer(place: usize, question: &Question, reply: &Reply) -> Option<Answer> {
    let answers = &reply.raw.first()?["answers"];
    let answer = answers.get(&question.name).or(answers.get(place))?;
    let is_key =
        |value: &Value, key: &str| value == key || value.as_u64().is_some_and(|number| key.parse() == Ok(number));
    let place_of = |value: &Value| question.options.iter().position(|(key, _)| is_key(value, key));
    let share = |value: &Value| value.as_f64().map(|share| share.clamp(0.0, 1.0));
    let choice = place_of(&answer["choice"])?;
    let confidence = share(&answer["confidence"]);

    let given = &answer["probabilities"];
    let mut probabilities: Vec<_> = question.options.iter().map(|(key, _)| share(&given[key]).unwrap_or(0.0)).collect();
    for entry in list(given) {
        place_of(&entry["value"])
            .into_iter()
            .for_each(|at| probabilities[at] = share(&entry["probability"]).unwrap_or(0.0));
    }
    if probabilities.iter().all(|&share| share == 0.0) {
        match confidence {
            Some(confidence) => probabilities[choice] = confidence,
            None => probabilities.clear(),
        }
    }
    Some(Answer { choice, probabilities, confidence })
}
