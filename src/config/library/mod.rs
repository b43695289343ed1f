//! What a program that uses the library adds to a run's settings.

mod extensions;
mod filters;

pub use self::{
    extensions::{AddedTool, Extensions, Handler},
    filters::Filters,
};
