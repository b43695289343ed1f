//! `attach [RUN]`: which run in progress is meant, and what to print once its screen has closed.

use color_eyre::eyre::{self, Report, bail};

use super::{Code, CommandError, Quit, app, console, has_screen, stored_runs};
use crate::{
    config::{Flags, Settings},
    protocol::{one_line, shorten},
    store::{
        journal,
        run_log::RunLog,
        run_state::{ChatEntry, RunState},
    },
    ui::{
        attach::{self, HostCommand, LiveRun},
        tui,
    },
};

#[derive(Debug, clap::Args)]
pub struct AttachArgs {
    /// `last`, or the start of a run's name [default: the only run in progress]
    run: Option<String>,
}

pub async fn run(settings: &Settings, args: &AttachArgs, flags: &Flags, quit: Quit) -> Result<Code, CommandError> {
    let joining = async {
        let live = choose(settings, attach::live(&settings.folders.data).await, args.run.as_deref())?;
        if !has_screen() {
            bail!("`attach` needs a terminal. In progress:\n{}", row(&live));
        }
        live.join().await.map_err(Report::msg)
    };
    let client = tokio::select! {
        client = joining => client.map_err(CommandError::usage)?,
        () = quit.clone() => return Ok(Code::Interrupted),
    };
    let tui::Detached { run, is_gone, fork } = tui::attach(settings, client, quit.clone()).await?;
    if !is_gone {
        console::note(&format!("Detached. The run goes on: webagent-tui attach {}", run.run));
        return app::follow(settings, fork, stored_runs::overrides(flags), quit).await;
    }
    if !run.ended {
        let name = &run.run;
        let advice = format!("The run's process died. `webagent-tui resume {name}` goes on from where it was.");
        return Err(CommandError::new(Code::Error, advice));
    }
    console::note(&closing_message(&run));
    Ok(Code::Done)
}

fn choose(settings: &Settings, mut all: Vec<LiveRun>, name: Option<&str>) -> eyre::Result<LiveRun> {
    let rows = |runs: &[LiveRun]| runs.iter().map(row).collect::<Vec<_>>().join("\n");
    let data = &settings.folders.data;
    let wanted = name.unwrap_or_default().trim().to_lowercase();
    if wanted == "last"
        && let Some(newest) = all.pop()
    {
        return Ok(newest);
    }
    let (mut fitting, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|live| {
        live.name.starts_with(&wanted) || live.name.rsplit('-').next().is_some_and(|salt| salt.starts_with(&wanted))
    });
    match (fitting.len(), name) {
        (1, _) => Ok(fitting.remove(0)),
        (2.., _) => bail!("Several runs are in progress. Name one: webagent-tui attach RUN\n{}", rows(&fitting)),
        (0, Some(name)) if let Ok(folder) = journal::find(data, name) => {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let state = if journal::in_progress(&folder) { "takes no visitors" } else { "has ended" };
            bail!("The run {name} {state}. `webagent-tui open {name}` shows its steps.")
        }
        (0, Some(name)) if !others.is_empty() => {
            bail!("No run in progress is called \"{}\". These are:\n{}", shorten(name, 60), rows(&others))
        }
        (0, _) => bail!(
            "No `run` and no `mcp` server is in progress in {}. If one is elsewhere, set the same WEBAGENT_HOME.",
            data.display()
        ),
    }
}

fn row(live: &LiveRun) -> String {
    let about = match &live.reached {
        Ok(reached) if reached.host == HostCommand::Mcp => format!("mcp in {}", reached.directory),
        Ok(_) => format!("run {}", task(live).unwrap_or_default()),
        Err(why) => format!("({why})"),
    };
    format!("  {}  {}", live.name, one_line(&about))
}

fn task(live: &LiveRun) -> Option<String> {
    Some(shorten(&RunLog::open(&live.folder).ok()?.last_task()?.text, 50).into_owned())
}

/// It repeats the last answer, since the screen often closes just as that arrives.
fn closing_message(run: &RunState) -> String {
    let answer = run.chat.iter().rev().find_map(|entry| match entry {
        ChatEntry::Answer { text, .. } => Some(format!("{}\n", text.trim())),
        _ => None,
    });
    format!("{}The run has ended. `webagent-tui open {}` shows its steps.", answer.unwrap_or_default(), run.run)
}
