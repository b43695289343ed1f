//! Puts our tabs' web workers under the request policy.
//!
//! A dedicated worker's requests count as its page's. In the usual context of a browser that we
//! launched, the browser's own session sees every request, so only their sockets need anything.

use chromiumoxide_cdp::cdp::browser_protocol::fetch::EnableParams;
use url::{Origin, Url};

use super::{
    sockets,
    state::{Shared, State},
    targets,
};

/// Notes that one of our frames has loaded `address`.
pub fn note_origin(state: &mut State, address: &str) {
    state.origins.extend(origin(address));
}

fn origin(address: &str) -> Option<Origin> {
    Url::parse(address).ok().map(|url| url.origin()).filter(Origin::is_tuple)
}

/// Sets up a worker if it is ours, and returns whether it is. A dedicated or service worker is found
/// through whatever uses it. The browser does not say who started a shared one, so any that
/// starts for an origin of ours, or for none, is taken to be ours.
pub fn adopt(shared: &Shared, kind: &str, address: &str, parent: Option<&str>, session: &str) -> bool {
    let ours = |state: &State| match kind {
        "worker" | "service_worker" => {
            parent.is_some_and(|parent| state.sessions.contains_key(parent) || state.workers.contains(parent))
        }
        "shared_worker" => origin(address).is_none_or(|origin| state.origins.contains(&origin)),
        _ => false,
    };
    if shared.policy.is_none() || !shared.read(ours) {
        return false;
    }
    shared.change(|state| state.workers.insert(session.into()));
    if kind != "worker" && shared.has_other_tabs() {
        shared.connection.send(Some(session), EnableParams::default());
    }
    if kind != "service_worker" {
        shared.connection.send(Some(session), targets::auto_attach());
    }
    sockets::prepare_worker(shared, session);
    true
}
