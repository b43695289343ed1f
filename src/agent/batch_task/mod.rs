//! One task of a batch: an ordinary run that nobody attends, in a context of a shared browser. Its last
//! page stays open until it has been graded.

mod judge;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

pub use self::judge::Judgement;
use super::{
    Agent, Asker, EndGuard, Sites, may_have_sent,
    origin::Start,
    run::{ModelSource, RunSpec, assemble},
};
use crate::{
    config::{Role, Settings},
    gate::{Evaluated, Gate, Host},
    model::{Model, setup},
    protocol::{BlobId, Command, Event, EventKind, Level, ObservationId, Status},
    store::{
        cost::{self, BatchBudget, Share},
        journal::{self, Journal},
        run_state::Totals,
    },
};

/// Once it is set, the task is done before its next step, with these words as the answer.
pub type StopSignal = Arc<OnceLock<String>>;

/// The models of a batch, which all its runs share with their connections and any server that was started.
pub struct BatchModels {
    executor: Arc<Model>,
    judge: Option<Arc<Model>>,
}

/// What a batch holds each of its runs to, workers included.
pub struct BatchLimits {
    pub share: Share,
    pub stop_signal: StopSignal,
    /// Why a cap that holds for the other tasks too refused a call.
    pub capped: OnceLock<String>,
}

pub struct BatchTask {
    agent: Agent,
    models: Arc<BatchModels>,
    batch: Arc<BatchLimits>,
    events: mpsc::UnboundedReceiver<Event>,
    /// Closing it would quit the run.
    _commands: mpsc::UnboundedSender<Command>,
    end_guard: EndGuard,
    totals: Totals,
    pictures: Vec<(ObservationId, BlobId)>,
    ending: Ending,
}

/// How the agent left the task. Secrets are masked.
#[derive(Clone, Debug)]
pub struct Ending {
    pub status: Status,
    pub answer: String,
}

impl BatchModels {
    /// The error says what is wrong with the settings.
    pub async fn open(settings: &Settings, judged: bool) -> Result<Self, String> {
        let open = async |name| setup::open(settings, name).await.map(Arc::new).map_err(|error| error.to_string());
        let executor = open(None).await?;
        let judge = match settings.model.roles.get(&Role::Judge).filter(|_| judged) {
            Some(name) => Some(open(Some(name)).await.map_err(|why| format!("The judge cannot be used. {why}"))?),
            None => judged.then(|| executor.clone()),
        };
        Ok(Self { executor, judge })
    }

    pub fn model(&self) -> &str {
        self.executor.name()
    }

    pub fn judge(&self) -> Option<&str> {
        self.judge.as_deref().map(Model::name)
    }

    /// What the user should know before relying on these models.
    pub fn caveats(&self, settings: &Settings) -> Vec<String> {
        let judge = self.judge.iter().filter(|judge| judge.name() != self.model());
        let unpriced = [&self.executor].into_iter().chain(judge).filter(|model| !model.is_priced());
        let warnings = unpriced.map(|model| cost::no_price_warning(settings, model.name()));
        self.executor.caveats().iter().cloned().chain(warnings).collect()
    }

    pub fn is_free(&self) -> bool {
        self.executor.is_free() && self.judge.as_deref().is_none_or(Model::is_free)
    }
}

impl BatchTask {
    /// Opens the start page in the background. `stop` interrupts whatever the task then does with a model.
    pub fn begin(
        mut settings: Settings,
        host: Host,
        models: Arc<BatchModels>,
        budget: &BatchBudget,
        stop_signal: StopSignal,
        stop: CancellationToken,
    ) -> Result<Self, String> {
        settings.browser.secrets = settings.browser.secrets.for_task();
        let sites = Sites::new(&settings.sites)?.resolving_as(&settings.browser.args);
        let ((listener, events), (commands, input)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let (asker, model) = (Asker::new(&settings), ModelSource::Given(models.executor.clone()));
        let spec = RunSpec { settings, commands: input, listener, asker, model };
        let mut agent =
            assemble(spec, &mut Start::New, |settings, recorder| Gate::open_in(settings, sites, recorder, host));
        let end_guard = EndGuard(agent.recorder.clone());
        let batch = Arc::new(BatchLimits { share: budget.share(), stop_signal, capped: OnceLock::new() });
        agent.caps.batch = Some(batch.clone());
        agent.inbox.attended = false;

        let quit = commands.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = stop.cancelled() => drop(quit.send(Command::Quit)),
                () = quit.closed() => {}
            }
        });
        let ending = Ending { status: Status::Error, answer: "The task never began.".into() };
        let (totals, pictures) = Default::default();
        Ok(Self { agent, models, batch, events, _commands: commands, end_guard, totals, pictures, ending })
    }

    pub fn run(&self) -> String {
        self.agent.recorder.run()
    }

    fn folder(&self) -> PathBuf {
        journal::runs(&self.agent.settings.folders.data).join(self.run())
    }

    /// `task` counts as the user's words, and so may name sites that are private.
    pub async fn attempt(&mut self, task: &str) -> Ending {
        self.agent.gate.policy().hear(task);
        let span = self.agent.span();
        self.agent.task(task.to_owned()).instrument(span).await;
        self.catch_up();
        self.ending.clone()
    }

    /// Why the task or its judge was cut short by a cap that holds for the other tasks too.
    pub fn capped(&self) -> Option<&str> {
        self.batch.capped.get().map(String::as_str)
    }

    /// Whether the run so far, its workers included, may have changed something beyond the browser.
    pub fn may_have_sent(&self) -> bool {
        // Actions follow steps, and the journal may have been deleted since.
        Journal::open(&self.folder()).map_or(self.totals.steps > 0, |journal| may_have_sent(journal.kinds()))
    }

    /// The address of the current page.
    pub async fn address(&mut self) -> Result<String, String> {
        self.agent.gate.expire();
        Ok(self.agent.gate.observe().await.map_err(|error| error.to_string())?.page.url.clone())
    }

    pub async fn shows(&mut self, text: &str) -> Result<bool, String> {
        self.agent.gate.shows(text).await
    }

    pub async fn evaluate(&mut self, expression: &str) -> Result<Evaluated, String> {
        self.agent.gate.evaluate(expression).await
    }

    /// Puts the last page in the journal, unless it is there.
    pub async fn picture(&mut self) {
        self.catch_up();
        let shown = self.agent.gate.last_view().map(|view| view.id);
        if self.pictures.last().map(|(observation, _)| *observation) != shown {
            self.agent.gate.picture().await;
            self.catch_up();
        }
    }

    /// Leaves the grade in the journal, closes the context, and gives all that the run used.
    pub async fn end(mut self, level: Level, grade: &str) -> Totals {
        self.agent.recorder.notice(level, grade);
        self.catch_up();
        self.agent.close().await;
        drop(self.end_guard);
        self.totals
    }

    fn catch_up(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            match event.kind {
                EventKind::ModelReplied { reply, .. } => self.totals.add(&reply),
                EventKind::CallBilled { usage, cost_usd, .. } => self.totals.bill(usage, cost_usd),
                EventKind::ScreenshotTaken { observation, image } => self.pictures.push((observation, image)),
                EventKind::TaskEnded { status, answer } => self.ending = Ending { status, answer },
                _ => {}
            }
        }
        self.batch.share.note(self.totals.cost);
    }
}
