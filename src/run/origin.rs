//! Where a run comes from, if not from nothing, and what it takes over from there.

use std::{
    error::Error,
    path::{Path, PathBuf},
};

use tokio::sync::mpsc;

use super::{inherit, replay::Resend};
use crate::{
    agent::{
        conversation::{Restored, last_own_step},
        strategy,
    },
    config::{AgentKind, Flags, Settings},
    files::{OutputFile, RunFiles},
    gate::Sites,
    protocol::{Access, Changes, Event, EventKind, FileOrigin, ForkPoint, Level, RunFile, Status},
    replay::Recipe,
    store::{
        journal::{self, ForkPrefix, Journal, JournalLock, Recorder},
        run_log::RunLog,
    },
};

/// Why no run can start from an origin. It is only ever shown.
pub type StartError = Box<dyn Error + Send + Sync>;

#[derive(Clone, Debug, Default)]
pub enum Origin {
    #[default]
    New,
    /// A new run with the events of the one in the folder `run` before `step`. A changed page is not taken over.
    Fork { run: PathBuf, step: u32, changes: Changes },
    /// More of the same run. `message` steers a task that was cut short, or else is the next task.
    Resume { run: String, message: Option<String> },
    /// The recipe's parameters are filled in. Only `heal` and a script's `ask` need a model.
    Replay { recipe: Box<Recipe>, heal: bool },
    /// A task that another program's model wrote.
    Delegated { goal: String, url: String },
}

/// What the command line says, which beats what is inherited. Other settings do not.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub flags: Flags,
    /// A fork sends again what its parent sent, with no more asking than the mode's.
    pub resubmit: bool,
}

/// An origin that has been read and checked.
pub enum Start {
    New,
    /// It cannot be used, for this reason.
    Refused(String),
    Replay {
        recipe: Box<Recipe>,
        heal: bool,
    },
    Continue(Box<Past>),
    Delegated {
        goal: String,
        url: String,
    },
}

/// What a resumed or forked run goes on from.
pub struct Past {
    pub events: Vec<Event>,
    pub restored: Restored,
    /// The actions that lead back to its page.
    pub way_back: Recipe,
    pub resend: Resend,
    /// Its last task goes on.
    pub unfinished: bool,
    pub message: Option<String>,
    pub changes: Changes,
    files: Vec<RunFile>,
    /// Taken when the journal is opened.
    journal: Option<PastJournal>,
}

enum PastJournal {
    Own(JournalLock),
    Parent { folder: PathBuf, prefix: ForkPrefix, point: ForkPoint },
}

impl Origin {
    /// Why no run can start from here. `needs_task` refuses one that would have nothing to do.
    pub fn check(&self, settings: &Settings, needs_task: bool) -> Result<(), StartError> {
        match self.clone().read(settings)? {
            Start::Continue(past) if needs_task && !past.unfinished && past.message.is_none() => {
                Err("That run has no task left to finish. Give it another: `webagent-tui resume RUN MESSAGE`.".into())
            }
            _ => Ok(()),
        }
    }

    /// Also changes `settings` and `sites` to the start page, the site rules and the kind of agent that are inherited.
    /// The rest is inherited by [`inherit::inherit`], which a front end needs before it starts.
    pub(super) fn start(self, overrides: &Overrides, settings: &mut Settings, sites: &mut Sites) -> Start {
        let started = self.read(settings).and_then(|mut start| {
            let continues = matches!(start, Start::Continue(_));
            let recipe = match &mut start {
                Start::New | Start::Refused(_) | Start::Delegated { .. } => return Ok(start),
                Start::Replay { recipe, .. } => {
                    // A recipe's step is healed on its page, which takes the browser's tools.
                    if matches!(settings.agent, AgentKind::Deep | AgentKind::Team) {
                        settings.agent = AgentKind::Solo;
                    }
                    &mut **recipe
                }
                Start::Continue(past) => {
                    if settings.agent == AgentKind::Solo {
                        settings.agent = strategy::kind_with_workers(&past.events).unwrap_or_default();
                    }
                    if overrides.resubmit && past.resend == Resend::Ask {
                        past.resend = Resend::Allowed;
                    }
                    &mut past.way_back
                }
            };
            overrides.flags.url.iter().for_each(|url| recipe.move_to(url));
            inherit::take_sites(recipe, &overrides.flags, continues, settings)?;
            *sites = Sites::new(&settings.sites)?.resolving_as(&settings.browser.args);
            Ok(start)
        });
        started.unwrap_or_else(|error| Start::Refused(error.to_string()))
    }

    fn read(self, settings: &Settings) -> Result<Start, StartError> {
        let past = match self {
            Self::New => return Ok(Start::New),
            Self::Delegated { goal, url } => return Ok(Start::Delegated { goal, url }),
            Self::Replay { recipe, heal } => {
                let given = settings.browser.secrets.listed();
                let lacking =
                    (1..).zip(&recipe.steps).find_map(|(at, step)| Some((at, recipe.lacking_secret(step, &given)?)));
                return match lacking {
                    Some((at, why)) => Err(format!("Step {at} of the replay cannot run: {why}.").into()),
                    None => Ok(Start::Replay { recipe, heal }),
                };
            }
            Self::Fork { run, step, changes } => Past { changes, ..read_fork(run, step, settings)? },
            Self::Resume { run, message } => Past { message, ..read_resumed(&run, settings)? },
        };
        Ok(Start::Continue(Box::new(past)))
    }
}

fn read_fork(folder: PathBuf, step: u32, settings: &Settings) -> Result<Past, StartError> {
    let log = RunLog::open(&folder)?;
    let run = log.name();
    let position = log.position_of_step(step).ok_or_else(|| match log.calls().iter().map(|call| call.step).max() {
        None => format!("The run {run} has no steps to fork from."),
        Some(last) => format!("The run {run} has no step {step}. Its steps are 1 to {last}."),
    })?;
    if log.entries[position].event.source.parent.is_some() {
        let own = last_own_step(&log, position);
        Err(format!("Step {step} is a worker's, and cannot be forked. Step {own} gave it its job, and can."))?;
    }
    let restored = Restored::before(&log, step, &settings.browser.secrets)?;
    let prefix = log.fork_prefix(step)?;
    let mut journal = Journal::clone(&log);
    journal.entries.truncate(position);
    let mut events = journal.past();
    let files = own_files(&events, &folder, settings);
    events.retain(|event| !matches!(event.kind, EventKind::RunStarted { .. }));
    events.iter_mut().for_each(|event| event.inherited = true);
    Ok(Past {
        events,
        restored,
        way_back: Recipe::for_fork(&RunLog::from(journal.without_workers()))?,
        resend: Resend::Ask,
        unfinished: true,
        message: None,
        changes: Changes::default(),
        files,
        journal: Some(PastJournal::Parent { folder, prefix, point: ForkPoint { run, step } }),
    })
}

fn read_resumed(run: &str, settings: &Settings) -> Result<Past, StartError> {
    let folder = journal::find(&settings.folders.data, run)?;
    let unwritable = |error| format!("The journal in {} cannot be written: {error}.", folder.display());
    let lock = JournalLock::take(&folder).map_err(unwritable)?;
    // Read before it is repaired, so that a journal of a newer version is refused unchanged.
    let log = RunLog::open(&folder)?;
    let mut lock = lock.ok_or_else(|| format!("The run {} is in progress in another process.", log.name()))?;
    if !matches!(log.kinds().next(), Some(EventKind::RunStarted { .. })) {
        Err(format!("The journal of {} has lost its start, so it cannot be resumed.", log.name()))?;
    }
    lock.repair_last_line().map_err(unwritable)?;
    let events = log.past();
    let files = own_files(&events, &folder, settings);
    Ok(Past {
        events,
        restored: Restored::at_end(&log, &settings.browser.secrets),
        unfinished: log.last_task().is_some_and(|task| !matches!(task.status, Some(Status::Done | Status::Failed))),
        way_back: Recipe::for_resume(&RunLog::from(Journal::clone(&log).without_workers()))?,
        resend: Resend::Never,
        message: None,
        changes: Changes::default(),
        files,
        journal: Some(PastJournal::Own(lock)),
    })
}

/// The downloads and written files that the run in `folder` may pass on. The user's own must be given again.
///
/// A journal from someone else could name any file on this machine, and so could the part of a fork that was copied from
/// one. A fork therefore records again, as its own, the files that it trusts.
fn own_files(events: &[Event], folder: &Path, settings: &Settings) -> Vec<RunFile> {
    let is_own = folder.parent() == Some(&journal::runs(&settings.folders.data));
    let mut files = Vec::new();
    for event in events.iter().filter(|event| is_own && !event.inherited) {
        if let EventKind::FileAdded { file } = &event.kind
            && file.origin != FileOrigin::Given
        {
            file.clone().add_to(&mut files);
        }
    }
    files
}

impl Start {
    pub fn needs_model(&self) -> bool {
        match self {
            Self::Replay { recipe, heal } => *heal || recipe.asks_a_model(),
            other => !matches!(other, Self::Refused(_)),
        }
    }

    pub fn past_events(&self) -> &[Event] {
        if let Self::Continue(past) = self { &past.events } else { &[] }
    }

    pub fn open_files(&self, settings: &Settings, recorder: Recorder) -> RunFiles {
        let earlier = if let Self::Continue(past) = self { past.files.clone() } else { Vec::new() };
        let own_folder = || settings.folders.data.join("files").join(recorder.run());
        let folder = settings.files_folder.clone().unwrap_or_else(own_folder);
        let files =
            settings.browser.files.for_run(folder, earlier, move |file| recorder.emit(EventKind::FileAdded { file }));
        let has_schema = settings.schema.is_some();
        files.with_output(settings.delegation.output.clone().map(|path| OutputFile { path, has_schema }))
    }

    /// A front end of a run that has a past gets those events first, and then `Reopened`.
    pub fn open_journal(&mut self, settings: &Settings, listener: mpsc::UnboundedSender<Event>) -> Recorder {
        let recorder = match self {
            Self::Continue(past) => past.reopen(settings, listener),
            _ => new_journal(settings, listener),
        };
        settings.warnings.iter().for_each(|warning| recorder.notice(Level::Warning, warning));
        recorder
    }
}

impl Past {
    fn reopen(&mut self, settings: &Settings, listener: mpsc::UnboundedSender<Event>) -> Recorder {
        let (recorder, forked) = match self.journal.take() {
            Some(PastJournal::Own(lock)) => {
                (Recorder::resuming(lock, listener).masking(settings.browser.secrets.clone()), None)
            }
            Some(PastJournal::Parent { folder, prefix, point }) => {
                let recorder = new_journal(settings, listener);
                recorder.inherit(&folder, prefix);
                (recorder, Some(point))
            }
            None => (new_journal(settings, listener), None),
        };
        recorder.replay_past(self.events.clone());
        recorder.emit(EventKind::Reopened {
            run: recorder.run(),
            forked,
            task: self.unfinished,
            mode: settings.mode,
            url: settings.url.clone(),
            limits: settings.limits,
            access: access(settings),
            models: inherit::models(settings),
        });
        recorder
    }
}

fn new_journal(settings: &Settings, listener: mpsc::UnboundedSender<Event>) -> Recorder {
    let recorder = Recorder::new(&settings.folders.data, Some(listener)).masking(settings.browser.secrets.clone());
    recorder.emit(EventKind::RunStarted {
        format: journal::FORMAT,
        run: recorder.run(),
        mode: settings.mode,
        url: settings.url.clone(),
        limits: settings.limits,
        access: access(settings),
        models: inherit::models(settings),
    });
    recorder
}

fn access(settings: &Settings) -> Access {
    let sites = settings.sites.clone();
    let is_set = |secret: &String| !settings.secret_sources.is_unset(secret.split('@').next().unwrap_or_default());
    let profile = settings.browser.profile.as_ref().and_then(|folder| folder.file_name());
    Access {
        allow_private: sites.allow_private,
        allow: sites.allow,
        block: sites.block,
        secrets: settings.browser.secrets.listed().into_iter().filter(is_set).collect(),
        profile: profile.map(|name| name.to_string_lossy().into_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_runs_own_events_in_the_users_own_folder_pass_on_a_file() {
        let home = tempfile::tempdir().unwrap();
        let settings = crate::config::for_tests(home.path());
        let own = journal::runs(&settings.folders.data).join("run");
        for (folder, inherited, origin, count) in [
            (&own, false, FileOrigin::Downloaded, 1),
            (&own, false, FileOrigin::Given, 0),
            (&own, true, FileOrigin::Downloaded, 0),
            (&own.join("../../sent"), false, FileOrigin::Downloaded, 0),
        ] {
            let file = RunFile { path: "/notes.txt".into(), origin, sha256: None };
            let event = Event { inherited, ..Event::new(0, EventKind::FileAdded { file }) };
            assert_eq!(own_files(&[event], folder, &settings).len(), count);
        }
    }
}
