//! All that records a run or reads it back.

pub mod cost;
pub mod journal;
pub mod run_state;
