//! Text searches and scripts that the user's own checks run on the current page. No model can call them.

use chromiumoxide_cdp::cdp::{
    browser_protocol::page::HandleJavaScriptDialogParams, js_protocol::runtime::EvaluateParams,
};
use serde_json::Value;

use super::{Browser, error::PageResult, state::Tab};

/// What came of a script.
#[derive(Debug)]
pub enum Evaluated {
    /// An object is given as its description.
    Value(Value),
    Threw(String),
    /// It is no JavaScript expression.
    Malformed(String),
}

impl Browser {
    /// Whether the user could find `text` anywhere in the page or its frames.
    pub async fn shows(&mut self, text: &str) -> Result<bool, String> {
        let searching = async {
            self.unblocked_tab().await?;
            self.has_text(text).await
        };
        searching.await.map_err(|error| error.to_string())
    }

    /// Runs `expression` among the page's own scripts, and awaits it.
    pub async fn evaluate(&mut self, expression: &str) -> Result<Evaluated, String> {
        let tab = self.unblocked_tab().await.map_err(|error| error.to_string())?;
        let source = format!("(async () => ({}\n))()", expression.trim_end().trim_end_matches(';'));
        let params = EvaluateParams { await_promise: Some(true), ..EvaluateParams::new(source) };
        let reply = self.shared.connection.call(Some(&tab.session), params).await.map_err(|error| error.to_string())?;
        let Some(details) = reply.exception_details else {
            let described = || reply.result.description.map_or(Value::Null, Value::from);
            return Ok(Evaluated::Value(reply.result.value.unwrap_or_else(described)));
        };
        let message = details.exception.and_then(|exception| exception.description).unwrap_or(details.text.clone());
        let message = message.lines().next().unwrap_or_default().to_owned();
        // Whatever fails once the function runs rejects its promise.
        Ok(if details.text.contains("in promise") { Evaluated::Threw(message) } else { Evaluated::Malformed(message) })
    }

    /// An open dialog blocks every script, so it is cancelled.
    async fn unblocked_tab(&mut self) -> PageResult<Tab> {
        if let Some(tab) = self.shared.current_tab().ok().filter(|tab| tab.dialog.is_some()) {
            self.shared.connection.call(Some(&tab.session), HandleJavaScriptDialogParams::new(false)).await?;
        }
        self.ready_tab().await
    }
}
