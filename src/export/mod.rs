//! A stored run in formats that leave the program. It reads journals, in which secrets are already
//! placeholders, and whatever a page or a model wrote stays text in each format.

pub mod html;
mod markdown;
mod playwright;
mod training;
mod transcript;

pub use self::{
    html::html,
    markdown::markdown,
    playwright::playwright,
    training::{Examples, dpo, sft},
};
