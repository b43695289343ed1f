//! The calls beside a step's own, such as the validator's and the typist's, as text under its request and its reply.

use serde_json::Value;

use super::{Sheet, Timeline, Tone, provider_json, timeline::chain};
use crate::{
    protocol::{Event, EventKind, RequestRecord},
    store::journal::ReadError,
};

impl Sheet {
    pub(super) fn consulted(&mut self, timeline: &Timeline, index: usize) -> Result<(), ReadError> {
        let journal = &timeline.journal;
        for (place, event) in timeline.events_of(index) {
            let EventKind::Consulted { model, request } = &event.kind else { continue };
            self.heading(&format!("Also asked: the {} · {model}", event.source.role));
            if let Some(instructions) = provider_json::instructions(&journal.json(&request.head)?) {
                self.say(Tone::Plain, &instructions);
            }
            let earlier = journal.entries[..=place].iter().rev().map(|entry| &entry.event);
            for id in chain(earlier.filter(|earlier| earlier.source == event.source).filter_map(record)) {
                let message: Value = journal.json(id)?;
                self.say(Tone::Quiet, provider_json::role(&message));
                self.say(Tone::Plain, &provider_json::words(&message));
            }
        }
        Ok(())
    }

    pub(super) fn consults_replies(&mut self, timeline: &Timeline, index: usize) {
        for (_, event) in timeline.events_of(index) {
            if let EventKind::ConsultReplied { text } = &event.kind {
                self.heading(&format!("The {}'s reply", event.source.role));
                self.say(Tone::Plain, text.trim());
            }
        }
    }
}

fn record(event: &Event) -> Option<&RequestRecord> {
    if let EventKind::Consulted { request, .. } = &event.kind { Some(request) } else { None }
}
