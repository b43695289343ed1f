//! A case: what a model was shown at one step, and what it should and should not do there.

use std::{io, path::PathBuf, sync::Arc};

use super::{
    Choice, StepError, Timeline,
    choice::{matches_pattern, normalized, without_free_text},
};
use crate::{
    agent::prompt::Template,
    protocol::{Action, Decider, Decision, Message, Observation, PromptFill, Reach, Reply, shorten},
    run::Question,
    store::{journal::StoredPrompt, run_log::StoredAction},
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
    pub fill: PromptFill,
    /// The conversation, with the page last and no instructions.
    pub messages: Vec<Message>,
    pub page: Option<Arc<Observation>>,
}

/// The user's verdict on a step.
pub enum CaseVerdict {
    /// Their decisions at the time stand.
    AsDecided,
    /// What the model did was wrong.
    Wrong,
    /// This other answer is right.
    Prefer(Choice),
}

/// Why a step could not be saved as a case.
#[derive(Debug, thiserror::Error)]
pub enum CaseError {
    #[error(transparent)]
    Step(#[from] StepError),
    #[error("That answer cannot run. {0}")]
    UnusableAnswer(String),
    #[error("Nothing was decided at this step, so a case could not tell right from wrong.")]
    Undecided,
    #[error("The stored prompt does not end with a page.")]
    NoPage,
    #[error("The case would be over 1 MiB, which is the most that `check` reads.")]
    TooLarge,
    #[error(transparent)]
    Toml(#[from] toml::ser::Error),
    #[error("Could not write a case in {0}: {1}.")]
    Unwritable(PathBuf, io::Error),
}

impl Case {
    /// `prompt` is the step's, with any edits.
    pub fn of(
        timeline: &Timeline,
        index: usize,
        prompt: StoredPrompt,
        verdict: CaseVerdict,
    ) -> Result<Self, CaseError> {
        let asked = timeline.asked(index).ok_or(StepError::NotAsked)?;
        let recorded = timeline.reply(index).and_then(|(reply, _)| Choice::of(reply).0.ok()).unwrap_or_default();
        let recorded: Vec<_> = recorded.iter().map(normalized).collect();
        let (expect, reject) = match verdict {
            CaseVerdict::Prefer(Choice(chosen)) => (chosen.map_err(CaseError::UnusableAnswer)?, Vec::new()),
            CaseVerdict::Wrong => (Vec::new(), recorded.first().cloned().into_iter().collect()),
            CaseVerdict::AsDecided if recorded.first().is_some_and(|first| first.reach() == Reach::Chat) => {
                (recorded.clone(), Vec::new())
            }
            CaseVerdict::AsDecided => {
                decided(timeline.call(index).into_iter().flat_map(|call| timeline.journal.actions_of(call)))
            }
        };
        if expect.is_empty() && reject.is_empty() {
            return Err(CaseError::Undecided);
        }
        // A provider's own items are dropped, so that any model can be asked.
        let messages = prompt.messages.into_iter().map(|message| match message {
            Message::Assistant(reply) => {
                Message::Assistant(Reply { text: reply.text, calls: reply.calls, ..Default::default() })
            }
            other => other,
        });
        Ok(Self {
            from: format!("run {}, step {}", timeline.run.run, asked.step),
            expect: expect.iter().map(normalized).map(without_free_text).collect(),
            reject: reject.iter().map(normalized).collect(),
            recorded,
            fill: asked.template.map(|template| template.fill.clone()).unwrap_or_default(),
            messages: messages.collect(),
            page: timeline.page(index).ok().flatten(),
        })
    }

    pub fn question(&self, template: &Template, model: Option<String>) -> Question {
        let prompt = StoredPrompt { instructions: template.render(&self.fill), messages: self.messages.clone() };
        Question::new(model, prompt, self.page.clone())
    }

    /// What is wrong with `choice`, if anything.
    pub fn mistake(&self, choice: &Choice) -> Option<String> {
        let actions = match &choice.0 {
            Ok(actions) => actions,
            Err(why) => return Some(why.clone()),
        };
        actions.iter().enumerate().find_map(|(index, action)| match self.expect.get(index) {
            Some(wanted) if matches_pattern(wanted, action) => None,
            Some(wanted) => Some(format!("It chose {}, not {}.", self.name(action), self.name(wanted))),
            None if self.reject.iter().any(|wrong| matches_pattern(wrong, action)) => {
                Some(format!("It chose {}, which was rejected.", self.name(action)))
            }
            None => None,
        })
    }

    pub fn passed_when_recorded(&self) -> Option<bool> {
        (!self.recorded.is_empty()).then(|| self.mistake(&Choice(Ok(self.recorded.clone()))).is_none())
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
        let name = normalized(action).describe(self.page.as_deref());
        if action.reach() == Reach::Chat { shorten(&name.replacen(" \"\"", "", 1), 120).into() } else { name }
    }
}

/// The actions to expect and to reject, from the decisions on a step. Those after a correction say nothing.
fn decided<'a>(actions: impl Iterator<Item = &'a StoredAction>) -> (Vec<Action>, Vec<Action>) {
    let mut expect = Vec::new();
    for stored in actions {
        let proposed = stored.proposed.clone();
        match &stored.decision {
            None => break,
            Some((Decision::Edit { action: edited }, _)) => {
                expect.push(edited.clone());
                return (expect, Vec::from_iter((!matches_pattern(&proposed, edited)).then_some(proposed)));
            }
            Some((Decision::Reject { .. }, _)) => return (expect, vec![proposed]),
            // Rejecting its request is how the user turns down an action that ran without asking.
            Some(_) if stored.request_rejected => return (expect, vec![proposed]),
            // The user never approved it, and it failed.
            Some((_, Decider::Mode)) if stored.outcome.as_ref().is_some_and(|outcome| !outcome.ok) => break,
            Some(_) => expect.push(proposed),
        }
    }
    (expect, Vec::new())
}
