//! Whether a run may have changed something beyond the browser, so that running it again could do that twice.

use std::collections::HashMap;

use crate::{
    gate,
    protocol::{Action, Decision, Element, EventKind, FormKind, Observation, Reach, RiskSource, Subject, ToolName},
};

/// `events` are those of a run, or of one of its workers. An action counts from its approval, which is written before
/// it starts, since a run that was killed or lost its browser has no outcome for it.
pub fn may_have_sent<'a>(events: impl IntoIterator<Item = &'a EventKind>) -> bool {
    let mut sends = HashMap::new();
    let mut has_acted = false;
    events.into_iter().any(|event| match event {
        EventKind::Proposed { proposal, .. } => {
            let is_request = matches!(proposal.subject, Subject::Requests { .. });
            sends.insert(
                proposal.id,
                proposal.action().map_or(is_request, |action| can_send(action, proposal.element())),
            );
            false
        }
        EventKind::Decided { proposal, decision: Decision::Approve, .. } => {
            has_acted = true;
            sends.get(proposal) != Some(&false)
        }
        EventKind::Decided { decision: Decision::Edit { action }, .. } => {
            has_acted = true;
            can_send(action, None)
        }
        // What the start page posts as it loads, it posts for every visitor.
        EventKind::RequestSent { method, .. } => has_acted || method == "GET",
        _ => false,
    })
}

/// A control's script can send something by a GET that nothing marks as a change. Following a plain
/// link or searching does not, and whatever else those set off is recorded as `RequestSent`.
fn can_send(action: &Action, element: Option<&Element>) -> bool {
    let is_plain = element.is_some_and(|element| match &action.tool {
        ToolName::Click => element.href.as_ref().is_some_and(|href| href.starts_with("http") && !href.ends_with('#')),
        ToolName::Type => element.form_kind == Some(FormKind::Link),
        _ => false,
    });
    match &action.tool {
        tool if is_plain || *tool == ToolName::Navigate => gate::may_send(
            action,
            &Observation { elements: Vec::from_iter(element.cloned()), ..Observation::default() },
        ),
        _ => {
            action.reach() == Reach::Page && !matches!(action.kind().risk_source(), RiskSource::None | RiskSource::Site)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Decider, ObservationId, Proposal, ProposalId};

    fn counts(line: &str, decision: Option<Decision>) -> bool {
        let (id, action) = (ProposalId(1), Action::parse(line).unwrap());
        let subject = Subject::Action { action, observation: ObservationId(1), element: None };
        let proposal = Proposal::new(id, line.into(), String::new(), subject);
        let mut events = vec![EventKind::Proposed { step: Some(1), proposal, waiting: true }];
        events.extend(decision.map(|decision| EventKind::Decided { proposal: id, decision, by: Decider::Person }));
        may_have_sent(&events)
    }

    #[test]
    fn approved_input_counts_even_with_no_outcome() {
        for line in ["click 1", "type 1 a", "select 1 a", "press Enter", "click_at 5 5", "upload 1 a.pdf"] {
            assert!(counts(line, Some(Decision::Approve)), "{line}");
        }
    }

    #[test]
    fn looking_around_does_not_count() {
        for line in ["navigate a.example", "back", "hover 1", "scroll down", "read", "wait 1"] {
            assert!(!counts(line, Some(Decision::Approve)), "{line}");
        }
    }

    #[test]
    fn a_link_counts_only_if_it_looks_like_a_change() {
        let click = Action::parse("click 0").unwrap();
        let link = |href: &str| Element { href: Some(href.into()), ..Element::default() };
        assert!(!can_send(&click, Some(&link("https://a.example/orders"))));
        assert!(can_send(&click, Some(&link("https://a.example/orders/1/cancel"))));
    }

    #[test]
    fn only_what_was_let_through_counts() {
        assert!(!counts("click 1", None) && !counts("click 1", Some(Decision::Reject { reason: None })));
        assert!(counts("hover 1", Some(Decision::Edit { action: Action::parse("click 1").unwrap() })));
    }
}
