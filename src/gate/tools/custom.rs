//! A tool that a library user added, which passes the gate like any action and then runs their code.

use url::Url;

use crate::{
    config::AddedTool,
    gate::{
        policy::{
            rules::{Concern, Kind},
            visited::place,
        },
        risk::Assessment,
    },
    protocol::{Action, Observation, Outcome, escape_tags, printable, shorten},
    secrets::Secrets,
};

/// As much as one part of `read`.
const MAX_OUTCOME: usize = 12_000;

/// What it does is unknown, so guarded mode asks unless its author marked it harmless.
pub fn assess(added: &AddedTool, page: &Observation) -> Assessment {
    let reason = (!added.harmless).then(|| format!("{} may change something", added.tool.name));
    let concern = |url: Url| Concern::new(Kind::Tool(added.tool.name.into()), &url, reason);
    Assessment {
        concerns: Vec::from_iter(place(&page.url).or_else(|| place("about:blank")).map(concern)),
        ..Assessment::default()
    }
}

pub async fn run(added: &AddedTool, action: &Action, secrets: &Secrets) -> Outcome {
    let safe = |text: String| escape_tags(&shorten(&secrets.mask(&printable(&text)), MAX_OUTCOME)).into_owned();
    let outcome = (added.handler)(action.args.clone().into()).await;
    Outcome { text: safe(outcome.text), final_page: outcome.final_page.map(safe), ..outcome }
}
