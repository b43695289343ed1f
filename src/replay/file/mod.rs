//! A recipe as a TOML file that a person can read and change.

mod read;
mod write;

/// Version 2 added scripts, `files` and `description`. A recipe with none of them is written as version 1, which older
/// programs read.
const VERSIONS: [u32; 2] = [1, 2];

/// The key of a tool's argument. An element that is told from its twins by an attribute has a `count` of its own, so a
/// click on one says `clicks`.
fn argument_key(name: &str, has_attribute: bool) -> &str {
    if has_attribute && name == "count" { "clicks" } else { name }
}
