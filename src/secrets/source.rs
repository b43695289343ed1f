//! Where a secret's value comes from.

use std::{process::Stdio, time::Duration};

use tokio::{io::AsyncReadExt, process::Command};

const MAX_OUTPUT: u64 = 1 << 16;

pub enum Source {
    /// With the value that it had when the process started.
    Variable { name: String, value: Option<String> },
    /// A program and its arguments. The first line that it prints is the value.
    Command { words: Vec<String>, limit: Duration },
}

/// Ends a command's process group unless the command ended by itself.
struct KillOnDrop(Option<u32>);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            crate::platform::kill_group(group);
        }
    }
}

impl Source {
    /// The error holds nothing that a command printed, since that may be the value.
    pub(super) async fn read(&self) -> Result<String, String> {
        match self {
            Self::Variable { name, value } => value.clone().ok_or_else(|| format!("the variable {name} is not set")),
            Self::Command { words, limit } => tokio::time::timeout(*limit, run(words))
                .await
                .unwrap_or_else(|_| Err(format!("its command took over {} s", limit.as_secs_f64()))),
        }
    }
}

async fn run(words: &[String]) -> Result<String, String> {
    let failed = |error| format!("its command could not be run: {error}");
    let (program, arguments) = words.split_first().ok_or("its command is empty")?;
    let mut command = Command::new(program);
    // The terminal belongs to the screen, and stdin may carry commands.
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    crate::platform::in_own_group(&mut command);
    let mut child = command.spawn().map_err(failed)?;
    let mut output = Vec::new();
    let stdout = child.stdout.take();
    let mut group = KillOnDrop(child.id());
    if let Some(stdout) = stdout {
        stdout.take(MAX_OUTPUT).read_to_end(&mut output).await.map_err(failed)?;
    }
    let status = child.wait().await.map_err(failed)?;
    group.0.take();
    if !status.success() {
        return Err(format!("its command failed ({status})"));
    }
    let output = String::from_utf8(output).map_err(|_| "its command's output is not UTF-8")?;
    let line = output.trim_start_matches('\u{feff}').lines().next().filter(|line| !line.is_empty());
    line.map(str::to_owned).ok_or_else(|| "its command printed nothing".into())
}
