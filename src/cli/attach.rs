//! `attach [RUN]`: which run in progress is meant, and a last word once its screen has closed.

use super::{Code, Failure, Quit, has_screen, runs::tell, stored_runs};
use crate::{
    config::{Flags, Settings},
    protocol::{EventKind, shorten},
    store::{
        journal::{self, Journal},
        run_state::{ChatEntry, RunState},
    },
    ui::{
        attach::{self, Host, Live},
        tui,
    },
};

#[derive(Debug, clap::Args)]
pub struct AttachArgs {
    /// `last`, or the start of a run's name [default: the only run in progress]
    run: Option<String>,
}

pub async fn run(settings: &Settings, args: &AttachArgs, flags: &Flags, quit: Quit) -> Result<Code, Failure> {
    let joining = async {
        let live = choose(settings, attach::live(&settings.folders.data).await, args.run.as_deref())?;
        if !has_screen() {
            return Err(format!("`attach` needs a terminal. In progress:\n{}", row(&live)));
        }
        live.join().await
    };
    let visit = tokio::select! {
        visit = joining => visit.map_err(Failure::usage)?,
        () = quit.clone() => return Ok(Code::Interrupted),
    };
    let tui::Detached { run, is_gone, fork } = tui::attach(settings, visit, quit.clone()).await?;
    if !is_gone {
        tell(&format!("Detached. The run goes on: webagent-tui attach {}", run.run));
        return stored_runs::follow(settings, fork, stored_runs::overrides(flags), quit).await;
    }
    if !run.ended {
        let name = &run.run;
        let advice = format!("The run's process died. `webagent-tui resume {name}` goes on from where it was.");
        return Err(Failure(Code::Error, advice));
    }
    tell(&end_guard(&run));
    Ok(Code::Done)
}

fn choose(settings: &Settings, mut all: Vec<Live>, name: Option<&str>) -> Result<Live, String> {
    let rows = |runs: &[Live]| runs.iter().map(row).collect::<Vec<_>>().join("\n");
    let (data, wanted) = (&settings.folders.data, name.unwrap_or_default().trim().to_lowercase());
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
        (2.., _) => Err(format!("Several runs are in progress. Name one: webagent-tui attach RUN\n{}", rows(&fitting))),
        (0, Some(name)) if let Ok(folder) = journal::find(data, name) => {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let state = if journal::in_progress(&folder) { "takes no visitors" } else { "has ended" };
            Err(format!("The run {name} {state}. `webagent-tui open {name}` shows its steps."))
        }
        (0, Some(name)) if !others.is_empty() => {
            Err(format!("No run in progress is called \"{}\". These are:\n{}", shorten(name, 60), rows(&others)))
        }
        (0, _) => Err(format!(
            "No `run` and no `mcp` server is in progress in {}. If one is elsewhere, set the same WEBAGENT_HOME.",
            data.display()
        )),
    }
}

fn row(live: &Live) -> String {
    let about = match &live.reached {
        Ok(reached) if reached.host == Host::Mcp => format!("mcp in {}", reached.directory),
        Ok(_) => format!("run {}", task(live).unwrap_or_default()),
        Err(why) => format!("({why})"),
    };
    format!("  {}  {}", live.name, about.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn task(live: &Live) -> Option<String> {
    let journal = Journal::open(&live.folder).ok()?;
    journal.kinds().rev().find_map(|kind| match kind {
        EventKind::TaskStarted { text } => Some(shorten(text, 50).into_owned()),
        _ => None,
    })
}

/// The screen closes with the run, often at the moment of its answer.
fn end_guard(run: &RunState) -> String {
    let answer = run.chat.iter().rev().find_map(|entry| match entry {
        ChatEntry::Answer { text, .. } => Some(format!("{}\n", text.trim())),
        _ => None,
    });
    format!("{}The run has ended. `webagent-tui open {}` shows its steps.", answer.unwrap_or_default(), run.run)
}
