//! `check DIR` and `prompts`: the commands for working on a prompt.

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use color_eyre::eyre::WrapErr;

use super::{Code, CommandError, Quit, console};
use crate::{
    agent::prompt::{self, Template},
    config::Settings,
    debug::check::{self, Grade, Report, Variant},
    run::{Asker, Refusal},
};

#[derive(Debug, clap::Args)]
pub struct CheckArgs {
    /// A folder of cases, or one case [default: where the debugger saves them]
    #[arg(value_name = "DIR")]
    cases: Option<PathBuf>,

    /// The instructions to check: a template file, or `built-in` [default: those that a run would use]
    #[arg(long, value_name = "FILE")]
    prompt: Option<PathBuf>,

    /// Compare with these instructions: a template file, or `built-in`
    #[arg(long, value_name = "FILE")]
    versus_prompt: Option<PathBuf>,

    /// Compare with this model
    #[arg(long, value_name = "NAME")]
    versus_model: Option<String>,

    /// Ask each case this many times; it passes only if every answer does
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=50))]
    samples: u32,

    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub async fn run(settings: &Settings, args: CheckArgs, quit: Quit) -> Result<Code, CommandError> {
    let cases = check::load(args.cases.as_ref().unwrap_or(&settings.cases)).map_err(CommandError::usage)?;
    let mut variants = vec![Variant { template: template(settings, args.prompt.as_deref())?, model: None }];
    if args.versus_prompt.is_some() || args.versus_model.is_some() {
        let file = args.versus_prompt.as_deref().or(args.prompt.as_deref());
        variants.push(Variant { template: template(settings, file)?, model: args.versus_model });
    }
    // A bad path fails before anything is spent, and an earlier report cannot be taken for this one.
    if let Some(path) = &args.junit {
        fs::write(path, "").wrap_err_with(|| unwritable(path)).map_err(CommandError::usage)?;
    }
    settings.warnings.iter().for_each(console::warn);

    let asker = Asker::new(settings);
    let watched = io::stderr().is_terminal();
    let mut report = tokio::select! {
        report = Report::begin(&asker, &cases, &variants, args.samples) => report.map_err(CommandError::usage)?,
        () = quit.clone() => return Ok(Code::Interrupted),
    };
    let show = |text: String| drop(watched.then(|| write!(io::stderr(), "\r\x1b[K{text}")));
    let interrupted = tokio::select! {
        () = report.fill(&asker, &cases, &variants, |done, all| show(format!("Asked {done} of {all}"))) => false,
        () = quit => true,
    };
    show(String::new());

    _ = console::print(&report.table());
    if let Some(path) = &args.junit {
        fs::write(path, report.junit()).wrap_err_with(|| unwritable(path))?;
    }
    match &report.refusal {
        _ if interrupted => Ok(Code::Interrupted),
        Some(Refusal::Capped(why)) => Err(CommandError::new(Code::Limit, why)),
        Some(Refusal::Settings(why)) => Err(CommandError::usage(why)),
        None if report.count(0, Grade::Fail) > 0 => Ok(Code::Failed),
        None if (0..variants.len()).any(|column| report.count(column, Grade::Error) > 0) => Ok(Code::Error),
        None => Ok(Code::Done),
    }
}

fn unwritable(path: &Path) -> String {
    format!("Could not write {}", path.display())
}

fn template(settings: &Settings, file: Option<&Path>) -> Result<Template, CommandError> {
    let folder = settings.folders.prompts();
    match file {
        None => Template::load(&folder),
        Some(file) if file.is_file() => Template::with(file, &folder),
        Some(name) if name.as_os_str().eq_ignore_ascii_case("built-in") => Ok(Template::built_in()),
        Some(file) => Err(format!("There is no prompt file {}.", file.display())),
    }
    .map_err(CommandError::usage)
}

/// Copies out the built-in prompts that the user has no file for, and names the files.
pub fn prompts(settings: &Settings) -> Result<Code, CommandError> {
    let folder = settings.folders.prompts();
    for (name, text) in prompt::FILES {
        let path = folder.join(name);
        if !path.exists() {
            let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, text));
            written.wrap_err_with(|| unwritable(&path))?;
        }
        console::print(&format!("{}\n", path.display()))?;
    }
    let version = template(settings, None)?.version();
    console::note(&format!("These make prompt {version}. Delete one to go back to the built-in text."));
    Ok(Code::Done)
}
