//! Classifiers: one state and several questions go in, and for each a probability for every option comes out.
//! They know nothing of pages or actions.

mod chat_model;
mod logprobs;
mod service;

use std::sync::Arc;

pub use service::Service;

use super::{Model, Request};
use crate::protocol::{Reply, estimate_tokens};

/// The key of the option that declines all the others.
pub const NONE: &str = "none";

#[derive(Clone)]
pub enum Classifier {
    Service(Arc<Service>),
    /// A chat model stands in.
    Chat(Arc<Model>),
}

/// What one request may hold.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// Of one question, `NONE` included.
    pub options: usize,
    /// Of the whole request, as [`json_tokens`] counts them.
    pub tokens: u64,
    pub reader: Reader,
}

/// What a classifier reads of an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// Its description.
    Service,
    /// Only its key, which the state must explain.
    Chat,
    /// The same, but it mixes up numbers, so a key must begin with words.
    SmallChat,
}

#[derive(Clone, Debug, Default)]
pub struct ClassifierRequest {
    /// Named parts, the most important first.
    pub state: Vec<(&'static str, String)>,
    /// They are answered independently: none sees another's options or its answer.
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug)]
pub struct Question {
    pub name: String,
    pub instructions: String,
    /// Two or more, each as its key and its description.
    pub options: Vec<(String, String)>,
    /// The state does not explain the keys, so even a chat model is shown the descriptions.
    pub listed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// A place in the question's options.
    pub choice: usize,
    /// One for each option, or none at all.
    pub probabilities: Vec<f64>,
    pub confidence: Option<f64>,
}

impl Classifier {
    pub fn name(&self) -> &str {
        match self {
            Self::Service(service) => service.name(),
            Self::Chat(model) => model.name(),
        }
    }

    pub fn capacity(&self) -> Capacity {
        match self {
            Self::Service(_) => service::CAPACITY,
            Self::Chat(model) => chat_model::capacity(model),
        }
    }

    pub fn request(&self, poll: &ClassifierRequest) -> Request {
        match self {
            Self::Service(service) => service.request(poll),
            Self::Chat(model) => chat_model::request(model, poll),
        }
    }

    /// One for each question: `None` where it was refused, left out or answered with no option of its own.
    pub fn answers(&self, poll: &ClassifierRequest, reply: &Reply) -> Vec<Option<Answer>> {
        let answer = |(place, question)| match self {
            Self::Service(_) => service::answer(place, question, reply),
            Self::Chat(_) => chat_model::answer(question, reply),
        };
        poll.questions.iter().enumerate().map(answer).collect()
    }
}

impl ClassifierRequest {
    /// The state for a classifier that takes only text.
    fn state_text(&self) -> String {
        let part = |(name, text): &(&str, String)| {
            let (name, gap) = (name.replace('_', " "), if text.contains('\n') { "\n" } else { " " });
            format!("{}{}:{gap}{text}", name[..1].to_uppercase(), &name[1..])
        };
        self.state.iter().map(part).collect::<Vec<_>>().join("\n\n")
    }
}

/// A high count of the tokens that `text` takes inside JSON, since no classifier's tokenizer is published.
pub fn json_tokens(text: &str) -> u64 {
    let escapes = text.bytes().filter(|byte| matches!(byte, b'"' | b'\\' | b'\n')).count() as u64;
    estimate_tokens(text).max(text.len() as u64 / 3) + escapes + 1
}
