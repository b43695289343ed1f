//! Settings of the agents that hand work on, and where the answer is saved.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{AgentKind, ConfigError, Flags, Team, sources::Sources, values};

/// Each worker has at least one process of the browser.
const MOST_WORKERS: u32 = 16;

#[derive(Clone, Debug)]
pub struct WorkerSettings {
    /// How many work at once.
    pub workers: u32,
    /// What a planner's workers run: solo or fast.
    pub worker: AgentKind,
    /// The most steps for one goal or assignment.
    pub worker_steps: u32,
    pub team: Arc<Team>,
    /// Where a task's answer is saved.
    pub output: Option<PathBuf>,
}

pub fn resolve(flags: &Flags, sources: &Sources) -> Result<WorkerSettings, ConfigError> {
    let (environment, here) = (sources.environment, &sources.environment.folder);
    let file = flags.team.clone().map(|path| (here.as_path(), path)).or(sources.path("team.file")?);
    let wants_team =
        flags.team.is_some() || flags.agent.or(sources.get("agent", values::agent)?) == Some(AgentKind::Team);
    // A resumed run may turn out to be a team's, but a file that has gone must not stop any other.
    let file = file.map(|(base, path)| environment.absolute(base, &path)).filter(|path| wants_team || path.exists());
    let team = file.map_or_else(|| Ok(Team::built_in()), |path| Team::read(&path))?;
    Ok(WorkerSettings {
        workers: flags.workers.or(sources.get("deep.workers", workers)?).unwrap_or(3),
        worker: flags.worker.or(sources.get("deep.worker", worker)?).unwrap_or_default(),
        worker_steps: sources.get("deep.worker_steps", values::count)?.unwrap_or(25),
        team: Arc::new(team),
        output: flags.output.as_ref().map(|path| writable(&environment.absolute(here, path))).transpose()?,
    })
}

pub fn workers(text: &str) -> Result<u32, String> {
    let count = values::count(text).ok().filter(|count| *count <= MOST_WORKERS);
    count.ok_or_else(|| format!("must be a whole number from 1 to {MOST_WORKERS}"))
}

pub fn worker(text: &str) -> Result<AgentKind, String> {
    let kind = values::agent(text).ok().filter(|kind| matches!(kind, AgentKind::Solo | AgentKind::Fast));
    kind.ok_or_else(|| "must be one of solo, fast".into())
}

/// Checked now, so that no task is paid for in vain.
fn writable(path: &Path) -> Result<PathBuf, ConfigError> {
    let problem = match path.parent() {
        _ if path.is_dir() => "it is a folder".into(),
        Some(folder) if !folder.is_dir() => format!("there is no folder {}", folder.display()),
        _ => return Ok(path.into()),
    };
    Err(ConfigError(format!("--output cannot write {}: {problem}.", path.display())))
}
