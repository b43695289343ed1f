//! The windows that open over the main screen.

mod help;
mod model_setup;
mod rules;

pub use self::{help::Help, model_setup::ModelSetup, rules::RuleList};
