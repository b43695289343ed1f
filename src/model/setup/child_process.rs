//! A program that cannot outlive us.
//!
//! Nothing of ours runs after SIGKILL, and macOS has no signal for a parent's death. So a shell
//! watches a pipe that only we hold, and ends the program's process group when the pipe closes.

use std::{io, path::Path, process::Stdio};

use tokio::process::{Child, ChildStdin, Command};

const WATCHER: &str = r#"
exec 3<&0
"$@" </dev/null 3<&- &
job=$!
trap '' TERM
(
  read -r _ <&3
  kill -TERM 0
  tenths=0
  while [ $tenths -lt 30 ] && kill -0 $job; do sleep 0.1; tenths=$((tenths + 1)); done
  kill -KILL 0
) >/dev/null 2>&1 &
wait $job
"#;

/// Dropping it ends the program and whatever that started.
pub struct ChildProcess {
    /// Ends when the program does, with its status.
    pub child: Child,
    _pipe: Option<ChildStdin>,
}

impl ChildProcess {
    /// A command for `spawn`, to which the program's arguments can be added.
    pub fn command(program: &Path) -> Command {
        let mut command = Command::new(crate::platform::SHELL);
        command.args(["-c", WATCHER, "webagent-tui"]).arg(program).env_remove("OPENAI_API_KEY");
        // In a group of its own, `kill 0` reaches nothing else.
        crate::platform::in_own_group(&mut command).stdin(Stdio::piped());
        command
    }

    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let mut child = command.spawn()?;
        // Waiting for a child would close a pipe that was left in it.
        Ok(Self { _pipe: child.stdin.take(), child })
    }
}
