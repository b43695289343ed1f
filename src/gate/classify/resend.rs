//! Which actions must not be repeated unasked, when a run is continued or a recipe replayed.

use super::{changes, in_list};
use crate::{
    gate::{policy::visited::Visited, risk},
    protocol::{Action, ActionKind, ElementKind, Observation, Risk, parse_address},
};

/// A button that begins with one of these stores something, even if its script does that with a GET.
const STORING_VERBS: &str = "save submit add create update confirm approve book order register vote like follow join \
    archive speichern enregistrer guardar salvar salva opslaan";

/// Whether an action looks as if it changes something beyond the browser. Requests tell the rest.
pub fn may_send(action: &Action, page: &Observation) -> bool {
    use Risk::{Blind, Change, Confirm, Delete, Pay, Send, Submit, Upload};
    let concerns = risk::assess(action, &[], page, &Visited::default(), &|_| true).concerns;
    let presses =
        matches!(action.kind(), ActionKind::Click { .. } | ActionKind::Press { key: "Enter" | "Space" | " " });
    let button = risk::target(action, page).filter(|element| presses && element.kind == ElementKind::Control);
    let verb = button.and_then(|button| button.label.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()));
    verb.is_some_and(|verb| in_list(STORING_VERBS, &verb.to_lowercase()))
        || concerns.iter().any(|concern| {
            [Submit, Pay, Send, Delete, Change, Confirm, Upload, Blind].into_iter().any(|risk| concern.is(risk))
        })
}

/// Whether opening this address looks as if it changes something.
pub fn address_changes(address: &str) -> bool {
    parse_address(address).is_ok_and(|url| changes::of_link(&url).is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_action_that_submits_or_stores_may_send() {
        let (order, search) = ("https://shop.example/order", "https://shop.example/search");
        let page: Observation = serde_json::from_value(json!({"url": "https://shop.example/", "elements": [
            {"tag": 1, "kind": "link", "label": "Add a review", "href": "https://shop.example/review"},
            {"tag": 2, "label": "Next", "form": order, "form_kind": "post", "submits": true},
            {"tag": 3, "kind": "field", "label": "Street", "form": order, "form_kind": "post", "submits": true},
            {"tag": 4, "kind": "field", "label": "Find", "form": search, "form_kind": "link", "submits": true},
            {"tag": 5, "label": "Save changes"},
            {"tag": 6, "label": "Menu"},
            {"tag": 7, "kind": "link", "label": "Ana", "href": "https://shop.example/users/1/delete"},
        ]}))
        .unwrap();
        for line in ["click 2", "type 3 a submit=yes", "click 5", "click 7", "click_at 5 5", "upload 3 a.pdf"] {
            assert!(may_send(&Action::parse(line).unwrap(), &page), "{line}");
        }
        for line in ["click 1", "type 3 a", "type 4 a submit=yes", "hover 5", "click 6", "navigate a.example", "back"] {
            assert!(!may_send(&Action::parse(line).unwrap(), &page), "{line}");
        }
    }
}
