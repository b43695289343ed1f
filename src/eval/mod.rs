//! Batches: a set of tasks, each run and graded, and what is made of the results.
//!
//! `file` reads tasks and `choice` picks among them. `batch` runs them side by side, each as an `attempt` that
//! is graded by `grade`. `results` keeps a folder of records, from which `report` and `compare` are made.
//! Like a front end, it reaches browser and model only through `agent`.

mod answer;
mod attempt;
mod batch;
mod choice;
mod compare;
mod csv;
mod file;
mod grade;
mod miniwob;
mod progress;
mod record;
mod report;
mod results;
mod score;
mod set;
mod task;
#[cfg(test)]
mod tests;

pub use self::{
    batch::{Batch, Halt, RUNS_THE_REST},
    choice::{Choice, Shard},
    compare::compare,
    miniwob::Pages,
    results::{Rerun, Results},
    set::Set,
    task::Task,
};
