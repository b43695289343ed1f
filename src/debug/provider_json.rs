//! Reads the words out of a request's or a reply's JSON, in any provider's form.

use serde_json::Value;

/// The fields that hold words, in the order of reading.
const WORDS: [&str; 5] = ["summary", "text", "content", "output", "tool_calls"];
const THOUGHTS: [&str; 3] = ["reasoning_content", "reasoning", "thinking"];

/// Such as `user`, `assistant` or `function_call_output`.
pub fn role(message: &Value) -> &str {
    message["role"].as_str().or(message["type"].as_str()).unwrap_or("message")
}

pub fn is_instructions(message: &Value) -> bool {
    matches!(role(message), "system" | "developer")
}

/// The instructions, where the API keeps them outside the messages.
pub fn instructions(head: &Value) -> Option<String> {
    head.get("instructions").or(head.get("system")).map(words)
}

/// All that a message says, with each call on a line of its own.
pub fn words(value: &Value) -> String {
    let call = value.get("function").unwrap_or(value);
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => joined(parts.iter().map(words)),
        _ if value["type"].as_str().is_some_and(|kind| kind.contains("image")) => "(a picture)".into(),
        _ if let (Some(name), Some(given)) = (call["name"].as_str(), call.get("arguments").or(call.get("input"))) => {
            format!("{name} {}", given.as_str().map_or_else(|| given.to_string(), str::to_owned))
        }
        Value::Object(fields) => joined(THOUGHTS.iter().chain(&WORDS).filter_map(|name| fields.get(*name)).map(words)),
        _ => String::new(),
    }
}

/// The reasoning that a reply's raw item shows.
pub fn reasoning(item: &Value) -> String {
    match item {
        Value::String(text) => text.split_once("</think>").map_or("", |(thoughts, _)| thoughts).replace("<think>", ""),
        Value::Array(parts) => joined(parts.iter().map(reasoning)),
        _ if item["type"] == "reasoning" => words(item),
        Value::Object(fields) => {
            let named = THOUGHTS.iter().chain(&["reasoning_details"]).filter_map(|name| fields.get(*name)).map(words);
            // Some servers send the same thoughts under two names.
            named.chain([reasoning(&item["content"])]).find(|text| !text.trim().is_empty()).unwrap_or_default()
        }
        _ => String::new(),
    }
}

/// Such as `click(id, button?)  Click an element.`
pub fn tool(tool: &Value) -> String {
    let tool = tool.get("function").unwrap_or(tool);
    let schema = tool.get("parameters").unwrap_or(&tool["input_schema"]);
    let names = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| {
        let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        format!("{name}{}", if required { "" } else { "?" })
    });
    format!("{}({})  {}", words(&tool["name"]), names.collect::<Vec<_>>().join(", "), words(&tool["description"]))
}

/// Any JSON as indented lines, with its texts as they read.
pub fn outline(value: &Value) -> String {
    let part = |name: String, value: &Value| match outline(value) {
        text if text.contains('\n') => format!("{name}\n  {}", text.replace('\n', "\n  ")),
        text => format!("{name} {text}"),
    };
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => joined(items.iter().map(|item| format!("- {}", outline(item).replace('\n', "\n  ")))),
        Value::Object(fields) => joined(fields.iter().map(|(name, value)| part(format!("{name}:"), value))),
        other => other.to_string(),
    }
}

/// The name of the body's list of messages.
pub fn list_name(head: &Value) -> &'static str {
    if head.get("input").is_some() { "input" } else { "messages" }
}

/// A copy with none of the marks that tell a provider what to cache, which move with every request.
pub fn unmarked(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(unmarked).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| *name != "cache_control");
            Value::Object(kept.map(|(name, value)| (name.clone(), unmarked(value))).collect())
        }
        other => other.clone(),
    }
}

/// Indented JSON in which pictures and other encoded data are cut short.
pub fn pretty(value: &Value) -> String {
    fn cut(value: &mut Value) {
        match value {
            Value::String(text) if text.len() > 1000 && text.bytes().all(|byte| byte.is_ascii_graphic()) => {
                *text = format!("{}… ({} bytes in all)", &text[..40], text.len());
            }
            Value::Array(items) => items.iter_mut().for_each(cut),
            Value::Object(fields) => fields.values_mut().for_each(cut),
            _ => {}
        }
    }
    let mut value = value.clone();
    cut(&mut value);
    format!("{value:#}")
}

fn joined(pieces: impl Iterator<Item = String>) -> String {
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_api_gives_up_its_words_and_its_reasoning() {
        let function = json!({"name": "click", "arguments": "{\"id\":3}"});
        for (item, said, thought) in [
            (
                json!({"content": null, "reasoning_content": "Hm.", "tool_calls": [{"function": function}]}),
                "Hm.\nclick {\"id\":3}",
                "Hm.",
            ),
            (json!({"content": "<think>Hm.</think>Yes."}), "<think>Hm.</think>Yes.", "Hm."),
            (json!({"content": [{"type": "text", "text": "Page"}, {"type": "image_url"}]}), "Page\n(a picture)", ""),
            (json!({"type": "reasoning", "summary": [{"text": "Hm."}], "encrypted_content": "x"}), "Hm.", "Hm."),
            (json!({"type": "function_call_output", "output": "Clicked."}), "Clicked.", ""),
            (json!({"content": [{"thinking": "Hm."}, {"name": "back", "input": {}}]}), "Hm.\nback {}", "Hm."),
        ] {
            assert_eq!((words(&item).as_str(), reasoning(&item).as_str()), (said, thought));
        }
    }
}
