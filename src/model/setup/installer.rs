//! Runs the installer, once the user has agreed.
//!
//! Each line on its stdout is a step to show, which may start with `DONE/TOTAL` in bytes. If it
//! fails, the last line on its stderr says why.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::{ChildProcess, NoModel, SetupDialog, bundle};
use crate::{
    config::Settings,
    protocol::{SetupState, printable, shorten},
};

pub enum InstallJob {
    Ollama,
    Smollm3,
}

pub async fn run(job: InstallJob, settings: &Settings, dialog: &mut SetupDialog<'_>) -> Result<(), NoModel> {
    let (argument, what) = match job {
        InstallJob::Ollama => ("ollama", "Installing Ollama"),
        InstallJob::Smollm3 => ("smollm3", "Building SmolLM3-3B"),
    };
    let script = bundle::installer(settings).map_err(|error| format!("{what} failed: {error}."))?;
    let local = &settings.model.local;
    let mut command = ChildProcess::command(&script);
    command.env("WEBAGENT_HOME", &settings.folders.data);
    command.arg(argument).env("OLLAMA_HOST", &local.ollama).env("WEBAGENT_OLLAMA_PROGRAM", &local.program);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut installer = ChildProcess::spawn(command).map_err(|error| format!("{what} failed: {error}."))?;
    let report = dialog.report;
    let mut reason = "the installer gave no reason".to_owned();
    let steps = lines(installer.child.stdout.take(), |line| report(step(line)));
    let errors = lines(installer.child.stderr.take(), |line| reason = line.into());
    let (status, (), ()) = dialog.during(what, async { tokio::join!(installer.child.wait(), steps, errors) }).await?;
    if status.is_ok_and(|status| status.success()) { Ok(()) } else { Err(format!("{what} failed: {reason}").into()) }
}

async fn lines(pipe: Option<impl AsyncRead + Unpin>, mut each: impl FnMut(&str)) {
    let Some(pipe) = pipe else { return };
    let mut lines = BufReader::new(pipe).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        if !line.trim_ascii().is_empty() {
            each(&shorten(&printable(&String::from_utf8_lossy(line.trim_ascii())), 300));
        }
    }
}

fn step(line: &str) -> SetupState {
    let measured = line.split_once(' ').and_then(|(share, what)| {
        let (done, total) = share.split_once('/')?;
        Some(SetupState::Working { what: what.into(), done: done.parse().ok()?, total: total.parse().ok()? })
    });
    measured.unwrap_or_else(|| SetupState::Working { what: line.into(), done: 0, total: 0 })
}
