//! One question to a chat model, whose reply is to fill in a form: held to a JSON Schema where the server can do
//! that, and read leniently whether it did or not.

use serde_json::{Deserializer, Map, Value, json};

use super::{Failure, Model, Prompt, Request, RequestPart, chat, list, messages, responses};
use crate::{
    config::{
        Api,
        dialects::{EffortField, OLLAMA, REASONING_MODELS, TOOLS_NEED_NO_EFFORT},
    },
    protocol::Message,
};

const NAME: &str = "form";
/// A schema cannot stop a small model's string that repeats itself for ever.
const MAX_LOCAL_OUTPUT: u32 = 768;
/// The most that every server with log-probabilities takes.
const ALTERNATIVES: u32 = 5;
/// Each opening brace starts a parse, so hostile text could make the search quadratic.
const MAX_FALSE_STARTS: usize = 50;

pub struct Form<'a> {
    /// They must describe the fields too, since not every server shows the model its schema.
    pub instructions: &'a str,
    pub question: Message,
    /// Each field's name and schema, in the order of writing. With none, the reply is free text.
    pub fields: Vec<(&'a str, Value)>,
    pub manner: ReasoningUse,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReasoningUse {
    /// With whatever reasoning the model is set to.
    Considered,
    /// With none, where it can be turned off.
    Quick,
    /// Quick, and with log-probabilities.
    Scored,
}

impl Model {
    pub fn form(&self, form: Form) -> Request {
        let is_of = |families: &[&str]| families.iter().any(|family| self.options.model.starts_with(family));
        let can_skip_thought = is_of(TOOLS_NEED_NO_EFFORT)
            || self.options.dialect.effort == EffortField::Switched
            || self.options.dialect.name == OLLAMA.name;
        let skips_thought = form.manner != ReasoningUse::Considered && can_skip_thought;
        let mut options =
            self.options_at(if skips_thought { Some("none") } else { self.options.effort.as_deref() }, false);
        if self.endpoint.provider.free && form.manner != ReasoningUse::Considered {
            options.temperature = Some(0.0);
        }
        if self.endpoint.provider.free && (options.compact || options.effort.as_deref() == Some("none")) {
            options.max_tokens = options.max_tokens.map(|most| most.min(MAX_LOCAL_OUTPUT));
        }
        let reasons = options.effort.as_deref().map_or(is_of(REASONING_MODELS), |effort| effort != "none");
        let scored =
            form.manner == ReasoningUse::Scored && !reasons && !self.options.refused.has(RequestPart::Logprobs);

        let has_fields = !form.fields.is_empty();
        let required: Vec<_> = form.fields.iter().map(|(name, _)| *name).collect();
        let properties: Map<_, _> = form.fields.into_iter().map(|(name, schema)| (name.into(), schema)).collect();
        let schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let schema = Some(json!({"name": NAME, "strict": true, "schema": schema}));
        let schema = schema.filter(|_| has_fields && !self.options.refused.has(RequestPart::Schema));

        let question = [form.question];
        let prompt = Prompt { instructions: form.instructions, tools: &[], messages: &question, page: None };
        let (adapted, _) = self.adapt(&prompt);
        let prompt = Prompt { messages: &adapted, ..prompt };
        let mut request = match options.api {
            Api::Chat => chat::request(&options, &prompt),
            Api::Responses => responses::request(&options, &prompt),
            Api::Messages => return messages::request(&options, &prompt),
        };
        let head = &mut request.head;
        match (options.api, schema) {
            (_, None) => {}
            (Api::Chat, Some(schema)) => {
                head["response_format"] = json!({"type": "json_schema", "json_schema": schema})
            }
            (_, Some(mut schema)) => {
                schema["type"] = "json_schema".into();
                head["text"] = json!({"format": schema});
            }
        }
        if scored {
            head["top_logprobs"] = ALTERNATIVES.into();
            match options.api {
                Api::Chat => head["logprobs"] = true.into(),
                _ => head["include"] = json!(["message.output_text.logprobs"]),
            }
        }
        request
    }

    /// Leaves out from now on the part of `request` that `failure` names, and says which that is.
    pub(super) fn simplify_forms(&self, request: &Request, failure: &Failure) -> Option<&'static str> {
        let Failure::Refused(refusal) = failure else { return None };
        let said = refusal.message.to_lowercase();
        let names = |words: &[&str]| refusal.cause.is_none() && words.iter().any(|word| said.contains(word));
        let head = &request.head;
        let has_schema =
            head["response_format"]["json_schema"]["name"] == NAME || head["text"]["format"]["name"] == NAME;
        if !head["top_logprobs"].is_null() && names(&["logprob"]) && self.options.refused.add(RequestPart::Logprobs) {
            return Some("log-probabilities");
        }
        if head["temperature"] == 0 && names(&["temperature"]) && self.options.refused.add(RequestPart::Temperature) {
            return Some("a temperature");
        }
        let is_about_schema = names(&["format", "schema", "grammar", "structured output"]);
        (has_schema && is_about_schema && self.options.refused.add(RequestPart::Schema)).then_some("a JSON Schema")
    }
}

/// The tokens that an event of a stream gives log-probabilities for, in either of OpenAI's APIs.
pub fn scored_tokens(event: &Value) -> &[Value] {
    match event["type"].as_str() {
        Some("response.output_text.delta") => list(&event["logprobs"]),
        _ => list(&event["choices"][0]["logprobs"]["content"]),
    }
}

/// A field of a reply, as text. The reply may wrap its JSON in words, break it off, or only write `name: value`.
pub fn field(reply: &str, name: &str) -> Option<String> {
    let objects = reply.match_indices('{').take(MAX_FALSE_STARTS).filter_map(|(at, _)| first_value(&reply[at..]));
    let mut fields = objects.flat_map(|object| object.as_object().cloned().unwrap_or_default());
    match fields.find(|(key, _)| key.replace([' ', '-'], "_").eq_ignore_ascii_case(name)) {
        Some((_, Value::Null)) => None,
        Some((_, Value::String(text))) => Some(text),
        Some((_, other)) => Some(other.to_string()),
        None => written_loosely(reply, name),
    }
}

fn written_loosely(reply: &str, name: &str) -> Option<String> {
    let folded = reply.to_ascii_lowercase().replace([' ', '-'], "_");
    folded.match_indices(name).find_map(|(at, _)| {
        let begins = reply[..at].trim_end_matches([' ', '"', '\'', '*', '-']);
        if !begins.is_empty() && !begins.ends_with(['\n', '{', ',']) {
            return None;
        }
        let value = reply[at + name.len()..].trim_start_matches(['"', '\'', '*', ' ']).strip_prefix([':', '='])?;
        let value = value.trim_start_matches([' ', '*']);
        if let Some(Value::String(text)) = first_value(value) {
            return Some(text);
        }
        let line = value.lines().next().unwrap_or_default();
        Some(match line.strip_prefix('\'').and_then(|quoted| quoted.split_once('\'')) {
            Some((quoted, _)) => quoted.into(),
            None => line.trim().trim_start_matches('"').trim_end_matches([',', '}']).into(),
        })
    })
}

fn first_value(text: &str) -> Option<Value> {
    Deserializer::from_str(text).into_iter().next()?.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_however_it_was_written() {
        for (reply, found) in [
            (r#"{"reason": "on_track: no", "on_track": 7}"#, Some("7")),
            ("Sure!\n```json\n{\"On Track\": \"7\"}\n```", Some("7")),
            (r#"{"result": {"on-track": "a \"b\""}}"#, Some("a \"b\"")),
            (r#"{"on_track": "7", "message": "and so and so and"#, Some("7")),
            ("{'reason': 'é', 'on_track': '7', 'x': 1}", Some("7")),
            ("Reason: fine\n**On track:** 7\nVerdict: ask", Some("7")),
            (r#"{"on_track": null}"#, None),
            ("It is not on track: far from it", None),
        ] {
            assert_eq!(field(reply, "on_track").as_deref(), found, "{reply}");
        }
    }
}
