//! The exchange with the user while a model is being made ready.

use tokio::sync::mpsc;

use crate::{
    model::ModelError,
    protocol::{ModelChoice, SetupState},
};

/// Why an attempt gave no model.
pub enum NoModel {
    Problem(String),
    /// Nothing was chosen yet, or the user took the choice back.
    Undecided,
    /// Nobody is there to ask.
    Closed,
}

impl From<String> for NoModel {
    fn from(problem: String) -> Self {
        Self::Problem(problem)
    }
}

impl From<ModelError> for NoModel {
    fn from(error: ModelError) -> Self {
        Self::Problem(error.to_string())
    }
}

pub type ReportState<'a> = &'a (dyn Fn(SetupState) + Send + Sync);

pub struct SetupDialog<'a> {
    pub choices: mpsc::UnboundedReceiver<ModelChoice>,
    pub report: ReportState<'a>,
}

impl SetupDialog<'_> {
    pub async fn confirm(&mut self, question: &str) -> Result<(), NoModel> {
        // An answer that was sent before this question is not an answer to it.
        while self.choices.try_recv().is_ok() {}
        (self.report)(SetupState::Confirming { question: question.into() });
        loop {
            match self.choices.recv().await.ok_or(NoModel::Closed)? {
                ModelChoice::Download => return Ok(()),
                ModelChoice::Cancel => return Err(NoModel::Undecided),
                _ => {}
            }
        }
    }

    /// Shows `what` and runs `work`, which is dropped if the user cancels or leaves.
    pub async fn during<T>(&mut self, what: &str, work: impl Future<Output = T>) -> Result<T, NoModel> {
        (self.report)(SetupState::Working { what: what.into(), done: 0, total: 0 });
        let cancelled = async {
            while let Some(choice) = self.choices.recv().await {
                if choice == ModelChoice::Cancel {
                    return NoModel::Undecided;
                }
            }
            NoModel::Closed
        };
        tokio::select! {
            result = work => Ok(result),
            stop = cancelled => Err(stop),
        }
    }
}
