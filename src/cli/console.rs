//! Plain output: results on stdout, and everything else on stderr.

use std::io::{self, IsTerminal, Write};

use color_eyre::eyre::WrapErr;

use super::{Code, CommandError};
use crate::protocol::printable;

/// A reader that has left, as `head` does, is no failure.
pub fn print(text: &str) -> Result<Code, CommandError> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        written => written.wrap_err("Could not write")?,
    }
    Ok(Code::Done)
}

/// One line on stderr, without control characters.
pub fn note(text: &str) {
    _ = writeln!(io::stderr(), "{}", printable(text));
}

pub fn warn(warning: impl AsRef<str>) {
    note(&format!("warning: {}", warning.as_ref()));
}

pub fn has_screen() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// `None` unless stdout is a terminal.
pub fn columns() -> Option<usize> {
    let (columns, _) = io::stdout().is_terminal().then(crossterm::terminal::size)?.ok()?;
    Some(columns.into())
}
