//! What a model's server has refused so far, and later requests therefore leave out.

use std::collections::HashSet;

use parking_lot::Mutex;

/// An optional part of a request.
#[derive(PartialEq, Eq, Hash)]
pub enum RequestPart {
    Images,
    /// The model's own earlier reasoning.
    Reasoning,
    EncryptedReasoning,
    CacheMarks,
    MadeUpCalls,
    Schema,
    Logprobs,
    Temperature,
    EffortLevel(String),
    /// Any reasoning, in a request that has tools.
    EffortWithTools,
}

#[derive(Default)]
pub struct Refused {
    parts: Mutex<HashSet<RequestPart>>,
    output_limit: Mutex<Option<u32>>,
}

impl Refused {
    pub fn has(&self, part: RequestPart) -> bool {
        self.parts.lock().contains(&part)
    }

    /// Returns whether that is news.
    pub fn add(&self, part: RequestPart) -> bool {
        self.parts.lock().insert(part)
    }

    /// The most output that the server takes a request for, if it has named that.
    pub fn output_limit(&self) -> Option<u32> {
        *self.output_limit.lock()
    }

    /// Returns whether that is news.
    pub fn limit_output(&self, limit: u32) -> bool {
        self.output_limit.lock().replace(limit) != Some(limit)
    }
}
