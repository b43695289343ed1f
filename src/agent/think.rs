//! The first half of a step: puts the prompt together, and asks the model.

use std::time::Instant;

use super::{Agent, Picture, brakes::Release, ending::Halt, fast::Voter, prompt, task::Tally};
use crate::{
    config::Role,
    gate::View,
    journal::Recorder,
    model::{Model, Prompt, Request},
    protocol::{EventKind, Jpeg, Phase, Reply, Unsent},
};

/// The last message of an agent that has no browser, in the page's place.
const NO_PAGE: &str = "(From the program, not the user: do your assignment now.)";

impl Agent {
    /// The reply to carry out: the model's, or one that the person chose in its place.
    pub(super) async fn think(&mut self, model: &Model, view: &View, tally: &mut Tally) -> Result<Reply, Halt> {
        self.think_with(model, None, view, tally).await
    }

    /// With a `voter`, its classifier is asked in the model's place.
    pub(super) async fn think_with(
        &mut self,
        model: &Model,
        mut voter: Option<&mut Voter>,
        view: &View,
        tally: &mut Tally,
    ) -> Result<Reply, Halt> {
        let picture = match std::mem::take(&mut self.picture) {
            _ if voter.is_some() => None,
            Picture::Taken(image) => Some(image),
            Picture::Refused => None,
            Picture::None if !self.settings.vision => None,
            Picture::None | Picture::Overtaken => self.screenshot().await?,
        };
        for news in self.gate.take_news() {
            self.history.remark("browser", &news);
        }
        if !self.common.is_worker() {
            self.asker.join(&self.recorder, self.model.as_ref());
        }

        let mut release = self.take_adopted(&view.page).map(Release::Adopt);
        let mut floor = Some(self.take_floor(tally).await?);
        let (next, cost) = (self.common.next_step(self.steps), self.common.spend(tally.spent).cost.priced);
        if let Some(reason) = self.inbox.brakes.before_call(next, &view.page, cost).filter(|_| release.is_none()) {
            self.gather(model, view, &picture);
            let (_, unsent) = self.asking(&voter).aside(|| self.compose(model, &mut voter, view, None, &picture));
            release = Some(self.stop(next, reason, Some(Box::new(unsent)), tally).await?);
            // Asking again, and other processes, may have spent the rest meanwhile.
            if let Some(Release::Continue(_)) = release {
                let since = Instant::now();
                self.keep_limits(tally).await?;
                tally.asking += since.elapsed();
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
            let request = self.begin_step(model, &mut voter, view, page, &picture);
            drop(floor.take());
            if let Some((from, reply)) = adopted {
                break self.adopt(from, reply, tally);
            }
            self.recorder.phase(Phase::Thinking);
            let reply = match &mut voter {
                Some(voter) => self.vote(voter, &request, &view.page, tally).await?,
                None => self.call(model, &request, tally).await?,
            };
            self.common.spend(tally.spent);
            let Some(reason) = self.inbox.brakes.after_reply(&reply) else { break reply };
            floor = Some(self.take_floor(tally).await?);
            match self.stop(self.steps, reason, None, tally).await? {
                Release::Continue(changes) => {
                    self.take_changes(changes);
                    break reply;
                }
                // Nothing of the first reply has run, so the history need not hold it.
                chosen @ Release::Adopt(_) => release = Some(chosen),
            }
        };
        self.inbox.brakes.current = Some((self.steps, view.page.clone()));
        self.gate.expire();
        Ok(reply)
    }

    /// Takes in what the person has written or saved since the last request.
    fn gather(&mut self, model: &Model, view: &View, picture: &Option<Jpeg>) {
        self.read_steering();
        self.prompter.refresh(&mut self.instructions, &self.recorder);
        self.make_room(model, &view.page, picture.clone());
    }

    /// The recorder of whoever is asked.
    fn asking(&self, voter: &Option<&mut Voter>) -> Recorder {
        voter.as_ref().map_or_else(|| self.recorder.clone(), |_| self.recorder.in_role(Role::Classifier.name()))
    }

    fn begin_step(
        &mut self,
        model: &Model,
        voter: &mut Option<&mut Voter>,
        view: &View,
        page: Option<String>,
        picture: &Option<Jpeg>,
    ) -> Request {
        let (sent, Unsent { model, request, prompt, parts, template }) =
            self.compose(model, voter, view, page, picture);
        self.steps = self.common.take_step(self.steps);
        let (step, prompt, template) = (self.steps, Some(prompt), Some(template));
        self.asking(voter).emit(EventKind::ModelRequested { step, model, request, prompt, parts, template });
        sent
    }

    /// Makes the request and stores it. `edited` stands in for the page's text.
    fn compose(
        &mut self,
        model: &Model,
        voter: &mut Option<&mut Voter>,
        view: &View,
        edited: Option<String>,
        picture: &Option<Jpeg>,
    ) -> (Request, Unsent) {
        // A classifier's step stores the model's prompt too, which is what a resumed or forked run goes on from.
        let (recorder, ballot) =
            (self.asking(voter), voter.as_mut().map(|voter| self.put_to(voter, &view.page, edited.as_deref())));
        let edited = edited.or_else(|| (!self.gate.has_browser()).then(|| NO_PAGE.into()));
        let page = edited.is_none().then_some(&*view.page);
        self.history.with_page(edited.unwrap_or_else(|| prompt::page(&view.page)), picture.clone(), |messages| {
            let prompt = Prompt { instructions: &self.instructions, tools: self.tools.list(), messages, page };
            let parts = ballot.as_ref().map_or_else(|| model.parts(&prompt), |(_, parts)| *parts);
            let request = ballot.map_or_else(|| model.request(&prompt), |(request, _)| request);
            let stored = Unsent {
                model: voter.as_ref().map_or(model.name(), |voter| voter.name()).to_owned(),
                request: recorder.request(&request.head, &request.messages),
                prompt: recorder.prompt(prompt.instructions, messages),
                parts,
                template: self.prompter.version_of(prompt.instructions),
            };
            (request, stored)
        })
    }
}
