//! The first half of a step: puts the prompt together, and asks the model.

use std::time::Instant;

use super::{Agent, Picture, breakpoints::Release, ending::Halt, fast::ClassifierStep, prompt, task::TaskState};
use crate::{
    config::Role,
    gate::View,
    model::{Model, Prompt, Request},
    protocol::{EventKind, Jpeg, Phase, Reply, Unsent},
    store::journal::Recorder,
};

/// The last message of an agent that has no browser, in the page's place.
const NO_PAGE: &str = "(From the program, not the user: do your assignment now.)";

impl Agent {
    /// The reply to carry out: the model's, or one that the user chose in its place.
    pub(super) async fn ask_model(&mut self, model: &Model, view: &View, state: &mut TaskState) -> Result<Reply, Halt> {
        self.ask_model_or_classifier(model, None, view, state).await
    }

    /// With a `classifier_step`, its classifier is asked in the model's place.
    pub(super) async fn ask_model_or_classifier(
        &mut self,
        model: &Model,
        mut classifier_step: Option<&mut ClassifierStep>,
        view: &View,
        state: &mut TaskState,
    ) -> Result<Reply, Halt> {
        let picture = match std::mem::take(&mut self.picture) {
            _ if classifier_step.is_some() => None,
            Picture::Taken(image) => Some(image),
            Picture::Refused => None,
            Picture::None if !self.settings.vision => None,
            Picture::None | Picture::Overtaken => self.screenshot().await?,
        };
        for news in self.gate.take_news() {
            self.conversation.remark("browser", &news);
        }
        if !self.shared.is_worker() {
            self.asker.join(&self.recorder, self.model.as_ref());
        }

        let mut release = self.take_adopted(&view.page).map(Release::Adopt);
        let mut breakpoint_lock = Some(self.lock_breakpoints(state).await?);
        let (next, cost) = (self.shared.next_step(self.steps), self.shared.spend(state.spent).cost.priced);
        if let Some(reason) = self.inbox.breaks.before_call(next, &view.page, cost).filter(|_| release.is_none()) {
            self.gather(model, view, &picture);
            let (_, unsent) =
                self.asking(&classifier_step).aside(|| self.compose(model, &mut classifier_step, view, None, &picture));
            release = Some(self.stop(next, reason, Some(Box::new(unsent)), state).await?);
            // Asking again, and other processes, may have spent the rest meanwhile.
            if let Some(Release::Continue(_)) = release {
                let since = Instant::now();
                self.check_limits(state).await?;
                state.asking += since.elapsed();
            }
        }
        let reply = loop {
            let (changes, adopted) = match release {
                Some(Release::Adopt(adopted)) => (adopted.changes, Some((adopted.from, adopted.reply))),
                Some(Release::Continue(changes)) => (changes, None),
                None => Default::default(),
            };
            self.gather(model, view, &picture);
            let page = self.take_changes(changes);
            let request = self.begin_step(model, &mut classifier_step, view, page, &picture);
            drop(breakpoint_lock.take());
            if let Some((from, reply)) = adopted {
                break self.adopt(from, reply, state);
            }
            self.recorder.phase(Phase::Thinking);
            let reply = match &mut classifier_step {
                Some(classifier_step) => self.ask_classifier(classifier_step, &request, &view.page, state).await?,
                None => self.call(model, &request, state).await?,
            };
            self.shared.spend(state.spent);
            let Some(reason) = self.inbox.breaks.after_reply(&reply) else { break reply };
            breakpoint_lock = Some(self.lock_breakpoints(state).await?);
            match self.stop(self.steps, reason, None, state).await? {
                Release::Continue(changes) => {
                    self.take_changes(changes);
                    break reply;
                }
                // Nothing of the first reply has run, so the history need not hold it.
                chosen @ Release::Adopt(_) => release = Some(chosen),
            }
        };
        self.inbox.breaks.current = Some((self.steps, view.page.clone()));
        self.gate.expire();
        Ok(reply)
    }

    /// Takes in what the user has written or saved since the last request.
    fn gather(&mut self, model: &Model, view: &View, picture: &Option<Jpeg>) {
        self.read_steering();
        self.prompter.refresh(&mut self.instructions, &self.recorder);
        self.compact_if_needed(model, &view.page, picture.clone());
    }

    /// The recorder in the role of the model or the classifier that is asked.
    fn asking(&self, classifier_step: &Option<&mut ClassifierStep>) -> Recorder {
        classifier_step
            .as_ref()
            .map_or_else(|| self.recorder.clone(), |_| self.recorder.in_role(Role::Classifier.name()))
    }

    fn begin_step(
        &mut self,
        model: &Model,
        classifier_step: &mut Option<&mut ClassifierStep>,
        view: &View,
        page: Option<String>,
        picture: &Option<Jpeg>,
    ) -> Request {
        let (sent, Unsent { model, request, prompt, parts, template }) =
            self.compose(model, classifier_step, view, page, picture);
        self.steps = self.shared.take_step(self.steps);
        let (step, prompt, template) = (self.steps, Some(prompt), Some(template));
        self.asking(classifier_step).emit(EventKind::ModelRequested { step, model, request, prompt, parts, template });
        sent
    }

    /// Makes the request and stores it. `edited` stands in for the page's text.
    fn compose(
        &mut self,
        model: &Model,
        classifier_step: &mut Option<&mut ClassifierStep>,
        view: &View,
        edited: Option<String>,
        picture: &Option<Jpeg>,
    ) -> (Request, Unsent) {
        // A classifier's step stores the model's prompt too, which is what a resumed or forked run goes on from.
        let (recorder, asked) = (
            self.asking(classifier_step),
            classifier_step
                .as_mut()
                .map(|classifier_step| self.classifier_request(classifier_step, &view.page, edited.as_deref())),
        );
        let edited = edited.or_else(|| (!self.gate.has_browser()).then(|| NO_PAGE.into()));
        let page = edited.is_none().then_some(&*view.page);
        self.conversation.with_page(edited.unwrap_or_else(|| prompt::page(&view.page)), picture.clone(), |messages| {
            let prompt = Prompt { instructions: &self.instructions, tools: self.tools.list(), messages, page };
            let parts = asked.as_ref().map_or_else(|| model.parts(&prompt), |(_, parts)| *parts);
            let request = asked.map_or_else(|| model.request(&prompt), |(request, _)| request);
            let stored = Unsent {
                model: classifier_step
                    .as_ref()
                    .map_or(model.name(), |classifier_step| classifier_step.name())
                    .to_owned(),
                request: recorder.request(&request.head, &request.messages),
                prompt: recorder.prompt(prompt.instructions, messages),
                parts,
                template: self.prompter.version_of(prompt.instructions),
            };
            (request, stored)
        })
    }
}
