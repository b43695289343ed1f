//! Puts a run together. The app, `run`, the library, MCP and batches all get their first agent from [`assemble`].

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};
use tracing::Instrument;

use super::{
    Agent, AgentSpec, Asker, AttachHandle, Exit, Origin, Overrides, Sites, inherit, model_setup,
    origin::{self, Start},
    strategy::Strategy,
    workers::SharedState,
};
use crate::{
    config::Settings,
    gate::{Gate, Watcher},
    model::Model,
    protocol::{Command, Event, EventKind, Jpeg, Level},
    store::journal::{self, Recorder},
};

/// A front end's ends of a run. `events` closes after `RunEnded`, and closing `commands` quits.
pub struct Link {
    pub commands: mpsc::UnboundedSender<Command>,
    pub events: mpsc::UnboundedReceiver<Event>,
    /// The newest picture of the current tab, for a front end that asked for a preview.
    pub frames: watch::Receiver<Option<Jpeg>>,
    /// Asks a model again about any step, and bills this run for its own.
    pub asker: Asker,
}

impl Link {
    /// Ends the run cleanly when `signal` resolves.
    pub fn quit_on(&self, signal: impl Future<Output = ()> + Send + 'static) {
        let commands = self.commands.downgrade();
        tokio::spawn(async move {
            signal.await;
            if let Some(commands) = commands.upgrade() {
                let _ = commands.send(Command::Quit);
            }
        });
    }
}

/// What a front end wants of a run, beyond the settings.
#[derive(Default)]
pub struct Options {
    /// A person watches: `Link::frames` is kept up to date, and a limit or a stall asks them before
    /// it ends a task.
    pub app: bool,
    /// A notice to open the run with.
    pub greeting: Option<String>,
    pub origin: Origin,
    pub overrides: Overrides,
    /// Gets what `attach` needs, as soon as the run begins.
    pub attach_handle: Option<tokio::sync::oneshot::Sender<AttachHandle>>,
}

pub(super) struct RunSpec {
    pub settings: Settings,
    pub commands: mpsc::UnboundedReceiver<Command>,
    pub listener: mpsc::UnboundedSender<Event>,
    pub asker: Asker,
    pub model: ModelSource,
}

pub(super) enum ModelSource {
    /// The one that the settings name, or else one that is found.
    Find,
    /// The same, but not before this says that one is needed.
    FindWhen(oneshot::Receiver<()>),
    Given(Arc<Model>),
}

/// Makes a run, which begins when the future is first polled and lasts until it is told to quit.
pub fn prepare(settings: &Settings, mut sites: Sites, options: Options) -> (Link, impl Future<Output = Exit> + use<>) {
    let (commands, input) = mpsc::unbounded_channel();
    let (listener, events) = mpsc::unbounded_channel();
    let (camera, frames) = watch::channel(None);
    let mut settings = settings.clone();
    let mut start = options.origin.start(&options.overrides, &mut settings, &mut sites);
    let link = Link { commands, events, frames, asker: Asker::new(&settings) };
    let spec = RunSpec { settings, commands: input, listener, asker: link.asker.clone(), model: ModelSource::Find };
    let run = async move {
        let mut agent = assemble(spec, &mut start, |settings, recorder| {
            if let Some(greeting) = options.greeting {
                recorder.notice(Level::Info, greeting);
            }
            let watcher = if options.app { Watcher::Preview(camera) } else { Watcher::Journal };
            let watcher = options.attach_handle.map_or(watcher, |front| AttachHandle::of(&recorder).offer(front));
            Gate::open(settings, sites, recorder, watcher)
        });
        agent.in_app = options.app;
        let span = agent.span();
        agent.serve(start).instrument(span).await
    };
    (link, run)
}

/// Opens the journal, and starts the browser and the search for a model in the background.
pub(super) fn assemble(spec: RunSpec, start: &mut Start, open_gate: impl FnOnce(&Settings, Recorder) -> Gate) -> Agent {
    let RunSpec { mut settings, commands, listener, asker, model } = spec;
    let strategy = Strategy::first(&mut settings, start);
    let (role, tools, prompter) = strategy.role_and_tools(&mut settings);
    let recorder = start.begin(&settings, listener).in_role(role);
    let find = |when: Option<oneshot::Receiver<()>>| {
        let (choices, chosen) = mpsc::unbounded_channel();
        let search =
            start.needs_model().then(|| Box::pin(model_setup::obtain(settings.clone(), chosen, recorder.clone())));
        let search = async {
            if let Some(when) = when {
                when.await.ok()?;
            }
            search?.await
        };
        (tokio::spawn(search), choices)
    };
    let gate = open_gate(&settings, recorder.clone());
    let (given, search) = match model {
        ModelSource::Find => (None, Some(find(None))),
        ModelSource::FindWhen(when) => (None, Some(find(Some(when)))),
        ModelSource::Given(model) => {
            model_setup::announce(&model, &settings, &recorder);
            (Some(model), None)
        }
    };
    let spec = AgentSpec { strategy, tools, prompter, shared: SharedState::default(), commands };
    let mut agent = Agent::new(settings, recorder, gate, spec, asker, search);
    // Nobody attends a run that is given its model, so a breakpoint would only end it.
    if given.is_none() && !agent.settings.breakpoints.is_empty() {
        agent.inbox.set_breakpoints(agent.settings.breakpoints.clone());
    }
    agent.model = given;
    agent
}

impl Agent {
    /// For the log.
    pub(super) fn span(&self) -> tracing::Span {
        tracing::info_span!("run", id = self.recorder.run())
    }
}

/// Starts a new journal.
pub(super) fn begin(settings: &Settings, listener: mpsc::UnboundedSender<Event>) -> Recorder {
    let recorder = Recorder::new(&settings.folders.data, Some(listener)).masking(settings.browser.secrets.clone());
    recorder.emit(EventKind::RunStarted {
        format: journal::FORMAT,
        run: recorder.run(),
        mode: settings.mode,
        url: settings.url.clone(),
        limits: settings.limits,
        access: origin::access(settings),
        models: inherit::models(settings),
    });
    settings.warnings.iter().for_each(|warning| recorder.notice(Level::Warning, warning));
    recorder
}
