//! What the user opened or approved earlier in a run that is continued.

use std::collections::HashMap;

use url::Url;

use super::Sites;
use crate::{
    gate::{destination, policy::visited::site},
    protocol::{Action, ActionKind, Decider, Decision, Event, EventKind, Proposal, Subject, is_web, parse_address},
};

impl Sites {
    pub(in crate::gate) fn restore(&self, past: &[Event]) {
        let opens = |action: &Action| destination(action).and_then(|address| parse_address(address).ok());
        let mut proposals = HashMap::new();
        for event in past {
            match &event.kind {
                EventKind::TaskStarted { text }
                | EventKind::MessageQueued { text }
                | EventKind::QuestionAnswered { answer: text } => self.note_message(text),
                EventKind::Proposed { proposal, waiting, .. } => {
                    _ = proposals.insert(proposal.id, (proposal, *waiting))
                }
                EventKind::Decided { proposal, decision, by: Decider::Person } => {
                    match (decision, proposals.remove(proposal)) {
                        (Decision::Edit { action }, _) => opens(action).iter().for_each(|url| self.trust(url)),
                        // It did not wait, since the user typed it.
                        (Decision::Approve, Some((own, false))) => {
                            own.action().and_then(opens).iter().for_each(|url| self.trust(url));
                        }
                        (Decision::Approve, Some((asked, true))) => {
                            for url in destinations(asked).iter().filter(|url| is_web(url)) {
                                self.approve(url);
                                self.known.lock().insert(site(url));
                            }
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }
}

fn destinations(proposal: &Proposal) -> Vec<Url> {
    let addresses = match &proposal.subject {
        Subject::Requests { requests } => {
            requests.iter().filter(|request| request.method == "GET").map(|request| request.site.as_str()).collect()
        }
        _ => {
            let action = proposal.action();
            let link = proposal
                .element()
                .filter(|_| action.is_some_and(|action| matches!(action.kind(), ActionKind::Click { .. })));
            Vec::from_iter(action.and_then(destination).or(link.and_then(|link| link.href.as_deref())))
        }
    };
    addresses.into_iter().filter_map(|address| parse_address(address).ok()).collect()
}
