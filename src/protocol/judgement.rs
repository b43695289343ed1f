//! What the models beside the executor conclude: a validator's verdict, and a classifier's candidates.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Action;

/// One check of a task by the validator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Validation {
    pub occasion: Occasion,
    /// What is done, after the thresholds and limits were applied.
    pub verdict: Verdict,
    /// What the model chose, where that was overruled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overruled: Option<Verdict>,
    pub reason: String,
    /// Advice for the executor, a question for the user, or with `Finish` an answer.
    pub message: String,
    /// How much of the task's purpose is met, from 0 to 10.
    pub completion: u8,
    /// Whether this page is on the way to it, from 0 to 10.
    pub on_track: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Occasion {
    Start,
    Interval,
    /// The agent has called `done`.
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    Continue,
    Finish,
    Restart,
    Ask,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Continue => "continue",
            Self::Finish => "finish",
            Self::Restart => "restart",
            Self::Ask => "ask",
        }
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match (self.verdict, self.occasion) {
            (Verdict::Continue, Occasion::Done) => "not done",
            (verdict, _) => verdict.word(),
        };
        let instead = self.overruled.map(|chosen| format!(", though it chose {}", chosen.word())).unwrap_or_default();
        let Self { completion, on_track, reason, .. } = self;
        write!(f, "Validator: {verdict}{instead} (complete {completion}/10, on track {on_track}/10). {reason}")?;
        match self.verdict {
            Verdict::Continue | Verdict::Restart if !self.message.is_empty() => write!(f, " Advice: {}", self.message),
            _ => Ok(()),
        }
    }
}

/// One of the things that a classifier might have done in a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// One line that names it, such as `click [$8] "Add to basket"`.
    pub summary: String,
    /// From 0 to 1. Absent where a chat model stands in and gives no log-probabilities.
    pub probability: Option<f64>,
    /// What picking it runs. Absent where the agent has more to do first, such as having the text written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
}

impl Candidate {
    /// Such as `62%`, or nothing.
    pub fn share(&self) -> String {
        self.probability.map(|probability| format!("{:.0}%", probability * 100.0)).unwrap_or_default()
    }
}
