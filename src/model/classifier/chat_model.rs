//! A chat model in a classifier's place. It writes only the keys that it chooses, as one JSON object.

use serde_json::json;

use super::{Answer, Capacity, ClassifierRequest, Question, Reader, logprobs};
use crate::{
    model::{Form, Model, ReasoningUse, Request, field},
    protocol::{Message, Reply},
};

const INSTRUCTIONS: &str = include_str!("../../../assets/prompts/classifier.md");
/// A strict schema takes 1,000 values in all, and limits their length in any list longer than this.
const MAX_VALUES: usize = 250;
const MAX_TOKENS: u64 = 28_000;

pub fn capacity(model: &Model) -> Capacity {
    Capacity {
        options: usize::MAX,
        tokens: model.context.map_or(MAX_TOKENS, |context| MAX_TOKENS.min(context / 4 * 3)),
        reader: if model.is_small() { Reader::SmallChat } else { Reader::Chat },
    }
}

pub fn request(model: &Model, poll: &ClassifierRequest) -> Request {
    let mut text = poll.state_text() + "\n\nFields:";
    for Question { name, instructions, options, listed } in &poll.questions {
        text += &format!("\n\"{name}\": {instructions}");
        text.extend(options.iter().filter(|_| *listed).map(|(key, about)| format!("\n  {key}: {about}")));
    }
    // Unlike a classifier, a chat model weighs the end most.
    text.extend(poll.state.first().map(|(name, words)| format!("\n\nThe {name}: {words}")));

    let fields = poll.questions.iter().map(|question| {
        let keys: Vec<_> = question.options.iter().map(|(key, _)| key).collect();
        // A small model's keys are nowhere in its prompt, and its server has no such limit.
        let schema = match keys.len() <= MAX_VALUES || model.is_small() {
            true => json!({"type": "string", "enum": keys}),
            false => json!({"type": "string"}),
        };
        (question.name.as_str(), schema)
    });
    let question = Message::user(text, None);
    model.form(Form {
        instructions: INSTRUCTIONS.trim(),
        question,
        fields: fields.collect(),
        manner: ReasoningUse::Scored,
    })
}

pub fn answer(question: &Question, reply: &Reply) -> Option<Answer> {
    let keys: Vec<_> = question.options.iter().map(|(key, _)| key.as_str()).collect();
    // A model that ignores the form may still begin with the word that is wanted.
    let written = field(&reply.text, &question.name).or_else(|| question.listed.then(|| reply.text.clone()))?;
    let choice = meant(question, written.trim())?;
    let probabilities = logprobs::probabilities(&reply.logprobs, &question.name, &keys, choice).unwrap_or_default();
    Some(Answer { choice, probabilities, confidence: None })
}

/// The option that `written` can only mean: by its key, the number in it, or the start of its key or description.
fn meant(question: &Question, written: &str) -> Option<usize> {
    let fold = |text: &str| text.trim_matches(['[', ']', '"', '\'', '*', '.', ' ']).to_lowercase().replace('_', " ");
    let folded = fold(written);
    let number = folded.trim_start_matches(['#', '@', '$']).split([']', ' ']).next().unwrap_or_default();
    let only = |fits: &dyn Fn(&str, &str) -> bool| {
        let mut found = (0..).zip(&question.options).filter(|(_, (key, about))| fits(&fold(key), &fold(about)));
        found.next().filter(|_| found.next().is_none()).map(|(place, _)| place)
    };
    let begins = |text: &str, start: &str| {
        !start.is_empty() && text.strip_prefix(start).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    (question.options.iter().position(|(key, _)| key == written))
        .or_else(|| only(&|key, _| key == folded))
        .or_else(|| only(&|key, _| key == number))
        .or_else(|| only(&|key, _| question.listed && begins(&folded, key)))
        .or_else(|| only(&|key, about| begins(key, &folded) || (!question.listed && begins(about, &folded))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(options: &[(&str, &str)], listed: bool, text: &str) -> Option<usize> {
        let options = options.iter().map(|&(key, about)| (key.into(), about.into())).collect();
        let question = Question { name: "pick".into(), instructions: String::new(), options, listed };
        answer(&question, &Reply { text: text.into(), ..Reply::default() }).map(|answer| answer.choice)
    }

    #[test]
    fn a_loose_answer_counts_only_if_it_can_mean_one_option() {
        let operations = [("CLICK", ""), ("SCROLL", ""), ("SCROLL_UP", "")];
        let targets = [("4", "Pricing (link)"), ("41", "Delete (button)"), ("42", "Delete (button)")];
        for (options, listed, text, choice) in [
            (&operations, true, r#"{"pick": "scroll up"}"#, Some(2)),
            (&operations, true, r#"{"pick": "SCROLL_DOWN"}"#, Some(1)),
            (&operations, true, "Click the link.", Some(0)),
            (&operations, true, "Do not click.", None),
            (&targets, false, r#"{"pick": 41}"#, Some(1)),
            (&targets, false, r#"{"pick": "[$42] Delete"}"#, Some(2)),
            (&targets, false, "pick: pricing", Some(0)),
            (&targets, false, r#"{"pick": "Delete"}"#, None),
            (&targets, false, r#"{"pick": "7"}"#, None),
            (&targets, false, r#"{"pick": ""}"#, None),
        ] {
            assert_eq!(chosen(options, listed, text), choice, "{text}");
        }
    }
}
