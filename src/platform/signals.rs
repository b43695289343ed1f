//! The signals that the program listens for.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// Listens from now on, and resolves at the first SIGINT, SIGTERM or SIGHUP.
pub fn quit_signal() -> io::Result<impl Future<Output = ()> + Send> {
    // With a handler, a write past the limit on file sizes fails as on a full disk, and does not kill us.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// Changes of the terminal's size.
pub fn resizes() -> io::Result<Signal> {
    signal(SignalKind::window_change())
}

/// Makes Ctrl+Z do nothing.
pub fn refuse_suspension() -> io::Result<()> {
    signal(SignalKind::from_raw(libc::SIGTSTP)).map(drop)
}
