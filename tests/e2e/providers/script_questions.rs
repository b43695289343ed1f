//! A script's `ask`, from a caller whose run has no model yet.

use serde_json::json;

use super::mock_provider::{MockProvider, ProviderSpec};
use crate::support::{App, McpClient, has};

fn ask(app: &App) -> Result<String, String> {
    let code = "return ask('How good?', 'Fine tea', { type: 'object', required: ['stars'] });";
    McpClient::start(app).tool("script", json!({"code": code}))
}

#[test]
fn a_question_is_answered_over_each_api() {
    for spec in ["openai", "groq", "anthropic"].map(ProviderSpec::of) {
        let mock = MockProvider::start(spec);
        let app = mock.serve(App::new(["mcp", "--mode", "auto", "--model", spec.name]));
        has(ask(&app).unwrap(), r#"{"stars":4}"#);
    }
}

#[test]
fn a_question_with_no_model_says_so() {
    has(ask(&App::new(["mcp", "--mode", "auto"])).unwrap_err(), "The model for `ask` cannot be used.");
}
