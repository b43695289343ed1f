//! What is on the menu, and the call that each choice stands for.
//!
//! Every action on a control opens with the same key. Asked for a verb first, a small model always says click.

use serde_json::{Map, Value, json};

use super::page::{MenuPage, MenuTarget, TargetKind};
use crate::protocol::{Call, Tool, ToolName};

const MAX_REASON: usize = 160;

pub struct MenuContext<'a> {
    pub page: &'a MenuPage,
    pub task: &'a str,
    pub has_acted: bool,
}

pub struct MenuChoice {
    /// How the prompt shows it.
    pub example: String,
    /// The schema of each key, in the order in which they are written.
    fields: Value,
}

impl MenuChoice {
    pub fn schema(&self) -> Value {
        let mut fields = Map::from_iter([("why".into(), json!({"type": "string", "maxLength": MAX_REASON}))]);
        fields.extend(self.fields.as_object().cloned().unwrap_or_default());
        let required: Vec<_> = fields.keys().collect();
        json!({"type": "object", "properties": fields, "required": required, "additionalProperties": false})
    }
}

pub fn offer(tools: &[&Tool], situation: &MenuContext) -> Vec<MenuChoice> {
    tools.iter().flat_map(|tool| choices(tool, situation)).collect()
}

fn choices(tool: &Tool, &MenuContext { page, task, has_acted }: &MenuContext) -> Vec<MenuChoice> {
    let text = json!({"type": "string"});
    let one = |example: &str, fields: Value| vec![MenuChoice { example: example.into(), fields }];
    let targets = |kind| page.targets.iter().filter(move |target| target.kind == kind);
    let on_any = |kind, example: &str, argument: Option<&str>| {
        let mut fields = json!({"control": one_of(targets(kind).map(MenuTarget::choice))});
        argument.into_iter().for_each(|key| fields[key] = text.clone());
        if targets(kind).next().is_some() { one(example, fields) } else { Vec::new() }
    };
    match ToolName::from(tool.name) {
        ToolName::Click => on_any(TargetKind::Click, r#"{"control": "[label]"} to click it"#, None),
        ToolName::Type => {
            let searches =
                on_any(TargetKind::Search, r#"{"control": "[label]", "query": "..."} for a search box"#, Some("query"));
            let fields = on_any(TargetKind::Type, r#"{"control": "[label]", "text": "..."} for a field"#, Some("text"));
            searches.into_iter().chain(fields).collect()
        }
        ToolName::Select => targets(TargetKind::Select)
            .flat_map(|list| {
                let option = if list.options.is_empty() { text.clone() } else { one_of(list.options.iter().cloned()) };
                let fields = json!({"control": one_of([list.choice()]), "option": option});
                one(r#"{"control": "[label]", "option": "..."} for a list"#, fields)
            })
            .collect(),
        ToolName::Scroll if page.has_more => {
            let ways = ["down"].into_iter().chain(page.has_more_above.then_some("up"));
            one(r#"{"scroll": "down"}"#, json!({"scroll": one_of(ways)}))
        }
        ToolName::Find if page.has_more => {
            one(r#"{"find": "..."} to jump to a word further on"#, json!({"find": text}))
        }
        ToolName::Dialog if page.has_dialog => {
            one(r#"{"dialog": "accept"} or "dismiss""#, json!({"dialog": one_of(["accept", "dismiss"])}))
        }
        ToolName::Back if has_acted => one(r#"{"back": true}"#, json!({"back": {"const": true}})),
        // Given the chance, a small model invents an address, or asks what it was just told.
        ToolName::Navigate if page.targets.is_empty() || task.split_whitespace().any(is_address) => {
            one(r#"{"navigate": "..."} to open an address"#, json!({"navigate": text}))
        }
        ToolName::Search if page.targets.is_empty() => {
            one(r#"{"search": "..."} to search the web"#, json!({"search": text}))
        }
        ToolName::AskUser if page.needs_user => {
            one(r#"{"ask_user": "..."} for a login or a CAPTCHA"#, json!({"ask_user": text}))
        }
        ToolName::Done => {
            let when = match has_acted || page.targets.is_empty() {
                true => "if the task is done, or is a question that you can now answer",
                false => "if the task is a question that this page answers",
            };
            one(&format!(r#"{{"answer": "..."}} {when}"#), json!({"answer": text}))
        }
        // Each further choice is one more way to go wrong.
        _ if crate::protocol::tool(tool.name).is_some() => Vec::new(),
        _ => {
            let name = tool.name;
            let mut arguments = tool.schema();
            arguments["properties"].as_object_mut().map(|properties| properties.shift_remove("why"));
            arguments["additionalProperties"] = false.into();
            let keys: Vec<_> = tool.params.iter().map(|param| format!("\"{}\": ...", param.name)).collect();
            one(&format!("{{\"{name}\": {{{}}}}} {}", keys.join(", "), tool.about), json!({name: arguments}))
        }
    }
}

fn one_of(words: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    json!({"type": "string", "enum": Value::from_iter(words)})
}

fn is_address(word: &str) -> bool {
    let after_dot = word.trim_end_matches(|c: char| !c.is_alphanumeric()).split_once('.').map(|(_, rest)| rest);
    word.contains("://") || after_dot.is_some_and(|rest| rest.len() > 1 && rest.starts_with(char::is_alphabetic))
}

/// A server that ignores the schema may send anything, so the call is checked later like any other.
pub fn call(reply: &str) -> Option<Call> {
    let json = reply.trim().trim_start_matches("```json").trim_matches('`');
    let mut choice: Map<String, Value> = serde_json::from_str(json).ok()?;
    let why = choice.shift_remove("why");
    let (key, value) = choice.get_key_value("control").or(choice.iter().next())?;
    let (name, mut arguments) = match key.as_str() {
        "control" => {
            let id = value.as_str().map(|control| control.rsplit_once(" #").map_or(control, |(_, tag)| tag));
            match ["query", "text", "option"].map(|key| choice.get(key)) {
                [Some(query), ..] => ("type", json!({"id": id, "text": query, "submit": true})),
                [_, Some(text), _] => ("type", json!({"id": id, "text": text})),
                [.., Some(option)] => ("select", json!({"id": id, "option": option})),
                [None, None, None] => ("click", json!({"id": id})),
            }
        }
        "scroll" => ("scroll", json!({"direction": value})),
        "find" => ("find", json!({"text": value})),
        "navigate" => ("navigate", json!({"url": value})),
        "search" => ("search", json!({"query": value})),
        "back" => ("back", json!({})),
        "dialog" => ("dialog", json!({"accept": value == "accept"})),
        "ask_user" => ("ask_user", json!({"question": value})),
        "answer" => ("done", json!({"answer": value})),
        name if choice.len() == 1 && value.is_object() => (name, value.clone()),
        _ => return None,
    };
    if let Some(why) = why.filter(|_| !matches!(name, "done" | "ask_user")) {
        arguments["why"] = why;
    }
    Some(Call { id: String::new(), name: name.into(), arguments: arguments.to_string() })
}
