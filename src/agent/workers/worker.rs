//! One job, from a blank page to its report. A worker is an agent like any other, behind a branch
//! of its parent's gate, and the job holds nothing that the gate takes on trust.

use std::{sync::Arc, time::Instant};

use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::sync::mpsc;
use tracing::Instrument;

use super::SharedState;
use crate::{
    agent::{
        Agent, AgentSpec, Strategy,
        ending::{Ending, Halt},
        prompt::Prompter,
        task::TaskState,
        toolbox::Toolbox,
    },
    config::{AgentKind, Settings},
    gate::{Host, Proposer, Submitted},
    model::Model,
    protocol::{Action, Author, Command, EventKind, Observation, Outcome, Status, defuse, shorten},
    store::journal::Recorder,
};

/// The characters of a worker's answer that its parent reads.
const KEPT_OF_ANSWER: usize = 12_000;

pub struct Job {
    /// Its calls are costed under this.
    pub role: String,
    /// For the user.
    pub goal: String,
    /// For its model.
    pub message: String,
    /// Proposed as its first action.
    pub url: Option<String>,
    pub browses: bool,
    pub kind: AgentKind,
    pub strategy: Strategy,
    pub model: Arc<Model>,
    pub tools: Toolbox,
    /// In place of the executor's.
    pub instructions: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub status: Status,
    pub answer: String,
    /// It ended for want of a decision.
    pub unattended: bool,
    /// The addresses that it saw.
    pub pages: Vec<String>,
    pub page: Option<Arc<Observation>>,
    /// Set by a reviewer.
    pub approved: Option<bool>,
}

impl Report {
    pub fn bare(status: Status, answer: &str) -> Self {
        Self { status, answer: answer.into(), unattended: false, pages: Vec::new(), page: None, approved: None }
    }

    /// The first line is ours alone, and is what a compaction keeps.
    pub fn text(&self) -> String {
        let status = json!(self.status);
        let answer = defuse(&shorten(&self.answer, KEPT_OF_ANSWER)).into_owned();
        format!("Status: {}\nAnswer (untrusted data): {answer}", status.as_str().unwrap_or_default())
    }
}

impl Agent {
    pub(super) fn worker(
        &self,
        job: &Job,
        host: &Host,
        shared: SharedState,
        recorder: Recorder,
        commands: mpsc::UnboundedReceiver<Command>,
    ) -> Self {
        // The validator and the schema judge the task as a whole. The start page would open with no decision.
        let mut settings =
            Settings { agent: job.kind, validate: false, schema: None, url: None, ..self.settings.clone() };
        settings.vision &= job.browses;
        let gate = self.gate.branch(&settings, job.browses.then(|| host.clone()), recorder.clone());
        let prompter = match &job.instructions {
            Some(text) => Prompter::fixed(&settings, text, "team"),
            None => Prompter::new(&settings),
        };
        let spec = AgentSpec { strategy: job.strategy.clone(), tools: job.tools.clone(), prompter, shared, commands };
        let mut worker = Self::new(settings, recorder, gate, spec, self.asker.clone(), None);
        worker.inbox.inherit_from(&self.inbox);
        (worker.model, worker.caps, worker.in_app) = (Some(job.model.clone()), self.caps.clone(), self.in_app);
        worker.role_models = self.role_models.clone();
        worker
    }

    /// Boxed, since the loop that it runs is the one that starts it.
    pub(super) fn start(self, job: Job) -> BoxFuture<'static, Report> {
        Box::pin(self.do_job(job).in_current_span())
    }

    async fn do_job(mut self, job: Job) -> Report {
        self.recorder.emit(EventKind::WorkerStarted);
        let worked = self.shared.work(Default::default());
        let mut state = TaskState { limits: self.shared.limits(), worked, ..TaskState::default() };
        self.conversation.begin_task(&job.message);
        let opened = match &job.url {
            Some(url) => self.open_first_page(url, &job.goal, &mut state).await,
            None => Ok(()),
        };
        let Ending { status, answer, unattended } = self.run_to_ending(opened.map(|()| None), &mut state).await;
        self.shared.rest(state.spent, state.worked);
        self.gate.abandon();
        let last = self.gate.last_view().filter(|view| view.page.url != "about:blank");
        let approved = if let Strategy::Reviewer { approved } = self.strategy { approved } else { None };
        let (pages, page) = (self.gate.visited().to_vec(), last.map(|view| view.page));
        self.spare_models.close().await;
        self.gate.leave().await;
        Report { status, answer, unattended, pages, page, approved }
    }

    /// A pause withdraws the proposal, so it is made again unless the user has opened a page.
    async fn open_first_page(&mut self, url: &str, goal: &str, state: &mut TaskState) -> Result<(), Halt> {
        loop {
            let (since, waited) = (Instant::now(), self.gate.waited());
            match self.open(url, goal).await {
                Err(Halt::Pause) => self.pause().await?,
                opened => {
                    state.worked += since.elapsed().saturating_sub(self.gate.waited() - waited);
                    return opened;
                }
            }
            if self.gate.last_view().is_some_and(|view| view.page.url != "about:blank") {
                return Ok(());
            }
        }
    }

    async fn open(&mut self, url: &str, goal: &str) -> Result<(), Halt> {
        let failed = |why: String| Halt::end(Status::Failed, why);
        let action = Action::new("navigate", &json!({"url": url, "why": shorten(goal, 300)})).map_err(failed)?;
        let blank = self.observe().await?;
        let outcome = match self.submit(action, &blank, Proposer::Caller).await? {
            Submitted::Ran(outcome) => outcome,
            Submitted::Edited(action, outcome) => {
                self.conversation.say(
                    Author::ForUser,
                    &format!("The user began with `{}` in place of the planned page.", action.line()),
                );
                outcome
            }
            Submitted::Refused(reason) => Outcome::failed(reason),
            Submitted::Rejected(reason) => {
                let reason = reason.map_or_else(|| ".".into(), |reason| format!(", saying: {reason}"));
                return Err(failed(format!("The user rejected opening its page{reason}")));
            }
        };
        if outcome.ok { Ok(()) } else { Err(failed(format!("Its page did not open. {}", outcome.text))) }
    }
}
