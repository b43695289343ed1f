//! One job, from a blank page to its report. A worker is an agent like any other, behind a branch
//! of its parent's gate, and the job holds nothing that the gate takes on trust.

use std::{sync::Arc, time::Instant};

use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::sync::mpsc;

use super::{Common, Part};
use crate::{
    agent::{
        Agent, Seat,
        ending::{Ending, Halt},
        prompt::Prompter,
        task::Tally,
        toolbox::Toolbox,
    },
    browser::Host,
    config::{AgentKind, Settings},
    gate::{Passage, Proposer},
    journal::Recorder,
    model::Model,
    protocol::{Action, Author, Command, EventKind, Observation, Outcome, Status, defuse, shorten},
};

/// The characters of a worker's answer that its parent reads.
const KEPT_OF_ANSWER: usize = 12_000;

pub struct Job {
    /// Its calls are costed under this.
    pub role: String,
    /// For the person.
    pub goal: String,
    /// For its model.
    pub message: String,
    /// Proposed as its first action.
    pub url: Option<String>,
    pub browses: bool,
    pub kind: AgentKind,
    pub part: Part,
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
        common: Common,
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
        let seat = Seat { part: job.part.clone(), tools: job.tools.clone(), prompter, common, commands };
        let mut worker = Self::new(settings, recorder, gate, seat, self.asker.clone(), None);
        worker.inbox.work_for(&self.inbox);
        (worker.model, worker.caps, worker.in_app) = (Some(job.model.clone()), self.caps.clone(), self.in_app);
        worker.staff = self.staff.clone();
        worker
    }

    /// Boxed, since the loop that it runs is the one that starts it.
    pub(super) fn start(self, job: Job) -> BoxFuture<'static, Report> {
        Box::pin(self.do_job(job))
    }

    async fn do_job(mut self, job: Job) -> Report {
        self.recorder.emit(EventKind::WorkerStarted);
        let worked = self.common.work(Default::default());
        let mut tally = Tally { limits: self.common.limits(), worked, ..Tally::default() };
        self.history.begin_task(&job.message);
        let opened = match &job.url {
            Some(url) => self.set_off(url, &job.goal, &mut tally).await,
            None => Ok(()),
        };
        let Ending { status, answer, unattended } = self.run_to_ending(opened.map(|()| None), &mut tally).await;
        self.common.rest(tally.spent, tally.worked);
        self.gate.abandon();
        let last = self.gate.last_view().filter(|view| view.page.url != "about:blank");
        let approved = if let Part::Reviewer { approved } = self.part { approved } else { None };
        let (pages, page) = (self.gate.visited().to_vec(), last.map(|view| view.page));
        self.bench.close().await;
        self.gate.leave().await;
        Report { status, answer, unattended, pages, page, approved }
    }

    /// A pause withdraws the proposal, so it is made again unless the person has opened a page.
    async fn set_off(&mut self, url: &str, goal: &str, tally: &mut Tally) -> Result<(), Halt> {
        loop {
            let (since, waited) = (Instant::now(), self.gate.waited());
            match self.open(url, goal).await {
                Err(Halt::Pause) => self.pause().await?,
                opened => {
                    tally.worked += since.elapsed().saturating_sub(self.gate.waited() - waited);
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
            Passage::Ran(outcome) => outcome,
            Passage::Edited(action, outcome) => {
                self.history.say(
                    Author::ForUser,
                    &format!("The user began with `{}` in place of the planned page.", action.line()),
                );
                outcome
            }
            Passage::Refused(reason) => Outcome::failed(reason),
            Passage::Rejected(reason) => {
                let reason = reason.map_or_else(|| ".".into(), |reason| format!(", saying: {reason}"));
                return Err(failed(format!("The user rejected opening its page{reason}")));
            }
        };
        if outcome.ok { Ok(()) } else { Err(failed(format!("Its page did not open. {}", outcome.text))) }
    }
}
