//! Searching, reading, and the sources of an answer.

mod answers;
mod search;
