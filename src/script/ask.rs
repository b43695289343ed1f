//! A script's `ask`: one model call for a judgement.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::runner::{CallResult, Runner};

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub struct Question {
    pub question: String,
    /// What it is about. It comes from a page or a file, and is untrusted.
    pub text: String,
    /// The JSON Schema of the answer.
    pub schema: Option<Value>,
}

/// A question is paid for once, so that an item gets the same answer when it is applied as in its preview.
#[derive(Default)]
pub struct Answers(HashMap<Question, Value>);

impl Runner<'_> {
    pub async fn ask(&mut self, question: Question) -> CallResult {
        if let Some(answer) = self.answers.0.get(&question) {
            return Ok(answer.clone());
        }
        let answer = Value::from(self.services.ask(&question).await?);
        self.answers.0.insert(question, answer.clone());
        Ok(answer)
    }
}
