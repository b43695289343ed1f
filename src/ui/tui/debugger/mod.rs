//! The debugger's screen: one moment of a run at a time, read from its journal, so that a live run and
//! a stored one look alike. Like the rest of the app it is handed input and leaves effects for the shell.

mod answers;
mod control;
mod entry;
mod experiment;
pub(super) mod keys;
mod moment;
mod operations;
mod shell;
mod view;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use ratatui::layout::Rect;

#[cfg(test)]
pub use self::shell::News;
use self::{
    control::{Editor, Line},
    experiment::Trial,
};
pub use self::{
    entry::Debugging,
    shell::{BackgroundJob, Shell},
};
use super::scroll::Scroll;
use crate::{
    config::Settings,
    debug::{Sheet, Timeline},
    protocol::{Breakpoint, Changes, Jpeg, Level, Mode, Observation, Tool},
};

/// The folders that the debugger reads and writes.
#[derive(Clone, Default)]
pub struct Places {
    pub data: PathBuf,
    pub prompts: PathBuf,
    pub cases: PathBuf,
}

impl Places {
    pub fn new(settings: &Settings) -> Self {
        Self { data: settings.folders.data.clone(), prompts: settings.folders.prompts(), cases: settings.cases.clone() }
    }
}

/// The run that the user wants in place of this one.
#[derive(Clone, Debug, PartialEq)]
pub struct Fork {
    pub run: PathBuf,
    pub step: u32,
    /// With no page, since the fork looks at its own.
    pub changes: Changes,
    pub model: Option<String>,
    pub mode: Mode,
    pub breakpoints: Vec<Breakpoint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tab {
    Step,
    Picture,
    Request,
    Json,
    Reply,
    Changes,
    Answers,
}

impl Tab {
    const ALL: [Self; 7] =
        [Self::Step, Self::Picture, Self::Request, Self::Json, Self::Reply, Self::Changes, Self::Answers];
    const NAMES: [&str; 7] = ["Step", "Picture", "Request", "JSON", "Reply", "Changes", "Answers"];
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    /// Closed, with its edits and answers kept.
    Hidden,
    Opened,
    /// It opened by itself at a breakpoint, and makes way when the user is needed elsewhere.
    Summoned,
    /// There is no run behind it, so closing it quits.
    Alone,
}

pub struct Debugger {
    timeline: Timeline,
    places: Places,
    presence: Presence,
    /// The moment on show.
    at: usize,
    tab: Tab,
    /// Indexed by `Tab`. They keep their places from step to step, which makes steps easy to compare.
    scrolls: [Scroll; 7],
    /// For the account of the step, under its page.
    account: Scroll,
    loaded: Loaded,
    trial: Trial,
    editor: Option<Editor>,
    line: Option<Line>,
    help: Option<Scroll>,
    flash: Option<(Level, String)>,
    /// Until then a key was meant for the screen that was there before.
    deaf_until: Option<Instant>,
    /// Where the last frame put what can be clicked.
    targets: Vec<(Rect, Target)>,
}

/// What has been read from the journal for the moment on show.
#[derive(Default)]
struct Loaded {
    page: Option<Arc<Observation>>,
    lines: Vec<String>,
    picture: Option<Jpeg>,
    /// Why the page or the picture is not there, where the journal names one.
    missing: [Option<String>; 2],
    sheet: Sheet,
    tools: Vec<&'static Tool>,
    /// The view has been scrolled to the step's element, or to the chosen answer.
    revealed: bool,
}

#[derive(Clone, Copy)]
enum Target {
    Tab(Tab),
    Moment(usize),
    Account,
}

impl Debugger {
    /// Opens at the last step. The error is fit to show.
    pub fn open(folder: &Path, places: &Places) -> Result<Self, String> {
        let timeline = Timeline::open(folder).map_err(|error| error.to_string())?;
        let mut debugger = Self {
            at: timeline.len().saturating_sub(1),
            timeline,
            places: places.clone(),
            presence: Presence::Opened,
            tab: Tab::Step,
            scrolls: std::array::from_fn(|_| Scroll::at_top()),
            account: Scroll::at_top(),
            loaded: Loaded::default(),
            trial: Trial::default(),
            editor: None,
            line: None,
            help: None,
            flash: None,
            deaf_until: None,
            targets: Vec::new(),
        };
        debugger.load();
        Ok(debugger)
    }

    /// For `open RUN`. `model` is the one to ask again, in place of each step's own.
    pub fn alone(mut self, step: Option<u32>, model: Option<String>) -> Result<Self, String> {
        (self.presence, self.trial.model) = (Presence::Alone, model);
        step.map_or(Ok(()), |step| self.go_to_step(step))?;
        Ok(self)
    }

    pub fn is_shown(&self) -> bool {
        self.presence != Presence::Hidden
    }

    fn name(&self) -> String {
        self.timeline.journal.folder.file_name().unwrap_or_default().to_string_lossy().into()
    }

    fn last(&self) -> usize {
        self.timeline.len().saturating_sub(1)
    }

    /// The number of the step on show, where a model was asked.
    fn step(&self) -> Option<u32> {
        self.timeline.asked(self.at).map(|asked| asked.step)
    }

    /// Reads what the journal has gained. From the last step it follows the run, unless the user is at work there.
    fn catch_up(&mut self) {
        let at_work = self.editor.is_some() || self.line.is_some() || self.tab == Tab::Answers;
        let (follows, known) = (self.at == self.last() && !at_work, self.timeline.journal.entries.len());
        self.timeline.catch_up();
        if self.timeline.journal.entries.len() != known {
            let at = if follows { self.last() } else { self.at.min(self.last()) };
            if at == self.at { self.load() } else { self.go_to(at) }
        }
    }

    fn go_to(&mut self, index: usize) {
        (self.at, self.account, self.loaded.revealed) = (index.min(self.last()), Scroll::at_top(), false);
        for tab in [Tab::Step, Tab::Changes, Tab::Answers] {
            self.scrolls[tab as usize] = Scroll::at_top();
        }
        self.load();
    }

    fn go_to_step(&mut self, step: u32) -> Result<(), String> {
        self.go_to(self.timeline.index_of(step).ok_or_else(|| format!("This run has no step {step}."))?);
        Ok(())
    }

    fn show(&mut self, tab: Tab) {
        (self.tab, self.loaded.revealed) = (tab, false);
        self.load();
    }

    fn load(&mut self) {
        let (timeline, at) = (&self.timeline, self.at);
        timeline.asked(at).inspect(|asked| self.trial.turn_to(asked.author()));
        let page = timeline.page(at);
        let picture = timeline.moment(at).screenshot.as_ref().map(|id| timeline.journal.blob(id)).transpose();
        let missing = [page.as_ref().err(), picture.as_ref().err()].map(|error| error.map(ToString::to_string));
        let page = page.ok().flatten();
        self.loaded = Loaded {
            lines: page.iter().flat_map(|page| page.body().lines().map(str::to_owned).collect::<Vec<_>>()).collect(),
            page,
            picture: picture.ok().flatten().map(Jpeg::from),
            missing,
            sheet: match self.tab {
                Tab::Request => Sheet::request(timeline, at),
                Tab::Json => Sheet::json(timeline, at),
                Tab::Reply => Sheet::reply(timeline, at),
                Tab::Changes => Sheet::changes(timeline, at),
                Tab::Step | Tab::Picture | Tab::Answers => Sheet::default(),
            },
            tools: timeline.tools(at),
            revealed: self.loaded.revealed,
        };
    }

    fn tell(&mut self, result: Result<String, String>) {
        self.flash = match result {
            Ok(text) => (!text.is_empty()).then_some((Level::Info, text)),
            Err(problem) => Some((Level::Warning, problem)),
        };
    }
}
