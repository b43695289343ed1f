//! The debugger's types: breakpoints, the user's changes to a prompt, and which prompt a step used.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{PromptParts, RequestRecord, TOOLS, Usd, WORKER_TOOLS, shorten};

const FORMS: &str = "step, step:N, tool:NAME, url:PATTERN, text:WORDS, failure or cost:USD";

/// Where a run stops for the user. JSON holds it as it is typed, such as `tool:click`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Breakpoint {
    /// Before every model call.
    Every,
    Step(u32),
    /// After a reply that calls it, before anything of that reply runs.
    Tool(String),
    /// A part of the address, in which `*` stands for anything.
    Url(String),
    Text(String),
    Failure,
    /// Once the task has cost this much.
    Cost(Usd),
}

impl Breakpoint {
    /// Reads `KIND:VALUE`. A space or `=` may stand for the colon, and a bare number is a step.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (kind, value) = text.split_once([':', '=', ' ']).unwrap_or((text, ""));
        let spaced = text[kind.len()..].starts_with(' ');
        let value = if spaced { value.trim_start().trim_start_matches([':', '=']) } else { value };
        let (kind, value) = (kind.to_lowercase(), value.trim());
        let step = |number: &str| match number.parse() {
            Ok(step @ 1..) => Ok(Self::Step(step)),
            _ => Err(format!("\"{}\" is not a step's number. Steps count from 1.", shorten(number, 40))),
        };
        match (kind.as_str(), value) {
            _ if text.chars().count() > 500 => Err("A breakpoint can hold 500 characters at most.".into()),
            ("step", "") => Ok(Self::Every),
            ("failure" | "fail", "") => Ok(Self::Failure),
            (number, "") if number.starts_with(|c: char| c.is_ascii_digit()) => step(number),
            ("tool" | "url" | "text" | "cost", "") => Err(format!("`{kind}` needs a value, as in {FORMS}.")),
            ("step", number) => step(number),
            ("tool", name) => {
                match TOOLS.iter().chain(WORKER_TOOLS).find(|tool| tool.name.eq_ignore_ascii_case(name)) {
                    Some(tool) => Ok(Self::Tool(tool.name.into())),
                    None => Err(format!("There is no tool `{}`.", shorten(name, 40))),
                }
            }
            ("url", pattern) => Ok(Self::Url(pattern.into())),
            ("text", words) => Ok(Self::Text(words.into())),
            ("cost", amount) => {
                let dollars = amount.trim_start_matches('$').parse::<f64>().ok().and_then(|sum| sum.try_into().ok());
                dollars
                    .map(Self::Cost)
                    .ok_or_else(|| format!("\"{}\" is not an amount, such as 0.05.", shorten(amount, 40)))
            }
            _ => Err(format!("\"{}\" is not a breakpoint. Write {FORMS}.", shorten(text, 40))),
        }
    }

    /// `all` with this one added, or without it if it was there.
    pub fn toggled_in(self, all: &[Self]) -> Vec<Self> {
        let others = all.iter().filter(|other| **other != self).cloned();
        others.chain((!all.contains(&self)).then(|| self.clone())).collect()
    }
}

impl fmt::Display for Breakpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Every => f.write_str("step"),
            Self::Step(step) => write!(f, "step:{step}"),
            Self::Tool(name) => write!(f, "tool:{name}"),
            Self::Url(pattern) => write!(f, "url:{pattern}"),
            Self::Text(words) => write!(f, "text:{words}"),
            Self::Failure => f.write_str("failure"),
            Self::Cost(amount) => write!(f, "cost:{}", f64::from(*amount)),
        }
    }
}

impl TryFrom<String> for Breakpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl From<Breakpoint> for String {
    fn from(breakpoint: Breakpoint) -> Self {
        breakpoint.to_string()
    }
}

/// What the user put in place of parts of a prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Changes {
    /// These last until the run ends or a prompt file is saved.
    pub instructions: Option<String>,
    pub task: Option<String>,
    /// The whole last message, for one request.
    pub page: Option<String>,
}

/// Which prompt a step's instructions were made from, and what was filled in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PromptVersion {
    /// The start of the template's SHA-256, which is the same on any day and machine.
    pub version: String,
    /// `built-in`, `file` or `edited`.
    pub source: String,
    #[serde(flatten)]
    pub fill: PromptFill,
}

/// What a run adds to a template.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PromptFill {
    pub date: String,
    /// The lines that name the run's files and secrets.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub extras: String,
}

/// A request that waits at a breakpoint. Its records build on the last request that was sent, and
/// no later record builds on them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnsentRequest {
    pub model: String,
    pub request: RequestRecord,
    pub prompt: RequestRecord,
    pub parts: PromptParts,
    pub template: PromptVersion,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn breakpoints_are_read_as_people_type_them() {
        for (typed, meant) in [
            ("STEP", "step"),
            ("12", "step:12"),
            (" step = 3", "step:3"),
            ("Tool Click", "tool:click"),
            ("url:https://a.example/*?x=1", "url:https://a.example/*?x=1"),
            ("text: Out of stock", "text:Out of stock"),
            ("fail", "failure"),
            ("cost=$0.00005", "cost:0.00005"),
        ] {
            let read = Breakpoint::parse(typed).unwrap();
            assert_eq!((read.to_string().as_str(), Breakpoint::parse(meant)), (meant, Ok(read)));
        }
    }

    #[test]
    fn a_bad_breakpoint_is_explained() {
        for (typed, cause) in [
            ("step:0", "count from 1"),
            ("tool:clik", "no tool `clik`"),
            ("url:", "needs a value"),
            ("cost:0,05", "not an amount"),
            ("cost:-1", "not an amount"),
            ("checkout", "not a breakpoint"),
        ] {
            assert!(Breakpoint::parse(typed).unwrap_err().contains(cause), "{typed}");
        }
    }
}
