//! `run TASK`: one task with no full screen. It sends commands and reads events, and never
//! touches browser or model. Stdout holds only the answer, or with `--json` the events.

mod input;
mod preview_prompt;
mod progress;
mod prompt;
mod prompter;
mod report;

use std::io::{self, IsTerminal};

use tokio::sync::{mpsc, oneshot, watch};

pub use self::report::Code;
use self::{
    input::StdinLine,
    progress::{ProgressLines, print_line},
    prompt::{LinePrompt, PromptResponse},
    prompter::Prompter,
    report::TaskResult,
};
use super::{
    attach::{AttachServer, HostCommand, Presence},
    describe,
};
use crate::{
    config::Settings,
    gate::Sites,
    platform,
    protocol::{Command, Event, EventKind, Level, Mode, ModelChoice, SetupState, Status},
    run::{self, Exit, Options},
    store::{cost::calendar, run_state::RunState},
};

/// How the run reports, and where its answers come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Json,
    /// Questions and decisions are asked in plain lines.
    Terminal,
    /// Questions and decisions wait for a client to attach.
    Waiting,
    Unattended,
}

impl Style {
    pub fn choose(json: bool, mode: Mode) -> Result<Self, &'static str> {
        match mode {
            _ if json => Ok(Self::Json),
            _ if io::stdin().is_terminal() && io::stderr().is_terminal() && !platform::in_background() => {
                Ok(Self::Terminal)
            }
            Mode::Auto => Ok(Self::Unattended),
            Mode::Supervised | Mode::Guarded => {
                Err("A supervised or guarded run needs a terminal to ask on, or --json to take decisions from \
                stdin. `run --wait` takes them from `webagent-tui attach`. For a run that nobody attends, use \
                --mode auto.")
            }
        }
    }
}

struct Headless {
    style: Style,
    commands: mpsc::UnboundedSender<Command>,
    state: RunState,
    progress: ProgressLines,
    prompter: Prompter,
    /// The terminal or the program that started the run can answer it.
    attended: bool,
    presence: Presence,
    /// The user asked for the rules, so the next list of them is printed.
    rules_wanted: bool,
    /// A `download` choice is kept for one question, which from a pipe it may well precede.
    download_agreed: bool,
    /// Why the task cannot run, once that is certain.
    refusal: Option<String>,
    result: Option<TaskResult>,
}

/// With no `task`, the origin in `options` has one.
pub async fn run(
    settings: &Settings,
    sites: Sites,
    task: Option<String>,
    options: Options,
    style: Style,
    signal: impl Future<Output = ()> + Send + 'static,
) -> Code {
    let (handle_sender, attach_handle) = oneshot::channel();
    let (client_count, mut client_count_changes) = watch::channel(0);
    let (mut link, run) = run::prepare(settings, sites, Options { attach_handle: Some(handle_sender), ..options });
    link.quit_on(signal);
    let mut front = Headless {
        style,
        commands: link.commands,
        state: RunState::default(),
        progress: ProgressLines::default(),
        prompter: Prompter::default(),
        attended: true,
        presence: Presence::new(true, client_count_changes.clone()),
        rules_wanted: false,
        download_agreed: false,
        refusal: None,
        result: None,
    };
    task.into_iter().for_each(|text| front.send(Command::Say { text }));
    match style {
        Style::Json if !platform::in_background() => front.prompter.stdin.stream(),
        Style::Json | Style::Unattended => front.leave(),
        Style::Terminal | Style::Waiting => {}
    }
    let run = tokio::spawn(run);
    let open =
        |handle| AttachServer::open(&settings.folders.data, HostCommand::Run, handle, &front.commands, client_count);
    let server = match attach_handle.await.ok().map(open).transpose() {
        Ok(server) => server,
        Err(error) => {
            tracing::warn!("{error}");
            if style == Style::Waiting {
                front.give_up(error.to_string());
            }
            None
        }
    };
    loop {
        tokio::select! {
            biased;
            event = link.events.recv() => match event {
                Some(event) => front.on_event(&event),
                None => break,
            },
            line = front.prompter.stdin.next() => front.on_line(line),
            Ok(()) = client_count_changes.changed() => {}
        }
        front.prompter.restore_echo();
        front.update_presence();
    }
    front.prompter.open = None;
    front.prompter.restore_echo();
    if let Some(server) = server {
        server.close().await;
    }
    front.finish(run.await.ok(), settings.schema.is_some())
}

impl Headless {
    fn on_event(&mut self, event: &Event) {
        let is_past = self.state.to_retell > 0;
        self.state.apply(event);
        if is_past || self.state.to_retell > 0 {
            return;
        }
        // An attached client has answered the open prompt, whose line is still unfinished.
        if let EventKind::Decided { proposal, .. } = &event.kind
            && self.prompter.open_proposal() == Some(*proposal)
        {
            print_line("(decided elsewhere)");
        }
        if self.style == Style::Json {
            self.write_event(event);
        } else if self.refusal.is_none() {
            self.progress.show(event, &self.state);
        }
        match &event.kind {
            EventKind::SetupChanged { state: SetupState::Choosing { found, problem } } => {
                self.give_up(describe::no_model_advice(found, problem.as_deref()));
            }
            // A second task could start before `Quit` is handled. The first is the one that was asked for.
            EventKind::TaskEnded { status, answer } if self.result.is_none() => {
                let sources = self.state.evidence.sources_of(*status, answer);
                self.result = Some(TaskResult { status: *status, answer: answer.clone(), sources });
                self.quit_if_over();
            }
            EventKind::Decided { .. } | EventKind::Retraced { .. } | EventKind::WorkerEnded { .. } => {
                self.quit_if_over();
                self.ask();
            }
            // An attached client may have settled what is being asked here.
            EventKind::QuestionAnswered { .. } | EventKind::Continued | EventKind::Paused
                if self.prompter.open.is_some() =>
            {
                self.ask();
            }
            EventKind::RulesListed { rules } if std::mem::take(&mut self.rules_wanted) => {
                progress::show_rules(rules);
                self.ask();
            }
            // A command that was refused leaves its proposal waiting.
            EventKind::Notice { .. } if self.prompter.open.is_none() && !self.state.waiting.is_empty() => self.ask(),
            EventKind::Proposed { waiting: true, .. }
            | EventKind::QuestionAsked { .. }
            | EventKind::BreakpointHit { .. }
            | EventKind::SetupChanged { state: SetupState::Confirming { .. } } => self.ask(),
            _ => {}
        }
    }

    /// A request that the task set off is still decided, unless the task was stopped.
    fn quit_if_over(&self) {
        let is_over = |result: &TaskResult| result.status == Status::Interrupted || self.state.waiting.is_empty();
        if self.result.as_ref().is_some_and(is_over) {
            self.send(Command::Quit);
        }
    }

    /// Asks for whatever the run is waiting for.
    fn ask(&mut self) {
        if self.prompter.open_proposal().is_some_and(|id| self.state.is_undecided(id)) {
            return;
        }
        let due = LinePrompt::due(&self.state);
        // Other workers go on meanwhile, and must not wipe out a half-typed answer.
        if self.prompter.open == due {
            return;
        }
        self.prompter.open = None;
        let Some(prompt) = due else { return };
        if let LinePrompt::Download { question } = &prompt {
            if std::mem::take(&mut self.download_agreed) {
                // The question is settled, even before an event says so.
                self.state.setup = None;
                return self.send(Command::ChooseModel { model: ModelChoice::Download });
            }
            if !self.attended && !self.presence.is_expected() {
                return self.give_up(describe::unconfirmed_download(question));
            }
        }
        if self.style == Style::Terminal && self.attended {
            self.prompter.ask(prompt, &self.state);
        } else if self.style == Style::Waiting || (self.style == Style::Unattended && self.presence.is_expected()) {
            self.prompter.announce(&prompt, &self.state);
        }
    }

    /// A client that switched to a mode that asks means to answer, so it is waited for after it detaches.
    fn update_presence(&mut self) {
        let unfinished = self.state.waits_for_user() || self.state.mode != Mode::Auto;
        if let Some(command) = self.presence.update(self.attended, unfinished) {
            self.send(command);
        }
    }

    fn on_line(&mut self, line: StdinLine) {
        match (line, self.prompter.open.take()) {
            (StdinLine::End, _) => self.leave(),
            (StdinLine::Unreadable(problem), Some(prompt)) => {
                print_line(problem);
                self.prompter.ask(prompt, &self.state);
            }
            (StdinLine::Text(text), Some(prompt)) => match prompt.respond(&text) {
                PromptResponse::Send(command) => {
                    self.rules_wanted = matches!(command, Command::ListRules | Command::RemoveRule { .. });
                    self.send(command);
                }
                PromptResponse::Ask(prompt) => self.prompter.ask(prompt, &self.state),
                PromptResponse::Tell(lines, prompt) => {
                    lines.iter().for_each(|line| print_line(line));
                    self.prompter.ask(prompt, &self.state);
                }
            },
            (_, None) if self.style == Style::Terminal => {}
            (StdinLine::Unreadable(problem), None) => self.refuse_line(problem.into()),
            (StdinLine::Text(text), None) if text.trim().is_empty() => {}
            (StdinLine::Text(text), None) => match serde_json::from_str(&text) {
                Ok(Command::ChooseModel { model: ModelChoice::Download }) => {
                    self.download_agreed = true;
                    self.ask();
                }
                Ok(Command::Leave) => self.leave(),
                Ok(command) => self.send(command),
                Err(error) => self.refuse_line(format!("That line is not a command: {error}.")),
            },
        }
    }

    fn leave(&mut self) {
        self.attended = false;
        self.update_presence();
        self.ask();
    }

    fn give_up(&mut self, why: String) {
        self.refusal.get_or_insert(why);
        self.send(Command::Quit);
    }

    /// Answers a line that never became a command, so the run knows nothing of it.
    fn refuse_line(&self, text: String) {
        self.write_event(&Event::new(calendar::now(), EventKind::Notice { level: Level::Warning, text }));
    }

    fn write_event(&self, event: &Event) {
        if report::write_line(&report::event_line(event)).is_err() {
            // The reader has gone, so the agent would go on unwatched.
            self.send(Command::Quit);
        }
    }

    fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }

    /// `exit` is absent if the run crashed.
    fn finish(self, exit: Option<Exit>, has_schema: bool) -> Code {
        let is_refused = self.refusal.is_some() || exit == Some(Exit::WrongSettings);
        let result = self.refusal.map(TaskResult::error).or(self.result);
        let result = result.unwrap_or_else(|| TaskResult::error("The run crashed.".into()));
        match result.write(self.style, &self.state, has_schema) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                print_line(&format!("error: Could not write the result: {error}. The journal has it."));
                Code::Error
            }
            _ if is_refused => Code::Usage,
            _ => result.status.into(),
        }
    }
}
