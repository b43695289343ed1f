//! Batches: a set of tasks, each run and graded, and what is made of the results.
//!
//! `tasks` reads tasks and selects among them. `batch` runs them side by side, each as an `attempt` that is graded by
//! `grade`. `results` keeps a folder of records, from which `report` and `compare` are made. Like a front end, it
//! reaches browser and model only through `run`.

mod answer_match;
mod attempt;
mod batch;
mod compare;
mod grade;
mod miniwob;
mod progress;
mod record;
mod report;
mod results;
mod score;
mod tasks;
#[cfg(test)]
mod tests;

pub use self::{
    batch::{Batch, BatchHalt, RUNS_THE_REST},
    compare::compare,
    miniwob::MiniWobPages,
    results::{Rerun, Results},
    tasks::{EvalTask, Selection, Shard, TaskSet},
};

fn unreadable(path: &std::path::Path) -> String {
    format!("Could not read {}", path.display())
}
