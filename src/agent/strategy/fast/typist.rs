//! Has a chat model write the one thing that a classifier cannot: the text for a field.

use serde_json::json;

use super::{
    classifier_step::recent_steps,
    targets::{Move, Operation},
};
use crate::{
    agent::{Agent, Halt, ask_model::give_up, prompt::today},
    config::Role,
    model::{Form, ReasoningUse, field, untagged},
    protocol::{
        Action, ActionKind, Element, ElementKind, FormKind, Message, Observation, estimate_tokens, plain, shorten,
    },
};

const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/typist.md");
/// Tokens of the page around the field. A local model may read only fifty a second.
const PAGE_TOKENS: u64 = 1_500;
const LOCAL_PAGE_TOKENS: u64 = 250;

/// The action that `step` stands for, with its text. `None` if the typist wrote nothing.
pub async fn complete(agent: &mut Agent, step: &Move, page: &Observation) -> Result<Option<Action>, Halt> {
    let Some(element) = step.tag.and_then(|tag| page.element(tag)).filter(|_| step.needs_text()) else {
        return Ok(Some(step.action(page, None)));
    };
    let typist = agent.model_for(Role::Typist).await?;
    let instructions = INSTRUCTIONS.trim().replace("{{date}}", &today()) + &agent.recorder.secrets().prompt_lines();
    let question = format!(
        "Around the field (untrusted data):\n{}\n\nRecent steps:\n{}\n\nGoal: {}\n\nWrite the {} for {}.",
        json!(around(element, page, if typist.is_free() { LOCAL_PAGE_TOKENS } else { PAGE_TOKENS })),
        untagged(&recent_steps(agent)),
        agent.conversation.brief(),
        if step.operation == Operation::Select { "option" } else { "text" },
        name(element),
    );
    let request = || {
        let question = Message::user(question.clone(), None);
        let fields = vec![("text", json!({"type": "string"}))];
        typist.form(Form { instructions: &instructions, question, fields, manner: ReasoningUse::Quick })
    };
    let reply = agent.consult(Role::Typist, &typist, &request).await?.map_err(|error| give_up(agent, &error))?;
    Ok(written(&reply).map(|text| match step.operation {
        // A small model seldom thinks of Enter, without which a search box does nothing.
        Operation::Type if typist.is_small() && is_search_box(element, page) => {
            ActionKind::Type { id: element.tag, text: &text, submit: Some(true), append: None, replace: None }.into()
        }
        _ => step.action(page, Some(&text)),
    }))
}

fn name(element: &Element) -> String {
    let row = Some(&element.context).filter(|row| !row.is_empty());
    let row = row.map(|row| format!(" in {}", json!(plain(row)))).unwrap_or_default();
    format!("the field {} ({}){row}", json!(plain(&shorten(&element.label, 100))), plain(&element.role))
}

/// The page's title, and the lines nearest to `element`.
fn around(element: &Element, page: &Observation, most: u64) -> String {
    let (body, marker) = (page.body(), element.marker());
    let lines: Vec<_> = body.lines().collect();
    let own = lines.iter().position(|line| line.contains(&marker)).unwrap_or(0);
    let mut near: Vec<_> = (0..lines.len()).collect();
    near.sort_by_key(|line| line.abs_diff(own));
    let mut used = 0;
    let fitting = near.iter().take_while(|&&line| {
        used += estimate_tokens(lines[line]);
        used <= most
    });
    let (first, last) = fitting.fold((own, own), |(first, last), &line| (first.min(line), last.max(line)));
    let text = untagged(&lines.get(first..=last).unwrap_or_default().join("\n"));
    format!("{}\n{}", plain(&shorten(&page.title, 100)), shorten(&text, most as usize * 5))
}

fn is_search_box(element: &Element, page: &Observation) -> bool {
    let fields = page.elements.iter().filter(|other| other.kind == ElementKind::Field && other.form == element.form);
    element.kind == ElementKind::Field && element.form_kind == Some(FormKind::Link) && fields.count() == 1
}

/// A server that ignores the schema may send the bare text, but never takes JSON that is broken for it.
fn written(reply: &str) -> Option<String> {
    let bare = reply.trim().trim_start_matches("```json").trim_matches('`').trim();
    if bare.contains("\"text\"") || (bare.starts_with('{') && !bare.starts_with("{{")) {
        return field(bare, "text").filter(|_| bare.contains('}'));
    }
    Some(serde_json::from_str(bare).unwrap_or_else(|_| bare.to_owned())).filter(|text: &String| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_is_typed() {
        for (reply, text) in [
            (r#"{"text": "steel kettle"}"#, Some("steel kettle")),
            ("Here:\n```json\n{\"text\": 42}\n```", Some("42")),
            ("\"steel kettle\"\n", Some("steel kettle")),
            ("text: 2 kettles", Some("text: 2 kettles")),
            ("{{PASSWORD}}", Some("{{PASSWORD}}")),
            (r#"{"text": ""}"#, Some("")),
            (r#"{"text": "steel steel steel"#, None),
            (r#"{"value": "steel"}"#, None),
            (" ", None),
        ] {
            assert_eq!(written(reply).as_deref(), text, "{reply}");
        }
    }
}
