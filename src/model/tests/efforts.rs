//! The level of reasoning that each model is sent.

use super::{history::named, *};

fn ask(model: &Model) -> Request {
    model.request(&Prompt { instructions: "Go.", tools: &Vec::from_iter(TOOLS), messages: &task(), page: None })
}

#[test]
fn a_model_is_sent_the_nearest_level_that_it_takes() {
    for (provider, name, wanted, sent) in [
        ("anthropic", "claude-haiku-4-5", Some("high"), None),
        ("anthropic", "claude-opus-4-6", Some("minimal"), Some("low")),
        ("openrouter", "anthropic/claude-opus-5-5", Some("none"), Some("low")),
        ("openrouter", "anthropic/claude-opus-5-5", None, Some("low")),
        ("openrouter", "openai/gpt-6.1-terra", None, Some("low")),
        ("openrouter", "openai/gpt-6.2-sol", Some("none"), Some("low")),
        ("openrouter", "google/gemini-3.8-flash", None, None),
        ("openrouter", "google/gemini-3.8-flash", Some("none"), Some("low")),
        ("openrouter", "google/gemini-3.8-flash", Some("minimal"), Some("low")),
        ("openrouter", "google/gemini-3.8-flash", Some("max"), Some("high")),
        ("openai", "deepseek-v4-pro", Some("none"), Some("none")),
        ("openai", "gpt-6.1-terra", Some("minimal"), Some("low")),
        ("openai", "gpt-6.1-terra", Some("none"), Some("none")),
        ("openai", "gpt-5.6-sol", Some("minimal"), Some("low")),
        ("openai", "gpt-6.2-sol", Some("high"), Some("high")),
        ("openai", "gpt-6.2-sol", Some("max"), Some("max")),
    ] {
        let model = named(provider, name, |model| model.options.effort = wanted.map(Into::into));
        assert_eq!(effort::sent(&ask(&model)), sent, "{name} at {wanted:?}");
    }
}

#[test]
fn the_highest_levels_get_room_to_think() {
    let cap = |level: &str| {
        let model = named("anthropic", "claude-opus-5-5", |model| model.options.effort = Some(level.into()));
        ask(&model).head["max_tokens"].clone()
    };
    assert_eq!(["high", "xhigh", "max"].map(cap), [16_384, 64_000, 64_000].map(Value::from));
}

/// The levels that `name` is sent by a server that refuses every one of them with `refusal`.
async fn levels_tried(name: &str, wanted: &str, refusal: &'static str) -> Vec<String> {
    let mock = MockServer::start(move |_| MockResponse::refusal((400, refusal)));
    let model = model(&mock, name, |settings| settings.effort = Some(wanted.into()));
    while model.attempt(&ask(&model), &mut |_| {}).await.unwrap_err().is_adapted() {}
    mock.requests().iter().map(|request| text(&request.body["reasoning_effort"]).into()).collect()
}

#[tokio::test]
async fn a_refused_level_gives_way_to_the_next() {
    let with_tools = "Function tools with reasoning_effort are not supported. Use /v1/responses.";
    for (name, wanted, refusal, tried) in [
        ("any", "max", "Invalid reasoning_effort", &["max", "xhigh", "high", ""][..]),
        ("any", "minimal", "Unsupported value: 'minimal' is not supported with this model.", &["minimal", "low"]),
        ("any", "none", "Reasoning is mandatory for this endpoint", &["none", "low", ""]),
        ("any", "high", "\"any\" does not support thinking", &["high", ""]),
        ("any", "high", "The temperature is too high", &["high"]),
        ("gpt-6-luna", "high", with_tools, &["high", "none"]),
        ("gpt-5.6", "high", with_tools, &["high", "none"]),
        ("gpt-5.5", "high", with_tools, &["high", ""]),
    ] {
        assert_eq!(levels_tried(name, wanted, refusal).await, tried, "{refusal}");
    }
}

#[tokio::test]
async fn the_user_is_told_of_the_level_that_is_used() {
    let mock = MockServer::start(|_| MockResponse::refusal((400, "Invalid reasoning_effort")));
    let model = model(&mock, "any", |settings| settings.effort = Some("xhigh".into()));
    let said = model.attempt(&ask(&model), &mut |_| {}).await.unwrap_err().to_string();
    assert!(said.starts_with("any goes on at effort high, not xhigh. Its server answered 400"), "{said}");
}
