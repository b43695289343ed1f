//! Extracts the text of a PDF or a workbook in a process of its own. A parser can panic, loop or fill memory on a
//! broken file, and none of that may reach the app.

use std::{
    io::{self, Read, Write},
    process::{ExitCode, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

use super::{MAX_READ_BYTES, pdf, workbook};
use crate::platform;

#[derive(Clone, Copy)]
pub enum Format {
    Pdf,
    Workbook,
}

impl Format {
    /// The format whose hidden subcommand is the program's one argument.
    pub fn in_arguments() -> Option<Self> {
        [Self::Pdf, Self::Workbook].into_iter().find(|format| std::env::args_os().skip(1).eq([format.subcommand()]))
    }

    fn subcommand(self) -> &'static str {
        match self {
            Self::Pdf => "pdf-text",
            Self::Workbook => "workbook-sheets",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Pdf => "PDF",
            Self::Workbook => "workbook",
        }
    }

    pub(super) fn broken(self) -> String {
        format!("the {} is broken, or in a form that cannot be read", self.noun())
    }
}

const MAX_MEMORY: u64 = 2 << 30;
const EXTRACT_TIME: Duration = Duration::from_secs(20);

/// Whether this program has the hidden subcommands. One that only uses the library does not, and must not be started again.
static HAS_SUBCOMMAND: AtomicBool = AtomicBool::new(false);

pub fn use_own_program() {
    HAS_SUBCOMMAND.store(true, Relaxed);
}

pub struct Extractor {
    format: Format,
    child: Child,
    fed: u64,
}

impl Extractor {
    pub fn start(format: Format) -> Result<Self, String> {
        let installed =
            || which::which("webagent-tui").map_err(|_| io::Error::other("webagent-tui is not on the PATH"));
        let child =
            if HAS_SUBCOMMAND.load(Relaxed) { std::env::current_exe() } else { installed() }.and_then(|program| {
                let mut command = Command::new(program);
                command.arg(format.subcommand()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
                command.kill_on_drop(true).spawn()
            });
        let child = child.map_err(|error| format!("the {} reader did not start: {error}", format.noun()))?;
        Ok(Self { format, child, fed: 0 })
    }

    pub async fn feed(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.fed += bytes.len() as u64;
        if self.fed > MAX_READ_BYTES {
            return Err(format!("the {} is over {} MB", self.format.noun(), MAX_READ_BYTES >> 20));
        }
        let stdin = self.child.stdin.as_mut().ok_or_else(|| self.format.broken())?;
        stdin.write_all(bytes).await.map_err(|_| self.format.broken())
    }

    pub async fn finish(self) -> Result<String, String> {
        let timed_out =
            |_| format!("the {}'s text took over {} seconds to extract", self.format.noun(), EXTRACT_TIME.as_secs());
        let output = tokio::time::timeout(EXTRACT_TIME, self.child.wait_with_output())
            .await
            .map_err(timed_out)?
            .map_err(|_| self.format.broken())?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        match output.status.code() {
            Some(0) => Ok(stdout),
            Some(1) => Err(stdout),
            _ => Err(self.format.broken()),
        }
    }
}

/// The child's side: a file on stdin, and on stdout its text or its sheets as JSON, or with status 1 why there is none.
pub fn extract(format: Format) -> ExitCode {
    // The limit on processor time also ends a child whose parent was killed.
    platform::limit_self(MAX_MEMORY, EXTRACT_TIME + Duration::from_secs(1));
    let mut bytes = Vec::new();
    let text = io::stdin().read_to_end(&mut bytes).map_err(|_| format.broken()).and_then(|_| match format {
        Format::Pdf => pdf::text_of(&bytes).map_err(str::to_owned),
        Format::Workbook => workbook::sheets_of(&bytes)
            .map(|sheets| serde_json::json!(sheets).to_string())
            .map_err(|error| error.to_string()),
    });
    let _ = io::stdout().write_all(text.as_ref().unwrap_or_else(|cause| cause).as_bytes());
    if text.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
