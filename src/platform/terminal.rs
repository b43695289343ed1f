//! The terminal on standard input, below the standard library's buffer.

use std::io::{self, Stdin};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    termios::{LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcgetpgrp, tcsetattr},
};
use tokio::io::{Interest, unix::AsyncFd};

/// Reads only when asked, so that another program can have the terminal in between.
pub struct RawInput(AsyncFd<Stdin>);

impl RawInput {
    pub fn new() -> io::Result<Self> {
        // SAFETY: standard input stays open, and the same file, for as long as the process lives.
        Ok(Self(unsafe { AsyncFd::register_with_interest(io::stdin(), Interest::READABLE) }?))
    }

    /// `None` once the terminal is closed. Dropping the future loses nothing.
    pub async fn read(&self) -> Option<Vec<u8>> {
        loop {
            let mut readiness = self.0.readable().await.ok()?;
            // The shell shares this descriptor, so it stays blocking, and we ask before each read.
            let stdin = self.0.get_ref();
            if poll(&mut [PollFd::new(stdin, PollFlags::IN)], Some(&Timespec::default())) == Ok(0) {
                readiness.clear_ready();
                continue;
            }
            let mut bytes = [0; 4096];
            // `Stdin` would buffer, where `poll` cannot see it.
            match rustix::io::read(stdin, &mut bytes) {
                Ok(count @ 1..) => return Some(bytes[..count].to_vec()),
                Err(Errno::INTR) => {}
                _ => return None,
            }
        }
    }
}

/// Keeps the terminal from showing what is typed, apart from the line's end, until it is dropped.
pub struct EchoOff(Termios);

impl EchoOff {
    pub fn new() -> io::Result<Self> {
        let before = tcgetattr(io::stdin())?;
        let mut hidden = before.clone();
        hidden.local_modes = (before.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        tcsetattr(io::stdin(), OptionalActions::Now, &hidden)?;
        Ok(Self(before))
    }
}

impl Drop for EchoOff {
    /// Half a secret is discarded, or the shell would read it.
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Flush, &self.0);
    }
}

/// Drops what was typed and has not been read.
pub fn discard_typed() {
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
}

/// Whether a shell runs us as a background job, where reading the terminal would suspend us.
pub fn in_background() -> bool {
    tcgetpgrp(io::stdin()).is_ok_and(|foreground| foreground != rustix::process::getpgrp())
}
