//! The front ends. Each sends commands to a run and reads its events, and has no other way in.

pub mod attach;
pub mod headless;
pub mod mcp;
pub mod tui;
