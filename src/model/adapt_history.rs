//! Adapts a history to one model, whichever models wrote it.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    sync::atomic::Ordering::Relaxed,
};

use super::Model;
use crate::protocol::Message;

const NO_PICTURE: &str = "(From the program: you cannot be shown screenshots. Go by the page's text.)";

impl Model {
    /// Leaves out what this model has refused, and renames calls whose ids some server would refuse.
    /// What it does to a message depends only on those before it, so each request still extends the last.
    pub(super) fn replay<'a>(&self, messages: &'a [Message]) -> Cow<'a, [Message]> {
        let origin = self.origin();
        let mut adapted = Cow::Borrowed(messages);
        let mut used = HashSet::new();
        let mut renamed = HashMap::new();
        for (at, message) in messages.iter().enumerate() {
            match message {
                Message::User { text, image: Some(_), author } if self.refuses_images.load(Relaxed) => {
                    adapted.to_mut()[at] =
                        Message::User { text: format!("{NO_PICTURE}\n{text}"), image: None, author: *author };
                }
                Message::User { .. } => {}
                Message::Assistant(reply) => {
                    let has_raw = reply.origin == origin && !reply.raw.is_empty();
                    let drops_raw = has_raw && self.refuses_reasoning.load(Relaxed);
                    renamed.clear();
                    for (place, call) in reply.calls.iter().enumerate() {
                        let is_fit = used.insert(&call.id) && is_plain(&call.id, 40);
                        // The model's own items hold the ids that it chose.
                        if !is_fit && (drops_raw || !has_raw) {
                            renamed.insert(&call.id, format!("call_{at}_at_{place}"));
                        }
                    }
                    let is_unfit = |name: &String| !has_raw && !is_plain(name, 64);
                    if drops_raw || !renamed.is_empty() || reply.calls.iter().any(|call| is_unfit(&call.name)) {
                        let mut reply = reply.clone();
                        reply.raw.clear();
                        for call in &mut reply.calls {
                            call.id = renamed.get(&call.id).unwrap_or(&call.id).clone();
                            if !is_plain(&call.name, 64) {
                                call.name = "unnamed".into();
                            }
                        }
                        adapted.to_mut()[at] = Message::Assistant(reply);
                    }
                }
                Message::Outcome { call, text, result } => {
                    if let Some(call) = renamed.get(call) {
                        adapted.to_mut()[at] =
                            Message::Outcome { call: call.clone(), text: text.clone(), result: *result };
                    }
                }
            }
        }
        adapted
    }
}

/// What every API takes as an id or a name.
fn is_plain(word: &str, most: usize) -> bool {
    (1..=most).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
