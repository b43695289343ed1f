//! The compact form, in which a small model picks from a menu.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{App, Finished, Model, Reply, Site, Turn, has};

const SHOP: &str = "<title>Shop</title><form action=found.html role=search><input name=q aria-label=Search></form>";
const FOUND: &str = "<ul><li>Classic <button onclick=\"this.after('wrong')\">Add</button>\
    <li>Whistler <button onclick=\"this.after('added')\">Add</button></ul>";

fn shapes(turn: &Turn) -> impl Iterator<Item = &Value> {
    turn.request["response_format"]["json_schema"]["schema"]["anyOf"].as_array().unwrap().iter()
}

/// The one choice that the schema allows with this word in it.
fn choice(turn: &Turn, word: &str) -> Value {
    let all = shapes(turn).filter_map(|shape| shape["properties"]["control"]["enum"].as_array()).flatten();
    let fitting: Vec<_> = all.filter(|name| name.as_str().unwrap().contains(word)).collect();
    assert_eq!(fitting.len(), 1, "{word} in {}", turn.whole());
    fitting[0].clone()
}

/// A search, a click and an answer, with the requests that the model got.
static SHOPPING: LazyLock<(Finished, Vec<Turn>)> = LazyLock::new(|| {
    let site = Site::with(&[("shop.html", SHOP), ("found.html", FOUND)]);
    let model = Model::scripted(|turn| {
        let reply = match turn.index {
            0 => json!({"control": choice(turn, "Search"), "query": "kettle"}),
            1 => json!({"control": choice(turn, "Whistler")}),
            _ => json!({"answer": "It is in the basket."}),
        };
        Reply::Text(reply.to_string())
    });
    let finished = App::auto(&model, &site.url("shop.html")).env("WEBAGENT_COMPACT", "true").run().exits(0);
    (finished, model.turns())
});

#[test]
fn a_task_is_done_by_labels() {
    let (finished, turns) = &*SHOPPING;
    has(turns[1].page(), "found.html?q=kettle");
    has(turns[2].page(), "Whistler  [Add]  added");
    assert!(!turns[2].page().contains("wrong") && !turns[2].page().contains("[$"));
    assert_eq!(finished.result()["answer"], "It is in the basket.");
}

#[test]
fn a_choice_is_not_streamed_as_text() {
    let (finished, _) = &*SHOPPING;
    assert_eq!(finished.events("text_streamed"), [] as [Value; 0]);
}

#[test]
fn each_prompt_extends_the_last() {
    let (_, turns) = &*SHOPPING;
    let history = |turn: &Turn| turn.page().split_once("\nCurrent page").unwrap().0.to_owned();
    for pair in turns.windows(2) {
        assert_eq!(pair[0].messages()[0], pair[1].messages()[0]);
        assert!(history(&pair[1]).starts_with(&history(&pair[0])) && history(&pair[1]).len() > history(&pair[0]).len());
    }
}

#[test]
fn the_menu_offers_only_what_the_page_allows() {
    let (_, turns) = &*SHOPPING;
    let offers = |turn: &Turn, key: &str| shapes(turn).any(|shape| !shape["properties"][key].is_null());
    assert!(offers(&turns[0], "query") && !offers(&turns[0], "back") && !offers(&turns[0], "scroll"));
    assert!(!offers(&turns[1], "query") && offers(&turns[1], "back"));
    assert!(turns.iter().all(|turn| turn.request["tools"].is_null()));
}
