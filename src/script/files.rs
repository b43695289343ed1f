//! The calls behind a script's `files`. Each is a `read` or `write` action, whose content travels beside it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::runner::{CallError, CallResult, Runner};
use crate::{
    files::{Content, RowOptions},
    gate::ScriptFile,
    protocol::{Action, ActionKind, RunFile},
};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum FileCall {
    List,
    Read { name: String },
    Rows { name: String, options: RowOptions },
    Write { name: String, content: Content },
}

impl Runner<'_> {
    pub async fn file_call(&mut self, call: FileCall) -> CallResult {
        match call {
            FileCall::List => Ok(self.gate.recorder().secrets().mask_all(file_names(&self.gate.files().list()))),
            FileCall::Read { name } => self.read_file(&name, ScriptFile::Text).await,
            FileCall::Rows { name, options } => self.read_file(&name, ScriptFile::Rows(options)).await,
            FileCall::Write { name, .. } if self.is_previewing() => Ok(name.into()),
            FileCall::Write { name, content } => {
                let summary = format!("({} from the script)", content.size());
                let action = ActionKind::Write { file: &name, text: &summary }.into();
                let wrote = format!("Wrote {name}: {}.", content.size());
                self.act_on_file(action, ScriptFile::Write { summary, content }).await?;
                self.output.note_file(&name, wrote);
                Ok(name.into())
            }
        }
    }

    async fn read_file(&mut self, name: &str, wanted: ScriptFile) -> CallResult {
        let action = Action::new("read", &json!({"file": name})).map_err(CallError::Thrown)?;
        let read = self.act_on_file(action, wanted).await?;
        read.ok_or_else(|| CallError::Thrown("The user ran another action in place of reading the file.".into()))
    }

    async fn act_on_file(&mut self, action: Action, file: ScriptFile) -> CallResult<Option<Value>> {
        let view = match self.gate.session.last_view() {
            Some(view) => view,
            None => self.observe().await?,
        };
        let slot = self.gate.attach_script_file(file);
        self.act(action, &view).await?;
        Ok(slot.take_result())
    }
}

/// Each file's name, or its path if another has that name.
fn file_names(files: &[RunFile]) -> Value {
    let is_unique = |file: &RunFile| files.iter().filter(|other| other.name() == file.name()).count() == 1;
    files.iter().map(|file| if is_unique(file) { file.name() } else { file.path.display().to_string() }).collect()
}
