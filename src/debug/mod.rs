//! The debugger, less its screen: a journal as moments, a request as text, and cases with their check.
//!
//! It reads journals, and reaches a model only through the agent's [`Asker`](crate::agent::Asker).

mod case;
mod case_file;
mod changes;
pub mod check;
mod choice;
mod consults;
mod report;
mod sheet;
#[cfg(test)]
pub mod tests;
mod timeline;
mod tools;
mod wire;

pub use self::{
    case::{Case, Verdict},
    choice::Choice,
    sheet::{Line, NOT_ASKED, Sheet, Tone},
    timeline::Timeline,
};
use crate::protocol::Cost;

pub fn total(costs: impl IntoIterator<Item = Cost>) -> Cost {
    costs.into_iter().fold(Cost::default(), Cost::plus)
}
