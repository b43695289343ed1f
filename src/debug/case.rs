//! A case: what a model was shown at one step, and what it should and should not do there.

use std::sync::Arc;

use super::{
    Choice, NOT_ASKED, Timeline,
    choice::{agrees, loosened, plain},
};
use crate::{
    agent::{Question, Template},
    protocol::{Action, Decider, Decision, Fill, Message, Observation, Reach, Subject},
    store::{journal::StoredPrompt, run_state::Step},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The run and step that it came from.
    pub from: String,
    /// A reply must begin with these, as far as both go.
    pub expect: Vec<Action>,
    /// A reply must go on with none of these.
    pub reject: Vec<Action>,
    /// What the model did at the time.
    pub recorded: Vec<Action>,
    pub fill: Fill,
    /// The conversation, with the page last and no instructions.
    pub messages: Vec<Message>,
    pub page: Option<Arc<Observation>>,
}

/// What the user says of a step.
pub enum Verdict {
    /// Their decisions at the time stand.
    AsDecided,
    /// What the model did was wrong.
    Wrong,
    /// This other answer is right.
    Prefer(Choice),
}

impl Case {
    /// `prompt` is the step's, with any edits. The error is fit to show.
    pub fn of(timeline: &Timeline, index: usize, prompt: StoredPrompt, verdict: Verdict) -> Result<Self, String> {
        let asked = timeline.asked(index).ok_or(NOT_ASKED)?;
        let recorded = timeline.reply(index).and_then(|(reply, _)| Choice::of(reply).0.ok()).unwrap_or_default();
        let recorded: Vec<_> = recorded.iter().map(plain).collect();
        let (expect, reject) = match verdict {
            Verdict::Prefer(Choice(chosen)) => {
                (chosen.map_err(|why| format!("That answer cannot run. {why}"))?, Vec::new())
            }
            Verdict::Wrong => (Vec::new(), recorded.first().cloned().into_iter().collect()),
            Verdict::AsDecided if recorded.first().is_some_and(|first| first.reach() == Reach::Chat) => {
                (recorded.clone(), Vec::new())
            }
            Verdict::AsDecided => timeline.step(index).map(decided).unwrap_or_default(),
        };
        if expect.is_empty() && reject.is_empty() {
            return Err("Nothing was decided at this step, so a case could not tell right from wrong.".into());
        }
        let neutral = prompt.messages.into_iter().map(|message| match message {
            Message::Assistant(reply) => Message::Assistant(crate::protocol::Reply {
                text: reply.text,
                calls: reply.calls,
                ..Default::default()
            }),
            other => other,
        });
        Ok(Self {
            from: format!("run {}, step {}", timeline.run.run, asked.step),
            expect: expect.iter().map(plain).map(loosened).collect(),
            reject: reject.iter().map(plain).collect(),
            recorded,
            fill: asked.template.map(|template| template.fill.clone()).unwrap_or_default(),
            messages: neutral.collect(),
            page: timeline.page(index).ok().flatten(),
        })
    }

    pub fn question(&self, template: &Template, model: Option<String>) -> Question {
        let prompt = StoredPrompt { instructions: template.render(&self.fill), messages: self.messages.clone() };
        Question::new(model, prompt, self.page.clone())
    }

    /// The error says what is wrong with `choice`.
    pub fn judge(&self, choice: &Choice) -> Result<(), String> {
        for (place, action) in choice.0.as_ref()?.iter().enumerate() {
            match self.expect.get(place) {
                Some(wanted) if agrees(wanted, action) => {}
                Some(wanted) => return Err(format!("It chose {}, not {}.", self.name(action), self.name(wanted))),
                None if self.reject.iter().any(|wrong| agrees(wrong, action)) => {
                    return Err(format!("It chose {}, which was rejected.", self.name(action)));
                }
                None => {}
            }
        }
        Ok(())
    }

    pub fn passed_when_recorded(&self) -> Option<bool> {
        (!self.recorded.is_empty()).then(|| self.judge(&Choice(Ok(self.recorded.clone()))).is_ok())
    }

    /// Such as `expects click [$2] "Save"`.
    pub fn summary(&self) -> String {
        let side = |word, actions: &[Action]| {
            let names: Vec<_> = actions.iter().map(|action| self.name(action)).collect();
            (!names.is_empty()).then(|| format!("{word} {}", names.join("; ")))
        };
        [side("expects", &self.expect), side("rejects", &self.reject)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", and ")
    }

    fn name(&self, action: &Action) -> String {
        let name = plain(action).describe(self.page.as_deref());
        if action.reach() == Reach::Chat {
            crate::protocol::shorten(&name.replacen(" \"\"", "", 1), 120).into()
        } else {
            name
        }
    }
}

/// What was approved or edited to, and what was turned down. After a correction the rest of a plan says nothing.
fn decided(step: &Step) -> (Vec<Action>, Vec<Action>) {
    let mut expect = Vec::new();
    for record in &step.actions {
        let Some((decision, by)) = &record.decision else { break };
        if record.proposal.changed.is_some() {
            expect.pop();
        }
        match (&record.proposal.subject, decision) {
            (Subject::Action { action, .. }, Decision::Approve) => {
                // Nobody vouched for it, and it did not work.
                if *by == Decider::Mode && record.outcome.as_ref().is_some_and(|outcome| !outcome.ok) {
                    break;
                }
                expect.push(action.clone());
            }
            (Subject::Action { action, .. }, Decision::Edit { action: better }) => {
                expect.push(better.clone());
                return (expect, Vec::from_iter((!agrees(action, better)).then(|| action.clone())));
            }
            (Subject::Action { action, .. }, Decision::Reject { .. }) => return (expect, vec![action.clone()]),
            // Dropping its request is how a person turns down an action that ran unasked.
            (Subject::Requests { .. }, Decision::Reject { .. }) if *by == Decider::Person => {
                let cause = Vec::from_iter(expect.pop());
                return (expect, cause);
            }
            _ => {}
        }
    }
    (expect, Vec::new())
}
