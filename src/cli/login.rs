//! `login URL`: a window on a named profile, for the user alone. No model, gate or journal sees it.

use super::{Code, CommandError, Quit, console};
use crate::{config::Settings, gate};

const USUAL_PROFILE: &str = "default";

pub async fn run(mut settings: Settings, address: &str, quit: Quit) -> Result<Code, CommandError> {
    if settings.browser.cdp.is_some() {
        return Err(CommandError::usage(
            "With --cdp or --grid, log in with that browser. To keep a login here, give --profile NAME.",
        ));
    }
    let folder = settings.browser.profile.get_or_insert_with(|| settings.folders.profile(USUAL_PROFILE));
    let name = folder.file_name().unwrap_or_default().display().to_string();
    let opened = || console::note("Log in in the window. Then quit that browser, or press Ctrl+C here.");
    let visited = gate::visit(&settings.browser, address, opened, quit).await;
    visited.map_err(|error| CommandError::new(Code::Error, error))?;
    console::note(&format!("Runs with --profile {name} will start with whatever you logged in to."));
    Ok(Code::Done)
}
