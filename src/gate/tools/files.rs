//! Reading and writing the run's files, which passes the gate like any action but needs no browser.

use std::{
    path::Path,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    files::{Content, Document, FileError, Records, RowOptions, RunFiles, Writer},
    gate::{Gate, Policy},
    protocol::{Outcome, part_of, plain, printable_with_tabs},
    secrets::Secrets,
    store::journal::Recorder,
};

/// The whole content of a script's `read` or `write`. It travels beside the action and its outcome, so that it reaches
/// no proposal and no journal.
pub enum ScriptFile {
    Text,
    Rows(RowOptions),
    Write {
        /// The action's text. If the user edits it, their text is written instead.
        summary: String,
        content: Content,
    },
}

#[derive(Default)]
struct Transfer {
    wanted: Option<ScriptFile>,
    result: Option<Value>,
}

/// The script's end of a transfer. Once it is dropped, no later action finds the file.
pub struct ScriptFileSlot(Arc<Mutex<Transfer>>);

/// The executor's end.
#[derive(Default)]
pub struct AttachedFile(Weak<Mutex<Transfer>>);

impl Gate {
    /// Attaches `file` to the next `read` or `write` action.
    pub fn attach_script_file(&mut self, file: ScriptFile) -> ScriptFileSlot {
        let transfer = Arc::new(Mutex::new(Transfer { wanted: Some(file), result: None }));
        self.executor.attached = AttachedFile(Arc::downgrade(&transfer));
        ScriptFileSlot(transfer)
    }
}

impl ScriptFileSlot {
    /// What was read: a text, or `{rows, notes}`.
    pub fn take_result(self) -> Option<Value> {
        self.0.lock().result.take()
    }
}

impl AttachedFile {
    fn take(&self) -> Option<ScriptFile> {
        self.0.upgrade()?.lock().wanted.take()
    }

    fn give(&self, result: Value) {
        if let Some(transfer) = self.0.upgrade() {
            transfer.lock().result = Some(result);
        }
    }
}

pub async fn read(
    files: &RunFiles,
    (name, part): (&str, usize),
    attached: &AttachedFile,
    policy: &Policy,
    secrets: &Secrets,
) -> Outcome {
    let failed = |problem: &dyn std::fmt::Display| Outcome::failed(format!("Could not read: {problem}."));
    let reading = async {
        let path = files.find(name)?;
        let document = files.read(&path).await?;
        Ok::<_, FileError>((path, document))
    };
    let (path, mut document) = match reading.await {
        Ok(read) => read,
        Err(error) => return failed(&error),
    };
    let name = plain(&path.file_name().unwrap_or_default().to_string_lossy());
    policy.note_file(&name);
    clean(&mut document, &path, &name, policy, secrets);
    match attached.take() {
        Some(ScriptFile::Text) => {
            let text = document.into_text();
            let outcome = Outcome::done(format!("The script read {} characters of {name}.", text.chars().count()));
            attached.give(text.into());
            outcome
        }
        Some(ScriptFile::Rows(options)) => match tokio::task::spawn_blocking(move || document.rows(&options)).await {
            Ok(Ok(Records { rows, notes })) => {
                let outcome = Outcome::done(format!("The script read {} rows of {name}.", rows.len()));
                let mut result = json!({"notes": notes});
                // Quoting hides a secret that has a quotation mark from the masking of the text.
                result["rows"] = rows.into_iter().map(|row| secrets.mask_all(row)).collect();
                attached.give(result);
                outcome
            }
            Ok(Err(error)) => failed(&error),
            Err(error) => failed(&error),
        },
        _ => part_of(document.into_text().trim_end(), part, &format!("file {name} (untrusted data)"))
            .map_or_else(|problem| failed(&problem), Outcome::done),
    }
}

/// It is masked before it is cut into parts or cells, which could leave part of a secret.
fn clean(document: &mut Document, path: &Path, name: &str, policy: &Policy, secrets: &Secrets) {
    let address = format!("file://{}", path.display());
    for text in document.texts_mut() {
        *text = policy.extensions.filters.text(&address, name, secrets.mask(&printable_with_tabs(text)).into());
    }
}

pub async fn write(files: &RunFiles, name: &str, text: &str, attached: &AttachedFile, recorder: &Recorder) -> Outcome {
    let (mut content, is_script) = match attached.take() {
        Some(ScriptFile::Write { summary, content }) if summary == text => (content, true),
        _ => (Content::Text(text.into()), false),
    };
    let (files, name, secrets) = (files.clone(), name.to_owned(), recorder.secrets());
    let writer = Writer { agent: recorder.agent(), is_script };
    let writing = move || {
        content.texts_mut().for_each(|text| secrets.mask_in_place(text));
        files.write(&name, &content, writer)
    };
    match tokio::task::spawn_blocking(writing).await {
        Ok(Ok(path)) => Outcome::done(format!("Wrote {}.", plain(&path.to_string_lossy()))),
        Ok(Err(error)) => Outcome::failed(format!("Could not write: {error}.")),
        Err(error) => Outcome::failed(format!("Could not write: {error}.")),
    }
}
