//! A held request's fields under the page's labels, with the values that they replace.

use serde_json::{Value, json};

use crate::support::{App, Model, Site, call, done, lacks, typing};

const FORM: &str = r#"<form method="post" action="/report?v=saved" onsubmit="this.code.value = 'X9'">
    <label for="p">Price:</label> <input id="p" name="price" value="12.00" oninput="this.setAttribute('value', this.value)">
    <label>Code <input name="code" value="A1"></label> <label>Name <input name="title" value="Mug"></label>
    <label>Supplier <select name="supplier"><option value="3">Acme<option value="7">Bolt</select></label>
    <label><input type="checkbox" name="active" checked> Active</label>
    <fieldset><legend>Size</legend><label><input type="radio" name="size" value="s" checked> Small</label>
    <label><input type="radio" name="size" value="l"> Large</label></fieldset>
    <label>Tags <select name="tags" multiple><option value="1" selected>New<option value="2">Sale</select></label>
    <label>Secret word <input type="password" name="word" value="stored-word"></label>
    <table><tr><th>Store<th>Stock<tr><td>Bonn<td><input name="stock" value="1"><tr><td>Graz<td><input name="stock" value="2" title=""></table>
    <button>Save</button></form>"#;

const EDITOR: &str = r#"<ul><li><div><button onclick="cost.value = '5.00'">Open tea</button></div>
    <li><div><button onclick="cost.value = '8.00'">Open jam</button></div></ul>
    <form onsubmit="fetch('/report?v=saved', {method: 'POST', body: JSON.stringify({item: {amount: cost.value}})}); return false">
    <label>Cost <input id="cost"></label></form>"#;

fn changes(request: &Value) -> Vec<String> {
    let changed = request["labelled"].as_array().unwrap().iter().filter(|field| field["old"].is_string());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    changed
        .map(|field| format!("{}: {} → {}", text(&field["label"]), text(&field["old"]), text(&field["value"])))
        .collect()
}

#[test]
fn a_form_is_shown_as_what_it_changes() {
    let site = Site::with(&[("index.html", FORM)]);
    let model = Model::scripted(|turn| match turn.index {
        0 => typing(turn.tag("Price"), "12.96", false)
            .and(call("select", json!({"id": turn.tag("Supplier"), "option": "Bolt"})))
            .and(call("select", json!({"id": turn.tag("Tags"), "option": "Sale"})))
            .and(turn.click("Active"))
            .and(turn.click("Large"))
            .and(typing(turn.tag("Save") - 1, "9", false)),
        1 => turn.click("Save"),
        _ => done("Saved."),
    });
    let asked = App::supervised(&model, &site.url("index.html")).spawn().decide_all("approve");
    let mut expected = vec![
        "Price: 12.00 → 12.96",
        "Supplier: Acme → Bolt",
        "Active: yes → no",
        "Size: Small → Large",
        "Tags: New → New, Sale",
        "Secret word: (hidden) → (hidden, 11 characters)",
        "Stock (Graz): 2 → 9",
    ];
    let [.., click, held] = asked.as_slice() else { panic!("{asked:?}") };
    assert_eq!(changes(&click["form"]), expected);
    expected.insert(1, "Code: A1 → X9");
    assert_eq!(changes(&held["requests"][0]), expected);
    lacks(json!(asked).to_string(), "stored-word");
}

#[test]
fn a_form_that_is_used_again_compares_with_its_own_record() {
    let site = Site::with(&[("index.html", EDITOR)]);
    let model = Model::scripted(|turn| match turn.index {
        0 => turn.click("Open tea"),
        1 => typing(turn.tag("Cost"), "6.00", true),
        2 => turn.click("Open jam"),
        3 => typing(turn.tag("Cost"), "5.00", true),
        _ => done("Saved."),
    });
    let asked = App::guarded(&model, &site.url("index.html")).spawn().decide_all("approve");
    let held = asked.iter().filter(|proposal| proposal["kind"] == "requests");
    let shown: Vec<_> = held.flat_map(|proposal| changes(&proposal["requests"][0])).collect();
    assert_eq!(shown, ["Cost: 5.00 → 6.00", "Cost: 8.00 → 5.00"]);
}
