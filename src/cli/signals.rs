//! SIGINT, SIGTERM and SIGHUP, which all ask for a clean end.

use std::{io, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};

use crate::{platform, ui::headless::Code};

/// How long a clean end may take. It can block for ever, as on a pipe that nobody reads.
const GRACE: Duration = Duration::from_secs(10);

pub struct Signals(BoxFuture<'static, ()>);

/// Resolves at the first signal, for each of the runs that one process starts in turn.
pub type Quit = Shared<BoxFuture<'static, ()>>;

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self(platform::endings()?.boxed()))
    }

    /// It listens in a task of its own, since the main thread may be the one that is blocked.
    pub fn first(self) -> Quit {
        let heard = tokio::spawn(async move {
            self.0.await;
            tokio::spawn(async {
                tokio::time::sleep(GRACE).await;
                std::process::exit(Code::Interrupted as i32);
            });
        });
        heard.map(drop).boxed().shared()
    }
}

/// Makes Ctrl+Z do nothing. A browser that we are attached to holds each new tab until we answer,
/// so suspending us would freeze the tabs that the user opens.
pub fn refuse_suspension() -> io::Result<()> {
    platform::refuse_suspension()
}
