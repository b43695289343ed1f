//! The files that a user writes besides `config.toml`, and the readers that all such files share.

mod rules;
mod schema;
mod team;
mod text;
mod toml_file;

pub use self::{
    rules::RulesFile,
    schema::Schema,
    team::{Duty, Member, Team},
    text::read_text,
    toml_file::{OneOrMany, TomlFile, nearest, plain_key},
};
