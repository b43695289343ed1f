//! Settings of the agents that delegate to workers, and where the answer is saved.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::config::{
    AgentKind, ConfigError, Flags, Team,
    sources::{SettingSources, values},
};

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

pub fn resolve(flags: &Flags, sources: &SettingSources) -> Result<WorkerSettings, ConfigError> {
    let file = sources.path(flags.team.as_deref(), "team.file")?;
    let wants_team =
        flags.team.is_some() || flags.agent.or(sources.get("agent", AgentKind::parse)?) == Some(AgentKind::Team);
    // A resumed run may turn out to be a team's, but a file that has gone must not stop any other.
    let file = file.filter(|path| wants_team || path.exists());
    let team = file.map_or_else(|| Ok(Team::built_in()), |path| Team::read(&path))?;
    Ok(WorkerSettings {
        workers: flags.workers.or(sources.get("deep.workers", values::worker_count)?).unwrap_or(3),
        worker: flags.worker.or(sources.get("deep.worker", AgentKind::parse_worker)?).unwrap_or_default(),
        worker_steps: sources.get("deep.worker_steps", values::count)?.unwrap_or(25),
        team: Arc::new(team),
        output: flags.output.as_ref().map(|path| writable(&sources.environment.absolute(path))).transpose()?,
    })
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
