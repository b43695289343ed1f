//! Changes the run's model: because the user asks, or because it failed and there is a fallback.

use std::sync::Arc;

use tokio::{
    sync::mpsc,
    task::{AbortHandle, JoinHandle},
};

use super::{
    Agent,
    ending::Halt,
    model_setup::{announce, announce_as, ready},
};
use crate::{
    config::Settings,
    model::{Model, setup},
    protocol::Level,
    store::journal::Recorder,
};

/// Takes the names that the user asks for. They are opened in turn in the background, so that whatever the
/// agent waits for goes on.
pub struct Switcher {
    names: mpsc::UnboundedSender<String>,
    /// How many of them the agent has yet to hear the end of.
    pending: usize,
}

/// The models that are not in use.
pub struct SpareModels {
    opener: JoinHandle<()>,
    /// One for each name, and `None` where it could not be opened.
    opened: mpsc::UnboundedReceiver<Option<Model>>,
    /// The one that the fallback stands in for.
    failed: Option<Arc<Model>>,
    fallback: Option<Arc<Model>>,
    /// Kept, since one may have started the server that a later one uses.
    former: Vec<Arc<Model>>,
}

/// `search` is that for a first model, which a named one ends.
pub fn start(settings: &Settings, recorder: &Recorder, search: Option<AbortHandle>) -> (Switcher, SpareModels) {
    let ((names, mut wanted), (done, opened)) = (mpsc::unbounded_channel::<String>(), mpsc::unbounded_channel());
    let (settings, recorder) = (settings.clone(), recorder.clone());
    let opener = tokio::spawn(async move {
        while let Some(name) = wanted.recv().await {
            let model = open(&settings, &name).await;
            match &model {
                Ok(model) => {
                    search.iter().for_each(AbortHandle::abort);
                    announce(model, &settings, &recorder);
                    recorder.notice(Level::Info, format!("The model is {} from the next step on.", model.name()));
                }
                Err(problem) => recorder.notice(Level::Warning, format!("The model was not changed. {problem}")),
            }
            _ = done.send(model.ok());
        }
    });
    (Switcher { names, pending: 0 }, SpareModels { opener, opened, failed: None, fallback: None, former: Vec::new() })
}

impl Switcher {
    pub fn switch(&mut self, name: String) {
        self.pending += usize::from(self.names.send(name).is_ok());
    }

    pub fn is_pending(&self) -> bool {
        self.pending > 0
    }
}

impl SpareModels {
    pub fn has_fallen_back(&self) -> bool {
        self.failed.is_some()
    }

    /// Awaited, because dropping a model stops a server that we started.
    pub async fn close(self) {
        self.opener.abort();
        drop(self.opener.await);
    }
}

async fn open(settings: &Settings, name: &str) -> Result<Model, String> {
    setup::open(settings, Some(name)).await.map_err(|error| error.to_string())
}

impl Agent {
    /// Takes up the model that the user last asked for, once it is open.
    pub(super) async fn take_switch(&mut self) -> Result<(), Halt> {
        while self.inbox.switcher.is_pending() {
            let opened = self.inbox.during(self.spare_models.opened.recv()).await?;
            self.inbox.switcher.pending -= 1;
            if let Some(model) = opened.flatten() {
                let former = [self.model.replace(Arc::new(model)), self.spare_models.failed.take()];
                self.spare_models.former.extend(former.into_iter().flatten());
            }
        }
        Ok(())
    }

    /// Hands the task to the fallback, and says whether there was one to take it.
    pub(super) async fn fall_back(&mut self, failed: &Model, problem: &str) -> Result<bool, Halt> {
        let Some(name) = self.settings.model.fallback.as_ref().filter(|_| self.spare_models.failed.is_none()) else {
            return Ok(false);
        };
        let fallback = match self.spare_models.fallback.clone() {
            Some(fallback) => fallback,
            None => match self.inbox.during(open(&self.settings, name)).await? {
                Ok(fallback) => self.spare_models.fallback.insert(Arc::new(fallback)).clone(),
                Err(problem) => {
                    self.recorder.notice(Level::Warning, format!("The fallback model cannot be used. {problem}"));
                    return Ok(false);
                }
            },
        };
        if fallback.name() == failed.name() {
            return Ok(false);
        }
        let text = format!("{problem} The fallback, {}, takes over this task.", fallback.name());
        self.recorder.notice(Level::Warning, text);
        announce_as(&fallback, true, &self.settings, &self.recorder);
        self.spare_models.failed = self.model.replace(fallback);
        Ok(true)
    }

    /// Gives the model that failed another chance.
    pub(super) fn end_fallback(&mut self) {
        if let Some(model) = self.spare_models.failed.take() {
            if !self.inbox.switcher.is_pending() {
                self.recorder.emit(ready(&model, false));
            }
            self.model = Some(model);
        }
    }
}
