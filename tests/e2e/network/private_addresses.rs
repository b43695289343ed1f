//! Every way in which a page can make a request, against a second loopback server that is out of bounds.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{App, Display, Model, Site, UserBrowser, call, done, eventually, has};

/// Each tries the other server, and then reports the attempt to its own.
const WAYS: [&str; 14] = [
    "fetch", "redirect", "image", "style", "frame", "inner", "events", "decimal", "hex", "popup", "worker", "nested",
    "shared", "service",
];

const TRY: &str = "const away = way => `AWAY/report?v=${way}`, tried = way => fetch('/report?v=' + way);
    const attempt = (way, url = away(way)) => fetch(url, { mode: 'no-cors' }).catch(() => {}).then(() => tried(way));";

const PAGE: &str = r#"<script src="try.js"></script><button onclick="go()">Go</button><script>
function add(way, name, fields) {
  const done = () => tried(way);
  document.body.append(Object.assign(document.createElement(name), fields, { onload: done, onerror: done }));
}
function go() {
  attempt('fetch');
  attempt('redirect', '/redirect?to=' + away('redirect'));
  attempt('decimal', away('decimal').replace('127.0.0.1', '2130706433'));
  attempt('hex', away('hex').replace('127.0.0.1', '0x7f.1'));
  add('image', 'img', { src: away('image') });
  add('style', 'link', { rel: 'stylesheet', href: away('style') });
  add('frame', 'iframe', { src: away('frame') });
  document.body.append(Object.assign(document.createElement('iframe'), { src: '{{OTHER}}/inner.html' }));
  const events = new EventSource(away('events'));
  events.onerror = () => (events.close(), tried('events'));
  new Worker('worker.js');
  new SharedWorker('shared.js');
  navigator.serviceWorker.register('service.js');
  open('popup.html', '', 'noopener');
}</script>"#;

fn home(away: &Site) -> Site {
    let script = TRY.replace("AWAY/", &away.url(""));
    let [worker, nested, shared, service] =
        ["worker", "nested", "shared", "service"].map(|way| format!("{script} attempt('{way}');"));
    let [inner, popup] = ["inner", "popup"].map(|way| format!("<script>{script} attempt('{way}');</script>"));
    Site::with(&[
        ("page.html", PAGE),
        ("try.js", &script),
        ("worker.js", &(worker + "new Worker('nested.js');")),
        ("nested.js", &nested),
        ("shared.js", &shared),
        ("service.js", &service),
        ("inner.html", &inner),
        ("popup.html", &popup),
    ])
}

/// The ways that reached the other server.
fn reached(flags: &[&str]) -> BTreeSet<String> {
    let (away, model) = (Site::with(&[]), Model::new());
    let home = home(&away);
    let app = App::auto(&model, &home.other("report?v=opened")).full_browser();
    let display = flags.contains(&"--cdp").then(Display::start);
    let _their_browser = display.as_ref().map(|display| UserBrowser::windowed(&app, display, "about:blank"));
    let mut running = app.clone().args(flags).spawn();
    // The page has a frame under the other host name, so the user gives both.
    model.turn();
    running.send(json!({"type": "say", "text": format!("Use {}.", home.url(""))}));
    running.event("message_queued");
    model.reply(call("navigate", json!({"url": home.url("page.html")})));
    if !flags.contains(&"--allow-private") {
        let proposal = running.waiting();
        running.decide("approve", &proposal);
    }
    model.step(model.turn().click("Go"));
    for way in WAYS {
        eventually(&format!("the try by {way}"), || home.reports().into_iter().find(|tried| tried == way));
    }
    model.reply(done("Tried."));
    running.finish().exits(0);
    away.reports().into_iter().collect()
}

#[test]
fn every_way_gets_through_where_it_is_allowed() {
    assert_eq!(reached(&["--allow-private", "--block-site", "blocked.example"]), WAYS.map(Into::into).into());
}

#[test]
fn no_way_reaches_a_private_address() {
    assert_eq!(reached(&[]), BTreeSet::new());
}

#[test]
fn no_way_reaches_a_private_address_from_a_browser_that_we_attached_to() {
    assert_eq!(reached(&["--cdp", "auto"]), BTreeSet::new());
}

#[test]
fn the_model_cannot_name_its_way_to_a_private_address_or_another_scheme() {
    let (away, model) = (Site::form(), Model::new());
    let popup = format!("<a target=_blank href='{}'>Popup</a>", away.url("form.html"));
    let home = Site::with(&[("page.html", &popup)]);
    let rules = "--browser-arg=--host-resolver-rules=MAP inner.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
    let mut running = App::auto(&model, &home.url("page.html")).full_browser().args([rules]).spawn();
    model.turn();
    let go = |url: &str| model.step(call("navigate", json!({"url": url})));
    // A new page between refusals keeps the task from ending as stalled.
    let onward = || go(&home.url(&format!("page.html?{}", model.turns().len())));
    let open = |url: &str| {
        onward();
        go(url)
    };
    let at = |host: &str| away.url("form.html").replace("127.0.0.1", host);
    for host in
        ["inner.test", "a.localhost", "LOCALHOST.", "127.1", "0177.0.0.1", "[::ffff:7f00:1]", "a.test@127.0.0.1"]
    {
        has(&open(&at(host)).outcomes()[0], "private address");
    }
    for url in ["file:///no-such-file", "javascript:void(0)", "data:text/html,hi", "chrome://version"] {
        has(&open(url).outcomes()[0], "Only http and https");
    }
    has(&open(&home.url(&format!("redirect?to={}", at("inner.test")))).outcomes()[0], "private address");
    has(&model.step(onward().click("Popup")).outcomes()[0], "private address");
    assert!(away.requests().is_empty());

    running.send(json!({"type": "say", "text": format!("Use {}", at("inner.test"))}));
    running.event("message_queued");
    onward();
    model.reply(call("navigate", json!({"url": at("inner.test")})));
    let proposal = running.waiting();
    running.decide("approve", &proposal);
    has(model.turn().page(), "Members");
    model.reply(done("There."));
    running.finish().exits(0);
}
