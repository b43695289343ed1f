//! The program's edge: reads the command line, resolves settings once, and picks a front end.

mod app;
mod args;
mod attach;
mod check;
mod chores;
mod console;
mod cost;
mod demo;
mod doctor;
mod error;
mod eval;
mod export;
mod log;
mod login;
mod manual;
mod open;
mod prices;
mod read;
mod runs;
mod signals;
mod stored_runs;
mod trust;

use std::{process::ExitCode, time::Duration};

use color_eyre::eyre::WrapErr;
use tokio::runtime::Builder;

use self::{
    args::{Cli, CliCommand},
    console::has_screen,
    error::CommandError,
    signals::Quit,
};
use crate::{
    config::Settings,
    export::telemetry,
    files::extractor,
    gate::Sites,
    platform,
    run::Options,
    ui::{
        headless::{self, Code},
        mcp, tui,
    },
};

/// Runs `webagent-tui` with this process's arguments, and returns its exit status.
pub fn main() -> ExitCode {
    if let Some(format) = extractor::Format::in_arguments() {
        return extractor::extract(format);
    }
    extractor::use_own_program();
    let cli = Cli::read(std::env::args_os().collect()).unwrap_or_else(|error| error.exit());
    let code = start(cli).unwrap_or_else(|CommandError { code, message }| {
        console::note(&format!("error: {message}"));
        code
    });
    ExitCode::from(code as u8)
}

fn start(mut cli: Cli) -> Result<Code, CommandError> {
    color_eyre::config::HookBuilder::blank().install()?;
    platform::return_large_blocks();
    match cli.command {
        Some(CliCommand::Doctor { live }) => return doctor::run(&cli.flags, live),
        Some(CliCommand::Trust { revoke }) => return trust::run(&cli.flags, revoke),
        Some(CliCommand::Keys { defaults }) => return manual::keys(defaults),
        Some(CliCommand::Completions { shell }) => return manual::completions(shell),
        Some(CliCommand::Man) => return manual::man(),
        _ => {}
    }
    let mut settings = trust::load(cli.command.as_ref(), &cli.flags)?;
    stored_runs::inherit(cli.command.as_mut(), &cli.flags, &mut settings)?;
    if has_screen() {
        tui::Keymap::read(&tui::Keymap::file(&settings.folders)).map_err(CommandError::usage)?.install();
    }
    crate::store::cost::litellm::add_to(&mut settings);
    let sites = app::sites(&settings)?;
    // SAFETY: no other thread exists yet.
    settings.browser.secrets.variables().for_each(|name| unsafe { std::env::remove_var(name) });
    log::start(&settings.folders.data, settings.browser.secrets.clone());
    tracing::info!(version = env!("CARGO_PKG_VERSION"), platform = platform::name(), "started");
    settings.warnings.extend(telemetry::start().err().map(|problem| problem.to_string()));

    // With no screen to keep alive, one thread answers sooner, and takes calls in their order of arrival.
    let one_thread = matches!(cli.command, Some(CliCommand::Mcp));
    let mut runtime = if one_thread { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = runtime.worker_threads(2).enable_all().build().wrap_err("Could not start")?;
    let code = runtime.block_on(dispatch(cli, settings, sites));
    // A read of stdin or a name look-up cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_timeout(Duration::from_millis(250));
    telemetry::finish().unwrap_or_else(|problem| console::warn(problem.to_string()));
    code
}

async fn dispatch(cli: Cli, mut settings: Settings, sites: Sites) -> Result<Code, CommandError> {
    let quit = signals::listen()?;
    if settings.browser.cdp.is_some() {
        // An attached browser holds each new tab until we answer, so Ctrl+Z would freeze the user's own tabs.
        platform::refuse_suspension().wrap_err("Could not listen for signals")?;
    }
    match cli.command {
        None if has_screen() => app::run(&settings, sites, cli.task, Options::default(), quit).await,
        None => {
            Err(CommandError::usage("The app needs a terminal. Without one, use `webagent-tui run TASK --mode auto`."))
        }
        Some(CliCommand::Run { task, json, wait }) => {
            let style = if wait { Ok(headless::Style::Waiting) } else { headless::Style::choose(json, settings.mode) };
            let style = style.map_err(CommandError::usage)?;
            Ok(headless::run(&settings, sites, Some(task), Options::default(), style, quit).await)
        }
        Some(CliCommand::Attach(args)) => attach::run(&settings, &args, &cli.flags, quit).await,
        Some(CliCommand::Runs(args)) => runs::list(&settings.folders, &args),
        Some(CliCommand::Resume(args)) => args.read()?.run(&settings, sites, &cli.flags, quit).await,
        Some(CliCommand::Fork(args)) => args.read(&settings)?.run(&settings, sites, &cli.flags, quit).await,
        Some(CliCommand::Replay(args)) => args.read(&settings)?.run(&settings, sites, &cli.flags, quit).await,
        Some(CliCommand::Chores(args)) => chores::run(&settings, sites, args, &cli.flags, quit).await,
        Some(CliCommand::Export(args)) => export::run(&settings, &args),
        Some(CliCommand::Prune(args)) => runs::prune(&settings.folders, &args),
        Some(CliCommand::Read(args)) => {
            settings.url = Some(args.address.clone());
            read::run(&settings, sites, &args, quit).await
        }
        Some(CliCommand::Login { address }) => login::run(settings, &address, quit).await,
        Some(CliCommand::Open(args)) => open::run(&settings, &args, &cli.flags, quit).await,
        Some(CliCommand::Check(args)) => check::run(&settings, args, quit).await,
        Some(
            CliCommand::Doctor { .. }
            | CliCommand::Trust { .. }
            | CliCommand::Keys { .. }
            | CliCommand::Completions { .. }
            | CliCommand::Man,
        ) => {
            unreachable!("these are done before the settings are read")
        }
        Some(CliCommand::Eval(args)) => eval::run(settings, *args, &cli.flags, quit).await,
        Some(CliCommand::Prompts) => check::prompts(&settings),
        Some(CliCommand::Cost(args)) => cost::run(&settings, args, quit).await,
        Some(CliCommand::Prices(args)) => prices::run(&settings, args, quit).await,
        Some(CliCommand::Mcp) => {
            mcp::serve(&settings, sites, quit).await?;
            Ok(Code::Done)
        }
        Some(CliCommand::Demo(args)) => demo::run(settings, sites, args, quit).await,
    }
}
