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

mod agent;
mod api;
mod cli;
mod config;
mod debug;
mod demo;
mod doctor;
mod eval;
mod export;
mod gate;
mod model;
mod platform;
mod protocol;
mod replay;
mod secrets;
mod store;
mod tls;
mod ui;

pub use api::{Agent, Answer, Browse, Decision, Element, Error, Event, Page, Proposal, Request, Run, Tool};
pub use cli::main;
pub use config::AgentKind;
pub use protocol::{Mode, Status};
pub use store::run_state::Source;
