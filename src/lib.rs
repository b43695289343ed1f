//! A browser agent that a person supervises from a terminal, or that a program runs.
//!
//! Start at [`Agent`]. A program gets the same gate, journal and limits as the command.
//!
//! ```no_run
//! use webagent_tui::{Agent, Decision, Mode};
//!
//! # async fn example() -> Result<(), webagent_tui::Error> {
//! let agent = Agent::new().url("https://shop.example").mode(Mode::Guarded);
//! let agent = agent.decide(|_| Decision::Reject("Only look.".into()));
//! println!("{}", agent.run("Which steel kettle is the cheapest?").await?.text);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]
// Much of the core is used only by the command.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod agent;
mod api;
#[cfg(feature = "cli")]
mod cli;
mod config;
#[cfg(feature = "cli")]
mod debug;
#[cfg(feature = "cli")]
mod demo;
#[cfg(feature = "cli")]
mod doctor;
#[cfg(feature = "cli")]
mod eval;
#[cfg(feature = "cli")]
mod export;
mod files;
mod gate;
mod model;
mod platform;
mod protocol;
mod replay;
mod run;
mod script;
mod secrets;
mod store;
mod tls;
#[cfg(feature = "cli")]
mod ui;

pub use api::{
    Agent, Answer, Browse, Change, Decision, Element, Error, Event, Page, PreviewItem, Proposal, Request, Run,
    ScriptPlace, Tool,
};
#[cfg(feature = "cli")]
pub use cli::main;
pub use config::AgentKind;
pub use protocol::{Mode, Status};
pub use store::run_state::Source;
