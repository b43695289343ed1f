//! What an action did, in the step log and the page pane.

use super::*;

/// Shows a page with these lines, and gives those that are marked as changed.
fn marked_after(screen: &mut Harness, document: u32, lines: Value) -> Vec<String> {
    let elements = json!([{"tag": 1, "label": "Add"}, {"tag": 2, "label": "Add"}]);
    let page = json!({"url": "https://shop.example/", "document": document, "lines": lines, "elements": elements});
    let text = screen.event(json!({"type": "observed", "id": 2, "page": page})).text();
    text.lines().filter_map(|row| Some(row.split_once('▎')?.1.split('│').next()?.trim().to_owned())).collect()
}

#[test]
fn only_lines_that_changed_within_a_document_are_marked() {
    let mut screen = Harness::working();
    assert_eq!(marked_after(&mut screen, 7, json!([["Basket: 0"], [1, "Add"]])), [""; 0]);
    for _ in 0..2 {
        assert_eq!(marked_after(&mut screen, 7, json!([["Basket: 1"], [2, "Add"]])), ["Basket: 1"]);
    }
}

#[test]
fn the_step_log_shows_an_effect_whole() {
    let mut screen = Harness::asking();
    let (proposal, effect) = (screen.proposals, "The page said \"Only one kettle for each customer\".");
    let outcome = json!({"ok": true, "text": format!("Clicked \"Add to basket\". {effect}"), "effects": [effect]});
    screen.event(json!({"type": "decided", "proposal": proposal, "decision": "approve", "by": "person"}));
    let text = screen.event(json!({"type": "acted", "proposal": proposal, "outcome": outcome, "millis": 5})).text();
    assert!(text.contains(effect), "{text}");
}
