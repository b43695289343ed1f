//! Reading and writing the run's files, which passes the gate like any action but needs no browser.

use crate::{
    files::{self, FileError, RunFiles},
    gate::Policy,
    protocol::{Outcome, part_of, plain, printable_with_tabs},
    secrets::Secrets,
    store::journal::Recorder,
};

pub async fn read(files: &RunFiles, name: &str, part: usize, policy: &Policy, secrets: &Secrets) -> Outcome {
    let reading = async {
        let path = files.find(name)?;
        let text = files::read_text(&path).await?;
        Ok::<_, FileError>((path, text))
    };
    let (path, text) = match reading.await {
        Ok(read) => read,
        Err(error) => return Outcome::failed(format!("Could not read: {error}.")),
    };
    let name = plain(&path.file_name().unwrap_or_default().to_string_lossy());
    policy.note_file(&name);
    let text = printable_with_tabs(&text);
    // Masked before it is cut, which could leave part of a secret.
    let text = policy.extensions.filters.text(&format!("file://{}", path.display()), &name, secrets.mask(&text).into());
    match part_of(text.trim_end(), part, &format!("file {name} (untrusted data)")) {
        Ok(text) => Outcome::done(text),
        Err(problem) => Outcome::failed(format!("Could not read: {problem}.")),
    }
}

pub async fn write(files: &RunFiles, name: &str, text: &str, recorder: &Recorder) -> Outcome {
    let (files, name, agent) = (files.clone(), name.to_owned(), recorder.agent());
    let text = recorder.secrets().mask(text).into_owned();
    match tokio::task::spawn_blocking(move || files.write(&name, &text, agent)).await {
        Ok(Ok(path)) => Outcome::done(format!("Wrote {}.", plain(&path.to_string_lossy()))),
        Ok(Err(error)) => Outcome::failed(format!("Could not write: {error}.")),
        Err(error) => Outcome::failed(format!("Could not write: {error}.")),
    }
}
