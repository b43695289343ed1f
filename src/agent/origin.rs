//! Where a run comes from, if not from nothing, and what it takes over from there.

use std::path::PathBuf;

use tokio::sync::mpsc;
use url::{Position, Url};

use super::{Sites, inherit, run::begin, stored_conversation::StoredConversation};
use crate::{
    config::{Flags, Settings},
    protocol::{Access, Changes, Event, EventKind, ForkPoint, Level, Pattern, Status},
    replay::Recipe,
    store::journal::{self, ForkPrefix, Journal, JournalLock, Recorder},
};

#[derive(Clone, Debug, Default)]
pub enum Origin {
    #[default]
    New,
    /// A new run with the events of the one in the folder `run` before `step`. A changed page is not taken over.
    Fork { run: PathBuf, step: u32, changes: Changes },
    /// More of the same run. `message` steers a task that was cut short, or else is the next task.
    Resume { run: String, message: Option<String> },
    /// The recipe's parameters are filled in. Only `heal` needs a model.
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
    /// It could not be.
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

pub struct Past {
    pub events: Vec<Event>,
    pub stored: StoredConversation,
    /// The way back to its page.
    pub way: Recipe,
    /// Its last task goes on.
    pub unfinished: bool,
    pub message: Option<String>,
    pub changes: Changes,
    pub resubmit: bool,
    pub forked: Option<ForkPoint>,
    source: Option<Source>,
}

enum Source {
    Own(JournalLock),
    Parent(PathBuf, ForkPrefix),
}

impl Origin {
    /// Why no run can start from here. `needs_task` refuses one that would have nothing to do.
    pub fn check(&self, settings: &Settings, needs_task: bool) -> Result<(), String> {
        match self.clone().read(settings)? {
            Start::Continue(past) if needs_task && !past.unfinished && past.message.is_none() => {
                Err("That run has no task left to finish. Give it another: `webagent-tui resume RUN MESSAGE`.".into())
            }
            _ => Ok(()),
        }
    }

    /// Also changes `settings` and `sites` to the start page and the site rules that are inherited. The rest is
    /// [`inherit::inherit`]'s, which a front end needs before it starts.
    pub(super) fn start(self, overrides: &Overrides, settings: &mut Settings, sites: &mut Sites) -> Start {
        let started = self.read(settings).and_then(|mut start| {
            let continues = matches!(start, Start::Continue(_));
            let recipe = match &mut start {
                Start::New | Start::Refused(_) | Start::Delegated { .. } => return Ok(start),
                Start::Replay { recipe, .. } => &mut **recipe,
                Start::Continue(past) => {
                    past.resubmit = overrides.resubmit;
                    &mut past.way
                }
            };
            overrides.flags.url.iter().for_each(|url| recipe.move_to(url));
            take_sites(recipe, &overrides.flags, continues, settings)?;
            *sites = Sites::new(&settings.sites)?.resolving_as(&settings.browser.args);
            Ok(start)
        });
        started.unwrap_or_else(Start::Refused)
    }

    fn read(self, settings: &Settings) -> Result<Start, String> {
        let find = |run: &str| journal::find(&settings.folders.data, run).map_err(|error| error.to_string());
        let past = match self {
            Self::New => return Ok(Start::New),
            Self::Delegated { goal, url } => return Ok(Start::Delegated { goal, url }),
            Self::Replay { recipe, heal } => {
                let given = settings.browser.secrets.listed();
                let lacking =
                    (1..).zip(&recipe.steps).find_map(|(at, step)| Some((at, recipe.lacking_secret(step, &given)?)));
                return match lacking {
                    Some((at, why)) => Err(format!("Step {at} of the replay cannot run: {why}.")),
                    None => Ok(Start::Replay { recipe, heal }),
                };
            }
            Self::Fork { run, step, changes } => Past { changes, ..fork(run, step)? },
            Self::Resume { run, message } => Past { message, ..resume(find(&run)?)? },
        };
        Ok(Start::Continue(Box::new(past)))
    }
}

fn fork(folder: PathBuf, step: u32) -> Result<Past, String> {
    let mut journal = Journal::open(&folder).map_err(text)?;
    let place = journal.place_of(step).ok_or_else(|| match StoredConversation::last_step(&journal) {
        0 => format!("The run {} has no steps to fork from.", journal.name()),
        last => format!("The run {} has no step {step}. Its steps are 1 to {last}.", journal.name()),
    })?;
    if journal.entries[place].event.source.parent.is_some() {
        let own = StoredConversation::own_step(&journal, place);
        return Err(format!("Step {step} is a worker's, and cannot be forked. Step {own} gave it its job, and can."));
    }
    let (stored, fork_prefix) =
        (StoredConversation::before(&journal, step).map_err(text)?, journal.fork_prefix(step).map_err(text)?);
    journal.entries.truncate(place);
    let (mut events, forked) = (journal.past(), Some(ForkPoint { run: journal.name(), step }));
    events.retain(|event| !matches!(event.kind, EventKind::RunStarted { .. }));
    events.iter_mut().for_each(|event| event.inherited = true);
    Ok(Past {
        events,
        stored,
        way: Recipe::way_to_fork(&journal.without_workers()).map_err(text)?,
        unfinished: true,
        message: None,
        changes: Changes::default(),
        resubmit: false,
        forked,
        source: Some(Source::Parent(folder, fork_prefix)),
    })
}

fn resume(folder: PathBuf) -> Result<Past, String> {
    let unwritable = |error| format!("The journal in {} cannot be written: {error}.", folder.display());
    let claim = JournalLock::take(&folder).map_err(unwritable)?;
    // Read first, so that a journal of a newer version is refused as it stands.
    let journal = Journal::open(&folder).map_err(text)?;
    let mut claim = claim.ok_or_else(|| format!("The run {} is in progress in another process.", journal.name()))?;
    if !matches!(journal.kinds().next(), Some(EventKind::RunStarted { .. })) {
        return Err(format!("The journal of {} has lost its start, so it cannot be resumed.", journal.name()));
    }
    claim.mend().map_err(unwritable)?;
    let unfinished = journal.kinds().rev().find_map(|kind| match kind {
        EventKind::TaskEnded { status, .. } => Some(!matches!(status, Status::Done | Status::Failed)),
        EventKind::TaskStarted { .. } => Some(true),
        _ => None,
    });
    Ok(Past {
        events: journal.past(),
        stored: StoredConversation::at_end(&journal),
        way: Recipe::way_back(&journal.without_workers()).map_err(text)?,
        unfinished: unfinished.unwrap_or(false),
        message: None,
        changes: Changes::default(),
        resubmit: false,
        forked: None,
        source: Some(Source::Own(claim)),
    })
}

/// A run that `continues` gets the stricter of its own rules and today's. A replay gets the recipe's.
fn take_sites(from: &Recipe, flags: &Flags, continues: bool, settings: &mut Settings) -> Result<(), String> {
    let Access { allow_private, allow, block, profile, .. } = &from.access;
    settings.url.clone_from(&from.url);
    let sites = &mut settings.sites;
    if !continues {
        sites.allow_private |= allow_private;
    } else if *allow_private && !sites.allow_private {
        settings.warnings.push("The run had --allow-private, which holds only if you give it again.".into());
    } else {
        sites.allow_private &= *allow_private || flags.allow_private;
    }
    if flags.allow_site.is_empty() && !allow.is_empty() {
        sites.allow = if continues && !sites.allow.is_empty() { narrowed(from, &sites.allow)? } else { allow.clone() };
    }
    sites.block.retain(|site| !block.contains(site));
    sites.block.extend_from_slice(block);
    if let Some(profile) = profile.as_ref().filter(|_| settings.browser.profile.is_none()) {
        settings.warnings.push(format!("The run had the logins of --profile {profile}, and this one does not."));
    }
    Ok(())
}

/// The run's allowed sites that are allowed `now` too, or that the user opened themselves.
fn narrowed(from: &Recipe, now: &[String]) -> Result<Vec<String>, String> {
    let stored = &from.access.allow;
    let patterns = |texts: &[String]| texts.iter().map(|text| Pattern::parse(text)).collect::<Result<Vec<_>, _>>();
    let mut both: Vec<_> = Pattern::intersection(&patterns(stored)?, &patterns(now)?).iter().map(text).collect();
    for url in from.said.iter().filter_map(|said| Url::parse(said).ok()) {
        let site = url[Position::BeforeHost..Position::AfterPort].to_owned();
        if stored.contains(&site) && !both.contains(&site) {
            both.push(site);
        }
    }
    // An empty list would allow every site.
    if both.is_empty() {
        let (stored, now) = (stored.join(", "), now.join(", "));
        return Err(format!("The run allowed only {stored}, and your settings only {now}. Choose with --allow-site."));
    }
    Ok(both)
}

pub fn access(settings: &Settings) -> Access {
    let (sites, profile) = (settings.sites.clone(), settings.browser.profile.as_ref());
    let is_set = |secret: &String| !settings.secret_sources.is_unset(secret.split('@').next().unwrap_or_default());
    Access {
        allow_private: sites.allow_private,
        allow: sites.allow,
        block: sites.block,
        secrets: settings.browser.secrets.listed().into_iter().filter(is_set).collect(),
        profile: profile.and_then(|folder| Some(folder.file_name()?.to_string_lossy().into_owned())),
    }
}

impl Start {
    pub fn needs_model(&self) -> bool {
        !matches!(self, Self::Refused(_) | Self::Replay { heal: false, .. })
    }

    /// Opens the journal. A front end hears the past first, and then `Reopened`.
    pub fn begin(&mut self, settings: &Settings, listener: mpsc::UnboundedSender<Event>) -> Recorder {
        let Self::Continue(past) = self else { return begin(settings, listener) };
        let recorder = match past.source.take() {
            Some(Source::Own(claim)) => {
                let recorder = Recorder::resuming(claim, listener).masking(settings.browser.secrets.clone());
                recorder.retell(past.events.clone());
                recorder
            }
            source => {
                let recorder = begin(&Settings { warnings: Vec::new(), ..settings.clone() }, listener);
                if let Some(Source::Parent(folder, fork_prefix)) = source {
                    recorder.inherit(&folder, fork_prefix);
                }
                recorder.retell(past.events.clone());
                recorder
            }
        };
        recorder.emit(EventKind::Reopened {
            run: recorder.run(),
            forked: past.forked.clone(),
            task: past.unfinished,
            mode: settings.mode,
            url: settings.url.clone(),
            limits: settings.limits,
            access: access(settings),
            models: inherit::models(settings),
        });
        settings.warnings.iter().for_each(|warning| recorder.notice(Level::Warning, warning));
        recorder
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}
