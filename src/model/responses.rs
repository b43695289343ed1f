//! The Responses API, used without storage: every request carries the whole conversation.

use serde_json::{Value, json};

use super::{
    Assembler, Failure, Prompt, Received, ReportedUsage, Request, RequestOptions, RequestPart, arguments_text, cache,
    data_url, list, replayable, text, with_result_pictures,
};
use crate::{
    config::dialects::REASONING_MODELS,
    protocol::{Call, Jpeg, Message},
};

pub fn request(options: &RequestOptions, prompt: &Prompt) -> Request {
    let mut head = json!({"model": options.model, "input": [], "stream": true, "store": false});
    // The field for instructions cannot carry a mark, and from GPT-6.2 it is read last and never cached.
    let mut part = json!({"type": "input_text", "text": prompt.instructions});
    if let Some(mark) = cache::breakpoint(options, prompt, &mut head) {
        part["prompt_cache_breakpoint"] = mark;
    }
    let instructions = (!prompt.instructions.is_empty()).then(|| message_item("developer", json!([part])));
    if !prompt.tools.is_empty() {
        // Left to itself this API makes a schema strict, which turns every option into a requirement.
        let tools = prompt.tools.iter().map(|tool| {
            json!({
                "type": "function", "name": tool.name, "description": tool.about, "parameters": tool.schema(),
                "strict": false,
            })
        });
        head["tools"] = tools.collect();
    }
    if let Some(effort) = &options.effort {
        head["reasoning"] = json!({"effort": effort});
    }
    if let Some(most) = options.max_tokens {
        head["max_output_tokens"] = most.into();
    }
    let reasons = options.effort.is_some() || REASONING_MODELS.iter().any(|family| options.model.starts_with(family));
    if reasons && !options.refused.has(RequestPart::EncryptedReasoning) {
        head["include"] = json!(["reasoning.encrypted_content"]);
    }
    let history = with_result_pictures(prompt.messages).flat_map(|(_, message, picture)| items(message, picture));
    Request::new(head, instructions.into_iter().chain(history))
}

/// OpenAI can do without the type, but the projects of Azure's Foundry cannot.
fn message_item(role: &str, content: Value) -> Value {
    json!({"type": "message", "role": role, "content": content})
}

fn content(text: &str, image: Option<&Jpeg>) -> Value {
    let Some(image) = image else { return text.into() };
    json!([
        {"type": "input_text", "text": text},
        {"type": "input_image", "image_url": data_url(image), "detail": "auto"},
    ])
}

fn items(message: &Message, picture: Option<&Jpeg>) -> Vec<Value> {
    match message {
        Message::User { text, image, .. } => vec![message_item("user", content(text, image.as_ref()))],
        Message::Outcome { call, text, .. } => {
            vec![json!({"type": "function_call_output", "call_id": call, "output": content(text, picture)})]
        }
        Message::Assistant(reply) if !reply.raw.is_empty() => reply.raw.clone(),
        Message::Assistant(reply) => {
            let said = (!reply.text.is_empty()).then(|| message_item("assistant", json!(reply.text)));
            let calls = reply.calls.iter().map(|call| {
                let arguments = replayable(&call.arguments);
                json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
            });
            said.into_iter().chain(calls).collect()
        }
    }
}

#[derive(Default)]
pub struct ResponsesAssembler {
    /// Finished items, for a server whose last event does not repeat them.
    items: Vec<Value>,
    response: Option<Value>,
    spent: ReportedUsage,
    has_output: bool,
}

impl Assembler for ResponsesAssembler {
    fn take(&mut self, event: Value) -> Result<String, Failure> {
        let kind = text(&event["type"]);
        self.has_output |= kind.starts_with("response.output") || kind.ends_with(".delta");
        let response = match kind {
            "response.output_text.delta" | "response.refusal.delta" => return Ok(text(&event["delta"]).into()),
            "response.output_item.done" => {
                self.items.push(event["item"].clone());
                return Ok(String::new());
            }
            "response.completed" | "response.incomplete" | "response.failed" => &event["response"],
            "error" => return Err(Failure::inside_reply(&event)),
            // A server that does not stream sends the response, or an error, bare.
            "" if event["output"].is_array() || !event["error"].is_null() => &event,
            _ => return Ok(String::new()),
        };
        self.spent = ReportedUsage::read(&response["usage"], "input", "output");
        if !response["error"].is_null() || response["status"] == "failed" {
            return Err(Failure::inside_reply(response));
        }
        if response["incomplete_details"]["reason"] == "content_filter" {
            return Err(Failure::Filtered(String::new()));
        }
        self.response = Some(response.clone());
        Ok(String::new())
    }

    fn is_over(&self) -> bool {
        self.response.is_some()
    }

    fn has_output(&self) -> bool {
        self.has_output
    }

    fn spent(&self) -> ReportedUsage {
        self.spent
    }

    fn finish(&mut self) -> Result<Received, Failure> {
        let response = self.response.take().ok_or(Failure::Cut)?;
        let items = if list(&response["output"]).is_empty() { &self.items } else { list(&response["output"]) };
        let of_type = |kind: &'static str| items.iter().filter(move |item| item["type"] == kind);
        let said = of_type("message").map(|message| {
            let parts = list(&message["content"]).iter();
            parts.map(|part| text(part.get("text").unwrap_or(&part["refusal"]))).collect::<String>()
        });
        let calls = of_type("function_call").map(|item| Call {
            id: text(&item["call_id"]).into(),
            name: text(&item["name"]).into(),
            arguments: arguments_text(&item["arguments"]),
        });
        // With nothing stored, reasoning is refused if it comes back as a bare id or with nothing after it.
        let is_bare = |item: &Value| item["encrypted_content"].is_null() && list(&item["content"]).is_empty();
        let refused = of_type("reasoning").any(is_bare) || items.last().is_some_and(|item| item["type"] == "reasoning");
        Ok(Received {
            text: said.collect::<Vec<_>>().join("\n\n"),
            calls: calls.collect(),
            raw: if refused { Vec::new() } else { items.to_vec() },
            truncated: response["status"] == "incomplete",
        })
    }
}
