//! Hears commands, whatever the agent is waiting for. Decisions, modes and model choices are
//! passed on here; messages, actions and interruptions go to the agent.

use std::{collections::VecDeque, pin::pin, sync::Arc};

use tokio::sync::mpsc;

use super::{
    breakpoints::{Adopted, Breakpoints},
    limits::Offer,
    model_switch::Switcher,
    takeover::PagesVisited,
    workers::{RunningWorkers, SharedState},
};
use crate::{
    gate::{Approvals, Follower, Gate, Policy},
    protocol::{Action, Breakpoint, Command, Decision, EventKind, Level, ModelChoice},
    store::journal::Recorder,
};

pub enum UserInput {
    Say(String),
    Act(Action),
    Pause,
    Resume,
    Window,
    /// Nobody is there any more.
    Left,
}

/// Why what was being awaited has been dropped.
pub enum Stop {
    /// The user interrupted or quit.
    Interrupted,
    Paused,
}

pub struct Inbox {
    commands: mpsc::UnboundedReceiver<Command>,
    choices: Option<mpsc::UnboundedSender<ModelChoice>>,
    pub switcher: Switcher,
    approvals: Approvals,
    policy: Arc<Policy>,
    recorder: Recorder,
    shared: SharedState,
    pub workers: RunningWorkers,
    pub follower: Follower,
    /// What came while the user's own action ran, and is next in turn.
    held: VecDeque<UserInput>,
    /// Messages for the task's next step.
    pub steering: Vec<String>,
    pub pages_visited: PagesVisited,
    pub offer: Offer,
    pub breaks: Breakpoints,
    /// Known beforehand, so that asking for a window in vain disturbs no task.
    pub window_problem: Option<String>,
    pub attended: bool,
    pub quitting: bool,
}

impl Inbox {
    pub fn new(
        commands: mpsc::UnboundedReceiver<Command>,
        choices: Option<mpsc::UnboundedSender<ModelChoice>>,
        switcher: Switcher,
        gate: &Gate,
        recorder: Recorder,
        shared: SharedState,
    ) -> Self {
        Self {
            commands,
            choices,
            switcher,
            approvals: gate.approvals(),
            policy: gate.policy(),
            recorder,
            shared,
            workers: RunningWorkers::default(),
            follower: gate.follower(),
            held: VecDeque::new(),
            steering: Vec::new(),
            pages_visited: PagesVisited::default(),
            offer: Offer::default(),
            breaks: Breakpoints::default(),
            window_problem: gate.window_problem(),
            attended: true,
            quitting: false,
        }
    }

    /// A worker starts with what its parent has been told and has yet to read.
    pub fn inherit_from(&mut self, parent: &Self) {
        (self.attended, self.offer, self.breaks) = (parent.attended, parent.offer.clone(), parent.breaks.for_worker());
        self.steering.clone_from(&parent.steering);
    }

    /// Waits for the user, and meanwhile brings the page that they see up to date.
    pub async fn idle(&mut self, gate: &mut Gate) -> Result<UserInput, Stop> {
        if gate.has_window() {
            return self.watch(gate).await;
        }
        tokio::select! {
            biased;
            input = self.next() => return input,
            () = gate.catch_up() => {}
        }
        self.next().await
    }

    /// Like `idle`, but goes on following the page.
    pub async fn watch(&mut self, gate: &mut Gate) -> Result<UserInput, Stop> {
        loop {
            gate.last_view().inspect(|view| self.pages_visited.add(&view.page.url));
            tokio::select! {
                biased;
                input = self.next() => return input,
                () = gate.catch_up() => {}
            }
            gate.last_view().inspect(|view| self.pages_visited.add(&view.page.url));
            tokio::select! {
                biased;
                input = self.next() => return input,
                () = gate.changed_by_user() => {}
            }
        }
    }

    /// Awaits a task's `work`. A message steers the next step, and an action is refused.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                input = self.next() => match input? {
                    UserInput::Say(text) => self.steer(text),
                    UserInput::Act(action) => {
                        let advice = "a task is using the browser. Edit its proposal, or pause it first";
                        self.recorder.notice(Level::Warning, format!("`{}` was not run: {advice}.", action.discreet_line()));
                    }
                    UserInput::Pause => return Err(Stop::Paused),
                    UserInput::Window => {
                        self.held.push_front(UserInput::Window);
                        return Err(Stop::Paused);
                    }
                    UserInput::Resume => self.recorder.notice(Level::Info, "The task is not paused."),
                    UserInput::Left => {
                        self.offer.withdraw();
                        self.breaks.withdraw();
                    }
                },
                result = &mut work => return Ok(result),
            }
        }
    }

    /// Awaits the user's own `work`. Whatever else they send waits its turn.
    pub async fn after<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                input = self.receive() => match input {
                    Ok(input) => self.held.push_back(input),
                    Err(stop) => {
                        if self.held.drain(..).any(|input| !matches!(input, UserInput::Left)) {
                            self.recorder.notice(Level::Info, "What you sent after that action was dropped too.");
                        }
                        return Err(stop);
                    }
                },
                result = &mut work => return Ok(result),
            }
        }
    }

    pub fn steer(&mut self, text: String) {
        if !self.shared.is_worker() {
            self.recorder.emit(EventKind::MessageQueued { text: text.clone() });
        }
        self.steering.push(text);
    }

    pub fn set_breakpoints(&mut self, breakpoints: Vec<Breakpoint>) {
        self.breaks.breakpoints.clone_from(&breakpoints);
        if !self.shared.is_worker() {
            self.recorder.emit(EventKind::BreakpointsChanged { breakpoints: breakpoints.clone() });
            self.workers.tell_all(&Command::SetBreakpoints { breakpoints });
        }
    }

    pub async fn next(&mut self) -> Result<UserInput, Stop> {
        match self.held.pop_front() {
            Some(input) => Ok(input),
            None => self.receive().await,
        }
    }

    async fn receive(&mut self) -> Result<UserInput, Stop> {
        loop {
            let handled = match self.commands.recv().await.unwrap_or(Command::Quit) {
                command if self.offer.is_decided_by(&command) => self.offer.decide(command),
                command @ (Command::Continue { step, .. } | Command::Adopt { step, .. })
                    if let Some(agent) = self.shared.agent_of(step).filter(|agent| self.workers.has(*agent)) =>
                {
                    self.workers.tell(agent, command);
                    Ok(())
                }
                Command::Follow { agent } => {
                    self.follower.follow(agent);
                    Ok(())
                }
                Command::Say { text } if text.trim().is_empty() => Err("The message is empty.".into()),
                Command::Say { text } => {
                    self.policy.hear(&text);
                    return Ok(UserInput::Say(text));
                }
                Command::Act { action } => match Action::parse(&action) {
                    Ok(action) => return Ok(UserInput::Act(action)),
                    Err(problem) => Err(problem),
                },
                Command::Approve { proposal } => self.approvals.decide(proposal, Decision::Approve),
                Command::Edit { proposal, action } => {
                    Action::parse(&action).and_then(|action| self.approvals.decide(proposal, Decision::Edit { action }))
                }
                Command::Reject { proposal, reason } => {
                    let reason = reason.filter(|reason| !reason.trim().is_empty());
                    let said = reason.clone().unwrap_or_default();
                    self.approvals.decide(proposal, Decision::Reject { reason }).map(|()| self.policy.hear(&said))
                }
                Command::Pick { proposal, candidate } => self.approvals.pick(proposal, candidate),
                Command::ApproveRest { proposal } => self.approvals.approve_rest(proposal),
                Command::Allow { proposal, scope } => self.policy.allow(proposal, scope),
                Command::ListRules => self.policy.list_rules(),
                Command::RemoveRule { number } => self.policy.remove_rule(number),
                Command::SetMode { mode } => {
                    self.approvals.set_mode(mode);
                    self.recorder.emit(EventKind::ModeChanged { mode });
                    Ok(())
                }
                Command::ChooseModel { model } => {
                    let sent = self.choices.as_ref().and_then(|choices| choices.send(model).ok());
                    sent.ok_or_else(|| "This run already has its model.".into())
                }
                Command::SetModel { model } => {
                    self.switcher.switch(model);
                    Ok(())
                }
                Command::Leave => {
                    self.attended = false;
                    self.approvals.leave();
                    return Ok(UserInput::Left);
                }
                Command::Join => {
                    self.attended = true;
                    self.approvals.join();
                    self.workers.tell_all(&Command::Join);
                    Ok(())
                }
                Command::SetBreakpoints { breakpoints } => {
                    self.set_breakpoints(breakpoints);
                    Ok(())
                }
                Command::Continue { step, changes, once } => {
                    let task = changes.task.clone().unwrap_or_default();
                    self.breaks.go_on(step, changes, once).map(|()| self.policy.hear(&task))
                }
                Command::Adopt { step, reply, changes, proposal } => {
                    let reject = || {
                        let reason = Some("Another answer takes its place.".into());
                        let proposal = proposal.ok_or("Name the proposal that the answer replaces.")?;
                        self.approvals.decide(proposal, Decision::Reject { reason })
                    };
                    self.breaks.adopt(Adopted { from: step, reply: *reply, changes }, reject)
                }
                Command::Pause => return Ok(UserInput::Pause),
                Command::Resume => return Ok(UserInput::Resume),
                Command::OpenWindow => match &self.window_problem {
                    Some(problem) => Err(problem.clone()),
                    None => return Ok(UserInput::Window),
                },
                Command::Interrupt => return Err(Stop::Interrupted),
                Command::Quit => {
                    self.quitting = true;
                    return Err(Stop::Interrupted);
                }
            };
            if let Err(problem) = handled {
                self.recorder.notice(Level::Warning, problem);
            }
        }
    }
}
