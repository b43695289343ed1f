//! An agent's models: finding the executor, changing it, falling back from it, and the model of each other role.
//! `retry_loop` sends a request, retries it and bills it.

mod retry_loop;
mod roles;
mod switch;

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
};

pub use self::{
    retry_loop::{Answered, CallKind, Callee, ModelCall},
    switch::ModelPicker,
};
use self::{roles::OpenedModels, switch::Switch};
use super::budget::Budget;
use crate::{
    config::{Role, Settings},
    model::{Model, ModelError, setup},
    protocol::{EventKind, Level, ModelChoice},
    store::{cost, journal::Recorder},
};

/// The settings give no model that can do the work.
#[derive(Debug, thiserror::Error)]
pub enum UnusableModel {
    #[error("There is no model to do the task.")]
    NoExecutor,
    #[error("The {role} cannot be used. {problem}")]
    ForRole { role: String, problem: String },
}

/// Where a run's executor comes from.
pub enum ModelSource {
    /// The one that the settings name, or else one that is found. The search waits for `when`, if there is one.
    Find {
        when: Option<oneshot::Receiver<()>>,
    },
    Given(Arc<Model>),
    /// The run needs none.
    None,
}

/// The executor as the debugger sees it. It does not keep the model, or its server, alive.
#[derive(Clone, Default)]
pub struct LiveModel(Arc<Mutex<Weak<Model>>>);

impl LiveModel {
    pub fn get(&self) -> Option<Arc<Model>> {
        self.0.lock().upgrade()
    }
}

pub struct Models {
    settings: Arc<Settings>,
    recorder: Recorder,
    /// The role whose model takes this agent's steps.
    step_role: Role,
    search: Option<JoinHandle<Option<Model>>>,
    executor: Option<Arc<Model>>,
    /// The executor that the fallback stands in for.
    failed: Option<Arc<Model>>,
    /// Absent for a worker, whose model the user cannot change.
    switch: Option<Switch>,
    opened: OpenedModels,
    live: LiveModel,
}

impl Models {
    /// Any search for the executor starts in the background.
    pub fn start(settings: Arc<Settings>, recorder: Recorder, source: ModelSource, step_role: Role) -> Self {
        let (choices, chosen) = mpsc::unbounded_channel();
        let mut models = Self::empty(settings.clone(), recorder.clone(), step_role);
        match source {
            ModelSource::Find { when } => {
                models.search = Some(tokio::spawn(find(when, chosen, settings.clone(), recorder.clone())));
            }
            ModelSource::Given(model) => {
                announce(&model, false, &settings, &recorder);
                models.executor = Some(model);
            }
            ModelSource::None => {}
        }
        let search = models.search.as_ref().map(JoinHandle::abort_handle);
        models.switch = Some(Switch::start(settings, recorder, choices, search));
        models
    }

    /// A worker shares the models that its parent has opened.
    pub fn for_worker(&self, executor: Arc<Model>, recorder: Recorder) -> Self {
        let empty = Self::empty(self.settings.clone(), recorder, Role::Executor);
        Self { executor: Some(executor), opened: self.opened.clone(), ..empty }
    }

    fn empty(settings: Arc<Settings>, recorder: Recorder, step_role: Role) -> Self {
        Self {
            settings,
            recorder,
            step_role,
            search: None,
            executor: None,
            failed: None,
            switch: None,
            opened: OpenedModels::default(),
            live: LiveModel::default(),
        }
    }

    pub fn picker(&self) -> ModelPicker {
        self.switch.as_ref().map(Switch::picker).unwrap_or_default()
    }

    pub fn live(&self) -> LiveModel {
        self.live.clone()
    }

    /// A fallback takes a planner's place too.
    pub fn step_role(&self) -> Role {
        if self.failed.is_some() { Role::Executor } else { self.step_role }
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    pub async fn finish_search(&mut self) {
        if let Some(search) = &mut self.search {
            self.executor = search.await.ok().flatten().map(Arc::new);
            self.search = None;
        }
    }

    /// Whether the user has asked for another model that is not in use yet.
    pub fn is_switching(&self) -> bool {
        self.picker().is_switching()
    }

    /// Waits for any model that the user has asked for, and makes it the executor.
    pub async fn executor(&mut self) -> Result<Arc<Model>, UnusableModel> {
        while let Some(switch) = &mut self.switch
            && let Some(model) = switch.next_opened().await
        {
            let former = [self.executor.replace(Arc::new(model)), self.failed.take()];
            self.opened.former.extend(former.into_iter().flatten());
        }
        let executor = self.executor.clone().ok_or(UnusableModel::NoExecutor)?;
        *self.live.0.lock() = Arc::downgrade(&executor);
        Ok(executor)
    }

    pub fn is_executor(&self, model: &Arc<Model>) -> bool {
        self.executor.as_ref().is_some_and(|executor| Arc::ptr_eq(executor, model))
    }

    /// Hands the task to the fallback, and says whether there was one to take it.
    pub async fn fall_back(&mut self, failed: &Model, error: &ModelError) -> bool {
        let Some(name) = self.settings.model.fallback.as_ref().filter(|_| self.failed.is_none()) else { return false };
        let fallback = match self.opened.fallback.clone() {
            Some(fallback) => fallback,
            None => match setup::open(&self.settings, Some(name)).await {
                Ok(fallback) => self.opened.fallback.insert(Arc::new(fallback)).clone(),
                Err(problem) => {
                    self.recorder.notice(Level::Warning, format!("The fallback model cannot be used. {problem}"));
                    return false;
                }
            },
        };
        if fallback.name() == failed.name() {
            return false;
        }
        tracing::warn!(failed = failed.name(), fallback = fallback.name(), "falling back");
        self.recorder
            .notice(Level::Warning, format!("{error} The fallback, {}, takes over this task.", fallback.name()));
        announce(&fallback, true, &self.settings, &self.recorder);
        self.failed = self.executor.replace(fallback);
        true
    }

    /// Gives the model that failed another chance.
    pub fn end_fallback(&mut self) {
        if let Some(model) = self.failed.take() {
            if !self.is_switching() {
                self.recorder.emit(ready_event(&model, false));
            }
            self.executor = Some(model);
        }
    }

    pub fn call_for_step<'a>(&self, model: &'a Model, budget: &'a Budget) -> ModelCall<'a> {
        let kind = CallKind::Step(self.picker());
        ModelCall { callee: Callee::Chat(model), kind, recorder: self.recorder.clone(), budget }
    }

    pub fn call_in_role<'a>(&self, role: Role, callee: Callee<'a>, budget: &'a Budget) -> ModelCall<'a> {
        ModelCall { callee, kind: CallKind::InRole(role), recorder: self.recorder.in_role(role.name()), budget }
    }

    /// The background tasks are awaited, because dropping their models stops any server that we started.
    pub async fn close(self) {
        if let Some(search) = self.search {
            search.abort();
            drop(search.await);
        }
        if let Some(switch) = self.switch {
            switch.close().await;
        }
    }
}

async fn find(
    when: Option<oneshot::Receiver<()>>,
    choices: mpsc::UnboundedReceiver<ModelChoice>,
    settings: Arc<Settings>,
    recorder: Recorder,
) -> Option<Model> {
    if let Some(when) = when {
        when.await.ok()?;
    }
    if let Some(Err(problem)) = settings.model.fallback.as_ref().map(|name| setup::check(&settings, name)) {
        recorder.notice(Level::Warning, format!("The fallback model cannot be used. {problem}"));
    }
    let report = |state| recorder.emit(EventKind::SetupChanged { state });
    let model = Box::pin(setup::obtain(&settings, choices, report)).await?;
    announce(&model, false, &settings, &recorder);
    Some(model)
}

fn ready_event(model: &Model, fallback: bool) -> EventKind {
    EventKind::ModelReady { model: model.name().to_owned(), endpoint: Some(model.served_at()), fallback }
}

fn announce(model: &Model, fallback: bool, settings: &Settings, recorder: &Recorder) {
    recorder.emit(ready_event(model, fallback));
    caveats(Callee::Chat(model), settings).into_iter().for_each(|caveat| recorder.notice(Level::Warning, caveat));
}

/// What the user should know before relying on `callee`.
pub fn caveats(callee: Callee<'_>, settings: &Settings) -> Vec<String> {
    let mut caveats = match callee {
        Callee::Chat(model) => model.caveats().to_vec(),
        Callee::Service(service) => Vec::from_iter(service.caveat().map(str::to_owned)),
    };
    caveats.extend((!callee.is_priced()).then(|| cost::no_price_warning(settings, callee.name())));
    caveats
}
