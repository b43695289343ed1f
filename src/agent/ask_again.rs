//! Puts a stored prompt to a model again, with no browser. Every call is held against the caps and
//! billed: to the run that it is about if that is live here, or else to a journal of its own.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    cost_caps::{self, Cap},
    curl,
};
use crate::{
    config::Settings,
    model::{Model, Progress, Prompt, Service, setup},
    protocol::{Cost, EventKind, Message, Observation, Purpose, Reply, TOOLS, Tool, Usage, Usd},
    store::{
        cost,
        journal::{self, Recorder, StoredPrompt},
    },
};

/// How many calls may be under way together, and so by how many a cap can be overshot.
pub const AT_ONCE: usize = 4;

/// A front end's handle on the models. Its clones share one journal.
#[derive(Clone)]
pub struct Asker(Arc<Shared>);

struct Shared {
    settings: Settings,
    /// The run in this process and its model, which the run alone keeps alive.
    live: Mutex<Option<(Recorder, Weak<Model>)>>,
    own: OnceLock<Recorder>,
    opened: tokio::sync::Mutex<HashMap<Option<String>, Arc<Model>>>,
}

#[derive(Clone, Debug)]
pub struct Question {
    /// With none, the model that the settings name.
    pub model: Option<String>,
    pub prompt: StoredPrompt,
    /// The page that the last message shows, unless its text was edited.
    page: Option<Arc<Observation>>,
    pub tools: Vec<&'static Tool>,
}

impl Question {
    pub fn new(model: Option<String>, prompt: StoredPrompt, page: Option<Arc<Observation>>) -> Self {
        let shows = |page: &Arc<Observation>| matches!(prompt.messages.last(), Some(Message::User { text, .. }) if *text == super::prompt::page(page));
        Self { page: page.filter(shows), model, prompt, tools: TOOLS.iter().collect() }
    }
}

impl PartialEq for Question {
    fn eq(&self, other: &Self) -> bool {
        let same_tools = self.tools.iter().map(|tool| tool.name).eq(other.tools.iter().map(|tool| tool.name));
        same_tools && (&self.model, &self.prompt, &self.page) == (&other.model, &other.prompt, &other.page)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub reply: Result<Reply, String>,
    /// With any tries that failed on the way.
    pub cost: Cost,
    pub millis: u64,
}

/// Why no call was made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Settings(String),
    #[error("{0}")]
    Capped(String),
}

/// Calls that share the cost limit of one task, as the samples of one question or the cases of one check do.
pub struct Round {
    asker: Asker,
    run: Option<String>,
    purpose: Purpose,
    spent: Mutex<Cost>,
}

impl Asker {
    pub fn new(settings: &Settings) -> Self {
        let settings = settings.clone();
        Self(Arc::new(Shared { settings, live: Mutex::default(), own: OnceLock::new(), opened: Default::default() }))
    }

    pub(super) fn join(&self, recorder: &Recorder, model: Option<&Arc<Model>>) {
        *self.0.live.lock() =
            Some((recorder.in_role(journal::DEBUGGER), model.map(Arc::downgrade).unwrap_or_default()));
    }

    /// `run` is the one that the questions come from.
    pub fn round(&self, run: Option<String>, purpose: Purpose) -> Round {
        Round { asker: self.clone(), run, purpose, spent: Mutex::default() }
    }

    /// The full name of the model called `name`, once it is known that it may be asked.
    pub async fn prepare(&self, name: Option<&str>) -> Result<String, Refusal> {
        Ok(self.model(name).await?.name().to_owned())
    }

    /// `body`, which was made for the model called `name`, as a command that sends it again.
    pub async fn curl(&self, name: &str, body: &serde_json::Value) -> Result<String, String> {
        if let Some(service) = Service::named(&self.0.settings, name) {
            return Ok(curl::command(service?.curl_parts(), body));
        }
        let model = match self.model(Some(name)).await {
            Ok(model) => model,
            Err(_) => {
                let opened = setup::open(&curl::with_any_key(&self.0.settings, name), Some(name)).await;
                opened.map_err(|error| error.to_string())?.into()
            }
        };
        Ok(curl::command(model.curl_parts(), body))
    }

    async fn model(&self, name: Option<&str>) -> Result<Arc<Model>, Refusal> {
        if let Some(name) = name.filter(|name| Service::named(&self.0.settings, name).is_some()) {
            return Err(Refusal::Settings(format!("{name} takes no prompt. Name a chat model to ask in its place.")));
        }
        let live = self.0.live.lock().as_ref().and_then(|(_, model)| model.upgrade());
        let (mut opened, key) = (self.0.opened.lock().await, name.map(str::to_owned));
        if let Some(model) = live.filter(|model| Some(model.name()) == name).or_else(|| opened.get(&key).cloned()) {
            return Ok(model);
        }
        let model = setup::open(&self.0.settings, name).await.map_err(|error| Refusal::Settings(error.to_string()))?;
        Ok(opened.entry(key).or_insert(Arc::new(model)).clone())
    }
}

impl Round {
    pub async fn ask(&self, question: &Question) -> Result<Answer, Refusal> {
        let model = self.asker.model(question.model.as_deref()).await?;
        self.check_caps(&model).map_err(Refusal::Capped)?;
        // What the user typed into the prompt has passed no mask yet.
        let (secrets, mut messages) = (&self.asker.0.settings.browser.secrets, question.prompt.messages.clone());
        for message in &mut messages {
            if let Message::User { text, .. } = message {
                secrets.mask_in_place(text);
            }
        }
        let (tools, instructions) = (&question.tools, secrets.mask(&question.prompt.instructions));
        let prompt = Prompt { instructions: &instructions, tools, messages: &messages, page: question.page.as_deref() };

        let (since, mut cost, mut retries) = (Instant::now(), Cost::default(), 0);
        let reply = loop {
            let mut report = |progress| {
                if let Progress::Failed { usage, cost_usd, millis } = progress {
                    self.bill(&model, usage, cost_usd, millis);
                    cost.bill(usage, cost_usd);
                }
            };
            let error = match model.attempt(&model.request(&prompt), &mut report).await {
                Ok(reply) => break Ok(secrets.mask_all(reply)),
                Err(error) => error,
            };
            let wait = if error.is_adapted() { Some(Duration::ZERO) } else { error.wait(retries) };
            let Some(wait) = wait.filter(|_| self.check_caps(&model).is_ok()) else { break Err(error.to_string()) };
            tokio::time::sleep(wait).await;
            retries += 1;
        };
        let millis = since.elapsed().as_millis() as u64;
        if let Ok(reply) = &reply {
            self.bill(&model, reply.usage, reply.cost_usd, millis);
            cost.bill(reply.usage, reply.cost_usd);
        }
        Ok(Answer { reply, cost, millis })
    }

    fn spent(&self) -> Cost {
        *self.spent.lock()
    }

    fn check_caps(&self, model: &Model) -> Result<(), String> {
        if model.is_free() {
            return Ok(());
        }
        let settings = &self.asker.0.settings;
        match Cap::Task.refusal(settings.limits.max_cost, self.spent()) {
            Some(refusal) => Err(refusal),
            None => cost_caps::allow_outside_task(settings, &self.recorder()),
        }
    }

    fn bill(&self, model: &Model, usage: Usage, cost_usd: Option<Usd>, millis: u64) {
        self.spent.lock().bill(usage, cost_usd);
        let (model, purpose) = (model.name().to_owned(), self.purpose);
        self.recorder().emit(EventKind::CallBilled { model, purpose, usage, cost_usd, millis });
    }

    fn recorder(&self) -> Recorder {
        let Shared { settings, live, own, .. } = &*self.asker.0;
        let live = live.lock().as_ref().map(|(recorder, _)| recorder.clone());
        live.filter(|live| Some(live.run()) == self.run && !live.has_ended()).unwrap_or_else(|| {
            let begin = || {
                let recorder = Recorder::new(&settings.folders.data, None).in_role(journal::DEBUGGER);
                let (run, mode, limits) = (recorder.run(), settings.mode, settings.limits);
                recorder.emit(EventKind::RunStarted {
                    format: journal::FORMAT,
                    run,
                    mode,
                    url: None,
                    limits,
                    access: Default::default(),
                    models: None,
                });
                recorder
            };
            own.get_or_init(begin).clone()
        })
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(recorder) = self.own.get() {
            recorder.emit(EventKind::RunEnded);
            cost::keep_spending(&self.settings.folders, &recorder.run());
        }
    }
}
