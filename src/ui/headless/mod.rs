//! `run TASK`: one task with no full screen. It sends commands and reads events, and never
//! touches browser or model. Stdout holds only the answer, or with `--json` the events.

mod input;
mod progress;
mod prompt;
mod report;

use std::io::{self, IsTerminal, Write};

pub use progress::facts;
pub use report::{Code, advice, unconfirmed};
use tokio::sync::{mpsc, oneshot, watch};

use self::{
    input::{Input, Line},
    progress::{Progress, tell},
    prompt::{Prompt, Response},
};
use crate::{
    agent::{self, Exit, Options, Sites},
    config::Settings,
    platform::EchoOff,
    protocol::{Command, Event, EventKind, Level, Mode, ModelChoice, ProposalId, SetupState, Status, printable},
    store::run_state::{RunState, Sources},
    ui::attach::{AttachServer, Host, Presence},
};

/// How the run talks to whoever started it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Json,
    /// Questions and decisions are asked in plain lines.
    Terminal,
    /// They wait for somebody to attach.
    Waiting,
    Unattended,
}

impl Style {
    pub fn choose(json: bool, mode: Mode) -> Result<Self, &'static str> {
        match mode {
            _ if json => Ok(Self::Json),
            _ if io::stdin().is_terminal() && io::stderr().is_terminal() && !input::in_background() => {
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

struct Front {
    style: Style,
    commands: mpsc::UnboundedSender<Command>,
    input: Input,
    /// Whoever started the run can answer it.
    attended: bool,
    visitors: watch::Receiver<usize>,
    presence: Presence,
    state: RunState,
    progress: Progress,
    prompt: Option<Prompt>,
    /// Present while the prompt is for a secret.
    echo_off: Option<EchoOff>,
    /// The proposal that was last shown in full.
    shown: Option<ProposalId>,
    rules_wanted: bool,
    /// A `download` choice is kept for one question, which from a pipe it may well precede.
    download_agreed: bool,
    /// Why the task cannot run, once that is certain.
    refusal: Option<String>,
    ending: Option<(Status, String)>,
    sources: Sources,
    has_schema: bool,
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
    let ((attach_handle, seen), visitors) = (oneshot::channel(), watch::Sender::new(0));
    let (mut link, run) = agent::prepare(settings, sites, Options { attach_handle: Some(attach_handle), ..options });
    link.quit_on(signal);
    let mut front = Front {
        style,
        commands: link.commands,
        input: Input::new(),
        attended: true,
        visitors: visitors.subscribe(),
        presence: Presence::new(true),
        state: RunState::default(),
        progress: Progress::default(),
        prompt: None,
        echo_off: None,
        shown: None,
        rules_wanted: false,
        download_agreed: false,
        refusal: None,
        ending: None,
        sources: Sources::default(),
        has_schema: settings.schema.is_some(),
    };
    task.into_iter().for_each(|text| front.send(Command::Say { text }));
    match style {
        Style::Json if !input::in_background() => front.input.stream(),
        Style::Json | Style::Unattended => front.leave(),
        Style::Terminal | Style::Waiting => {}
    }
    let run = tokio::spawn(run);
    let server = seen.await.ok().and_then(|attach_handle| {
        let server = AttachServer::open(&settings.folders.data, Host::Run, attach_handle, &front.commands, visitors);
        server.map_err(|why| if style == Style::Waiting { front.give_up(why) } else { tracing::warn!("{why}") }).ok()
    });
    loop {
        tokio::select! {
            biased;
            event = link.events.recv() => match event {
                Some(event) => front.on_event(&event),
                None => break,
            },
            line = front.input.next() => front.on_line(line),
            Ok(()) = front.visitors.changed() => {}
        }
        front.echo_off.take_if(|_| !matches!(front.prompt, Some(Prompt::Secret(_))));
        front.update_presence();
    }
    front.echo_off = None;
    if let Some(server) = server {
        server.close().await;
    }
    front.finish(run.await.ok())
}

impl Front {
    fn on_event(&mut self, event: &Event) {
        let is_past = self.state.to_retell > 0;
        self.state.apply(event);
        if is_past || self.state.to_retell > 0 {
            return;
        }
        // It ends the line of a prompt that somebody who is attached has answered.
        if let EventKind::Decided { proposal, .. } = &event.kind
            && self.prompt.as_ref().and_then(Prompt::proposal).is_some_and(|asked| asked.id == *proposal)
        {
            tell("(decided elsewhere)");
        }
        if self.style == Style::Json {
            self.write_event(event);
        } else if self.refusal.is_none() {
            self.progress.show(event, &self.state);
        }
        match &event.kind {
            EventKind::SetupChanged { state: SetupState::Choosing { found, problem } } => {
                self.give_up(report::advice(found, problem.as_deref()));
            }
            // A second task could start before `Quit` is heard. The first is the one that was asked for.
            EventKind::TaskEnded { status, answer } if self.ending.is_none() => {
                self.ending = Some((*status, answer.clone()));
                self.sources = self.state.evidence.behind(*status, answer);
                self.quit_if_over();
            }
            EventKind::Decided { .. } | EventKind::Retraced { .. } | EventKind::WorkerEnded { .. } => {
                self.quit_if_over();
                self.ask();
            }
            // Somebody who is attached may have settled what is being asked here.
            EventKind::QuestionAnswered { .. } | EventKind::Continued | EventKind::Paused if self.prompt.is_some() => {
                self.ask();
            }
            EventKind::RulesListed { rules } if std::mem::take(&mut self.rules_wanted) => {
                progress::show_rules(rules);
                self.ask();
            }
            // A command that was refused leaves its proposal waiting.
            EventKind::Notice { .. } if self.prompt.is_none() && !self.state.waiting.is_empty() => self.ask(),
            EventKind::Proposed { waiting: true, .. }
            | EventKind::QuestionAsked { .. }
            | EventKind::BreakpointHit { .. }
            | EventKind::SetupChanged { state: SetupState::Confirming { .. } } => self.ask(),
            _ => {}
        }
    }

    /// A request that the task set off is still decided, unless the task was stopped.
    fn quit_if_over(&self) {
        if self
            .ending
            .as_ref()
            .is_some_and(|(status, _)| *status == Status::Interrupted || self.state.waiting.is_empty())
        {
            self.send(Command::Quit);
        }
    }

    /// Asks for whatever the run is waiting for.
    fn ask(&mut self) {
        let is_open = |id| self.state.waiting.iter().any(|waiting| waiting.id == id);
        if self.prompt.as_ref().and_then(Prompt::proposal).is_some_and(|proposal| is_open(proposal.id)) {
            return;
        }
        let (shown, due) = (self.prompt.take(), Prompt::due(&self.state));
        // Other workers go on meanwhile, and must not wipe out a half-typed answer.
        if shown == due {
            self.prompt = shown;
            return;
        }
        let Some(prompt) = due else { return };
        if let Prompt::Download { question } = &prompt {
            if std::mem::take(&mut self.download_agreed) {
                // The question is settled, even before an event says so.
                self.state.setup = None;
                return self.send(Command::ChooseModel { model: ModelChoice::Download });
            }
            if !self.attended && !self.presence.is_expected() {
                return self.give_up(report::unconfirmed(question));
            }
        }
        if self.style == Style::Terminal && self.attended {
            self.show(prompt);
        } else if self.style == Style::Waiting || (self.style == Style::Unattended && self.presence.is_expected()) {
            self.announce(&prompt);
        }
    }

    /// Says, once for each proposal, that it is decided elsewhere.
    fn announce(&mut self, prompt: &Prompt) {
        if let Some(proposal) = prompt.proposal() {
            if self.shown.replace(proposal.id) == Some(proposal.id) {
                return;
            }
            progress::show_facts(proposal, &self.state, None);
        }
        tell(&format!("    waiting for you: webagent-tui attach {}", self.state.run));
    }

    /// A mode that asks was chosen by somebody who means to answer, so they are waited for too.
    fn update_presence(&mut self) {
        let unfinished = Presence::is_needed(&self.state) || self.state.mode != Mode::Auto;
        let told = self.presence.update(*self.visitors.borrow(), self.attended, unfinished);
        told.into_iter().for_each(|command| self.send(command));
    }

    fn show(&mut self, prompt: Prompt) {
        if let Some(proposal) = prompt.proposal().filter(|proposal| self.shown != Some(proposal.id)) {
            progress::show_proposal(proposal, &self.state);
        }
        self.shown = prompt.proposal().map(|proposal| proposal.id);
        self.echo_off = None;
        if let Prompt::Secret(_) = prompt {
            self.echo_off =
                EchoOff::new().inspect_err(|cause| tell(&format!("warning: The secret will show: {cause}."))).ok();
        }
        self.input.read_fresh_line();
        let _ = write!(io::stderr(), "{}", printable(&prompt.text(&self.state)));
        self.prompt = Some(prompt);
    }

    fn on_line(&mut self, line: Line) {
        match (line, self.prompt.take()) {
            (Line::End, _) => self.leave(),
            (Line::Unreadable(problem), Some(prompt)) => {
                tell(&problem);
                self.show(prompt);
            }
            (Line::Text(text), Some(prompt)) => match prompt.respond(&text) {
                Response::Send(command) => {
                    self.rules_wanted = matches!(command, Command::ListRules | Command::RemoveRule { .. });
                    self.send(command);
                }
                Response::Ask(prompt) => self.show(prompt),
            },
            (_, None) if self.style == Style::Terminal => {}
            (Line::Unreadable(problem), None) => self.refuse(problem),
            (Line::Text(text), None) if text.trim().is_empty() => {}
            (Line::Text(text), None) => match serde_json::from_str(&text) {
                Ok(Command::ChooseModel { model: ModelChoice::Download }) => {
                    self.download_agreed = true;
                    self.ask();
                }
                Ok(Command::Leave) => self.leave(),
                Ok(command) => self.send(command),
                Err(error) => self.refuse(format!("That line is not a command: {error}.")),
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
    fn refuse(&self, text: String) {
        let at = u64::try_from(chrono::Utc::now().timestamp_millis()).unwrap_or_default();
        self.write_event(&Event::new(at, EventKind::Notice { level: Level::Warning, text }));
    }

    fn write_event(&self, event: &Event) {
        if report::write_line(&report::event_line(event)).is_err() {
            // Nobody can see what the agent does any more.
            self.send(Command::Quit);
        }
    }

    fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }

    /// `exit` is absent if the run crashed.
    fn finish(self, exit: Option<Exit>) -> Code {
        let refused = self.refusal.is_some() || exit == Some(Exit::WrongSettings);
        let (status, answer) = match (self.refusal, self.ending) {
            (Some(why), _) => (Status::Error, why),
            (None, Some(ending)) => ending,
            (None, None) => (Status::Error, "The run crashed.".into()),
        };
        let answered = matches!(status, Status::Done | Status::Failed);
        if !answered {
            tell(&format!("{}{answer}", if status == Status::Error { "error: " } else { "" }));
        }
        let written = match self.style {
            Style::Json => {
                report::write_line(&report::result_line(&self.state, status, &answer, &self.sources, self.has_schema))
            }
            // Whoever asked for JSON gets that or nothing.
            _ if status == Status::Failed && self.has_schema => {
                tell(&answer);
                Ok(())
            }
            _ if answered => report::write_line(&printable(&answer)),
            _ => Ok(()),
        };
        if self.style != Style::Json && self.state.totals.steps > 0 {
            self.sources.pages.iter().for_each(|source| tell(&format!("Source: {}", source.line())));
            self.sources.warning().inspect(|warning| tell(&format!("warning: {warning}")));
            tell(&report::summary(&self.state));
        }
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                tell(&format!("error: Could not write the result: {error}. The journal has it."));
                Code::Error
            }
            _ if refused => Code::Usage,
            _ => status.into(),
        }
    }
}
