//! The program's edge: reads the command line, resolves settings once, and picks a front end.

mod args;
mod attach;
mod check;
mod cost;
mod doctor;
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

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use color_eyre::eyre::WrapErr;
use tokio::runtime::Builder;

use self::{
    args::{Cli, Verb},
    signals::{Quit, Signals},
};
use crate::{
    agent::{self, Options, Sites},
    config::Settings,
    demo,
    gate::browser::pdf,
    protocol::printable,
    ui::{
        headless::{self, Code},
        mcp, tui,
    },
};

/// Why the program ends early, with its exit status.
struct Failure(Code, String);

impl Failure {
    fn usage(message: impl ToString) -> Self {
        Self(Code::Usage, message.to_string())
    }
}

impl From<color_eyre::Report> for Failure {
    fn from(report: color_eyre::Report) -> Self {
        Self(Code::Error, format!("{report:#}"))
    }
}

/// Runs `webagent-tui` with this process's arguments, and returns its exit status.
pub fn main() -> ExitCode {
    if std::env::args_os().skip(1).eq([pdf::SUBCOMMAND]) {
        return pdf::extract();
    }
    pdf::use_own_program();
    let cli = Cli::read(std::env::args_os().collect()).unwrap_or_else(|error| error.exit());
    let code = start(cli).unwrap_or_else(|Failure(code, message)| {
        let _ = writeln!(io::stderr(), "error: {}", printable(&message));
        code
    });
    ExitCode::from(code as u8)
}

fn start(mut cli: Cli) -> Result<Code, Failure> {
    color_eyre::config::HookBuilder::blank().install()?;
    match cli.command {
        Some(Verb::Doctor) => return doctor::run(&cli.flags),
        Some(Verb::Trust { revoke }) => return trust::run(&cli.flags, revoke),
        Some(Verb::Keys { defaults }) => return manual::keys(defaults),
        Some(Verb::Completions { shell }) => return manual::completions(shell),
        Some(Verb::Man) => return manual::man(),
        _ => {}
    }
    let mut settings = trust::load(cli.command.as_ref(), &cli.flags)?;
    stored_runs::inherit(cli.command.as_mut(), &cli.flags, &mut settings)?;
    if has_screen() {
        tui::Keymap::read(&tui::Keymap::file(&settings.folders)).map_err(Failure::usage)?.install();
    }
    crate::store::cost::litellm::add_to(&mut settings);
    let sites = Sites::new(&settings.sites).map_err(Failure::usage)?.resolving_as(&settings.browser.args);
    // SAFETY: no other thread exists yet.
    settings.browser.secrets.variables().for_each(|name| unsafe { std::env::remove_var(name) });
    log::start(&settings.folders.data, settings.browser.secrets.clone());

    // With no screen to keep alive, one thread answers sooner, and takes calls in their order of arrival.
    let one_thread = matches!(cli.command, Some(Verb::Mcp));
    let mut runtime = if one_thread { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = runtime.worker_threads(2).enable_all().build().wrap_err("Could not start")?;
    let code = runtime.block_on(dispatch(cli, settings, sites));
    // A read of stdin or a name look-up cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_timeout(Duration::from_millis(250));
    code
}

async fn dispatch(cli: Cli, mut settings: Settings, sites: Sites) -> Result<Code, Failure> {
    let signals = Signals::listen().wrap_err("Could not listen for signals")?;
    if settings.browser.cdp.is_some() {
        signals::refuse_suspension().wrap_err("Could not listen for signals")?;
    }
    match cli.command {
        None if has_screen() => app(&settings, sites, cli.task, Options::default(), signals).await,
        None => Err(Failure::usage("The app needs a terminal. Without one, use `webagent-tui run TASK --mode auto`.")),
        Some(Verb::Run { task, json, wait }) => {
            let style = if wait { Ok(headless::Style::Waiting) } else { headless::Style::choose(json, settings.mode) };
            let style = style.map_err(Failure::usage)?;
            Ok(headless::run(&settings, sites, Some(task), Options::default(), style, signals.first()).await)
        }
        Some(Verb::Attach(args)) => attach::run(&settings, &args, &cli.flags, signals.first()).await,
        Some(Verb::Runs(args)) => runs::list(&settings.folders, &args),
        Some(Verb::Resume(args)) => args.read()?.run(&settings, sites, &cli.flags, signals).await,
        Some(Verb::Fork(args)) => args.read(&settings)?.run(&settings, sites, &cli.flags, signals).await,
        Some(Verb::Replay(args)) => args.read(&settings)?.run(&settings, sites, &cli.flags, signals).await,
        Some(Verb::Export(args)) => export::run(&settings, &args),
        Some(Verb::Prune(args)) => runs::prune(&settings.folders, &args),
        Some(Verb::Read(args)) => {
            settings.url = Some(args.address.clone());
            read::run(&settings, sites, &args, signals.first()).await
        }
        Some(Verb::Login { address }) => login::run(settings, &address, signals.first()).await,
        Some(Verb::Open(args)) => open::run(&settings, &args, &cli.flags, signals.first()).await,
        Some(Verb::Check(args)) => check::run(&settings, args, signals.first()).await,
        Some(Verb::Doctor | Verb::Trust { .. } | Verb::Keys { .. } | Verb::Completions { .. } | Verb::Man) => {
            unreachable!("these are done before the settings are read")
        }
        Some(Verb::Eval(args)) => eval::run(settings, *args, &cli.flags, signals.first()).await,
        Some(Verb::Prompts) => check::prompts(&settings),
        Some(Verb::Cost(args)) => cost::run(&settings, args, signals.first()).await,
        Some(Verb::Prices(args)) => prices::run(&settings, args, signals.first()).await,
        Some(Verb::Mcp) => {
            mcp::serve(&settings, sites, signals.first()).await?;
            Ok(Code::Done)
        }
        Some(Verb::Demo { serve, port }) => {
            let shop = demo::serve(port)
                .map_err(|error| Failure::usage(format!("Could not serve on port {port}: {error}.")))?;
            let tasks: String = demo::TASKS.iter().map(|task| format!("\n- {task}")).collect();
            if !serve && has_screen() {
                settings.url = Some(shop.url().to_owned());
                let greeting = format!("This is a practice shop, where nothing is at stake. Tasks to try:{tasks}");
                return app(
                    &settings,
                    sites,
                    None,
                    Options { greeting: Some(greeting), ..Options::default() },
                    signals,
                )
                .await;
            }
            let _ = writeln!(io::stdout(), "{}\n\nTasks to try:{tasks}\n\nCtrl+C stops the shop.", shop.url());
            signals.first().await;
            Ok(Code::Done)
        }
    }
}

/// A reader that has left, as `head` does, is no failure.
fn write_out(text: &[u8]) -> Result<(), Failure> {
    match io::stdout().write_all(text).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure(Code::Error, format!("Could not write: {error}.")))
        }
        _ => Ok(()),
    }
}

fn has_screen() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

async fn app(
    settings: &Settings,
    sites: Sites,
    task: Option<String>,
    options: Options,
    signals: Signals,
) -> Result<Code, Failure> {
    let quit = signals.first();
    let fork = one_run(settings, sites, task, options, quit.clone()).await?;
    stored_runs::follow(settings, fork, Default::default(), quit).await
}

/// Returns the fork that the person ended the run for, if they did.
async fn one_run(
    settings: &Settings,
    sites: Sites,
    task: Option<String>,
    options: Options,
    quit: Quit,
) -> Result<Option<tui::Fork>, Failure> {
    let (link, run) = agent::prepare(settings, sites, Options { app: true, ..options });
    let run = tokio::spawn(run);
    link.quit_on(quit);
    // However the screen ends, dropping the link ends the run, and the browser closes with it.
    let shown = tui::run(settings, link, task).await;
    run.await.wrap_err("The run crashed")?;
    Ok(shown?)
}
