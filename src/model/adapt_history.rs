//! Adapts a history to one model, whichever models wrote it.

use std::collections::{HashMap, HashSet};

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Failure, Model, Prompt, Request, RequestPart};
use crate::{
    config::dialects::{BINDS_THOUGHTS, UNSIGNED_CALL_PHRASES},
    protocol::{Author, MADE_UP_CALL, Message, Reply, as_tool_results},
};

const NO_PICTURE: &str = "(From the program: you cannot be shown screenshots. Go by the page's text.)";

/// A running hash of a prompt, from its instructions and tools on.
#[derive(Clone, Debug)]
pub struct PromptHash(Sha256);

impl PromptHash {
    fn of_head(prompt: &Prompt) -> Self {
        let tools: Vec<_> = prompt.tools.iter().map(|tool| json!([tool.name, tool.about, tool.schema()])).collect();
        Self(Sha256::new_with_prefix(json!([prompt.instructions, tools]).to_string()))
    }

    fn add(&mut self, message: &Message) {
        self.0.update(serde_json::to_vec(message).unwrap_or_default());
        if let Message::User { image: Some(image), .. } = message {
            self.0.update(&image[..]);
        }
    }

    /// The [`Reply::fingerprint`] of a reply with these items to the prompt so far.
    pub fn fingerprint(&self, raw: &[Value]) -> String {
        HEXLOWER.encode(&self.0.clone().chain_update(json!(raw).to_string()).finalize()[..8])
    }
}

impl Model {
    /// The messages as this model is sent them, and their hash if its thoughts depend on that. Apart from a batch of
    /// old pictures, what happens to a message depends only on those before it, so each request still extends the last.
    pub(super) fn adapt(&self, prompt: &Prompt) -> (Vec<Message>, Option<PromptHash>) {
        let mut messages = prompt.messages.to_vec();
        self.limit_pictures(&mut messages);
        if !self.options.compact && !prompt.tools.is_empty() {
            messages = as_tool_results(&messages, !self.options.refused.has(RequestPart::MadeUpCalls));
        }
        let mut hash = self.options.model.contains(BINDS_THOUGHTS).then(|| PromptHash::of_head(prompt));
        let origin = self.origin();
        let (mut used, mut renamed) = (HashSet::new(), HashMap::new());
        for (position, message) in messages.iter_mut().enumerate() {
            match message {
                Message::User { .. } => {}
                Message::Assistant(reply) => {
                    let is_valid = hash.as_ref().is_none_or(|hash| hash.fingerprint(&reply.raw) == reply.fingerprint);
                    if reply.origin != origin || !is_valid || self.options.refused.has(RequestPart::Reasoning) {
                        reply.raw.clear();
                    }
                    renamed = rename_calls(reply, position, &mut used);
                }
                Message::Outcome { call, .. } => {
                    if let Some(id) = renamed.get(call.as_str()) {
                        call.clone_from(id);
                    }
                }
            }
            if let Some(hash) = &mut hash {
                hash.add(message);
            }
        }
        (messages, hash)
    }

    /// How many of `count` pictures of pages are sent. The older go in batches, so that the cache seldom breaks.
    pub(super) fn pictures_sent(&self, count: usize) -> usize {
        count.checked_sub(1).map_or(0, |older| older % self.options.dialect.max_pictures + 1)
    }

    fn limit_pictures(&self, messages: &mut [Message]) {
        let has_picture =
            |message: &&Message| matches!(message, Message::User { image: Some(_), author: Author::Page, .. });
        let count = messages.iter().filter(has_picture).count();
        let mut surplus = count - self.pictures_sent(count);
        for message in messages {
            let Message::User { text, image: image @ Some(_), author } = message else { continue };
            if self.options.refused.has(RequestPart::Images) {
                *text = format!("{NO_PICTURE}\n{text}");
                *image = None;
            } else if *author == Author::Page && surplus > 0 {
                surplus -= 1;
                *image = None;
            }
        }
    }

    /// Leaves out from now on the part of `request` that `failure` is about, and says which.
    pub(super) fn simplify_requests(&self, request: &Request, failure: &Failure) -> Option<&'static str> {
        let Failure::Refused(refusal) = failure else { return None };
        let said = refusal.message.to_lowercase();
        let has_marks = !request.head["prompt_cache_key"].is_null();
        if has_marks && said.contains("prompt_cache") && self.options.refused.add(RequestPart::CacheMarks) {
            return Some("cache marks");
        }
        if said.contains("encrypted content is not supported")
            && self.options.refused.add(RequestPart::EncryptedReasoning)
        {
            return Some("encrypted reasoning");
        }
        if output_limit_in(&said).is_some_and(|limit| self.options.refused.limit_output(limit)) {
            return Some("long replies");
        }
        let is_about_calls = UNSIGNED_CALL_PHRASES.iter().any(|phrase| said.contains(phrase));
        let has_made_up_call =
            || request.messages.iter().any(|it| it.get().contains(&format!("id\":\"{MADE_UP_CALL}")));
        (is_about_calls && has_made_up_call() && self.options.refused.add(RequestPart::MadeUpCalls))
            .then_some("a made-up call for the first page")
    }
}

/// The limit on a minute's output, where Groq refuses a request that it expects to exceed that by itself.
fn output_limit_in(said: &str) -> Option<u32> {
    let (_, rest) = said.split_once("(otpm): limit ").filter(|(start, _)| start.contains("request too large"))?;
    rest.split(',').next()?.parse().ok()
}

/// Replaces ids and names that some server would refuse, and gives each old id with its new one.
fn rename_calls(reply: &mut Reply, position: usize, used: &mut HashSet<String>) -> HashMap<String, String> {
    let mut renamed = HashMap::new();
    for (place, call) in reply.calls.iter_mut().enumerate() {
        let is_fit = used.insert(call.id.clone()) && is_plain(&call.id, 40);
        // The model's own items hold the ids that it chose.
        if !reply.raw.is_empty() {
            continue;
        }
        if !is_fit {
            let id = format!("call_{position}_at_{place}");
            renamed.insert(std::mem::replace(&mut call.id, id.clone()), id);
        }
        if !is_plain(&call.name, 64) {
            call.name = "unnamed".into();
        }
    }
    renamed
}

/// What every API takes as an id or a name.
fn is_plain(word: &str, most: usize) -> bool {
    (1..=most).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
