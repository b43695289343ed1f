//! The calls behind a script's `page`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::runner::{CallError, CallResult, Runner};
use crate::{
    gate::{Gate, GateError, View},
    protocol::{Action, ActionKind},
};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum PageCall {
    Goto { url: String },
    Url,
    Click { label: String },
    Fill { label: String, text: String },
}

impl PageCall {
    /// Whether it does the same on whatever page the browser is.
    pub fn opens_a_page(&self) -> bool {
        matches!(self, Self::Goto { .. })
    }
}

/// What a script keeps about the page between its calls.
pub struct PageState;

impl PageState {
    /// Runs before the script, while the page is still the one that its author has `seen`.
    pub async fn new(_gate: &mut Gate, _code: &str, _seen: &View) -> Result<Self, GateError> {
        Ok(Self)
    }
}

impl Runner<'_> {
    pub async fn page_call(&mut self, call: PageCall) -> CallResult {
        let view = self.observe().await?;
        let tag = |label: &str| {
            let element = view.page.elements.iter().find(|element| element.label == label);
            element.map(|element| element.tag).ok_or_else(|| CallError::Thrown(format!("Nothing is called {label}.")))
        };
        match call {
            PageCall::Url => return Ok(json!(view.page.url)),
            PageCall::Goto { url } => self.leave_for(&url).await?,
            PageCall::Click { label } => self.act(Action::click(tag(&label)?), &view).await?,
            PageCall::Fill { label, text } => {
                self.act(
                    ActionKind::Type { id: tag(&label)?, text: &text, submit: None, append: None, replace: None }
                        .into(),
                    &view,
                )
                .await?
            }
        };
        Ok(Value::Null)
    }
}
