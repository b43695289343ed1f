//! The agent: commands in, events out. It never prints or reads a key. `run` puts one together,
//! `task` takes a task to its end, and `step_loop` is the loop.

mod answer_schema;
mod ask_again;
mod ask_model;
mod at_breakpoint;
mod attach_handle;
mod batch_task;
mod breakpoints;
mod call_outcome;
mod compaction;
mod context_window;
mod conversation;
mod cost_caps;
mod curl;
mod delegated_task;
mod ending;
mod external_caller;
mod fast;
mod heal;
mod inbox;
mod inherit;
mod limits;
mod locate;
mod model_call;
mod model_setup;
mod model_switch;
mod origin;
mod page_reader;
mod perform_reply;
mod prompt;
mod replay;
mod resume;
mod role_models;
mod run;
mod save_output;
mod sent;
mod stall;
mod step_loop;
mod stored_conversation;
mod strategy;
mod takeover;
mod task;
mod task_brief;
mod toolbox;
mod validator;
mod workers;

use std::sync::Arc;

pub use ask_again::{AT_ONCE, Answer, Asker, Question, Refusal, Round};
pub use attach_handle::AttachHandle;
pub use batch_task::{BatchModels, BatchTask, Ending, Judgement, StopSignal};
pub use cost_caps::Cap;
pub use external_caller::{Call, Caller, Response};
pub use inherit::inherit;
pub use origin::{Origin, Overrides};
pub use page_reader::{ReadError, Reader};
pub use prompt::{FILES as PROMPT_FILES, Template};
pub use run::{Link, Options, prepare};
pub use sent::may_have_sent;
use tokio::{sync::mpsc, task::JoinHandle};

use self::{
    conversation::Conversation,
    cost_caps::Caps,
    inbox::{Inbox, UserInput},
    model_switch::SpareModels,
    origin::Start,
    prompt::Prompter,
    strategy::Strategy,
    toolbox::Toolbox,
    workers::SharedState,
};
pub use crate::gate::{Evaluated, Host, SharedBrowser, Sites};
use crate::{
    config::Settings,
    gate::{Gate, GateError, Proposer, Submitted},
    model::Model,
    protocol::{Action, Command, EventKind, Jpeg, Level, ModelChoice, Observation, ToolName},
    store::journal::Recorder,
};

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
    spare_models: SpareModels,
    role_models: role_models::RoleModels,
    instructions: String,
    prompter: Prompter,
    tools: Toolbox,
    strategy: Strategy,
    shared: SharedState,
    /// A planner's or a supervisor's model, once it is open.
    lead: Option<Arc<Model>>,
    /// The final pages of this task's last workers.
    worker_pages: Vec<Arc<Observation>>,
    asker: Asker,
    conversation: Conversation,
    picture: Picture,
    steps: u32,
    caps: Caps,
    in_app: bool,
    paused: bool,
    exit: Exit,
}

/// What makes one agent of a run differ from another.
struct AgentSpec {
    strategy: Strategy,
    tools: Toolbox,
    prompter: Prompter,
    shared: SharedState,
    commands: mpsc::UnboundedReceiver<Command>,
}

/// Ends the run for the front end even if we panic, so that it never waits for ever.
struct EndGuard(Recorder);

impl Drop for EndGuard {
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

impl Agent {
    /// `search` is that for the run's model, with the way to send it the user's choices. A worker is given its model.
    fn new(
        settings: Settings,
        recorder: Recorder,
        gate: Gate,
        AgentSpec { strategy, tools, prompter, shared, commands }: AgentSpec,
        asker: Asker,
        search: Option<(JoinHandle<Option<Model>>, mpsc::UnboundedSender<ModelChoice>)>,
    ) -> Self {
        let (obtaining, choices) = search.unzip();
        let (switcher, spare_models) =
            model_switch::start(&settings, &recorder, obtaining.as_ref().map(JoinHandle::abort_handle));
        let inbox = Inbox::new(commands, choices, switcher, &gate, recorder.clone(), shared.clone());
        Self {
            inbox,
            obtaining,
            model: None,
            spare_models,
            role_models: Default::default(),
            instructions: prompter.instructions(),
            prompter,
            tools: tools.extended(&settings.extensions),
            strategy,
            shared,
            lead: None,
            worker_pages: Vec::new(),
            asker,
            conversation: Conversation::masking(settings.browser.secrets.clone()),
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

    async fn serve(mut self, start: Start) -> Exit {
        let _end_guard = EndGuard(self.recorder.clone());

        self.start_from(start).await;
        while !self.inbox.quitting {
            match self.inbox.idle(&mut self.gate).await {
                Ok(UserInput::Say(text)) => self.task(text).await,
                Ok(UserInput::Act(action)) => drop(self.run_users_action(action).await),
                Ok(UserInput::Window) => drop(self.open_window().await),
                Ok(UserInput::Pause | UserInput::Resume) => {
                    self.recorder.notice(Level::Info, "No task is running, so the browser is yours.");
                }
                Ok(UserInput::Left) | Err(_) => {}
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
        self.spare_models.close().await;
        drop((self.model, self.lead));
        self.gate.close().await;
        self.exit
    }
}

/// Submits an action that no model of ours proposed, against the page that was last shown.
async fn submit_directly(gate: &mut Gate, action: Action, by: Proposer) -> Result<Submitted, GateError> {
    let seen = match gate.last_view() {
        Some(seen) => seen,
        None => {
            let relaunching = gate.has_shown_a_page();
            let seen = gate.observe().await?;
            // The same tag or pixel may mean something else in the new browser.
            if relaunching && !matches!(&action.tool, ToolName::Navigate | ToolName::Wait) {
                return Ok(Submitted::Refused(format!(
                    "`{}` was not run: the page it meant is gone.",
                    action.discreet_line()
                )));
            }
            seen
        }
    };
    gate.submit(action, &seen, by).await
}
