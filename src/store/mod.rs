//! Everything that records a run or reads it back. It knows nothing of models, the browser or screens.

pub mod cost;
pub mod journal;
pub mod run_log;
pub mod run_state;
