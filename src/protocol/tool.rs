//! What a tool is. Its schema, parser, one-line form and help all come from this one definition.

use std::fmt;

use serde_json::{Map, Value, json};

use super::ToolName;

#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    /// Sent to the model with every request, so every word costs.
    pub about: &'static str,
    /// In the order of the one-line form.
    pub params: &'static [Param],
    pub reach: Reach,
}

/// What a tool touches, which decides whether it passes the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Nothing outside the conversation: it needs no approval.
    Chat,
    /// It looks at the browser or moves around in it, or uses the run's own files.
    View,
    /// It sends input to a page or loads one.
    Page,
}

/// What `gate/risk.rs` examines to find the risks of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RiskSource {
    /// The call only looks, or leaves a page.
    None,
    /// Only the site that it happens on.
    Site,
    /// It begins with a click on the element `id`, so it has the risks of that click.
    Element,
    /// Its arguments, for which `gate/risk.rs` has an arm. Without one it counts as `Unknown`.
    Arguments,
    /// Nothing tells what it does, so guarded mode asks.
    Unknown,
}

#[derive(Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: ParamKind,
    pub required: bool,
}

impl Param {
    /// Whether it is a text that the one-line form takes only as `name=value`, since it modifies the call.
    pub(super) fn is_named_text(&self) -> bool {
        self.kind == ParamKind::Text && !self.required && matches!(self.name, "keys" | "replace")
    }

    /// Whether it is a text that the one-line form takes by its position.
    pub(super) fn is_positional_text(&self) -> bool {
        self.kind == ParamKind::Text && !self.is_named_text()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Tag,
    Text,
    /// A whole number, not negative.
    Count,
    /// Any number, not negative.
    Number,
    Flag,
    OneOf(&'static [&'static str]),
}

impl Tool {
    /// The JSON Schema of the arguments.
    pub fn schema(&self) -> Value {
        let mut properties: Map<_, _> = self.params.iter().map(|p| (p.name.to_owned(), p.kind.schema())).collect();
        if self.reach != Reach::Chat {
            properties.insert("why".into(), ParamKind::Text.schema());
        }
        let required: Vec<_> = self.params.iter().filter(|p| p.required).map(|p| p.name).collect();
        let mut schema = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            schema["required"] = json!(required);
        }
        schema
    }

    /// The one-line form, such as `type ID TEXT [submit]`.
    pub fn usage(&self) -> String {
        let words = self.params.iter().map(|param| {
            let word = match param.kind {
                ParamKind::OneOf(choices) => choices.join("|"),
                ParamKind::Flag if param.required => "yes|no".into(),
                ParamKind::Flag => format!("{}=yes", param.name),
                _ if param.is_named_text() => format!("{}=…", param.name),
                _ => param.name.to_uppercase(),
            };
            if param.required { word } else { format!("[{word}]") }
        });
        [self.name.to_owned()].into_iter().chain(words).collect::<Vec<_>>().join(" ")
    }
}

impl ParamKind {
    fn schema(self) -> Value {
        match self {
            Self::Tag | Self::Count => json!({"type": "integer"}),
            Self::Text => json!({"type": "string"}),
            Self::Number => json!({"type": "number"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::OneOf(choices) => json!({"type": "string", "enum": choices}),
        }
    }

    /// The value in its proper type, if that is unambiguous: `"12"` and `"[$12]"` are the tag 12.
    pub fn coerce(self, value: &Value) -> Option<Value> {
        let word = match value {
            Value::String(text) => text.clone(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return None,
        };
        let number = |word: &str| word.trim().parse::<f64>().ok().filter(|n| (0.0..=f64::from(u32::MAX)).contains(n));
        let whole = |word: &str| number(word).filter(|n| n.fract() == 0.0).map(|n| json!(n as u32));
        let lower = word.trim().to_lowercase();
        match self {
            Self::Text => Some(word.into()),
            Self::Tag => whole(lower.trim_start_matches(['[', '#', '@', '$']).trim_end_matches(']')),
            Self::Count => whole(&word),
            Self::Number => whole(&word).or_else(|| number(&word).map(Value::from)),
            Self::Flag => match lower.as_str() {
                "true" | "yes" => Some(true.into()),
                "false" | "no" => Some(false.into()),
                _ => None,
            },
            Self::OneOf(choices) => choices.contains(&lower.as_str()).then(|| lower.into()),
        }
    }

    pub fn expected(self) -> String {
        match self {
            Self::Tag => "a tag's number".into(),
            Self::Text => "text".into(),
            Self::Count => "a whole number, 0 or more".into(),
            Self::Number => "a number, 0 or more".into(),
            Self::Flag => "true or false".into(),
            Self::OneOf(choices) => format!("one of {}", choices.join(", ")),
        }
    }
}

impl Default for ToolName {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

impl From<String> for ToolName {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<ToolName> for String {
    fn from(name: ToolName) -> Self {
        name.as_str().into()
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
