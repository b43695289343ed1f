//! `resume`, `fork` and `replay`: the runs that start from a stored one.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{Code, CommandError, Quit, app, args::CliCommand, console, has_screen};
use crate::{
    config::{self, Flags, Settings, TomlFile},
    gate::Sites,
    protocol::{Changes, Status},
    replay::Recipe,
    run::{self, Options, Origin, Overrides},
    store::{journal, run_log::RunLog},
    ui::headless,
};

#[derive(Debug, Args)]
pub struct ResumeArgs {
    /// `last`, or the start of a run's name
    run: String,

    /// A word for the task that was cut short, or else the next task
    message: Option<String>,

    /// With no full screen, write events as JSON lines and take commands, as `run --json` does
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, Args)]
pub struct ForkArgs {
    /// `last`, or the start of a run's name
    run: String,

    /// The first step to take anew
    step: u32,

    /// Give the model this file's text in place of its instructions
    #[arg(long, value_name = "FILE")]
    instructions: Option<PathBuf>,

    /// On the way to the step, send again what the run sent, without asking more than --mode does
    #[arg(long)]
    resubmit: bool,

    /// With no full screen, write events as JSON lines and take commands, as `run --json` does
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, Args)]
pub struct ReplayArgs {
    /// `last`, the start of a run's name, or a recipe's file
    run: String,

    #[command(flatten)]
    pub options: ReplayOptions,
}

#[derive(Debug, Args)]
pub struct ReplayOptions {
    /// Give a parameter another value (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    param: Vec<(String, String)>,

    /// Ask the model for a step whose element cannot be found, and for no other
    #[arg(long)]
    pub heal: bool,

    /// Write events as JSON lines and take commands, as `run --json` does
    #[arg(long)]
    pub json: bool,
}

/// A run to start, and whether its output is JSON.
pub struct DerivedRun {
    origin: Origin,
    resubmit: bool,
    json: bool,
}

impl ResumeArgs {
    pub fn read(self) -> Result<DerivedRun, CommandError> {
        let origin = Origin::Resume { run: self.run, message: self.message.filter(|text| !text.trim().is_empty()) };
        Ok(DerivedRun { origin, resubmit: false, json: self.json })
    }
}

impl ForkArgs {
    pub fn read(self, settings: &Settings) -> Result<DerivedRun, CommandError> {
        let instructions = self.instructions.as_deref().map(read_file).transpose()?;
        let run = journal::find(&settings.folders.data, &self.run).map_err(CommandError::usage)?;
        let origin = Origin::Fork { run, step: self.step, changes: Changes { instructions, ..Changes::default() } };
        Ok(DerivedRun { origin, resubmit: self.resubmit, json: self.json })
    }
}

impl ReplayArgs {
    pub fn read(self, settings: &Settings) -> Result<DerivedRun, CommandError> {
        self.options.replaying(recipe_named(settings, &self.run, &[])?, settings)
    }
}

impl ReplayOptions {
    pub fn replaying(self, recipe: Recipe, settings: &Settings) -> Result<DerivedRun, CommandError> {
        let recipe =
            Box::new(recipe.filled(&self.param, &settings.browser.files.given_paths()).map_err(CommandError::usage)?);
        Ok(DerivedRun { origin: Origin::Replay { recipe, heal: self.heal }, resubmit: false, json: self.json })
    }
}

impl DerivedRun {
    pub async fn run(self, settings: &Settings, sites: Sites, flags: &Flags, quit: Quit) -> Result<Code, CommandError> {
        let Self { origin, resubmit, json } = self;
        let in_app = has_screen() && !json && !matches!(origin, Origin::Replay { .. });
        origin.check(settings, !in_app).map_err(CommandError::usage)?;
        let options = Options { origin, overrides: Overrides { resubmit, ..overrides(flags) }, ..Options::default() };
        if in_app {
            return app::run(settings, sites, None, options, quit).await;
        }
        let style = headless::Style::choose(json, settings.mode).map_err(CommandError::usage)?;
        Ok(headless::run(settings, sites, None, options, style, quit).await)
    }
}

pub fn overrides(flags: &Flags) -> Overrides {
    Overrides { flags: flags.clone(), resubmit: false }
}

/// Gives `settings` what `resume` or `fork` inherits, and pins the run, since `last` may soon mean another.
pub fn inherit(command: Option<&mut CliCommand>, flags: &Flags, settings: &mut Settings) -> Result<(), CommandError> {
    let Some(CliCommand::Resume(ResumeArgs { run, .. }) | CliCommand::Fork(ForkArgs { run, .. })) = command else {
        return Ok(());
    };
    let folder = journal::find(&settings.folders.data, run).map_err(CommandError::usage)?;
    *run = folder.file_name().unwrap_or_default().to_string_lossy().into();
    run::inherit(&folder, flags, None, settings).map_err(CommandError::usage)
}

pub fn open(settings: &Settings, run: &str) -> Result<RunLog, CommandError> {
    RunLog::open(&journal::find(&settings.folders.data, run).map_err(CommandError::usage)?).map_err(CommandError::usage)
}

fn finished(settings: &Settings, run: &str) -> Result<RunLog, CommandError> {
    let log = open(settings, run)?;
    match log.last_task().map(|task| task.status) {
        None | Some(Some(Status::Done)) => {}
        Some(None) if journal::in_progress(&log.folder) => {
            return Err(CommandError::usage(format!("The run {} is still at its task.", log.name())));
        }
        Some(_) => console::warn("That run did not finish its task. Only the actions that worked are replayed."),
    }
    Ok(log)
}

/// The recipe in the file `source`, or else that of the run which it names, with parameters for the `named` values.
pub fn recipe_named(settings: &Settings, source: &str, named: &[(String, String)]) -> Result<Recipe, CommandError> {
    let path = Path::new(source);
    if !source.contains(['.', '/']) && (!path.is_file() || source == "last") {
        return recipe_of(&finished(settings, source)?, named);
    }
    if !named.is_empty() {
        return Err(CommandError::usage("--param makes parameters of a run's values. A recipe's file has its own."));
    }
    Recipe::parse(&TomlFile::new(path.display(), read_file(path)?)).map_err(CommandError::usage)
}

pub fn recipe_of(log: &RunLog, named: &[(String, String)]) -> Result<Recipe, CommandError> {
    let recipe = Recipe::record(log).map_err(CommandError::usage)?;
    if recipe.steps.is_empty() {
        return Err(CommandError::usage(format!("The run {} did nothing in the browser.", log.name())));
    }
    recipe.with_parameters(named).map_err(CommandError::usage)
}

fn read_file(path: &Path) -> Result<String, CommandError> {
    match config::read_text(path).map_err(CommandError::usage)? {
        _ if !path.is_file() => Err(CommandError::usage(format!("There is no file {}.", path.display()))),
        text if text.trim().is_empty() => Err(CommandError::usage(format!("{} is empty.", path.display()))),
        text if text.contains(char::REPLACEMENT_CHARACTER) => {
            Err(CommandError::usage(format!("Some of {} cannot be read. Save it as UTF-8.", path.display())))
        }
        text => Ok(text.trim_end().into()),
    }
}

pub fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    let name = name.trim().to_lowercase().replace('-', "_");
    if crate::replay::is_name(&name) {
        Ok((name, value.into()))
    } else {
        Err("a name has letters, digits and underscores")
    }
}
