//! `open RUN`: a stored run in the debugger, with no browser and no key.

use std::path::Path;

use super::{Code, CommandError, Quit, app, has_screen, stored_runs};
use crate::{
    config::{Flags, Settings},
    store::journal,
    ui::tui::{self, Fork},
};

#[derive(Debug, clap::Args)]
pub struct OpenArgs {
    /// `last`, the start of a run's name, or a run's folder
    #[arg(default_value = "last")]
    pub run: String,

    /// The step to open at [default: the last]
    #[arg(long, value_name = "N")]
    pub at: Option<u32>,
}

pub async fn run(settings: &Settings, args: &OpenArgs, flags: &Flags, quit: Quit) -> Result<Code, CommandError> {
    let fork = show(settings, args, flags.model.clone(), quit.clone()).await?;
    app::follow(settings, fork, stored_runs::overrides(flags), quit).await
}

/// `model` is the one to ask again. Returns the fork that the user asked for, if any.
pub async fn show(
    settings: &Settings,
    args: &OpenArgs,
    model: Option<String>,
    quit: impl Future,
) -> Result<Option<Fork>, CommandError> {
    let given = Path::new(&args.run);
    let folder = match journal::find(&settings.folders.data, &args.run) {
        Err(_) if journal::events_file(given).is_file() => given.canonicalize().unwrap_or_else(|_| given.into()),
        found => found.map_err(CommandError::usage)?,
    };
    let debugger = tui::Debugger::open(&folder, &tui::DebuggerFolders::new(settings));
    let debugger = debugger.and_then(|debugger| debugger.alone(args.at, model)).map_err(CommandError::usage)?;
    if !has_screen() {
        return Err(CommandError::usage("The debugger needs a terminal. Without one, use `webagent-tui export`."));
    }
    Ok(tui::browse(settings, debugger, quit).await?)
}
