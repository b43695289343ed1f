//! SIGINT, SIGTERM and SIGHUP, which all ask for a clean end.

use std::time::Duration;

use color_eyre::eyre::{Result, WrapErr};
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};

use crate::{platform, ui::headless::Code};

/// How long a clean end may take. It can block for ever, as on a pipe that nobody reads.
const GRACE: Duration = Duration::from_secs(10);

/// Resolves at the first signal, for each of the runs that one process starts in turn.
pub type Quit = Shared<BoxFuture<'static, ()>>;

/// It listens in a task of its own, since the main thread may be the one that is blocked.
pub fn listen() -> Result<Quit> {
    let signal = platform::quit_signal().wrap_err("Could not listen for signals")?;
    let received = tokio::spawn(async move {
        signal.await;
        tracing::info!("a signal asked the program to end");
        tokio::spawn(async {
            tokio::time::sleep(GRACE).await;
            std::process::exit(Code::Interrupted as i32);
        });
    });
    Ok(received.map(drop).boxed().shared())
}
