//! The terminal on standard input, below the standard library's buffer.

use std::io::{self, Stdin};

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
            let mut poll = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
            // SAFETY: `poll` is one valid entry.
            if unsafe { libc::poll(&raw mut poll, 1, 0) } == 0 {
                readiness.clear_ready();
                continue;
            }
            let mut bytes = [0; 4096];
            // SAFETY: the pointer and length are those of `bytes`. `Stdin` would buffer, out of `poll`'s sight.
            let count = unsafe { libc::read(libc::STDIN_FILENO, bytes.as_mut_ptr().cast(), bytes.len()) };
            match usize::try_from(count) {
                Ok(count @ 1..) => return Some(bytes[..count].to_vec()),
                Err(_) if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                _ => return None,
            }
        }
    }
}

/// Keeps the terminal from showing what is typed, apart from the line's end, until it is dropped.
pub struct EchoOff(libc::termios);

impl EchoOff {
    pub fn new() -> io::Result<Self> {
        // SAFETY: all zeros is a valid `termios`, and both calls get a pointer to one.
        unsafe {
            let mut before: libc::termios = std::mem::zeroed();
            if libc::tcgetattr(libc::STDIN_FILENO, &raw mut before) != 0 {
                return Err(io::Error::last_os_error());
            }
            let hidden = libc::termios { c_lflag: before.c_lflag & !libc::ECHO | libc::ECHONL, ..before };
            match libc::tcsetattr(libc::STDIN_FILENO, libc::TCSANOW, &raw const hidden) {
                0 => Ok(Self(before)),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }
}

impl Drop for EchoOff {
    /// Half a secret is discarded, or the shell would read it.
    fn drop(&mut self) {
        // SAFETY: the pointer is to a valid `termios`.
        unsafe { libc::tcsetattr(libc::STDIN_FILENO, libc::TCSAFLUSH, &raw const self.0) };
    }
}

/// Drops what was typed and has not been read.
pub fn discard_typed() {
    // SAFETY: it takes no pointers, and fails harmlessly if stdin is no terminal.
    unsafe { libc::tcflush(libc::STDIN_FILENO, libc::TCIFLUSH) };
}

/// Whether a shell runs us as a background job, where reading the terminal would suspend us.
pub fn in_background() -> bool {
    // SAFETY: neither takes pointers, and the first gives -1 if stdin is not our terminal.
    let (foreground, ours) = unsafe { (libc::tcgetpgrp(libc::STDIN_FILENO), libc::getpgrp()) };
    foreground > 0 && foreground != ours
}
