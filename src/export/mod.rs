//! A stored run in formats for use outside the program. It reads journals, in which secrets are already placeholders.
//! Whatever a page or a model wrote stays inert text in each format.

pub mod html;
mod markdown;
mod playwright;
mod training;
mod transcript;

pub use self::{
    html::to_html,
    markdown::to_markdown,
    playwright::playwright,
    training::{Examples, dpo_examples, sft_examples},
};
use crate::store::journal::Journal;

// OLD: use to_html
pub fn html(journal: &Journal) -> String {
    to_html(&journal.to_log())
}

// OLD: use to_markdown
pub fn markdown(journal: &Journal) -> String {
    to_markdown(&journal.to_log())
}

// OLD: use sft_examples
pub fn sft(journal: &Journal) -> Examples {
    sft_examples(&journal.to_log())
}

// OLD: use dpo_examples
pub fn dpo(journal: &Journal) -> Examples {
    dpo_examples(&journal.to_log())
}
