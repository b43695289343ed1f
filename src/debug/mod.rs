//! The debugger, less its screen: a journal as moments, a request as text, and cases with their check.
//!
//! It reads journals, and reaches a model only through the agent's [`Asker`](crate::agent::Asker).

mod case;
mod case_file;
mod changes;
pub mod check;
mod choice;
mod provider_json;
mod report;
mod request_text;
mod side_calls;
#[cfg(test)]
pub mod tests;
mod timeline;
mod tools;

pub use self::{
    case::{Case, Verdict},
    choice::Choice,
    request_text::{Line, NOT_ASKED, Sheet, Tone},
    timeline::Timeline,
};
use crate::protocol::Cost;

pub fn total(costs: impl IntoIterator<Item = Cost>) -> Cost {
    costs.into_iter().fold(Cost::default(), Cost::plus)
}
