//! `login URL`: a window on a named profile, for the user alone. No model, gate or journal sees it.

use std::io::{self, Write};

use super::{Code, Failure};
use crate::{config::Settings, gate::browser};

const USUAL_PROFILE: &str = "default";

pub async fn run(mut settings: Settings, address: &str, signal: impl Future<Output = ()>) -> Result<Code, Failure> {
    if settings.browser.cdp.is_some() {
        return Err(Failure::usage(
            "With --cdp or --grid, log in with that browser. To keep a login here, give --profile NAME.",
        ));
    }
    let folder = settings.browser.profile.get_or_insert_with(|| settings.folders.profile(USUAL_PROFILE));
    let name = folder.file_name().unwrap_or_default().display().to_string();
    let tell = |text: &str| drop(writeln!(io::stderr(), "{text}"));
    let opened = || tell("Log in in the window. Then quit that browser, or press Ctrl+C here.");
    let visited = browser::visit(&settings.browser, address, opened, signal).await;
    visited.map_err(|error| Failure(Code::Error, error.to_string()))?;
    tell(&format!("Runs with --profile {name} will start with whatever you logged in to."));
    Ok(Code::Done)
}
