//! Fine-tuning data in OpenAI's chat formats. Each step is its own example, since its prompt holds
//! a page that later ones do not.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{
    protocol::{Action, Call, Decider, Decision, EventKind, Message, Reach, Reply, Status, ToolName},
    store::journal::{Journal, ReadError, StoredAction},
};

#[derive(Default)]
pub struct Examples {
    pub lines: Vec<Value>,
    /// Steps that were left out for a missing blob.
    pub unreadable: usize,
}

/// One reply, with what became of it.
struct Turn<'a> {
    agent: u32,
    step: u32,
    reply: &'a Reply,
    /// The place of the page that the model saw.
    page: Option<usize>,
    stored_actions: Vec<&'a StoredAction>,
    /// Its task came to be done.
    led_to_done: bool,
    /// Its answer ended the task.
    is_last: bool,
}

/// A reply is an example as far as it worked, and only if its task was done or the user vouched for it.
pub fn sft(journal: &Journal) -> Examples {
    examples(journal, |turn| {
        let (calls, is_edited) = good_calls(turn, journal)?;
        let is_answer = turn.reply.calls.is_empty() && turn.is_last && turn.led_to_done;
        if calls.is_empty() && !is_answer {
            return Ok(None);
        }
        let (mut messages, tools) = input(journal, turn.step, true)?;
        // The history holds actions that were rejected or failed, and must teach nothing.
        messages
            .iter_mut()
            .filter(|message| message["role"] == "assistant")
            .for_each(|message| message["weight"] = 0.into());
        messages.push(assistant(if is_edited { "" } else { &turn.reply.text }, &calls));
        Ok(Some(json!({"messages": messages, "tools": tools, "parallel_tool_calls": true})))
    })
}

/// The two sides are the same up to the call that the user edited, and end with it.
pub fn dpo(journal: &Journal) -> Examples {
    examples(journal, |turn| {
        let (preferred, true) = good_calls(turn, journal)? else { return Ok(None) };
        let (messages, tools) = input(journal, turn.step, false)?;
        Ok(Some(json!({
            "input": {"messages": messages, "tools": tools, "parallel_tool_calls": true},
            "preferred_output": [assistant("", &preferred)],
            "non_preferred_output": [assistant("", &turn.reply.calls[..preferred.len()])],
        })))
    })
}

fn examples(journal: &Journal, make: impl Fn(&Turn) -> Result<Option<Value>, ReadError>) -> Examples {
    let (stored_actions, mut turns, mut examples) = (journal.stored_actions(), Vec::<Turn>::new(), Examples::default());
    let (mut pages, mut asked_on, mut task_start) = (HashMap::new(), HashMap::new(), 0);
    for (at, kind) in journal.kinds().enumerate() {
        let agent = journal.entries[at].event.source.agent;
        match kind {
            EventKind::Observed { .. } => drop(pages.insert(agent, at)),
            EventKind::ModelRequested { .. } => drop(asked_on.insert(agent, pages.get(&agent).copied())),
            EventKind::TaskStarted { .. } => task_start = turns.len(),
            EventKind::ModelReplied { step, reply, .. } => {
                let later = &stored_actions[stored_actions.partition_point(|stored| stored.at < at)..];
                let stored_actions =
                    later.iter().filter(|stored| stored.agent == agent).take_while(|stored| stored.step == Some(*step));
                let (stored_actions, page) = (stored_actions.collect(), asked_on.get(&agent).copied().flatten());
                turns.push(Turn {
                    agent,
                    step: *step,
                    reply,
                    page,
                    stored_actions,
                    led_to_done: false,
                    is_last: false,
                });
            }
            // The user chose another answer before anything of this one ran.
            EventKind::ReplyAdopted { from, .. } => turns.retain(|turn| turn.step != *from),
            EventKind::TaskEnded { status: Status::Done, .. } | EventKind::WorkerEnded { status: Status::Done, .. } => {
                let own = turns.iter_mut().skip(task_start).filter(|turn| turn.agent == agent);
                own.rev().enumerate().for_each(|(back, turn)| (turn.led_to_done, turn.is_last) = (true, back == 0));
            }
            _ => {}
        }
    }
    for turn in &turns {
        match make(turn) {
            // A classifier's step was asked with no tools, and teaches a chat model nothing.
            Ok(line) => {
                examples.lines.extend(line.filter(|line| line.get("input").unwrap_or(line)["tools"] != json!([])))
            }
            Err(_) => examples.unreadable += 1,
        }
    }
    examples
}

/// The calls before the first that went wrong, and whether the last of them is the user's edit.
fn good_calls(turn: &Turn, journal: &Journal) -> Result<(Vec<Call>, bool), ReadError> {
    let (mut calls, mut stored_actions) = (Vec::new(), turn.stored_actions.iter());
    for call in turn.reply.calls.iter().take(turn.reply.calls.len().saturating_sub(turn.reply.truncated.into())) {
        let Ok(action) = Action::new(&call.name, &serde_json::from_str(&call.arguments).unwrap_or_default()) else {
            break;
        };
        if action.reach() == Reach::Chat {
            if !turn.led_to_done || (action.tool == ToolName::Done && !turn.is_last) {
                break;
            }
            calls.push(call.clone());
            if action.tool == ToolName::Note { continue } else { break }
        }
        let Some(stored) =
            stored_actions.next().filter(|stored| stored.proposed.tool == action.tool && stored.worked())
        else {
            break;
        };
        match &stored.decision {
            Some((Decision::Edit { action: edit }, _)) if (&edit.tool, &edit.args) != (&action.tool, &action.args) => {
                // The user may have used what the model did not have: a newer page, or their own password.
                let page = journal.page_at(turn.page)?;
                let has_tags = ["id", "to_id"]
                    .into_iter()
                    .filter_map(|name| edit.tag(name))
                    .all(|tag| page.element(tag).is_some());
                if !has_tags || edit.text("text").is_some_and(|text| text.contains("{{TYPED-")) {
                    break;
                }
                calls.push(Call {
                    id: call.id.clone(),
                    name: edit.tool.to_string(),
                    arguments: json!(edit.args).to_string(),
                });
                return Ok((calls, true));
            }
            Some((_, by)) if turn.led_to_done || matches!(by, Decider::Person | Decider::Plan) => {
                calls.push(call.clone())
            }
            _ => break,
        }
        if stored.outcome.as_ref().is_some_and(|outcome| outcome.navigated) {
            break;
        }
    }
    Ok((calls, false))
}

/// A step's messages and tools. Preference data may hold no `pictures`.
fn input(journal: &Journal, step: u32, pictures: bool) -> Result<(Vec<Value>, Vec<Value>), ReadError> {
    let (prompt, (head, _)) = (journal.prompt(step)?, journal.request(step)?);
    let messages = prompt.messages.iter().map(|message| match message {
        Message::User { text, image: Some(image), .. } if pictures => json!({"role": "user", "content": [
            {"type": "text", "text": text},
            {"type": "image_url", "image_url": {"url": format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(image))}},
        ]}),
        Message::User { text, .. } => json!({"role": "user", "content": text}),
        Message::Assistant(reply) => assistant(&reply.text, &reply.calls),
        Message::Outcome { call, text, .. } => json!({"role": "tool", "tool_call_id": call, "content": text}),
    });
    let tools = head["tools"].as_array().into_iter().flatten().map(|tool| {
        // The other APIs have the same fields one level up, and Messages has its own name for the schema.
        let tool = tool.get("function").unwrap_or(tool);
        let function = json!({"name": tool["name"], "description": tool["description"], "parameters": tool.get("input_schema").unwrap_or(&tool["parameters"])});
        json!({"type": "function", "function": function})
    });
    let system = json!({"role": "system", "content": prompt.instructions});
    Ok(([system].into_iter().chain(messages).collect(), tools.collect()))
}

fn assistant(text: &str, calls: &[Call]) -> Value {
    let mut message = json!({"role": "assistant"});
    if !text.is_empty() || calls.is_empty() {
        message["content"] = text.into();
    }
    if !calls.is_empty() {
        let call = |Call { id, name, arguments }: &Call| {
            let is_object = serde_json::from_str::<Value>(arguments).is_ok_and(|value| value.is_object());
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": if is_object { arguments } else { "{}" }}})
        };
        message["tool_calls"] = calls.iter().map(call).collect();
    }
    message
}
