//! A run that works for an outside caller, such as an MCP client. The caller asks for single actions
//! and for whole tasks, in one browser. Nothing that it sends is a command or counts as the user's own words.

use std::{
    pin::pin,
    sync::{Arc, OnceLock},
};

use serde_json::json;
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::JoinHandle,
};
use tracing::Instrument;

use super::{AttachHandle, Link, Run, RunSpec, origin::Start};
use crate::{
    agent::{
        Agent, Scripts,
        control::{Stop, UserInput},
        conversation::Conversation,
        models::ModelSource,
        prompt,
    },
    config::Settings,
    gate::{Gate, Proposer, Sites, Submitted, Watcher},
    protocol::{
        Action, ActionKind, Command, Decider, Decision, Event, EventKind, Level, ObservationId, Outcome, Phase,
        ToolName,
    },
    store::journal::Recorder,
};

/// A front end's ends of such a run.
pub struct Caller {
    pub calls: mpsc::UnboundedSender<Call>,
    /// For the user's commands, and never the caller's.
    pub commands: mpsc::UnboundedSender<Command>,
    pub events: mpsc::UnboundedReceiver<Event>,
    pub attach_handle: AttachHandle,
    /// What the caller is told to do when a proposal finds nobody there.
    pub unattended_advice: Arc<OnceLock<String>>,
    /// Ends after `Command::Quit`.
    pub serving: JoinHandle<()>,
}

/// An action for the browser, or a `browse`. Dropping the receiver of `reply` cancels it.
pub struct Call {
    pub action: Action,
    pub reply: oneshot::Sender<Response>,
}

pub struct Response {
    /// Its text ends with the page as it is afterwards.
    pub outcome: Outcome,
    /// For a `browse`, which of the run's tasks it was, counted from 1. Its `TaskEnded` has the answer.
    pub task: Option<u32>,
}

struct CallServer {
    run: Run,
    commands: mpsc::WeakUnboundedSender<Command>,
    /// Starts the search for a model, which single actions do without.
    model_wanted: Option<oneshot::Sender<()>>,
    tasks: u32,
    /// The page that the caller last saw. The user, or a task that was cancelled, may have moved on from it.
    shown: Option<ObservationId>,
}

impl Caller {
    /// The browser launches in the background. Nobody attends the run before a `Command::Join`.
    pub fn start(settings: &Settings, sites: Sites) -> Self {
        let (Link { commands, events, .. }, channels) = Link::new(settings);
        let (calls, call_receiver) = mpsc::unbounded_channel();
        let (model_wanted, when) = oneshot::channel();
        let frames = watch::Sender::default();
        let spec = RunSpec {
            watcher: Watcher::Caller(frames.clone()),
            model: ModelSource::Find { when: Some(when) },
            ..RunSpec::unattended(settings.clone(), sites, channels)
        };
        let run = Run::start(spec, &mut Start::New);
        let attach_handle = AttachHandle { recorder: run.agent.recorder.clone(), frames };
        let unattended_advice = run.agent.gate.approvals().unattended_advice;
        let span = run.span();
        let server =
            CallServer { run, commands: commands.downgrade(), model_wanted: Some(model_wanted), tasks: 0, shown: None };
        let serving = tokio::spawn(server.serve(call_receiver).instrument(span));
        Self { calls, commands, events, attach_handle, unattended_advice, serving }
    }

    /// What the caller's own model needs to know.
    pub fn instructions(settings: &Settings) -> String {
        let guide = prompt::Template::built_in().guide;
        let files = prompt::given_files(&settings.browser.files.given_paths());
        format!("Each tool answers with its outcome and then the page. `wait` 0 shows the page.\n{guide}{files}")
            + &settings.browser.secrets.prompt_lines()
    }
}

impl CallServer {
    async fn serve(mut self, mut calls: mpsc::UnboundedReceiver<Call>) {
        while !self.run.agent.control.is_quitting() {
            self.run.agent.recorder.phase(Phase::Idle);
            // Commands come first, so that one which was meant for the last call cannot reach the next.
            tokio::select! {
                biased;
                input = self.run.agent.control.next_input() => if let Ok(input) = input {
                    Box::pin(self.serve_user(input)).await;
                },
                Some(call) = calls.recv() => match call {
                    Call { reply, .. } if reply.is_closed() => {}
                    Call { action, reply } => match action.kind() {
                        ActionKind::Browse { goal, url } => Box::pin(self.browse(goal, url, reply)).await,
                        _ => self.act(action, reply).await,
                    },
                },
            }
        }
        self.run.close().await;
    }

    /// Serves the user between calls.
    async fn serve_user(&mut self, input: UserInput) {
        match input {
            UserInput::Say(text) => self.run.agent.control.steer(text),
            UserInput::Act(action) => drop(self.run.agent.run_users_action(action).await),
            UserInput::OpenWindow => drop(self.run.agent.open_window().await),
            UserInput::Pause => {
                drop(self.run.agent.pause().await);
                self.run.agent.control.set_paused(false);
            }
            UserInput::Resume => self.run.agent.recorder.notice(Level::Info, "Nothing is paused."),
            UserInput::Left => {}
        }
    }

    async fn act(&mut self, action: Action, mut reply: oneshot::Sender<Response>) {
        let Agent { control, gate, recorder, budget, models, .. } = &mut self.run.agent;
        let shown = &mut self.shown;
        let has_moved = gate.session.last_view().is_some_and(|view| Some(view.id) != *shown);
        let is_stale = has_moved && !matches!(&action.tool, ToolName::Navigate | ToolName::Wait);
        let work = async {
            if is_stale {
                gate.session.mark_view_stale();
                let why = "Not run: the page has changed since you last saw it, so your tags may be stale.";
                return with_page(gate, recorder, shown, Outcome::failed(why)).await;
            }
            if gate.is_paid(&action)
                && let Err(refusal) = budget.check_outside_task().await
            {
                return Outcome::failed(refusal.to_string());
            }
            let submitted =
                gate.submit_directly(action, Proposer::Caller, &mut Scripts::outside_task(models, budget)).await;
            // It belongs to no task, and so must not count against the next one's cap.
            gate.take_cost();
            match submitted {
                Ok(submitted) => with_page(gate, recorder, shown, outcome_of(submitted)).await,
                Err(error) => Outcome::failed(error.to_string()),
            }
        };
        let worked = tokio::select! {
            biased;
            () = reply.closed() => Err(Stop::Interrupted),
            worked = control.during(work) => worked,
        };
        let doubt = if worked.is_err() && gate.abandon() { " It may have taken effect." } else { "" };
        if let Some(proposal) = gate.approvals().take_unanswered() {
            // No task's end withdraws it, so every view would go on showing it.
            let decision = Decision::Reject { reason: Some("It got no answer.".into()) };
            recorder.emit(EventKind::Decided { proposal, decision, by: Decider::Mode });
        }
        match worked {
            Ok(outcome) => self.respond(reply, outcome, None),
            Err(Stop::Interrupted) => {
                let outcome = Outcome::failed(format!("The user stopped this.{doubt}"));
                drop(reply.send(Response { outcome, task: None }));
            }
            Err(Stop::Paused) => {
                Box::pin(self.serve_user(UserInput::Pause)).await;
                let outcome =
                    Outcome::failed(format!("The user took over the browser, and has handed it back.{doubt}"));
                self.show_page(reply, outcome, None).await;
            }
        }
    }

    async fn browse(&mut self, goal: &str, url: Option<&str>, mut reply: oneshot::Sender<Response>) {
        self.model_wanted.take().map(|wanted| wanted.send(()));
        let run = &mut self.run;
        // Each goal stands alone, so that no earlier one is paid for again and no earlier page can influence it.
        run.agent.conversation = Conversation::new(run.agent.recorder.secrets());
        let task = async {
            match url.filter(|url| !url.trim().is_empty()) {
                Some(url) => run.delegated_task(goal.into(), url).await,
                None => run.task(goal.into()).await,
            }
        };
        {
            let mut task = pin!(task);
            tokio::select! {
                () = &mut task => {}
                () = reply.closed() => {
                    self.commands.upgrade().map(|commands| commands.send(Command::Interrupt));
                    task.await;
                }
            }
        }
        self.tasks += 1;
        // Between calls nobody may be there to decide a held request, and the next call would wait behind it.
        let approvals = self.run.agent.gate.approvals();
        approvals.withdraw_all();
        approvals.take_unanswered();
        self.show_page(reply, Outcome::done(""), Some(self.tasks)).await;
    }

    async fn show_page(&mut self, mut reply: oneshot::Sender<Response>, outcome: Outcome, task: Option<u32>) {
        let Agent { control, gate, recorder, .. } = &mut self.run.agent;
        if control.is_quitting() {
            return;
        }
        let shown = tokio::select! {
            biased;
            () = reply.closed() => return,
            shown = control.queue_during(with_page(gate, recorder, &mut self.shown, outcome.clone())) => shown,
        };
        match shown {
            Ok(outcome) => self.respond(reply, outcome, task),
            Err(_) => drop(reply.send(Response { outcome, task })),
        }
    }

    /// Adds what the caller has yet to hear of the browser and from the user.
    fn respond(&mut self, reply: oneshot::Sender<Response>, mut outcome: Outcome, task: Option<u32>) {
        let Agent { control, gate, recorder, .. } = &mut self.run.agent;
        let mut notices = gate.session.take_notices();
        if control.has_steering() {
            notices.extend(control.take_steering().into_iter().map(|text| format!("The user says: {}", json!(text))));
            recorder.emit(EventKind::MessagesRead);
        }
        let notices: String = notices.into_iter().map(|notice| notice + "\n").collect();
        outcome.text.insert_str(0, &recorder.secrets().mask(&notices));
        drop(reply.send(Response { outcome, task }));
    }
}

fn outcome_of(submitted: Submitted) -> Outcome {
    match submitted {
        Submitted::Ran(outcome) => outcome,
        Submitted::Edited(action, outcome) => {
            Outcome { text: format!("The user changed this to `{}`. {}", action.line(), outcome.text), ..outcome }
        }
        Submitted::Refused(reason) => Outcome::failed(reason.to_string()),
        Submitted::Rejected(None) => Outcome::failed("The user rejected this."),
        Submitted::Rejected(Some(reason)) => Outcome::failed(format!("The user rejected this, saying: {reason}")),
    }
}

async fn with_page(
    gate: &mut Gate,
    recorder: &Recorder,
    shown: &mut Option<ObservationId>,
    mut outcome: Outcome,
) -> Outcome {
    let page = gate.session.observe().await;
    gate.session.mark_view_stale();
    outcome.ok &= page.is_ok();
    *shown = page.as_ref().ok().map(|view| view.id);
    let page = page.map_or_else(|error| error.to_string(), |view| prompt::page(&view.page));
    outcome.text = format!("{}\n\n{page}", recorder.secrets().mask(&outcome.text));
    outcome
}
