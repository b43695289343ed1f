//! Runs with more than one agent. Each of them is the one loop with its own tools and prompt: a
//! planner or a supervisor hands work on, and workers do it.

mod board;
mod common;
mod hiring;
mod output;
mod part;
mod resend;
mod team;
mod worker;

pub use self::{common::Common, hiring::Roster, part::Part, worker::Report};
