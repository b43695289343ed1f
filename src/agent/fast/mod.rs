//! The fast agent: the policy by which a classifier takes a step of the one loop, in the model's place.

mod questions;
mod targets;
#[cfg(test)]
mod tests;
mod typist;

use std::sync::Arc;

use self::{
    questions::{Count, Questions, Situation},
    targets::{Move, Operation},
};
use super::{
    Agent,
    ending::{Ending, Halt},
    model_call::Callee,
    task::TaskState,
};
use crate::{
    config::{AgentKind, Role, Unsure},
    gate::{Ranking, View},
    model::{Capacity, Classifier, Model, Reader, Request, labelled, untagged},
    protocol::{
        Action, Author, Call, CallResult, Candidate, Element, EventKind, Level, Message, Observation, PromptParts,
        Reply, ToolName, plain, shorten,
    },
};

/// One for each digit that picks.
const CANDIDATES: usize = 5;
const RECENT: usize = 8;
/// Characters of one of the recent steps.
const RECENT_WIDTH: usize = 240;
/// A service that still finds the request too long is sent half as much, down to this many tokens.
const LEAST_TOKENS: u64 = 3_000;
/// What these bring is of use only to the model that called them, so it keeps the next step too.
const INQUIRIES: [&str; 5] = ["look", "read", "find", "search", "ask_user"];

/// The fast agent's record of one task.
#[derive(Default)]
pub struct FastState {
    /// The next step is the full model's.
    handed_over: bool,
    /// What was rejected, failed or sent back on one document. It is not offered again until something else has worked.
    excluded: (u32, Vec<Move>),
    first_document: Option<u32>,
    /// How often a request has been too long.
    halvings: u32,
}

/// The classifier of one step, with what it was asked and what it answered.
pub struct ClassifierStep {
    classifier: Classifier,
    capacity: Capacity,
    start_url: Option<String>,
    targets: Vec<targets::Target>,
    asked: Option<Questions>,
    /// With the step that it belongs to, since the user may adopt another answer.
    count: Option<(u32, Count)>,
}

impl ClassifierStep {
    pub fn name(&self) -> &str {
        self.classifier.name()
    }
}

impl Agent {
    /// Whether the classifier takes the next step, and not the model.
    pub(super) fn is_classifiers_turn(&self, state: &TaskState) -> bool {
        self.settings.agent == AgentKind::Fast && !state.fast.handed_over
    }

    pub(super) async fn step_fast(
        &mut self,
        model: &Arc<Model>,
        view: &View,
        state: &mut TaskState,
    ) -> Result<Option<Ending>, Halt> {
        let mut classifier_step = self.classifier_step(model, view, state).await?;
        let reply = self.ask_model_or_classifier(model, Some(&mut classifier_step), view, state).await?;
        state.unusable += 1;
        let Some((_, count)) = classifier_step.count.filter(|(step, _)| *step == self.steps) else {
            return self.perform_reply(reply, view, state).await;
        };
        let doubt = self.doubt(&count, &view.page);
        match (count.moves.first(), doubt) {
            (Some((first, _)), _) if first.operation == Operation::Done && self.settings.schema.is_some() => {
                self.hand_over("The classifier is done, and the answer must fit a schema", model, state);
            }
            (None, doubt) => self.hand_over(&doubt.unwrap_or_default(), model, state),
            (Some(_), Some(doubt)) if reply.calls.is_empty() => self.hand_over(&doubt, model, state),
            (Some((first, _)), Some(doubt)) if first.ends_task() => {
                let question = format!("{doubt}. Say yes to end the task so, or else say how it should go on.");
                match self.ask(question, state).await? {
                    Some(answer) if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") => {
                        return self.perform_move(&count.moves[..1], None, model, view, state).await;
                    }
                    Some(answer) => {
                        self.conversation.say(Author::User, &answer);
                        state.fast.exclude(&view.page, first);
                    }
                    None => self.hand_over(&doubt, model, state),
                }
            }
            (Some(_), doubt) => return self.perform_move(&count.moves, doubt, model, view, state).await,
        }
        Ok(None)
    }

    async fn classifier_step(
        &mut self,
        model: &Arc<Model>,
        view: &View,
        state: &mut TaskState,
    ) -> Result<ClassifierStep, Halt> {
        let classifier = self.classifier(model).await?;
        // A typist that cannot be had is better known before the first action.
        self.model_for(Role::Typist, model).await?;
        // The limits were kept for the executor, which is past any cap if it is free.
        if model.is_free() {
            self.check_limits_for(Callee::from(&classifier), state).await?;
        }
        let (start_url, fast) = (self.start_page(view, state), &mut state.fast);
        let can_go_back = *fast.first_document.get_or_insert(view.page.document) != view.page.document
            || start_url.as_ref().is_some_and(|start| *start != view.page.url && self.steps > 0);
        if !self.inbox.steering.is_empty() {
            fast.excluded.1.clear();
        }
        let mut targets = targets::of(&view.page, can_go_back);
        let (document, excluded) = &fast.excluded;
        targets.retain(|target| *document != view.page.document || !excluded.contains(&target.step));
        let usual = classifier.capacity();
        let capacity = Capacity { tokens: usual.tokens >> fast.halvings, ..usual };
        Ok(ClassifierStep { classifier, capacity, start_url, targets, asked: None, count: None })
    }

    /// The step's request. `edited` stands in for the page's text.
    pub(super) fn classifier_request(
        &self,
        classifier_step: &mut ClassifierStep,
        page: &Observation,
        edited: Option<&str>,
    ) -> (Request, PromptParts) {
        let (mut text, mut recent) = (edited.map_or_else(|| page.text(), str::to_owned), self.recent_steps());
        if classifier_step.capacity.reader == Reader::SmallChat {
            (text, recent) = (labelled(&text, page), untagged(&recent));
        }
        let start_url = classifier_step.start_url.as_ref().map(|url| self.recorder.secrets().mask(url).into_owned());
        let situation = Situation { goal: self.conversation.brief(), start_url, recent, page: text };
        let asked = classifier_step.asked.insert(Questions::new(
            situation,
            classifier_step.targets.clone(),
            classifier_step.capacity,
        ));
        (classifier_step.classifier.request(&asked.poll), asked.parts(classifier_step.capacity.reader))
    }

    /// Sends that request. The reply holds the chosen move as its one call, or none if the model is to choose.
    pub(super) async fn ask_classifier(
        &mut self,
        classifier_step: &mut ClassifierStep,
        request: &Request,
        page: &Observation,
        state: &mut TaskState,
    ) -> Result<Reply, Halt> {
        let recorder = self.recorder.in_role(Role::Classifier.name());
        let (mut reply, millis) =
            match self.call_with_retries(Callee::from(&classifier_step.classifier), request, state).await? {
                Ok(replied) => replied,
                Err(error) if error.is_too_long() && classifier_step.capacity.tokens / 2 >= LEAST_TOKENS => {
                    state.fast.halvings += 1;
                    recorder.notice(Level::Warning, format!("{error} Trying again with less of the page."));
                    return Err(Halt::Again);
                }
                Err(error) => {
                    return Err(match &classifier_step.classifier {
                        Classifier::Chat(model) if self.model.as_ref().is_some_and(|own| Arc::ptr_eq(own, model)) => {
                            self.recover_from(model, error).await?
                        }
                        _ if error.is_adapted() => {
                            recorder.notice(Level::Warning, error.to_string());
                            Halt::Again
                        }
                        _ => self.halt_for(error.to_string()),
                    });
                }
            };
        let asked = classifier_step.asked.take();
        let count = asked.map(|it| it.count(&classifier_step.classifier.answers(&it.poll, &reply))).unwrap_or_default();
        let asks_person = self.settings.fast.unsure == Unsure::Person && self.inbox.attended;
        let chosen = count.moves.first().filter(|_| asks_person || self.doubt(&count, page).is_none());
        // Its raw items are kept for the journal, and with no origin they go back to no model.
        (reply.text, reply.origin) = Default::default();
        (reply.calls, reply.truncated) =
            (Vec::from_iter(chosen.map(|(step, _)| self.call_of(&step.action(page), 0))), false);
        recorder.emit(EventKind::ModelReplied { step: self.steps, reply: reply.clone(), millis });
        state.spent.add(&reply);
        classifier_step.count = Some((self.steps, count));
        Ok(reply)
    }

    /// Why the first move should not simply be made, if it should not.
    fn doubt(&self, count: &Count, page: &Observation) -> Option<String> {
        match (count.moves.first(), count.confidence) {
            (None, _) => Some("The classifier chose nothing that can be done".into()),
            (Some((step, _)), Some(confidence)) if confidence < self.settings.fast.threshold => {
                Some(format!("The classifier is only {:.0}% sure of {}", confidence * 100.0, summary(step, None, page)))
            }
            _ => None,
        }
    }

    fn hand_over(&self, why: &str, model: &Model, state: &mut TaskState) {
        state.fast.handed_over = true;
        state.unusable -= 1;
        self.recorder.notice(Level::Info, format!("{why}, so {} takes the step.", model.name()));
    }

    /// Makes the first of `moves`, or the one that the user picks in its place.
    async fn perform_move(
        &mut self,
        moves: &[(Move, Option<f64>)],
        mut doubt: Option<String>,
        model: &Arc<Model>,
        view: &View,
        state: &mut TaskState,
    ) -> Result<Option<Ending>, Halt> {
        let mut moves: Vec<_> = moves.iter().take(CANDIDATES).collect();
        for round in 0.. {
            let (step, _) = moves[0];
            let action = match self.complete_action(step, model, &view.page, state).await? {
                Ok(action) => action,
                Err(why) => {
                    state.unusable = state.unusable.max(1);
                    self.hand_over(&why, model, state);
                    break;
                }
            };
            if !step.ends_task() {
                let candidates = moves.iter().enumerate().map(|(place, (step, probability))| {
                    let is_whole = step.unwritten().is_none() && !step.ends_task();
                    let action =
                        if place == 0 { Some(action.clone()) } else { is_whole.then(|| step.action(&view.page)) };
                    Candidate { summary: summary(step, action.as_ref(), &view.page), probability: *probability, action }
                });
                self.gate.rank(Ranking { candidates: candidates.collect(), doubt: doubt.take() });
            }
            let reply = Reply { calls: vec![self.call_of(&action, round)], ..Reply::default() };
            if let Some(ending) = self.perform_reply(reply, view, state).await? {
                return Ok(Some(ending));
            }
            match self.gate.take_pick().filter(|&place| place < moves.len()) {
                Some(place) => moves[..=place].rotate_right(1),
                None => {
                    state.fast.learn(step, &view.page, self.conversation.last_result());
                    break;
                }
            }
        }
        Ok(None)
    }

    fn call_of(&self, action: &Action, round: u32) -> Call {
        // Some providers want nine letters or digits.
        let id = format!("f{:05}{round:03}", self.steps);
        Call { id, name: action.tool.to_string(), arguments: serde_json::json!(action.args).to_string() }
    }

    /// The last things that happened in this task, whoever did them, one to a line.
    fn recent_steps(&self) -> String {
        let messages = self.conversation.of_task();
        let calls = messages
            .iter()
            .rev()
            .flat_map(|said| if let Message::Assistant(reply) = said { &*reply.calls } else { &[] });
        let line = |message: &Message| match message {
            Message::Assistant(_) => None,
            Message::User { text, .. } => Some(shorten(text, 2 * RECENT_WIDTH).replace('\n', " ")),
            Message::Outcome { call, text, result } => {
                let call = calls.clone().find(|known| known.id == *call).filter(|call| call.name != "done");
                let action =
                    call.and_then(|call| Action::new(&call.name, &serde_json::from_str(&call.arguments).ok()?).ok());
                // An outcome names its element, but not what was typed or pressed, nor anything that never ran.
                let is_unsaid =
                    |action: &Action| matches!(&action.tool, ToolName::Type | ToolName::Press) || !result.ran();
                let named = action.filter(|action| is_unsaid(action) && *result != CallResult::Edited);
                let named = named.map(|action| format!("{}: ", shorten(&action.line(), RECENT_WIDTH / 2)));
                Some(shorten(&(named.unwrap_or_default() + text), RECENT_WIDTH).replace('\n', " "))
            }
        };
        let mut lines: Vec<_> = messages.iter().rev().filter_map(line).take(RECENT).collect();
        lines.reverse();
        if lines.is_empty() { "None yet.".into() } else { lines.join("\n") }
    }
}

impl FastState {
    /// The model has taken a step that it was handed.
    pub fn after_model(&mut self, reply: &Reply) {
        self.handed_over &= reply.calls.iter().any(|call| INQUIRIES.contains(&call.name.as_str()));
        self.excluded.1.clear();
    }

    /// A classifier that is asked the same thing gives the same answer, so what did not work is taken out of the options.
    fn learn(&mut self, step: &Move, page: &Observation, result: Option<CallResult>) {
        match result {
            None | Some(CallResult::Done | CallResult::Edited) => self.excluded.1.clear(),
            Some(CallResult::Rejected) => self.exclude(page, step),
            // It may have been only the text that was wrong.
            Some(_) if step.unwritten().is_some() => {}
            Some(_) => self.exclude(page, step),
        }
    }

    fn exclude(&mut self, page: &Observation, step: &Move) {
        if self.excluded.0 != page.document {
            self.excluded = (page.document, Vec::new());
        }
        // These stay, so that there are always two operations to choose from.
        if !matches!(step.operation, Operation::Wait | Operation::Dismiss | Operation::Blocked) {
            self.excluded.1.push(step.clone());
        }
    }
}

/// One line for a person, which tells the move from its rivals.
fn summary(step: &Move, written: Option<&Action>, page: &Observation) -> String {
    let line = match (step.operation, written) {
        (Operation::Done, _) => return "done".into(),
        (Operation::Blocked, _) => return "blocked".into(),
        (_, Some(action)) => action.describe(Some(page)),
        (_, None) => step.action(page).describe(Some(page)) + step.unwritten().map_or("", |_| " …"),
    };
    let element = step.tag.and_then(|tag| page.element(tag));
    let has_namesake = |own: &&Element| page.elements.iter().any(|it| it.label == own.label && it.tag != own.tag);
    match element.filter(has_namesake).map(targets::place).filter(|place| !place.is_empty()) {
        Some(place) => format!("{line} in \"{}\"", shorten(&place, 44)),
        None => line,
    }
}

/// What a fast task ends with, since a classifier writes no answer.
pub fn final_page(page: &Observation) -> String {
    let (title, url) = (plain(&shorten(&page.title, 100)), plain(&shorten(&page.url, 300)));
    format!("The final page:\n\n{}\n\n{}", format!("{title}\n{url}").trim_start(), untagged(&page.body()))
}
