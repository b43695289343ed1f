//! What the end-to-end tests share: a site, a model and the binary. Nothing here leaves loopback.

mod app;
mod desktop;
mod model;
mod pty;
mod search;
mod server;
mod site;
mod strict;

use std::time::{Duration, Instant};

pub use app::{App, Finished, LOOPBACK_ONLY, Running};
pub use desktop::{Display, Hands};
pub use model::{Model, Reply, Turn, call, clicking, done, tag};
pub use pty::Pty;
pub use search::Search;
pub use server::Server;
pub use site::Site;
pub use strict::assert_strict;

/// How long any one thing may take on a loaded machine. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Polls for something that sends no event, such as the end of a process.
#[track_caller]
pub fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Asserts that `text` holds `part`, and shows the text if not.
#[track_caller]
pub fn has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

#[track_caller]
pub fn lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
}
