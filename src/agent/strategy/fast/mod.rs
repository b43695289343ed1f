//! The fast agent: a classifier chooses each move, a typist writes any text, and the full model takes the steps that
//! the classifier is unsure of.

mod classifier_step;
mod questions;
mod targets;
#[cfg(test)]
mod tests;
mod typist;

use std::sync::Arc;

use async_trait::async_trait;

use self::{
    classifier_step::ClassifierStep,
    questions::RankedMoves,
    targets::{Move, Operation},
};
use super::Strategy;
use crate::{
    agent::{Agent, Ending, Halt, ask_model, budget::Expense, final_answer::output_format},
    config::Role,
    files::FileFormat,
    gate::{Ranking, View},
    model::{Classifier, Model, untagged},
    protocol::{
        Action, Call, CallResult, Candidate, Element, Level, Observation, Reply, Status, ToolName, plain, shorten,
    },
};

/// One for each digit key that picks a candidate.
const MAX_CANDIDATES: usize = 5;

#[derive(Default)]
pub struct Fast {
    /// The next step is the full model's.
    handed_over: bool,
    /// Moves that were rejected, failed or sent back on `excluded_on`. None is offered until something else has worked.
    excluded: Vec<Move>,
    excluded_on: u32,
    first_document: Option<u32>,
    /// How often the classifier's request has been too long.
    halvings: u32,
    /// This step's moves with their probabilities, the proposed one first.
    candidates: Vec<(Move, Option<f64>)>,
    /// How many of them have been proposed in this step.
    proposed: u32,
}

#[async_trait]
impl Strategy for Fast {
    fn begin_task(&mut self, _text: &str) {
        *self = Self::default();
    }

    async fn next(&mut self, agent: &mut Agent, model: &Arc<Model>, view: &View) -> Result<Option<Reply>, Halt> {
        self.candidates.clear();
        self.proposed = 0;
        if self.handed_over {
            return self.ask_full_model(agent, model, view).await.map(Some);
        }
        let mut classifier = self.prepare_classifier(agent, model, &view.page).await?;
        let reply = ask_model(agent, model, view, Some(&mut classifier)).await;
        self.halvings += u32::from(classifier.was_too_long);
        let reply = reply?;
        match classifier.into_choice(agent.control.steps.current()) {
            Some(choice) => self.act_on(choice, reply.calls.is_empty(), agent, model, &view.page).await,
            // The user adopted another reply in the debugger.
            None => Ok(Some(reply)),
        }
    }

    /// Proposes the candidate that the user picked in place of the first, if they did.
    async fn after_reply(&mut self, agent: &mut Agent, model: &Arc<Model>, view: &View) -> Result<Option<Reply>, Halt> {
        let Some((first, _)) = self.candidates.first().cloned() else { return Ok(None) };
        let Some(picked) = agent.gate.take_pick().filter(|&picked| picked < self.candidates.len()) else {
            self.learn(&first, &view.page, agent.conversation.last_result());
            return Ok(None);
        };
        self.candidates[..=picked].rotate_right(1);
        self.propose_first(None, agent, model, &view.page).await
    }

    fn end_task(&mut self, agent: &Agent, mut ending: Ending) -> Ending {
        if let Some(view) = agent.gate.session.last_view().filter(|_| ending.status == Status::Stalled) {
            ending.answer = format!("{} {}", ending.answer, final_page(&view.page));
        }
        ending
    }
}

impl Fast {
    async fn ask_full_model(&mut self, agent: &mut Agent, model: &Model, view: &View) -> Result<Reply, Halt> {
        use ToolName::{AskUser, Find, Look, Read, Search};
        let reply = ask_model(agent, model, view, None).await?;
        // What these tools bring is of use only to the model that called them, so it keeps the next step too.
        let inquires = |call: &Call| matches!(call.name.as_str().into(), Look | Read | Find | Search | AskUser);
        self.handed_over = reply.calls.iter().any(inquires);
        self.excluded.clear();
        Ok(reply)
    }

    async fn prepare_classifier(
        &mut self,
        agent: &mut Agent,
        model: &Arc<Model>,
        page: &Observation,
    ) -> Result<ClassifierStep, Halt> {
        let classifier = open_models(agent, model).await?;
        // The step was reserved for the executor, which passes any cap if it is free.
        if model.is_free() {
            agent.reserve(Expense::Call((&classifier).into())).await?;
        }
        let start_url = agent.task.start_page(agent.settings.url.as_deref(), page);
        let can_go_back = *self.first_document.get_or_insert(page.document) != page.document
            || start_url.as_ref().is_some_and(|start| *start != page.url && agent.control.steps.current() > 0);
        if agent.control.has_steering() {
            self.excluded.clear();
        }
        let mut targets = targets::of(page, can_go_back);
        targets.retain(|target| self.excluded_on != page.document || !self.excluded.contains(&target.step));
        Ok(ClassifierStep::new(agent, classifier, self.halvings, start_url, targets))
    }

    /// `is_withheld` says that the classifier was unsure and the user is not to be asked.
    async fn act_on(
        &mut self,
        choice: RankedMoves,
        is_withheld: bool,
        agent: &mut Agent,
        model: &Arc<Model>,
        page: &Observation,
    ) -> Result<Option<Reply>, Halt> {
        let mut doubt = doubt(&choice, agent, page);
        let Some((first, _)) = choice.moves.first() else {
            return self.hand_over(&doubt.unwrap_or_default(), agent, model);
        };
        if first.operation == Operation::Done && agent.settings.schema.is_some() {
            return self.hand_over("The classifier is done, and the answer must fit a schema", agent, model);
        }
        if first.operation == Operation::Done && output_format(&agent.settings) != FileFormat::Text {
            return self.hand_over("The classifier is done, and the answer must fit a file", agent, model);
        }
        let mut count = MAX_CANDIDATES;
        if let Some(doubt) = doubt.take_if(|_| is_withheld || first.ends_task()) {
            let question = format!("{doubt}. Say yes to end the task so, or else say how it should go on.");
            match if is_withheld { None } else { agent.ask_user(question, None).await? } {
                Some(answer) if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") => count = 1,
                Some(_) => {
                    self.exclude(page, first);
                    return Ok(None);
                }
                None => return self.hand_over(&doubt, agent, model),
            }
        }
        self.candidates = choice.moves.into_iter().take(count).collect();
        self.propose_first(doubt, agent, model, page).await
    }

    /// Makes a reply of the first candidate, and shows the others beside its proposal.
    async fn propose_first(
        &mut self,
        doubt: Option<String>,
        agent: &mut Agent,
        model: &Model,
        page: &Observation,
    ) -> Result<Option<Reply>, Halt> {
        let first = self.candidates[0].0.clone();
        let Some(action) = typist::complete(agent, &first, page).await? else {
            let field = first.tag.and_then(|tag| page.element(tag)).map(Element::name).unwrap_or_default();
            return self.hand_over(&format!("The typist wrote nothing for {field}"), agent, model);
        };
        if !first.ends_task() {
            let candidates = self.candidates.iter().enumerate().map(|(rank, (step, probability))| {
                let is_complete = !step.needs_text() && !step.ends_task();
                let action =
                    if rank == 0 { Some(action.clone()) } else { is_complete.then(|| step.action(page, None)) };
                Candidate { summary: summary(step, action.as_ref(), page), probability: *probability, action }
            });
            agent.gate.set_ranking(Ranking { candidates: candidates.collect(), doubt });
        }
        let call = call_of(&action, agent.control.steps.current(), self.proposed);
        self.proposed += 1;
        Ok(Some(Reply { calls: vec![call], ..Reply::default() }))
    }

    fn hand_over(&mut self, why: &str, agent: &Agent, model: &Model) -> Result<Option<Reply>, Halt> {
        self.handed_over = true;
        agent.recorder.notice(Level::Info, format!("{why}, so {} takes the step.", model.name()));
        Ok(None)
    }

    /// A classifier that is asked the same thing gives the same answer, so what did not work is taken out of the options.
    fn learn(&mut self, step: &Move, page: &Observation, result: Option<CallResult>) {
        match result {
            None | Some(CallResult::Done | CallResult::Edited) => self.excluded.clear(),
            Some(CallResult::Rejected) => self.exclude(page, step),
            // Perhaps only the text was wrong.
            Some(_) if step.needs_text() => {}
            Some(_) => self.exclude(page, step),
        }
    }

    fn exclude(&mut self, page: &Observation, step: &Move) {
        if std::mem::replace(&mut self.excluded_on, page.document) != page.document {
            self.excluded.clear();
        }
        // These stay, so that there are always two operations to choose from.
        if !matches!(step.operation, Operation::Wait | Operation::Dismiss | Operation::Blocked) {
            self.excluded.push(step.clone());
        }
    }
}

/// Opens the typist too, so that a wrong setting for it shows before the first action.
pub async fn open_models(agent: &mut Agent, executor: &Arc<Model>) -> Result<Classifier, Halt> {
    let classifier = agent.control.try_during(agent.models.classifier(executor)).await?;
    agent.model_for(Role::Typist).await?;
    Ok(classifier)
}

/// Why the first move should not simply be made, if it should not.
fn doubt(choice: &RankedMoves, agent: &Agent, page: &Observation) -> Option<String> {
    match (choice.moves.first(), choice.confidence) {
        (None, _) => Some("The classifier chose nothing that can be done".into()),
        (Some((step, _)), Some(confidence)) if confidence < agent.settings.fast.threshold => {
            Some(format!("The classifier is only {:.0}% sure of {}", confidence * 100.0, summary(step, None, page)))
        }
        _ => None,
    }
}

fn call_of(action: &Action, step: u32, number: u32) -> Call {
    // Some providers want an id of nine letters or digits.
    let id = format!("f{step:05}{number:03}");
    Call { id, name: action.tool.to_string(), arguments: serde_json::json!(action.args).to_string() }
}

/// One line for the user, which tells the move from the other candidates.
fn summary(step: &Move, completed: Option<&Action>, page: &Observation) -> String {
    let line = match (step.operation, completed) {
        (Operation::Done, _) => return "done".into(),
        (Operation::Blocked, _) => return "blocked".into(),
        (_, Some(action)) => action.describe(Some(page)),
        (_, None) => step.action(page, None).describe(Some(page)) + if step.needs_text() { " …" } else { "" },
    };
    let element = step.tag.and_then(|tag| page.element(tag));
    let shares_label = |own: &&Element| page.elements.iter().any(|it| it.label == own.label && it.tag != own.tag);
    match element.filter(shares_label).map(targets::place).filter(|place| !place.is_empty()) {
        Some(place) => format!("{line} in \"{}\"", shorten(&place, 44)),
        None => line,
    }
}

/// What a fast task ends with, since a classifier writes no answer.
pub fn final_page(page: &Observation) -> String {
    let title = plain(&shorten(&page.title, 100));
    let url = plain(&shorten(&page.url, 300));
    format!("The final page:\n\n{}\n\n{}", format!("{title}\n{url}").trim_start(), untagged(&page.body()))
}
