//! The channel between a run with no screen and `attach` in another terminal. It is a socket for the
//! owner only, which carries commands one way, and the other way pictures and how far the journal has got.

mod client;
mod messages;
mod presence;
mod server;

pub use self::{
    client::{AttachClient, LiveRun, live},
    messages::HostCommand,
    presence::Presence,
    server::AttachServer,
};
