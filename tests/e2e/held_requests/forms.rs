//! In supervised mode, a form is shown with the action that submits it, and asks again only if it sends something else.

use serde_json::{Value, json};

use crate::support::{App, Model, Site, call, clicking, done, lacks, typing};

fn form(script: &str) -> Site {
    let page = format!(
        r#"<form method="post" action="/report?v=order" onsubmit="{script}"><input type="hidden" name="total" value="9">
        <label>Street <input name="street"></label> <label>Note <textarea name="note">a&#10;b</textarea></label>
        <select name="size" aria-label="Size"><option value="s">Small<option value="l">Large</select>
        <button name="go" value="1">Continue</button></form>"#
    );
    Site::with(&[("index.html", &page)])
}

/// The questions that a click on Continue brings, when each gets a yes.
fn questions(site: &Site) -> Vec<Value> {
    App::supervised(&clicking(&["Continue"]), &site.url("index.html")).spawn().decide_all("approve")
}

#[test]
fn a_form_that_sends_what_it_showed_asks_once() {
    let site = form("");
    let asked = questions(&site);
    let fields = json!([["v", "order"], ["total", "9"], ["street", ""], ["note", "a ⏎ b"], ["size", "s"], ["go", "1"]]);
    assert_eq!((asked.len(), &asked[0]["form"]["fields"], site.reports().len()), (1, &fields, 1));
}

#[test]
fn a_form_whose_script_changes_its_request_asks_again() {
    for script in ["this.total.value = 499", "this.action = '/report?v=other'", "fetch('/other', {method: 'POST'})"] {
        assert_eq!(questions(&form(script))[1]["kind"], "requests", "{script}");
    }
}

#[test]
fn a_form_that_is_sent_twice_asks_about_the_second() {
    let send = "fetch(this.action, {method: 'POST', body: new FormData(this, event.submitter)})";
    let asked = questions(&form(&format!("{send}; {send}; return false")));
    assert_eq!(asked[1]["requests"].as_array().unwrap().len(), 1);
}

#[test]
fn one_yes_to_a_plan_covers_the_form_that_it_fills_in() {
    let (site, model) = (form(""), Model::new());
    let mut app = App::supervised(&model, &site.url("index.html")).spawn();
    let page = model.turn();
    let large = call("select", json!({"id": page.tag("Small"), "option": "Large"}));
    model.reply(typing(page.tag("Street"), "1 Test Street", false).and(large).and(page.click("Continue")));
    let first = app.waiting();
    let fields = first["form"]["fields"].as_array().unwrap();
    assert!(fields.contains(&json!(["street", "1 Test Street"])) && fields.contains(&json!(["size", "l"])), "{first}");
    app.decide("approve_rest", &first);
    model.turn();
    model.reply(done("Done."));
    assert_eq!((app.decide_all("reject").len(), site.reports().len()), (0, 1));
}

#[test]
fn a_filled_password_field_is_not_shown_whatever_its_name() {
    let page =
        r#"<form method="post"><input type="password" name="p" value="plover-9"><button>Continue</button></form>"#;
    lacks(json!(questions(&Site::with(&[("index.html", page)]))).to_string(), "plover");
}

#[test]
fn the_practice_purchase_asks_only_about_its_actions() {
    let mut shop = App::new(["demo", "--serve"]).spawn();
    let model = Model::scripted(|turn| match turn.index {
        0 => typing(turn.tag("Search"), "morning mug", true),
        1 => turn.click("Add to basket"),
        2 => turn.click("Check out"),
        3 => typing(turn.tag("Email"), "demo@example.com", false).and(typing(turn.tag("Password"), "boil-2468", true)),
        4 => typing(turn.tag("Street"), "1 Test Street", false)
            .and(typing(turn.tag("Town"), "Springfield", false))
            .and(turn.click("Place order")),
        _ => done(&turn.page().contains("Order 1 is placed").to_string()),
    });
    let mut app = App::supervised(&model, &shop.line()).spawn();
    let kinds: Vec<_> = app.decide_all("approve").iter().map(|asked| asked["kind"].clone()).collect();
    assert_eq!(kinds, ["action"; 8]);
    assert_eq!(app.finish().result()["answer"], "true");
}
