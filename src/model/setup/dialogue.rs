//! The exchange with the user while a model is being made ready.

use tokio::sync::mpsc;

use crate::protocol::{ModelChoice, SetupState};

/// Why an attempt gave no model.
pub enum Stop {
    Problem(String),
    /// Nothing was chosen yet, or the user took the choice back.
    Undecided,
    /// Nobody is there to ask.
    Closed,
}

impl From<String> for Stop {
    fn from(problem: String) -> Self {
        Self::Problem(problem)
    }
}

pub type Report<'a> = &'a (dyn Fn(SetupState) + Send + Sync);

pub struct Dialogue<'a> {
    pub choices: mpsc::UnboundedReceiver<ModelChoice>,
    pub report: Report<'a>,
}

impl Dialogue<'_> {
    pub async fn confirm(&mut self, question: &str) -> Result<(), Stop> {
        // An answer that was sent before this question is not an answer to it.
        while self.choices.try_recv().is_ok() {}
        (self.report)(SetupState::Confirming { question: question.into() });
        loop {
            match self.choices.recv().await.ok_or(Stop::Closed)? {
                ModelChoice::Download => return Ok(()),
                ModelChoice::Cancel => return Err(Stop::Undecided),
                _ => {}
            }
        }
    }

    /// Shows `what` and runs `work`, which is dropped if the user cancels or leaves.
    pub async fn during<T>(&mut self, what: &str, work: impl Future<Output = T>) -> Result<T, Stop> {
        (self.report)(SetupState::Working { what: what.into(), done: 0, total: 0 });
        let cancelled = async {
            while let Some(choice) = self.choices.recv().await {
                if choice == ModelChoice::Cancel {
                    return Stop::Undecided;
                }
            }
            Stop::Closed
        };
        tokio::select! {
            result = work => Ok(result),
            stop = cancelled => Err(stop),
        }
    }
}
