//! Extracts a PDF's text in a process of its own. The parser can panic, loop or fill memory on a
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

use crate::platform;

/// The hidden subcommand that runs [`extract`].
pub const SUBCOMMAND: &str = "pdf-text";

const MAX_BYTES: usize = 50 << 20;
const MAX_TEXT: usize = 1 << 20;
const MAX_MEMORY: u64 = 2 << 30;
const EXTRACT_TIME: Duration = Duration::from_secs(20);
const BROKEN: &str = "the PDF is broken, or in a form that cannot be read";

/// Whether this program has [`SUBCOMMAND`]. One that only uses the library does not, and must not be started again.
static HAS_SUBCOMMAND: AtomicBool = AtomicBool::new(false);

pub fn use_own_program() {
    HAS_SUBCOMMAND.store(true, Relaxed);
}

pub(super) struct Extractor {
    child: Child,
    fed: usize,
}

impl Extractor {
    pub(super) fn start() -> Result<Self, String> {
        let installed =
            || which::which("webagent-tui").map_err(|_| io::Error::other("webagent-tui is not on the PATH"));
        let child =
            if HAS_SUBCOMMAND.load(Relaxed) { std::env::current_exe() } else { installed() }.and_then(|program| {
                let mut command = Command::new(program);
                command.arg(SUBCOMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
                command.kill_on_drop(true).spawn()
            });
        Ok(Self { child: child.map_err(|error| format!("the PDF reader did not start: {error}"))?, fed: 0 })
    }

    pub(super) async fn feed(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.fed += bytes.len();
        if self.fed > MAX_BYTES {
            return Err(format!("the PDF is over {} MB", MAX_BYTES >> 20));
        }
        self.child.stdin.as_mut().ok_or(BROKEN)?.write_all(bytes).await.map_err(|_| BROKEN.into())
    }

    pub(super) async fn finish(self) -> Result<String, String> {
        let timed_out = |_| format!("the PDF's text took over {} seconds to extract", EXTRACT_TIME.as_secs());
        let output = tokio::time::timeout(EXTRACT_TIME, self.child.wait_with_output())
            .await
            .map_err(timed_out)?
            .map_err(|_| BROKEN)?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        match output.status.code() {
            Some(0) => Ok(stdout),
            Some(1) => Err(stdout),
            _ => Err(BROKEN.into()),
        }
    }
}

/// The child's side: a PDF on stdin, and on stdout its text, or with status 1 why there is none.
pub fn extract() -> ExitCode {
    // The limit on processor time also ends a child whose parent was killed.
    platform::limit_self(MAX_MEMORY, EXTRACT_TIME + Duration::from_secs(1));
    let mut bytes = Vec::new();
    let text = io::stdin().read_to_end(&mut bytes).map_err(|_| BROKEN).and_then(|_| text_of(&bytes));
    let _ = io::stdout().write_all(text.as_deref().unwrap_or_else(|cause| cause).as_bytes());
    if text.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn text_of(bytes: &[u8]) -> Result<String, &'static str> {
    const LOCKED: &str = "the PDF is encrypted and needs a password";
    let encrypted = || bytes.windows(8).any(|window| window == b"/Encrypt");
    let mut document = pdf_extract::Document::load_mem(bytes).map_err(|_| if encrypted() { LOCKED } else { BROKEN })?;
    // Many files are encrypted only to forbid editing, and open with an empty password.
    if document.is_encrypted() && document.decrypt("").is_err() {
        return Err(LOCKED);
    }
    let (mut text, mut any_read, mut any_text) = (String::new(), false, false);
    for number in document.get_pages().into_keys() {
        if text.len() > MAX_TEXT {
            text.truncate(text.floor_char_boundary(MAX_TEXT));
            text += "\n\n(The rest is past the limit of what can be read.)";
            break;
        }
        // One bad page does not cost the others.
        let page = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let mut page = String::new();
            pdf_extract::output_doc_page(&document, &mut pdf_extract::PlainTextOutput::new(&mut page), number)
                .map(|()| page)
        }));
        let page = page.ok().and_then(Result::ok);
        any_read |= page.is_some();
        any_text |= page.as_ref().is_some_and(|page| !page.trim().is_empty());
        text +=
            &format!("## Page {number}\n\n{}\n\n", page.as_deref().map_or("(This page cannot be read.)", str::trim));
    }
    match (any_read, any_text) {
        (false, _) => Err(BROKEN),
        (_, false) => Err("the PDF has no text; it may be a scan, which look can show"),
        _ => Ok(text),
    }
}
