//! A run as a library user holds it: events to take, and commands to send.

use std::{collections::HashMap, fmt};

use tokio::task::JoinHandle;

use super::{Agent, Answer, Decider, Decision, Error, Event, Page, Proposal};
use crate::{
    protocol::{self, Action, Command, EventKind, Mode, ProposalId, SetupState, Status},
    run::{self, Exit, Link, Options, Origin},
    store::run_state::{RunState, Sources},
};

const NOBODY: &str = "Nobody is there to answer. Go on if you safely can, or else finish.";
const NO_MODEL: &str = "There is no model. Set OPENAI_API_KEY, or name one with `Agent::model`.";

/// One browser and one conversation. Dropping it ends both, in the background.
#[must_use]
pub struct Run {
    link: Link,
    serving: JoinHandle<Exit>,
    state: RunState,
    decider: Option<Decider>,
    mode: Mode,
    has_schema: bool,
    /// A task was given, and its answer has yet to be taken.
    busy: bool,
    /// The summary of each action that has no outcome yet.
    summaries: HashMap<ProposalId, String>,
    answer: Option<Answer>,
    /// Why no task can run, once that is certain.
    refusal: Option<String>,
}

impl Run {
    pub(super) fn open(agent: &Agent, origin: Origin) -> Result<Self, Error> {
        let runtime = tokio::runtime::Handle::try_current();
        let runtime = runtime.map_err(|_| Error::Settings("A run must be started within a Tokio runtime.".into()))?;
        let (settings, sites) = agent.settings().map_err(Error::Settings)?;
        let busy = !matches!(origin, Origin::New);
        let (link, serving) = run::prepare(&settings, sites, Options { origin, ..Options::default() });
        Ok(Self {
            link,
            serving: runtime.spawn(serving),
            state: RunState::default(),
            decider: agent.decider.clone(),
            mode: settings.mode,
            has_schema: settings.schema.is_some(),
            busy,
            summaries: HashMap::new(),
            answer: None,
            refusal: None,
        })
    }

    /// The next event, or `None` after a task's [`Event::Answer`]. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Option<Event> {
        while self.busy {
            let event = self.link.events.recv().await?;
            self.state.apply(&event);
            if let Some(event) = self.translate(event) {
                return Some(event);
            }
        }
        None
    }

    /// Decides a proposal. A second decision, or one for a proposal that was withdrawn, does nothing. A decision
    /// that the proposal does not take rejects it.
    pub fn decide(&self, proposal: &Proposal, decision: Decision) {
        let Proposal { id, offers, preview, .. } = proposal;
        let is_script = proposal.script.is_none() && offers.contains(&Decision::ApproveRest);
        let is_item = |number: &u32| preview.binary_search_by_key(number, |item| item.number).is_ok();
        let proposal = *id;
        let reject = |reason| Command::Reject { proposal, reason: Some(reason) };
        self.send(match decision {
            // A program that judges each action must not be passed by because it approved a tool that it did not know.
            Decision::Approve if is_script => Command::StepThrough { proposal },
            Decision::ApproveRest if is_script => Command::Approve { proposal },
            Decision::Approve if !preview.is_empty() => {
                let skip = preview.iter().filter(|item| item.sent_before).map(|item| item.number).collect();
                Command::Apply { proposal, skip }
            }
            Decision::Approve => Command::Approve { proposal },
            Decision::ApproveRest if offers.contains(&decision) => Command::ApproveRest { proposal },
            Decision::ApproveLike if offers.contains(&decision) => Command::ApproveLike { proposal },
            Decision::Preview if offers.contains(&decision) => Command::Preview { proposal },
            Decision::Apply { skip } if !preview.is_empty() && skip.iter().all(is_item) => {
                Command::Apply { proposal, skip }
            }
            Decision::ApproveRest | Decision::ApproveLike | Decision::Preview | Decision::Apply { .. } => {
                reject(format!("The decision was {decision:?}, which this proposal does not take."))
            }
            Decision::Reject(reason) => reject(reason),
            Decision::Edit(action) => match self.check_edit(proposal, &action) {
                Ok(()) => Command::Edit { proposal, action },
                // It would go on waiting, for a program that thinks it decided.
                Err(problem) => reject(format!("An edit was meant to replace this, and cannot be used. {problem}")),
            },
        });
    }

    /// Answers a question, steers the running task, or starts the next one in the same browser.
    pub fn say(&mut self, text: &str) -> Result<(), Error> {
        if text.trim().is_empty() {
            return Err(Error::Settings("The message is empty.".into()));
        }
        self.link.commands.send(Command::Say { text: text.into() }).map_err(|_| Error::Ended)?;
        (self.busy, self.answer) = (true, None);
        Ok(())
    }

    /// The origin that the waiting [`Event::Question`] wants a password, code or card number for. What you then
    /// [`say`](Self::say) is never stored, and the model gets only a placeholder that it can type there.
    pub fn secret_for(&self) -> Option<&str> {
        self.state.secret_for()
    }

    /// Stops the task at once. Its answer follows, as interrupted.
    pub fn stop(&self) {
        self.send(Command::Interrupt);
    }

    /// Lets the task go on unattended, as [`Agent::run`] does, then closes the browser and gives the last answer.
    pub async fn finish(mut self) -> Result<Answer, Error> {
        if self.busy && self.decider.is_none() {
            if self.mode == Mode::Supervised && self.state.run.is_empty() {
                let advice =
                    "Supervised mode needs someone to decide: use `Agent::decide`, `Run::decide` or another mode.";
                self.refusal = Some(advice.into());
                self.send(Command::Quit);
            }
            self.send(Command::Leave);
        }
        let mut was_asked = false;
        while let Some(event) = self.next().await {
            // `Leave` would also dismiss the decider, so it is kept for an agent that insists.
            match event {
                Event::Question(_) if self.decider.is_none() => {}
                Event::Question(_) if std::mem::replace(&mut was_asked, true) => self.send(Command::Leave),
                Event::Question(_) if self.secret_for().is_some() => self.send(Command::Resume),
                Event::Question(_) => self.send(Command::Say { text: NOBODY.into() }),
                _ => {}
            }
        }
        self.send(Command::Quit);
        match (self.serving.await, self.refusal, self.answer) {
            (_, Some(why), _) => Err(Error::Settings(why)),
            (Ok(Exit::WrongSettings), _, Some(answer)) => Err(Error::Settings(answer.text)),
            (_, _, answer) => answer.ok_or(Error::Ended),
        }
    }

    fn check_edit(&self, id: ProposalId, line: &str) -> Result<(), String> {
        let edited = self.state.waiting.iter().find(|waiting| waiting.id == id).and_then(protocol::Proposal::action);
        edited.ok_or("Only an action can be edited.")?;
        Ok(crate::gate::check_action(
            &Action::parse(line)?,
            self.state.page_of(self.state.workers.proposer(id)).ok_or("There is no page.")?,
        )?)
    }

    fn translate(&mut self, event: protocol::Event) -> Option<Event> {
        if let EventKind::Proposed { proposal, .. } = &event.kind {
            self.summaries.insert(proposal.id, proposal.summary.clone());
        }
        Some(match &event.kind {
            EventKind::Observed { page, .. } => Event::Page(Page((**page).clone())),
            EventKind::Proposed { proposal, waiting: true, .. } => {
                let proposal = Proposal::of(proposal, event.source.agent);
                let Some(decider) = &self.decider else { return Some(Event::Proposal(proposal)) };
                self.decide(&proposal, decider(&proposal));
                return None;
            }
            EventKind::Decided { proposal, decision: protocol::Decision::Edit { action }, .. } => {
                self.summaries.insert(*proposal, action.describe(self.state.page_of(event.source.agent)));
                Event::Other(serde_json::json!(event))
            }
            EventKind::Acted { proposal, outcome, .. } => {
                let summary = self.summaries.remove(proposal).unwrap_or_default();
                Event::Acted { summary, ok: outcome.ok, outcome: outcome.text.clone() }
            }
            EventKind::QuestionAsked { question, .. } => Event::Question(question.clone()),
            EventKind::Notice { text, .. } => Event::Notice(text.clone()),
            EventKind::SetupChanged { state: SetupState::Choosing { problem, .. } } => {
                self.give_up(problem.clone().unwrap_or_else(|| NO_MODEL.into()))
            }
            EventKind::SetupChanged { state: SetupState::Confirming { question } } => {
                self.give_up(format!("That model needs an answer to \"{question}\" Use it once in the app."))
            }
            EventKind::TaskEnded { status, answer } if event.source.parent.is_none() => {
                self.busy = false;
                let answer = self.answer(*status, answer);
                Event::Answer(self.answer.insert(answer).clone())
            }
            _ => Event::Other(serde_json::json!(event)),
        })
    }

    fn give_up(&mut self, why: String) -> Event {
        self.send(Command::Quit);
        Event::Notice(self.refusal.get_or_insert(why).clone())
    }

    fn answer(&self, status: Status, text: &str) -> Answer {
        let (status, text) = self.refusal.as_deref().map_or((status, text), |why| (Status::Error, why));
        let Sources { pages, unseen } = self.state.evidence.sources_of(status, text);
        let totals = self.state.tasks.last().map(|task| task.totals).unwrap_or_default();
        Answer {
            status,
            text: text.into(),
            data: serde_json::from_str(text).ok().filter(|_| self.has_schema && status == Status::Done),
            sources: pages,
            unseen,
            page: self.state.page_of(0).cloned().map(Page),
            files: self.state.written_files().map(Into::into).collect(),
            steps: totals.steps,
            cost_usd: totals.cost.known().map(Into::into),
            run: self.state.run.clone(),
        }
    }

    fn send(&self, command: Command) {
        let _ = self.link.commands.send(command);
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("name", &self.state.run).field("busy", &self.busy).finish_non_exhaustive()
    }
}
