//! The pieces that screens are drawn from. None of them knows which screen uses it.

mod borders;
pub mod chat;
mod code;
mod input_line;
mod markdown;
mod page;
mod pane;
mod scroll;
pub mod steps;
mod text;
mod text_field;
mod theme;

pub use self::{borders::*, code::*, input_line::*, page::*, pane::*, scroll::*, text::*, text_field::*, theme::*};
