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
