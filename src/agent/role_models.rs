//! The models beside the executor: which one plays each role, and a call to one that is no step of its own.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use super::{Agent, Exit, ending::Halt, model_call::Callee, task::TaskState};
use crate::{
    config::Role,
    model::{Classifier, Model, ModelError, Request, Service, setup},
    protocol::{EventKind, Level, Phase, Purpose, Status},
    store::cost,
};

/// Writes a field's text for a tenth of the usual model's price.
const OPENAI_TYPIST: &str = "gpt-6-luna";

/// Each is opened when it is first needed, and kept for its connection.
#[derive(Clone, Default)]
pub struct RoleModels {
    models: BTreeMap<String, Arc<Model>>,
    services: BTreeMap<String, Arc<Service>>,
}

impl Agent {
    /// A role with no model of its own follows the `executor`, also when that is changed.
    pub(super) async fn model_for(&mut self, role: Role, executor: &Arc<Model>) -> Result<Arc<Model>, Halt> {
        let models = &self.settings.model;
        let own = models
            .for_role(role)
            .filter(|_| models.roles.contains_key(&role) || models.roles.contains_key(&Role::Executor));
        let usual = Some(OPENAI_TYPIST).filter(|_| role == Role::Typist && self.is_at_openai(executor));
        let name = own.or(usual).map(str::to_owned);
        self.model_called(role.name(), name.as_deref(), executor).await
    }

    /// With no `name`, the `executor`.
    pub(super) async fn model_called(
        &mut self,
        role: &str,
        name: Option<&str>,
        executor: &Arc<Model>,
    ) -> Result<Arc<Model>, Halt> {
        let Some(name) = name.filter(|&name| name != executor.name()).map(str::to_owned) else {
            return Ok(executor.clone());
        };
        if let Some(model) = self.role_models.models.get(&name) {
            return Ok(model.clone());
        }
        let opened = self.inbox.during(setup::open(&self.settings, Some(&name))).await?;
        let model = opened.map_err(|error| self.unusable(role, &error.to_string()))?;
        self.announce_model(role, model.name(), model.is_priced(), model.caveats().iter().map(String::as_str));
        Ok(self.role_models.models.entry(name).or_insert(Arc::new(model)).clone())
    }

    /// The one that is named, or else TypeSafe if it is set up, or else whatever serves the `executor`.
    pub(super) async fn classifier(&mut self, executor: &Arc<Model>) -> Result<Classifier, Halt> {
        let name = match self.settings.model.roles.get(&Role::Classifier) {
            Some(name) => name.clone(),
            None if self.settings.fast.typesafe.is_some() => "typesafe".into(),
            None if self.is_at_openai(executor) => "decisions".into(),
            None => return Ok(Classifier::Chat(executor.clone())),
        };
        if let Some(service) = self.role_models.services.get(&name) {
            return Ok(Classifier::Service(service.clone()));
        }
        let Some(service) = Service::named(&self.settings, &name) else {
            return Ok(Classifier::Chat(self.model_for(Role::Classifier, executor).await?));
        };
        let service = service.map_err(|problem| self.unusable(Role::Classifier.name(), &problem))?;
        self.announce_model(Role::Classifier.name(), service.name(), service.is_priced(), service.caveat().into_iter());
        Ok(Classifier::Service(self.role_models.services.entry(name).or_insert(Arc::new(service)).clone()))
    }

    /// Only then may a page go to another of OpenAI's models unasked.
    fn is_at_openai(&self, executor: &Model) -> bool {
        executor.is_at_openai() && self.settings.model.key.is_some()
    }

    fn announce_model<'a>(&self, role: &str, name: &str, is_priced: bool, caveats: impl Iterator<Item = &'a str>) {
        let recorder = self.recorder.in_role(role);
        recorder.notice(Level::Info, format!("The {role} is {name}."));
        caveats.for_each(|caveat| recorder.notice(Level::Warning, caveat));
        if !is_priced {
            recorder.notice(Level::Warning, cost::no_price_warning(&self.settings, name));
        }
    }

    fn unusable(&mut self, role: &str, problem: &str) -> Halt {
        self.exit = Exit::WrongSettings;
        Halt::end(Status::Error, format!("The {role} cannot be used. {problem}"))
    }

    /// Asks `model` within the caps, and gives the text of its reply. `request` is called again if the server
    /// refuses a part that can be left out.
    pub(super) async fn consult(
        &mut self,
        role: Role,
        model: &Model,
        request: impl Fn() -> Request,
        state: &mut TaskState,
    ) -> Result<Result<String, ModelError>, Halt> {
        let (recorder, callee) = (self.recorder.in_role(role.name()), Callee::InRole(role, model));
        let purpose = if role == Role::Typist { Purpose::Typing } else { Purpose::Validation };
        loop {
            let since = Instant::now();
            self.check_limits_for(callee, state).await?;
            state.asking += since.elapsed();
            let (request, model) = (request(), model.name().to_owned());
            let stored = recorder.request(&request.head, &request.messages);
            recorder.emit(EventKind::Consulted { model: model.clone(), request: stored });
            recorder.phase(Phase::Thinking);
            match self.call_with_retries(callee, &request, state).await? {
                Ok((reply, millis)) => {
                    let (usage, cost_usd) = (reply.usage, reply.cost_usd);
                    recorder.emit(EventKind::CallBilled { model, purpose, usage, cost_usd, millis });
                    state.spent.bill(usage, cost_usd);
                    recorder.emit(EventKind::ConsultReplied { text: reply.text.clone() });
                    return Ok(Ok(reply.text));
                }
                Err(error) if error.is_adapted() => recorder.notice(Level::Warning, error.to_string()),
                Err(error) => return Ok(Err(error)),
            }
        }
    }
}
