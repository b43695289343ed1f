//! Runs with more than one agent. Each of them is the one loop with its own tools and prompt: a
//! planner or a supervisor hands work on, and workers do it.

mod resend;
mod scheduler;
mod shared_state;
pub mod team;
pub mod team_state;
mod worker;

pub use self::{
    scheduler::RunningWorkers,
    shared_state::SharedState,
    worker::{Job, Report},
};
