//! The calls behind a script's `files`.

use serde::Deserialize;
use serde_json::json;

use super::runner::{CallResult, Runner};
use crate::protocol::ActionKind;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum FileCall {
    Write { name: String, text: String },
}

impl Runner<'_> {
    pub async fn file_call(&mut self, call: FileCall) -> CallResult {
        let FileCall::Write { name, text } = call;
        if !self.is_previewing() {
            let view = self.observe().await?;
            self.act(ActionKind::Write { file: &name, text: &text }.into(), &view).await?;
        }
        Ok(json!(name))
    }
}
