//! The ways from the rest of the app into the debugger, and back.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use ratatui::Frame;

use super::{Debugger, Presence, Tab};
use crate::{
    protocol::{Breakpoint, Changes, Command, Event, EventKind, Level},
    store::journal,
    ui::tui::{app::App, terminal::Input},
};

/// A key that comes sooner than this after the debugger has opened by itself was on its way before.
const REACTION: Duration = Duration::from_millis(300);

/// The commands that follow a `/` and have to do with the debugger.
#[derive(Clone, Debug, PartialEq)]
pub enum Debugging {
    Show(Option<u32>),
    Open(String),
    /// Sets it or clears it. With none, lists them.
    Break(Option<Breakpoint>),
    Continue,
}

impl Debugging {
    /// Each one's name, form and help.
    pub const ALL: [(&str, &str, &str); 5] = [
        ("debug", "debug [STEP]", "Step through this run, inspect its prompts and ask again."),
        ("open", "open [RUN]", "Open a stored run in the debugger."),
        ("step", "step", "Stop before each model call, or no longer."),
        ("break", "break [WHERE]", "Set or clear a breakpoint, such as tool:click, or list them."),
        ("continue", "continue", "Go on from a breakpoint."),
    ];

    pub fn parse(name: &str, rest: &str) -> Option<Result<Self, String>> {
        Some(match (name, rest) {
            ("debug", "") => Ok(Self::Show(None)),
            ("debug", step) => {
                step.parse().map(|step| Self::Show(Some(step))).map_err(|_| "/debug takes a step's number.".into())
            }
            ("open", run) => Ok(Self::Open(if run.is_empty() { "last" } else { run }.into())),
            ("break", "") => Ok(Self::Break(None)),
            ("break", place) => Breakpoint::parse(place).map(|place| Self::Break(Some(place))),
            ("step", "") => Ok(Self::Break(Some(Breakpoint::Every))),
            ("continue", "") => Ok(Self::Continue),
            ("step" | "continue", _) => Err(format!("/{name} takes nothing after it.")),
            _ => return None,
        })
    }
}

impl App {
    pub fn debugging(&mut self, command: Debugging) {
        let done = match command {
            Debugging::Show(step) => self.debug(step),
            Debugging::Open(run) => journal::find(&self.places.data, &run)
                .map_err(|error| error.to_string())
                .and_then(|folder| self.open_run(&folder)),
            Debugging::Continue => self.go_on(),
            Debugging::Break(place) => {
                let mut breakpoints = self.run.breakpoints.clone();
                if let Some(place) = place {
                    breakpoints = place.toggled_in(&breakpoints);
                    self.send(Command::SetBreakpoints { breakpoints: breakpoints.clone() });
                }
                return self.tell(Level::Info, listing(&breakpoints));
            }
        };
        done.unwrap_or_else(|problem| self.tell(Level::Error, problem));
    }

    /// Shows the stored run in `folder`, over whatever else is open. The error is fit to show.
    pub fn open_run(&mut self, folder: &Path) -> Result<(), String> {
        match self.debugger.as_mut().filter(|debugger| debugger.timeline.journal.folder == folder) {
            Some(debugger) => {
                debugger.timeline.catch_up();
                debugger.presence = Presence::Opened;
                debugger.go_to(usize::MAX);
            }
            None => self.debugger = Some(Box::new(Debugger::open(folder, &self.places)?)),
        }
        Ok(())
    }

    /// Shows this run at `step`, or else at its last.
    fn debug(&mut self, step: Option<u32>) -> Result<(), String> {
        if self.run.steps.is_empty() && self.run.stopped.is_none() {
            return Err("There are no steps yet. /open last shows the run before.".into());
        }
        self.open_run(&journal::runs(&self.places.data).join(&self.run.run))?;
        if let Some((debugger, step)) = self.debugger.as_mut().zip(step) {
            let found = debugger.go_to_step(step);
            debugger.tell(found.map(|()| String::new()));
        }
        Ok(())
    }

    /// Lets a task that is at a breakpoint go on, with any changes made in the debugger.
    fn go_on(&mut self) -> Result<(), String> {
        let step = self.run.stopped.as_ref().ok_or("The run is not at a breakpoint.")?.step;
        let with_changes = self.with_debugger(|debugger, app| {
            debugger.timeline.catch_up();
            (debugger.live(app).is_ok() && debugger.trial.is_changed()).then(|| debugger.go_on(false, app))
        });
        with_changes.flatten().unwrap_or_else(|| {
            self.send(Command::Continue { step, changes: Changes::default(), once: false });
            Ok(())
        })
    }

    pub fn is_debugging(&self) -> bool {
        self.debugger.as_ref().is_some_and(|debugger| debugger.is_shown())
    }

    pub fn debugger_input(&mut self, input: Input, now: Instant) {
        self.with_debugger(|debugger, app| debugger.input(input, app, now));
    }

    pub fn debugger_edited(&mut self, result: Result<String, String>) {
        self.with_debugger(|debugger, _| match result {
            Ok(text) => debugger.keep(text),
            Err(problem) => debugger.tell(Err(problem)),
        });
    }

    pub fn draw_debugger(&mut self, frame: &mut Frame, now: Instant) {
        self.with_debugger(|debugger, app| debugger.draw(app, frame, now));
    }

    pub fn debugger_wakes_at(&self, drawn: Instant) -> Option<Instant> {
        self.debugger.as_ref()?.deaf_until.filter(|until| *until > drawn)
    }

    /// Keeps the debugger in step with the live run. `self.run` already holds `event`.
    pub fn tell_debugger(&mut self, event: &Event, now: Instant) {
        // Like any prompt, it never takes the keys from a draft.
        let is_free = self.draft.field.is_empty() && self.overlays.is_empty() && self.proposal().is_none();
        if let EventKind::BreakpointHit { unsent, .. } = &event.kind
            && is_free
            && !self.is_debugging()
            && self.debug(None).is_ok()
            && let Some(debugger) = &mut self.debugger
        {
            (debugger.presence, debugger.deaf_until) = (Presence::Summoned, Some(now + REACTION));
            debugger.show(if unsent.is_some() { Tab::Request } else { Tab::Reply });
        }
        self.with_debugger(|debugger, app| {
            if !debugger.is_shown() || debugger.live(app).is_err() || event.kind.is_transient() {
                return;
            }
            debugger.catch_up();
            let is_idle = debugger.editor.is_none() && debugger.line.is_none() && debugger.at == debugger.last();
            match &event.kind {
                EventKind::Proposed { waiting: true, .. }
                | EventKind::QuestionAsked { .. }
                | EventKind::TaskEnded { .. }
                | EventKind::Paused
                    if debugger.presence == Presence::Summoned && is_idle =>
                {
                    debugger.presence = Presence::Hidden;
                }
                EventKind::Notice { level, text } => debugger.flash = Some((*level, text.clone())),
                _ => {}
            }
        });
    }

    pub(super) fn with_debugger<T>(&mut self, work: impl FnOnce(&mut Debugger, &mut Self) -> T) -> Option<T> {
        let mut debugger = self.debugger.take()?;
        let result = work(&mut debugger, self);
        self.debugger = Some(debugger);
        Some(result)
    }
}

pub fn listing(breakpoints: &[Breakpoint]) -> String {
    match breakpoints.iter().map(Breakpoint::to_string).collect::<Vec<_>>() {
        names if names.is_empty() => "There are no breakpoints.".into(),
        names => format!("The run stops at: {}", names.join(", ")),
    }
}
