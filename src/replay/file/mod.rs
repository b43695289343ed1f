//! A recipe as a TOML file that a person can read and change.

mod read;
mod write;

const VERSION: u32 = 1;

/// The key of a tool's argument. An element that is told from its twins by an attribute has a `count` of its own, so a
/// click on one says `clicks`.
fn argument_key(name: &str, has_attribute: bool) -> &str {
    if has_attribute && name == "count" { "clicks" } else { name }
}
