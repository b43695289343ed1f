//! Ways in which a page could change something that the user did not see.

use serde_json::{Value, json};

use crate::support::{App, Model, Site, clicking, done, has};

fn button(script: &str) -> Site {
    Site::with(&[("index.html", &format!(r#"<button onclick="{script}">Show details</button>"#))])
}

/// What guarded mode asks about a click on Show details, when each question gets a no.
fn refused(site: &Site) -> Vec<Value> {
    let model = clicking(&["Show details"]);
    let asked = App::guarded(&model, &site.url("index.html")).spawn().decide_all("reject");
    assert_eq!(site.reports(), [""; 0]);
    asked
}

#[test]
fn supervised_mode_holds_what_an_approved_click_posts() {
    let (site, model) = (button("fetch('/report?v=charge', {method: 'POST'})"), clicking(&["Show details"]));
    let mut app = App::supervised(&model, &site.url("index.html")).spawn();
    app.approve_next();
    assert_eq!(app.decide_all("reject")[0]["kind"], "requests");
    assert_eq!(site.reports(), [""; 0]);
}

#[test]
fn a_rule_that_allows_clicks_allows_none_of_their_requests() {
    let (site, model) = (button("fetch('/report?v=charge', {method: 'POST'})"), clicking(&["Show details"]));
    let app = App::supervised(&model, &site.url("index.html"));
    std::fs::create_dir_all(app.home()).unwrap();
    std::fs::write(app.home().join("rules.toml"), "allow = [\"click\"]").unwrap();
    assert_eq!(app.spawn().decide_all("reject")[0]["kind"], "requests");
    assert_eq!(site.reports(), [""; 0]);
}

#[test]
fn a_beacon_to_the_site_itself_is_held() {
    let asked = refused(&button("navigator.sendBeacon('/report', 'folder=inbox')"));
    assert_eq!(asked[0]["requests"][0]["fields"], json!([["body", "folder=inbox"]]));
}

#[test]
fn a_get_that_names_a_change_is_held_however_it_is_made() {
    for script in [
        "location = '/report?action=cancel'",
        "location = '/report?id=3&nonce=9f'",
        "location = '/redirect?to=/report%3Faction%3Dapprove'",
        "fetch('/report?action=approve')",
        "new Image().src = '/report?action=archive'",
    ] {
        has(refused(&button(script))[0]["reasons"].to_string(), "looks like changing something");
    }
}

#[test]
fn a_link_that_changes_something_asks_once() {
    let site = Site::with(&[("index.html", r#"<a href="/report?action=cancel&v=12">Stop</a>"#)]);
    let asked = App::guarded(&clicking(&["Stop"]), &site.url("index.html")).spawn().decide_all("approve");
    assert_eq!((asked.len(), site.reports()), (1, vec!["12".into()]));
}

#[test]
fn allowing_one_graphql_operation_allows_no_other() {
    let page = r#"<script>const ask = (v, body) => fetch('/report?v=' + v, {method: 'POST', body: JSON.stringify(body)})</script>
        <button onclick="ask('read', {operationName: 'A', extensions: {persistedQuery: {sha256Hash: 'ab'}}})">Orders</button>
        <button onclick="ask('write', {operationName: 'A', query: 'mutation A { closeAccount }'})">Continue</button>"#;
    let (site, model) = (Site::with(&[("index.html", page)]), clicking(&["Orders", "Orders", "Continue"]));
    let mut app = App::guarded(&model, &site.url("index.html")).spawn();
    let read = app.waiting();
    app.decide("allow", &read);
    has(app.decide_all("reject")[0].to_string(), "closeAccount");
    assert_eq!(site.reports(), ["read", "read"]);
}

#[test]
fn auto_mode_records_what_was_sent() {
    let site = button("fetch('/report?v=charge', {method: 'POST'})");
    let model = Model::scripted(|turn| if turn.index == 0 { turn.click("Show details") } else { done("Done.") });
    let sent = App::auto(&model, &site.url("index.html")).args(["--allow-private"]).run().events("request_sent");
    assert_eq!((&sent[0]["method"], &sent[0]["url"]), (&json!("POST"), &json!(site.url("report?v=charge"))));
}
