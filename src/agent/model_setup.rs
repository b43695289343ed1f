//! Which model the run uses, and the wait for one.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::{Agent, Exit, ending::Halt, inbox::UserInput};
use crate::{
    config::Settings,
    model::{Model, setup},
    protocol::{EventKind, Level, ModelChoice, Status},
    store::{cost, journal::Recorder},
};

pub async fn obtain(
    settings: Settings,
    choices: mpsc::UnboundedReceiver<ModelChoice>,
    recorder: Recorder,
) -> Option<Model> {
    if let Some(Err(problem)) = settings.model.fallback.as_ref().map(|name| setup::check(&settings, name)) {
        recorder.notice(Level::Warning, format!("The fallback model cannot be used. {problem}"));
    }
    let model = setup::obtain(&settings, choices, |state| recorder.emit(EventKind::SetupChanged { state })).await?;
    announce(&model, &settings, &recorder);
    Some(model)
}

pub fn announce(model: &Model, settings: &Settings, recorder: &Recorder) {
    announce_as(model, false, settings, recorder);
}

pub fn ready(model: &Model, fallback: bool) -> EventKind {
    EventKind::ModelReady { model: model.name().to_owned(), endpoint: Some(model.served_at()), fallback }
}

pub fn announce_as(model: &Model, fallback: bool, settings: &Settings, recorder: &Recorder) {
    recorder.emit(ready(model, fallback));
    model.caveats().iter().for_each(|caveat| recorder.notice(Level::Warning, caveat));
    if !model.is_priced() {
        recorder.notice(Level::Warning, cost::no_price_warning(settings, model.name()));
    }
}

impl Agent {
    /// While there is no model, the user may still drive.
    pub(super) async fn await_model(&mut self) -> Result<Arc<Model>, Halt> {
        while let Some(obtaining) = &mut self.obtaining {
            tokio::select! {
                biased;
                model = obtaining => (self.model, self.obtaining) = (model.ok().flatten().map(Arc::new), None),
                input = self.inbox.idle(&mut self.gate) => match input? {
                    UserInput::Say(text) => self.inbox.steer(text),
                    UserInput::Act(action) => self.run_users_action(action).await?,
                    UserInput::Window => self.open_window().await?,
                    UserInput::Pause => return Err(Halt::Pause),
                    UserInput::Resume | UserInput::Left => {}
                },
            }
        }
        self.take_switch().await?;
        let problem = match &self.model {
            Some(model) => return Ok(model.clone()),
            None => "There is no model to do the task.".into(),
        };
        self.exit = Exit::WrongSettings;
        Err(Halt::end(Status::Error, problem))
    }
}
