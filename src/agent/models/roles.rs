//! Which model plays each role beside the executor.

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use super::{CallKind, Callee, ModelCall, Models, UnusableModel, caveats};
use crate::{
    agent::budget::Budget,
    config::Role,
    model::{Classifier, Model, Service, setup},
    protocol::Level,
};

/// Writes a field's text for a tenth of the usual model's price.
const OPENAI_TYPIST: &str = "gpt-6-luna";

/// What the journal and cost reports call the asker of a script's questions.
const SCRIPT: &str = "script";

/// Each is opened when it is first needed, and kept for its connection.
#[derive(Clone, Default)]
pub struct OpenedModels {
    by_name: BTreeMap<String, Arc<Model>>,
    services: BTreeMap<String, Arc<Service>>,
    pub fallback: Option<Arc<Model>>,
    /// For a script's `ask`, while there is no executor.
    for_script: Option<Arc<Model>>,
    /// Earlier executors. One may have started the server that a later one uses.
    pub former: Vec<Arc<Model>>,
}

impl Models {
    pub async fn for_role(&mut self, role: Role, executor: &Arc<Model>) -> Result<Arc<Model>, UnusableModel> {
        if role == Role::Executor {
            return Ok(executor.clone());
        }
        let models = &self.settings.model;
        let is_named = models.roles.contains_key(&role) || models.roles.contains_key(&Role::Executor);
        let default = Some(OPENAI_TYPIST).filter(|_| role == Role::Typist && self.may_use_openai(executor));
        let name = models.for_role(role).filter(|_| is_named).or(default).map(str::to_owned);
        self.named(role.name(), name.as_deref(), executor).await
    }

    /// The executor. A script outside a task may run before there is one, and then gets the model that the settings name.
    pub async fn for_script(&mut self) -> Result<Arc<Model>, UnusableModel> {
        if self.search.as_ref().is_some_and(|search| search.is_finished()) {
            self.finish_search().await;
        }
        if let Some(model) = self.executor().await.ok().or_else(|| self.opened.for_script.clone()) {
            return Ok(model);
        }
        let opening = Box::pin(setup::open(&self.settings, self.settings.model.for_role(Role::Executor)));
        let model = opening.await.map_err(|error| unusable("model for `ask`", error))?;
        self.announce_role("model for `ask`", Callee::Chat(&model));
        Ok(self.opened.for_script.insert(Arc::new(model)).clone())
    }

    pub fn call_for_script<'a>(&self, model: &'a Model, budget: &'a Budget) -> ModelCall<'a> {
        ModelCall {
            callee: Callee::Chat(model),
            kind: CallKind::Script,
            recorder: self.recorder.in_role(SCRIPT),
            budget,
        }
    }

    /// With no `name`, the `executor`.
    pub async fn named(
        &mut self,
        role: &str,
        name: Option<&str>,
        executor: &Arc<Model>,
    ) -> Result<Arc<Model>, UnusableModel> {
        let Some(name) = name.filter(|&name| name != executor.name()) else { return Ok(executor.clone()) };
        if let Some(model) = self.opened.by_name.get(name) {
            return Ok(model.clone());
        }
        let model = Box::pin(setup::open(&self.settings, Some(name))).await.map_err(|error| unusable(role, error))?;
        self.announce_role(role, Callee::Chat(&model));
        Ok(self.opened.by_name.entry(name.into()).or_insert(Arc::new(model)).clone())
    }

    /// The one that is named, or else TypeSafe if it is set up, or else whatever serves the `executor`.
    pub async fn classifier(&mut self, executor: &Arc<Model>) -> Result<Classifier, UnusableModel> {
        let name = match self.settings.model.roles.get(&Role::Classifier) {
            Some(name) => name.clone(),
            None if self.settings.fast.typesafe.is_some() => "typesafe".into(),
            None if self.may_use_openai(executor) => "decisions".into(),
            None => return Ok(Classifier::Chat(executor.clone())),
        };
        if let Some(service) = self.opened.services.get(&name) {
            return Ok(Classifier::Service(service.clone()));
        }
        let Some(service) = Service::named(&self.settings, &name) else {
            return Ok(Classifier::Chat(self.for_role(Role::Classifier, executor).await?));
        };
        let service = service.map_err(|problem| unusable(Role::Classifier.name(), problem))?;
        self.announce_role(Role::Classifier.name(), Callee::Service(&service));
        Ok(Classifier::Service(self.opened.services.entry(name).or_insert(Arc::new(service)).clone()))
    }

    /// A page may go unasked to another of OpenAI's models only if the executor already sends it to OpenAI.
    fn may_use_openai(&self, executor: &Model) -> bool {
        executor.is_at_openai() && self.settings.model.key.is_some()
    }

    fn announce_role(&self, role: &str, callee: Callee<'_>) {
        let recorder = self.recorder.in_role(role);
        recorder.notice(Level::Info, format!("The {role} is {}.", callee.name()));
        caveats(callee, &self.settings).into_iter().for_each(|caveat| recorder.notice(Level::Warning, caveat));
    }
}

fn unusable(role: &str, problem: impl Display) -> UnusableModel {
    UnusableModel::ForRole { role: role.into(), problem: problem.to_string() }
}
