//! `export RUN`: a run in another format, on stdout or in a file.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::{Code, Failure, runs::tell, stored_runs};
use crate::{
    config::Settings,
    export,
    platform::{self, Durability},
};

#[derive(Debug, Args)]
pub struct ExportArgs {
    /// `last`, or the start of a run's name
    run: String,

    /// [default: what the output's name ends in, or else markdown]
    #[arg(long, short, ignore_case = true)]
    format: Option<Format>,

    /// Write to this file, which only you can read, in place of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// In a recipe or a script, make a parameter of this value wherever it stands (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = stored_runs::parameter)]
    param: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Format {
    /// One page with screenshots
    Html,
    #[value(alias = "md")]
    Markdown,
    /// A script for Node
    Playwright,
    /// Steps for `replay`
    Recipe,
    /// Fine-tuning examples, as JSON lines
    Sft,
    /// Preference pairs from your edits, as JSON lines
    Dpo,
}

pub fn run(settings: &Settings, args: &ExportArgs) -> Result<Code, Failure> {
    let output = args.output.as_deref().filter(|path| *path != Path::new("-"));
    let format = args.format.map_or_else(|| format_of(output), Ok)?;
    if !args.param.is_empty() && !matches!(format, Format::Recipe | Format::Playwright) {
        return Err(Failure::usage("--param is for the formats recipe and playwright."));
    }
    let journal = stored_runs::open(settings, &args.run)?;
    let examples = |export::Examples { lines, unreadable }, none: &str| {
        if unreadable > 0 {
            tell(&format!("warning: {unreadable} steps were left out, since their prompts or pages are missing."));
        }
        if lines.is_empty() {
            tell(none);
        }
        lines.iter().map(|line| format!("{line}\n")).collect()
    };
    let text: String = match format {
        Format::Html => export::html(&journal),
        Format::Markdown => export::markdown(&journal),
        Format::Playwright => export::playwright(&stored_runs::recipe_of(&journal, &args.param)?, &journal.name()),
        Format::Recipe => stored_runs::recipe_of(&journal, &args.param)?.to_toml(),
        Format::Sft => {
            examples(export::sft(&journal), "No step of that run is known to be right, so there are no examples.")
        }
        Format::Dpo => examples(export::dpo(&journal), "You edited no action in that run, so there are no pairs."),
    };
    match output {
        Some(path) => save(path, &text)
            .map_err(|error| Failure::usage(format!("Could not write {}: {error}.", path.display())))?,
        None => super::write_out(text.as_bytes())?,
    }
    Ok(Code::Done)
}

fn format_of(output: Option<&Path>) -> Result<Format, Failure> {
    let Some(output) = output else { return Ok(Format::Markdown) };
    match output.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "html" | "htm" => Ok(Format::Html),
        "md" | "markdown" => Ok(Format::Markdown),
        "mjs" | "js" => Ok(Format::Playwright),
        "toml" => Ok(Format::Recipe),
        _ => Err(Failure::usage(format!("The name {} does not tell the format. Add --format.", output.display()))),
    }
}

/// A file is replaced whole or not at all. A pipe or a device is written to.
fn save(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    if path.exists() && !path.is_file() {
        return std::fs::write(path, text);
    }
    platform::replace_file(&path, text.as_bytes(), Durability::Synced).map(drop)
}
