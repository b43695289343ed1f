//! The tools that a page offers through WebMCP. They are listed in its page text, as untrusted as the rest of it.
//!
//! Only the scripted tools of a tab's own document are offered. One that stands for a form adds nothing to that form,
//! and one in a frame would act for another site than the one that the user is asked about.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Browser,
    connection::RawCommand,
    error::{PageError, PageResult},
    state::{Shared, State, Tab},
};
use crate::{
    protocol::{Observation, Span, escape_tags, one_line, plain, printable, shorten},
    secrets::Secrets,
};

const MAX_TOOLS: usize = 20;
const MAX_DESCRIPTION: usize = 300;
const MAX_SCHEMA: usize = 600;
/// All of a page's tools together, in characters.
const MAX_LISTING: usize = 6_000;
/// As much as one part of `read`.
const MAX_OUTPUT: usize = 12_000;
const ANSWER_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PageTool {
    name: String,
    description: String,
    input_schema: Value,
    frame_id: String,
    /// The form that it stands for.
    backend_node_id: Option<i64>,
}

#[derive(Deserialize)]
pub struct ToolList {
    tools: Vec<PageTool>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolAnswer {
    invocation_id: String,
    status: String,
    output: Value,
    error_text: String,
    exception: Value,
}

/// A browser that has no WebMCP refuses this, and offers no tools.
pub fn enable(shared: &Shared, session: Option<&str>) {
    shared.connection.send(session, RawCommand { method: "WebMCP.enable", params: json!({}) });
}

pub fn on_listed(shared: &Shared, ToolList { tools }: ToolList, are_added: bool) {
    shared.change(|state| {
        for tool in tools.into_iter().filter(|tool| tool.backend_node_id.is_none()) {
            let Some(tab) = state.tab_mut(&tool.frame_id) else { continue };
            let known = std::sync::Arc::make_mut(&mut tab.tools);
            known.retain(|other| other.name != tool.name);
            if are_added && known.len() < MAX_TOOLS {
                known.push(tool);
            }
        }
    });
}

pub fn on_answered(shared: &Shared, answer: ToolAnswer) {
    shared.change(|state| state.effects.tool_answers.extend(state.effects.acting.then_some(answer)));
}

/// The lines that end the page text.
pub fn lines(tab: &Tab, secrets: &Secrets) -> Vec<Vec<Span>> {
    let mut room = MAX_LISTING;
    let line = |PageTool { name, description, input_schema, .. }: &PageTool| {
        let cut = |text: &str, max| shorten(&secrets.mask(&one_line(text)), max).into_owned();
        let schema = if input_schema.is_null() { "{}".into() } else { input_schema.to_string() };
        let details = format!(": {} Input: {}", cut(description, MAX_DESCRIPTION), cut(&schema, MAX_SCHEMA));
        room = room.saturating_sub(details.len());
        vec![Span::Text(format!("(page_tool {}){}", cut(name, 128), if room > 0 { &details } else { "" }))]
    };
    tab.tools.iter().map(line).collect()
}

impl Browser {
    pub(super) async fn call_page_tool(&mut self, name: &str, input: &str, seen: &Observation) -> PageResult<String> {
        let tab = self.shared.current_tab()?;
        if !tab.tools.iter().any(|tool| tool.name == name) {
            return Err(PageError::refused("the page lists no such tool"));
        }
        let input: Value = serde_json::from_str(if input.trim().is_empty() { "{}" } else { input })
            .ok()
            .filter(Value::is_object)
            .ok_or_else(|| PageError::refused("input must be a JSON object"))?;
        self.seen_page(seen)?.main.begin().await?;
        let (shared, params) = (&self.shared, json!({"frameId": tab.id, "toolName": name, "input": input}));
        let started =
            shared.connection.call(Some(&tab.session), RawCommand { method: "WebMCP.invokeTool", params }).await;
        let started = shared.connection.as_input(started)?;
        let answer = |state: &State| {
            state.effects.tool_answers.iter().find(|answer| started["invocationId"] == answer.invocation_id).cloned()
        };
        let has_left = |state: &State| state.tab(&tab.id).is_none_or(|now| now.document != tab.document);
        if !shared.wait_up_to(ANSWER_TIME, |state| answer(state).is_some() || has_left(state)).await? {
            return Err(PageError::refused(format!("it gave no answer in {} seconds", ANSWER_TIME.as_secs())));
        }
        let Some(answer) = shared.read(answer) else { return Ok("Called it.".into()) };
        let safe = |text: &str| {
            escape_tags(&shorten(&shared.settings.secrets.mask(&printable(text)), MAX_OUTPUT)).into_owned()
        };
        match answer.text() {
            Ok(text) if text.is_empty() => Ok("Called it.".into()),
            Ok(text) => Ok(format!("The page's tool answered: {}", safe(&text))),
            Err(text) => Err(PageError::refused(format!("it failed: {}", plain(&shorten(&safe(&text), 500))))),
        }
    }
}

impl ToolAnswer {
    /// A tool may answer with any value, or with MCP's list of content.
    fn text(&self) -> Result<String, String> {
        if self.status != "Completed" {
            let thrown = self.exception["description"].as_str().or(self.exception["value"].as_str());
            return Err(thrown.unwrap_or(&self.error_text).lines().next().unwrap_or(&self.status).into());
        }
        let text = match (&self.output, self.output["content"].as_array()) {
            (_, Some(parts)) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
            // The browser's word for a tool that returned nothing.
            (Value::String(text), _) if text == "undefined" => String::new(),
            (Value::String(text), _) => text.clone(),
            (Value::Null, _) => String::new(),
            (other, _) => other.to_string(),
        };
        if self.output["isError"] == true { Err(text) } else { Ok(text) }
    }
}
