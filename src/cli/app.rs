//! Opens the terminal app on a new run, and on each fork that the user then asks for.

use color_eyre::eyre::WrapErr;

use super::{Code, CommandError, Quit};
use crate::{
    config::Settings,
    gate::Sites,
    run::{self, Options, Origin, Overrides},
    ui::tui::{self, Fork},
};

pub async fn run(
    settings: &Settings,
    sites: Sites,
    task: Option<String>,
    options: Options,
    quit: Quit,
) -> Result<Code, CommandError> {
    let fork = one_run(settings, sites, task, options, quit.clone()).await?;
    follow(settings, fork, Default::default(), quit).await
}

/// Returns the fork that the user ended the run for, if any.
async fn one_run(
    settings: &Settings,
    sites: Sites,
    task: Option<String>,
    options: Options,
    quit: Quit,
) -> Result<Option<Fork>, CommandError> {
    let (link, run) = run::prepare(settings, sites, Options { app: true, ..options });
    let run = tokio::spawn(run);
    link.quit_on(quit);
    // However the screen ends, dropping the link ends the run, and the browser closes with it.
    let shown = tui::run(settings, link, task).await;
    run.await.wrap_err("The run crashed")?;
    Ok(shown?)
}

/// Opens the app on the fork that was asked for in the debugger, and then on each fork of that.
pub async fn follow(
    settings: &Settings,
    mut fork: Option<Fork>,
    mut overrides: Overrides,
    quit: Quit,
) -> Result<Code, CommandError> {
    while let Some(Fork { run, step, changes, model, mode, breakpoints }) = fork {
        let mut settings = Settings { mode, breakpoints, ..settings.clone() };
        run::inherit(&run, &overrides.flags, model.as_deref(), &mut settings).map_err(CommandError::usage)?;
        let sites = sites(&settings)?;
        let origin = Origin::Fork { run, step, changes };
        let options = Options { origin, overrides: std::mem::take(&mut overrides), ..Options::default() };
        fork = one_run(&settings, sites, None, options, quit.clone()).await?;
    }
    Ok(Code::Done)
}

pub fn sites(settings: &Settings) -> Result<Sites, CommandError> {
    Ok(Sites::new(&settings.sites).map_err(CommandError::usage)?.resolving_as(&settings.browser.args))
}
