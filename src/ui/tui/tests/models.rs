//! Pasting a key, and the list of models.

use super::*;
use crate::{
    config,
    protocol::{ModelChoice, PastedKey},
};

/// The window that asks for a key, at a start with no model.
fn asking_for_a_key() -> Harness {
    let mut screen = Harness::new();
    screen.event(json!({"type": "setup_changed", "state": {"stage": "choosing", "found": []}})).press(ENTER);
    screen
}

/// The list of models, with a key only for OpenAI.
fn listing() -> Harness {
    let home = tempfile::tempdir().unwrap();
    let settings = config::for_tests_with(home.path(), &[("OPENAI_API_KEY", "k")]).unwrap();
    let mut screen = Harness::new();
    screen.app.cx.model_settings = Some((settings.model, settings.folders));
    screen.event(json!({"type": "model_ready", "model": "gpt-6-luna"})).press("/model\r");
    screen
}

fn pasted(key: &str, provider: &str, model: Option<&str>, address: Option<&str>) -> Command {
    let [provider, model, address] = [Some(provider), model, address].map(|text| text.map(String::from));
    Command::ChooseModel { model: ModelChoice::Key(PastedKey { key: key.into(), provider, model, address }) }
}

#[test]
fn an_api_key_goes_nowhere_but_to_the_run() {
    let mut screen = asking_for_a_key();
    screen.press("sk-proj-").paste("secret\n").shows("••••••••••••••").hides("secret");
    screen.press(ENTER).sent([pasted("sk-proj-secret", "openai", None, None)]);
    assert!(screen.app.cx.history.entries.is_empty());
    screen.event(json!({"type": "model_ready", "model": "m"})).hides("Choose a model");
}

#[test]
fn a_keys_start_names_its_provider() {
    for (key, provider) in [("sk-ant-1", "anthropic"), ("AQ.1", "gemini"), ("AIza1", "gemini"), ("gsk_1", "groq")] {
        asking_for_a_key().paste(key).press(ENTER).sent([pasted(key, provider, None, None)]);
    }
}

#[test]
fn any_other_key_waits_for_its_provider() {
    let mut screen = asking_for_a_key();
    screen.paste("sk-0123").press(ENTER).sent([]).shows("Whose key is that?").hides("0123");
    screen.press(UP).press(UP).press(ENTER).sent([pasted("sk-0123", "deepseek", None, None)]);
}

#[test]
fn azure_also_asks_for_the_address_and_the_deployment() {
    let mut screen = asking_for_a_key();
    screen.paste("0123").press(ENTER).press(DOWN).press(ENTER).paste("me.example").press(ENTER).sent([]);
    screen.press("mine").press(ENTER).sent([pasted("0123", "azure", Some("mine"), Some("me.example"))]);
}

#[test]
fn a_bare_model_command_lists_prices() {
    listing().shows("gpt-6-luna                            0.1   0.01    0.5  in use");
}

#[test]
fn the_list_is_filtered_by_typing() {
    listing().press("5.4 nano").hides("terra").press(ENTER).sent([Command::SetModel { model: "gpt-5.4-nano".into() }]);
}

#[test]
fn a_name_that_is_not_listed_can_be_used() {
    listing().press("work/own").press(ENTER).sent([Command::SetModel { model: "work/own".into() }]);
}

#[test]
fn a_model_with_no_key_asks_for_one() {
    let mut screen = listing();
    screen.press("haiku-5").shows("needs a key").press(ENTER).sent([]).paste("secret").press(ENTER);
    screen.sent([pasted("secret", "anthropic", Some("claude-haiku-5-5"), None)]);
}

#[test]
fn a_key_that_is_pasted_into_the_filter_is_not_shown() {
    for key in ["sk-ant-secret", "secret0123456789abcdef0123456789", "Ab/secret0123456789abcdef0123456789"] {
        listing().paste(key).hides("secret").shows("Paste an API key");
    }
}

#[test]
fn a_key_that_is_sent_as_a_name_or_a_message_goes_to_the_field_for_keys() {
    for line in ["/model sk-ant-secret\r", "sk-ant-secret\r"] {
        let mut screen = Harness::new();
        screen.press(line).sent([]).hides("secret").press(ENTER);
        screen.sent([pasted("sk-ant-secret", "anthropic", None, None)]);
        assert!(screen.app.cx.history.entries.is_empty());
    }
}

#[test]
fn a_long_name_after_its_provider_is_no_key() {
    for model in [
        "azure/productionchatdeploymenteastus2",
        "Azure/ProductionChatDeploymentEastUS2",
        "office/a0123456789abcdef0123456789",
    ] {
        Harness::new().press(&format!("/model {model}\r")).sent([Command::SetModel { model: model.into() }]);
    }
}

#[test]
fn a_first_local_model_from_the_list_may_ask_about_its_download() {
    let mut screen = Harness::new();
    screen.event(json!({"type": "setup_changed", "state": {"stage": "choosing", "found": []}}));
    screen
        .press(DOWN)
        .press(DOWN)
        .press(ENTER)
        .press("local\r")
        .sent([Command::ChooseModel { model: ModelChoice::Local }]);
}
