//! The providers' prompt caches: what they cost, and the marks that tell them what to hold.

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Model, Prompt, RequestOptions, RequestPart};
use crate::{
    config::{
        Api,
        dialects::{BINDS_THOUGHTS, BREAKPOINT_MODELS},
    },
    protocol::Message,
};

/// A smaller context would be compacted every few steps if it held old pages.
const LEAST_CONTEXT: u64 = 32_000;
/// For a model that is free or has no price: a cached token usually costs a tenth.
const USUAL_REWRITE_RATIO: f64 = 9.0;
/// Below this, as where a cached token costs half, keeping old pages costs more than the cache saves.
const LEAST_REWRITE_RATIO: f64 = 2.5;
/// Only requests with the same key read each other's prefixes.
pub const KEY: &str = env!("CARGO_PKG_NAME");

impl Model {
    /// Whether its requests hold the earlier pages too, so that each extends the last.
    pub fn keeps_pages(&self) -> bool {
        // Claude caches nothing without marks, and Chat Completions has no field of its own for those.
        let options = &self.options;
        let lacks_marks =
            options.api == Api::Chat && options.model.contains(BINDS_THOUGHTS) && !options.takes_control();
        !self.is_small()
            && !lacks_marks
            && self.context.is_none_or(|tokens| tokens >= LEAST_CONTEXT)
            && self.rewrite_ratio() >= LEAST_REWRITE_RATIO
    }

    /// What a token costs extra when it misses the cache, counted in reads from the cache.
    pub fn rewrite_ratio(&self) -> f64 {
        let Some(price) = self.price.as_ref().filter(|price| !price.is_free()) else { return USUAL_REWRITE_RATIO };
        let (write, read) = (price.cache_write.unwrap_or(price.input), price.cached.unwrap_or(price.input));
        write.nanos as f64 / read.nanos.max(1) as f64 - 1.0
    }
}

impl RequestOptions {
    /// Whether its Chat Completions requests carry [`control`].
    pub(super) fn takes_control(&self) -> bool {
        self.dialect.marks_cache.iter().any(|family| self.model.starts_with(family))
    }
}

/// Anthropic's mark, which OpenRouter takes too.
pub fn control() -> Value {
    json!({"type": "ephemeral"})
}

/// The messages that get Anthropic's mark: the last, and the last of the request before, since the server looks only
/// 20 blocks back from each. A prompt with no tools is asked once, and writing it to the cache would only cost.
pub fn controlled_places(prompt: &Prompt) -> [Option<usize>; 2] {
    if prompt.tools.is_empty() {
        return [None, None];
    }
    let is_models = |message: &Message| matches!(message, Message::Assistant(reply) if !reply.origin.is_empty());
    let last_reply = prompt.messages.iter().rposition(is_models);
    [last_reply.and_then(|at| at.checked_sub(1)), prompt.messages.len().checked_sub(1)]
}

/// For a model that takes OpenAI's marks, sets the options in `head` and gives the mark for the instructions.
///
/// The server puts a mark after each request by itself. Ours lets other tasks, workers and the request after a
/// compaction read the instructions and tools. A prompt with no tools is asked once, so the server's mark is turned off.
pub fn breakpoint(options: &RequestOptions, prompt: &Prompt, head: &mut Value) -> Option<Value> {
    let family = if options.api == Api::Responses { "" } else { options.dialect.takes_breakpoints? };
    let model = options.model.strip_prefix(family)?;
    let takes_marks =
        !options.refused.has(RequestPart::CacheMarks) && BREAKPOINT_MODELS.iter().any(|start| model.starts_with(start));
    if !takes_marks || prompt.instructions.is_empty() {
        return None;
    }
    head["prompt_cache_key"] = key(options, prompt).into();
    if prompt.tools.is_empty() {
        head["prompt_cache_options"] = json!({"mode": "explicit"});
    }
    Some(json!({"mode": "explicit"}))
}

/// Tasks share a key, and so their instructions and tools, unless several at once would overrun it.
fn key(options: &RequestOptions, prompt: &Prompt) -> String {
    match prompt.messages.first() {
        Some(Message::User { text, .. }) if options.dialect.limits_cache_key && !prompt.tools.is_empty() => {
            format!("{KEY}-{}", HEXLOWER.encode(&Sha256::digest(text)[..2]))
        }
        _ => KEY.into(),
    }
}
