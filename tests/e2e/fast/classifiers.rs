//! The mock server as TypeSafe, OpenAI's Decisions and a chat model. It refuses what their documentation forbids.
//! The test says what to choose, and every reply uses 1,000 input tokens.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use serde_json::{Map, Value, json};

use crate::{
    mock_model::{
        MockRequest, MockResponse, MockServer,
        rules::{Refusal, only, require},
    },
    support::assert_strict,
};

pub const KEY: &str = "ts-not-a-real-key";

/// An operation, words of its target, and the probability of the two together.
pub type Vote = (&'static str, &'static str, f64);

pub struct Classifiers {
    server: MockServer,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    /// For each request in turn, the best first. The last is repeated.
    script: VecDeque<Vec<Vote>>,
    failures: VecDeque<MockResponse>,
}

/// Each option's key and description.
type Options = Vec<(String, String)>;

impl Classifiers {
    pub fn voting(script: &[&[Vote]]) -> Self {
        let script = script.iter().map(|votes| votes.to_vec()).collect();
        let shared = Arc::new(Mutex::new(Shared { script, ..Shared::default() }));
        let state = shared.clone();
        Self { server: MockServer::start(move |request| respond(&mut state.lock().unwrap(), request)), shared }
    }

    /// The next request gets this in place of an answer.
    pub fn failing(self, status: u16, body: Value) -> Self {
        self.shared.lock().unwrap().failures.push_back(MockResponse::json(status, body).with("retry-after-ms", "1"));
        self
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn requests(&self) -> Vec<Value> {
        self.server.requests().iter().map(|request| request.body.clone()).filter(|body| !body.is_null()).collect()
    }
}

fn respond(shared: &mut Shared, request: &MockRequest) -> MockResponse {
    if request.body.is_null() {
        return MockResponse::text(405, "");
    }
    if let Some(failure) = shared.failures.pop_front() {
        return failure;
    }
    let has_key = request.headers.get("authorization").is_some_and(|key| *key == format!("Bearer {KEY}"));
    let (body, votes) = (&request.body, &shared.script[0]);
    let answered = match request.path.as_str() {
        "/v1/chat/completions" => chat(body, votes),
        _ if !has_key => return MockResponse::json(401, json!({"detail": "Invalid API key"})),
        // No tokenizer is published, and few get less than three bytes into a token.
        "/v1/systemone" if body.to_string().len() / 3 > 32_000 => return MockResponse::json(400, too_long()),
        "/v1/systemone" => system_one(body, votes),
        "/v1/decisions" => decisions(body, votes),
        _ => return MockResponse::json(404, json!({"detail": "Not Found"})),
    };
    if answered.is_ok() && shared.script.len() > 1 {
        shared.script.pop_front();
    }
    answered.map_or_else(MockResponse::refusal, |body| MockResponse::json(200, body))
}

pub fn too_long() -> Value {
    json!({"detail": {"error_type": "max_tokens_exceeded"}})
}

fn system_one(request: &Value, votes: &[Vote]) -> Result<Value, Refusal> {
    require(only(request, "model state questions").is_ok() && !request["state"].is_null(), "fields")?;
    require(request["model"] == "jev-latest", "unknown model")?;
    let mut answers = Map::new();
    for (name, question) in request["questions"].as_object().unwrap() {
        require(only(question, "type instructions criteria").is_ok() && question["type"] == "choice", "question")?;
        let criteria = question["criteria"].as_object().unwrap();
        require((2..=255).contains(&criteria.len()), "a choice takes at most 255 options")?;
        let options = criteria.iter().map(|(key, about)| (key.clone(), about.as_str().unwrap().into())).collect();
        let shares = shares(name, &options, votes);
        let probabilities: Map<_, _> = shares.iter().map(|(key, share)| (key.clone(), json!(share))).collect();
        let (choice, confidence) = &shares[0];
        let answer =
            json!({"type": "choice", "choice": choice, "confidence": confidence, "probabilities": probabilities});
        answers.insert(name.clone(), answer);
    }
    Ok(json!({"model": "jev-1.14.0", "usage": {"input_tokens": 1000, "output_tokens": 52}, "answers": answers}))
}

fn decisions(request: &Value, votes: &[Vote]) -> Result<Value, Refusal> {
    require(only(request, "model input questions").is_ok() && request["input"].is_string(), "fields")?;
    require(request["model"] == "gpt-6-luna", "only gpt-6-luna decides")?;
    let (questions, mut answers) = (request["questions"].as_array().unwrap(), Vec::new());
    require((1..=400).contains(&questions.len()), "1 to 400 questions")?;
    for question in questions {
        require(only(question, "type name instructions choices").is_ok() && question["type"] == "choice", "question")?;
        let (name, choices) = (question["name"].as_str().unwrap(), question["choices"].as_array().unwrap());
        require((2..=255).contains(&choices.len()), "2 to 255 choices")?;
        let text = |choice: &Value, field| choice[field].as_str().unwrap().to_owned();
        let shares =
            shares(name, &choices.iter().map(|it| (text(it, "value"), text(it, "description"))).collect(), votes);
        let probabilities: Vec<_> =
            shares.iter().map(|(key, share)| json!({"value": key, "probability": share})).collect();
        // Any one answer may be a refusal, and here those that do not matter are.
        answers.push(match name == "operation" || votes.iter().any(|vote| is_for(name, vote)) {
            true => json!({"type": "choice", "choice": shares[0].0, "confidence": shares[0].1, "probabilities": probabilities}),
            false => json!({"type": "refusal"}),
        });
    }
    Ok(json!({"usage": {"input_tokens": 1000, "output_tokens": 52}, "answers": answers}))
}

/// The model called `bare` has neither log-probabilities nor schemas, and chatters. Any other has both.
fn chat(request: &Value, votes: &[Vote]) -> Result<Value, Refusal> {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 20});
    let reply = |text: String, tokens: Value| {
        let message = json!({"role": "assistant", "content": text});
        Ok(
            json!({"choices": [{"message": message, "logprobs": {"content": tokens}, "finish_reason": "stop"}], "usage": usage}),
        )
    };
    require(request["tools"].is_null(), "a classifier needs no tools")?;
    if request["model"] == "bare" {
        require(request["logprobs"].is_null(), "`logprobs` is not supported with this model")?;
        require(request["response_format"].is_null(), "This response_format type is unavailable now")?;
        let (operation, target, _) = votes[0];
        let tag = (!target.is_empty())
            .then(|| crate::support::tag(request["messages"][1]["content"].as_str().unwrap(), target));
        let operation = operation.to_lowercase();
        return reply(
            format!("Sure!\n```json\n{}\n```", json!({"operation": operation, format!("{operation}_target"): tag})),
            Value::Null,
        );
    }
    require(
        request["logprobs"] == true && request["top_logprobs"].as_u64().is_some_and(|most| most <= 20),
        "top_logprobs",
    )?;
    let page = request["messages"][1]["content"].as_str().unwrap();
    let token = |text: String, share: f64| json!({"token": text, "logprob": share.ln()});
    let mut tokens = Vec::new();
    for (name, field) in assert_strict(request) {
        // A key that is only a number means what follows that tag on the page.
        let about = |key: &str| page.split(&format!("{key}] ")).nth(1).and_then(|rest| rest.split(['[', '\n']).next());
        let keys = field["enum"].as_array().unwrap().iter().map(|key| key.as_str().unwrap());
        let shares = shares(name, &keys.map(|key| (key.into(), about(key).unwrap_or(key).into())).collect(), votes);
        tokens.push(token(format!("{}\"{name}\": \"", if tokens.is_empty() { "{" } else { ", " }), 1.0));
        let rivals: Vec<_> = shares.into_iter().map(|(key, share)| token(format!("{key}\""), share)).collect();
        let mut chosen = rivals[0].clone();
        chosen["top_logprobs"] = rivals.into();
        tokens.push(chosen);
    }
    tokens.push(token("}".into(), 1.0));
    reply(tokens.iter().map(|token| token["token"].as_str().unwrap()).collect(), tokens.into())
}

fn is_for(question: &str, (operation, ..): &Vote) -> bool {
    question.starts_with(&format!("{}_target", operation.to_lowercase()))
}

/// The keys that have any probability, the chosen one first. With no vote for any, that is `none` or else the first.
fn shares(question: &str, options: &Options, votes: &[Vote]) -> Vec<(String, f64)> {
    let mut shares = Vec::<(String, f64)>::new();
    let of_operation: f64 = votes.iter().filter(|vote| is_for(question, vote)).map(|vote| vote.2).sum();
    for vote @ (operation, target, probability) in votes {
        let found = match question {
            "operation" => options.iter().find(|(key, _)| key == operation).zip(Some(*probability)),
            _ if is_for(question, vote) => {
                options.iter().find(|(_, about)| about.contains(target)).zip(Some(probability / of_operation))
            }
            _ => None,
        };
        let Some(((key, _), share)) = found else { continue };
        match shares.iter_mut().find(|(known, _)| known == key) {
            Some((_, known)) => *known += share,
            None => shares.push((key.clone(), share)),
        }
    }
    let otherwise = options.iter().find(|(key, _)| key == "none").unwrap_or(&options[0]);
    if shares.is_empty() { vec![(otherwise.0.clone(), 1.0)] } else { shares }
}
