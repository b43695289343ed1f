//! A run: commands in, events out. It never prints or reads a key.

mod asker;
mod brakes;
mod call;
mod call_outcome;
mod caller;
mod caps;
mod compaction;
mod crew;
mod curl;
mod ending;
mod errand;
mod fast;
mod heal;
mod history;
mod inbox;
mod inherit;
mod limits;
mod models;
mod origin;
mod plan;
mod prompt;
mod reader;
mod recall;
mod replay;
mod retrace;
mod room;
mod seek;
mod sent;
mod shape;
mod sight;
mod staff;
mod stall;
mod step_loop;
mod stopping;
mod switching;
mod takeover;
mod task;
mod task_brief;
mod think;
mod toolbox;
mod trial;
mod validator;

use std::sync::Arc;

pub use asker::{AT_ONCE, Answer, Asker, Question, Refusal, Round};
pub use caller::{Call, Caller, Response};
pub use caps::Cap;
pub use inherit::inherit;
pub use origin::{Origin, Overrides};
pub use prompt::{FILES as PROMPT_FILES, Template};
pub use reader::{ReadError, Reader};
pub use sent::may_have_sent;
pub use sight::Sight;
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
};
pub use trial::{Cast, Ending, Judgement, Stage, Trial, Whistle};

use self::{
    caps::Caps,
    crew::{Common, Part},
    history::History,
    inbox::{Heard, Inbox},
    origin::Start,
    prompt::Prompter,
    switching::Bench,
    toolbox::Toolbox,
};
pub use crate::{
    browser::{Evaluated, Host},
    gate::Sites,
};
use crate::{
    config::Settings,
    gate::{Gate, GateError, Passage, Proposer, Watcher},
    journal::{self, Recorder},
    model::Model,
    protocol::{Action, Command, Event, EventKind, Jpeg, Level, ModelChoice, Observation},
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
    pub sight: Option<tokio::sync::oneshot::Sender<Sight>>,
}

/// How a run ended, beyond what its tasks' statuses say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Normal,
    /// A task was refused because of a setting.
    WrongSettings,
}

struct Agent {
    settings: Settings,
    recorder: Recorder,
    inbox: Inbox,
    gate: Gate,
    /// The search for a model, until it ends.
    obtaining: Option<JoinHandle<Option<Model>>>,
    model: Option<Arc<Model>>,
    bench: Bench,
    staff: staff::Staff,
    instructions: String,
    prompter: Prompter,
    tools: Toolbox,
    part: Part,
    common: Common,
    /// A planner's or a supervisor's model, once it is open.
    lead: Option<Arc<Model>>,
    /// The final pages of this task's last workers.
    evidence: Vec<Arc<Observation>>,
    asker: Asker,
    history: History,
    picture: Picture,
    steps: u32,
    caps: Caps,
    in_app: bool,
    paused: bool,
    exit: Exit,
}

/// What makes one agent of a run differ from another.
struct Seat {
    part: Part,
    tools: Toolbox,
    prompter: Prompter,
    common: Common,
    commands: mpsc::UnboundedReceiver<Command>,
}

/// Ends the run for the front end even if we panic, so that it never waits for ever.
struct Farewell(Recorder);

impl Drop for Farewell {
    fn drop(&mut self) {
        self.0.emit(EventKind::RunEnded);
    }
}

/// The screenshot that the model asked for, which goes with the next request only.
#[derive(Default)]
enum Picture {
    #[default]
    None,
    Taken(Jpeg),
    /// An action followed the `look`, so it must be taken again to match the page.
    Overtaken,
    /// The model's server refused the last one, so the next request has none.
    Refused,
}

/// Makes a run, which begins when the future is first polled and lasts until it is told to quit.
pub fn prepare(settings: &Settings, mut sites: Sites, options: Options) -> (Link, impl Future<Output = Exit> + use<>) {
    let (commands, heard) = mpsc::unbounded_channel();
    let (listener, events) = mpsc::unbounded_channel();
    let (camera, frames) = watch::channel(None);
    let mut settings = settings.clone();
    let mut start = options.origin.start(&options.overrides, &mut settings, &mut sites);
    let link = Link { commands, events, frames, asker: Asker::new(&settings) };
    let asker = link.asker.clone();
    let run = async move {
        let part = Part::first(&mut settings, &start);
        let (role, tools, prompter) = part.outfit(&mut settings);
        let recorder = start.begin(&settings, listener).in_role(role);
        if let Some(greeting) = options.greeting {
            recorder.notice(Level::Info, greeting);
        }
        let watcher = if options.app { Watcher::Preview(camera) } else { Watcher::Journal };
        let watcher = options.sight.map_or(watcher, |front| Sight::of(&recorder).offer(front));
        let gate = Gate::open(&settings, sites, recorder.clone(), watcher);
        let (choices, chosen) = mpsc::unbounded_channel();
        let search = start.needs_model().then(|| models::obtain(settings.clone(), chosen, recorder.clone()));
        let search = (tokio::spawn(async { search?.await }), choices);
        let seat = Seat { part, tools, prompter, common: Common::default(), commands: heard };
        let mut agent = Agent::new(settings, recorder, gate, seat, asker, Some(search));
        agent.in_app = options.app;
        agent.take_breakpoints();
        agent.serve(start).await
    };
    (link, run)
}

fn begin(settings: &Settings, listener: Option<mpsc::UnboundedSender<Event>>) -> Recorder {
    let recorder = Recorder::new(&settings.folders.data, listener).masking(settings.browser.secrets.clone());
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

impl Agent {
    /// `search` is that for the run's model, with the way to send it the person's choices. A worker is given its model.
    fn new(
        settings: Settings,
        recorder: Recorder,
        gate: Gate,
        Seat { part, tools, prompter, common, commands }: Seat,
        asker: Asker,
        search: Option<(JoinHandle<Option<Model>>, mpsc::UnboundedSender<ModelChoice>)>,
    ) -> Self {
        let (obtaining, choices) = search.unzip();
        let (switcher, bench) =
            switching::start(&settings, &recorder, obtaining.as_ref().map(JoinHandle::abort_handle));
        let inbox = Inbox::new(commands, choices, switcher, &gate, recorder.clone(), common.clone());
        Self {
            inbox,
            obtaining,
            model: None,
            bench,
            staff: Default::default(),
            instructions: prompter.instructions(),
            prompter,
            tools: tools.extended(&settings.extensions),
            part,
            common,
            lead: None,
            evidence: Vec::new(),
            asker,
            history: History::masking(settings.browser.secrets.clone()),
            picture: Picture::None,
            steps: 0,
            caps: Caps::new(&settings, &recorder.run()),
            in_app: false,
            paused: false,
            exit: Exit::Normal,
            settings,
            recorder,
            gate,
        }
    }

    /// Those of the settings, which only a run's first agent takes.
    fn take_breakpoints(&mut self) {
        if !self.settings.breakpoints.is_empty() {
            self.inbox.set_breakpoints(self.settings.breakpoints.clone());
        }
    }

    async fn serve(mut self, start: Start) -> Exit {
        let _farewell = Farewell(self.recorder.clone());

        self.set_out(start).await;
        while !self.inbox.quitting {
            match self.inbox.idle(&mut self.gate).await {
                Ok(Heard::Say(text)) => self.task(text).await,
                Ok(Heard::Act(action)) => drop(self.act_for_person(action).await),
                Ok(Heard::Window) => drop(self.open_window().await),
                Ok(Heard::Pause | Heard::Resume) => {
                    self.recorder.notice(Level::Info, "No task is running, so the browser is yours.");
                }
                Ok(Heard::Left) | Err(_) => {}
            }
        }
        self.close().await
    }

    async fn close(self) -> Exit {
        // Awaited, because dropping the search or the model stops a server that we started.
        if let Some(obtaining) = self.obtaining {
            obtaining.abort();
            drop(obtaining.await);
        }
        self.bench.close().await;
        drop((self.model, self.lead));
        self.gate.close().await;
        self.exit
    }
}

/// Submits an action that no model of ours proposed, against the page that was last shown.
async fn submit_directly(gate: &mut Gate, action: Action, by: Proposer) -> Result<Passage, GateError> {
    let seen = match gate.last_view() {
        Some(seen) => seen,
        None => {
            let relaunching = gate.has_shown_a_page();
            let seen = gate.look().await?;
            // The same tag or pixel may mean something else in the new browser.
            if relaunching && !matches!(action.tool.as_str(), "navigate" | "wait") {
                return Ok(Passage::Refused(format!(
                    "`{}` was not run: the page it meant is gone.",
                    action.discreet_line()
                )));
            }
            seen
        }
    };
    gate.submit(action, &seen, by).await
}
