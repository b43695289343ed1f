//! The proxy that every connection passes: WebSockets under the site rules, and the user's own proxy behind it.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, UdpSocket},
    sync::{Arc, Mutex},
};

use serde_json::json;

use crate::support::{App, Model, Site, UserBrowser, call, done, has};

const WAYS: [&str; 5] = ["page", "frame", "worker", "shared", "service"];

/// Opens a WebSocket to `away` in each of the ways, and reports when it has closed.
fn sockets_to(away: &str) -> Site {
    let [page, frame, worker, shared, service] = WAYS
        .map(|way| format!("new WebSocket('ws://{away}/report?v={way}').onclose = () => fetch('/report?v={way}');"));
    let page = format!(
        "<iframe src=frame.html></iframe><script>{page} new Worker('worker.js'); new SharedWorker('shared.js');
        navigator.serviceWorker.register('service.js')</script>"
    );
    let frame = format!("<script>{frame}</script>");
    Site::with(&[
        ("page.html", &page),
        ("frame.html", &frame),
        ("worker.js", &worker),
        ("shared.js", &shared),
        ("service.js", &service),
    ])
}

/// Runs until `home` has tried every way, and gives the outcome of a last action.
fn try_sockets(home: &Site, with: impl FnOnce(App) -> App) -> String {
    let model = Model::new();
    let running = with(App::auto(&model, &home.url("page.html"))).spawn();
    model.turn();
    home.await_reports(WAYS.len());
    let turn = model.step(call("navigate", json!({"url": home.url("frame.html")})));
    let later = model.step(call("wait", json!({"seconds": 0})));
    model.reply(done("Tried."));
    running.finish().exits(0);
    turn.outcomes().concat() + &later.outcomes().concat()
}

fn reached(away: &Site) -> BTreeSet<String> {
    away.reports().into_iter().collect()
}

#[test]
fn a_websocket_reaches_an_allowed_site_from_every_context() {
    let away = Site::with(&[]);
    try_sockets(&sockets_to(&away.host()), |app| app.args(["--allow-site", &away.host()]));
    assert_eq!(reached(&away), WAYS.map(Into::into).into());
}

#[test]
fn no_websocket_reaches_a_site_that_the_rules_refuse() {
    let away = Site::with(&[]);
    for (flags, reason) in [
        (&[][..], "private address"),
        (&["--allow-private", "--block-site", &away.host()], "--block-site"),
        (&["--allow-private", "--allow-site", "shop.test"], "--allow-site"),
    ] {
        has(try_sockets(&sockets_to(&away.host()), |app| app.full_browser().args(flags)), reason);
        assert_eq!(reached(&away), BTreeSet::new(), "{flags:?}");
    }
}

#[test]
fn no_websocket_reaches_a_private_address_from_a_batch_in_our_browser_or_an_attached_one() {
    for flags in [&[][..], &["--cdp", "auto"]] {
        let (away, model) = (Site::with(&[]), Model::new());
        let home = sockets_to(&away.host());
        let app = App::new(["eval", "tasks.jsonl", "--out", "out"]).args(flags).model(&model);
        let task = json!({"id": "a", "task": "Look.", "url": home.url("page.html")});
        std::fs::write(app.folder().join("tasks.jsonl"), task.to_string()).unwrap();
        let _their_browser = (!flags.is_empty()).then(|| UserBrowser::headless(&app, "about:blank"));
        let running = app.spawn();
        model.turn();
        home.await_reports(WAYS.len());
        model.reply(done("Tried."));
        running.finish();
        assert_eq!(reached(&away), BTreeSet::new(), "{flags:?}");
    }
}

#[test]
fn webrtc_sends_nothing_to_a_private_address() {
    let (server, model) = (UdpSocket::bind("127.0.0.1:0").unwrap(), Model::new());
    let page = format!(
        "<script>const peer = new RTCPeerConnection({{ iceServers: [{{ urls: 'stun:{}' }}] }});
        peer.onicegatheringstatechange = () => peer.iceGatheringState == 'complete' && fetch('/report');
        peer.createDataChannel('a'); peer.setLocalDescription()</script>",
        server.local_addr().unwrap()
    );
    let site = Site::with(&[("page.html", &page)]);
    let _running = App::auto(&model, &site.url("page.html")).full_browser().spawn();
    site.await_reports(1);
    server.set_nonblocking(true).unwrap();
    assert!(server.recv(&mut [0; 100]).is_err());
}

/// An HTTP proxy that connects to nothing. It notes each request's first line, and answers with a page.
fn user_proxy() -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, lines) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let (address, seen) = (format!("http://{}", listener.local_addr().unwrap()), lines.clone());
    let answer = move |mut stream: std::net::TcpStream| {
        let mut input = BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
        while let Some(first) = input.next() {
            input.find(String::is_empty);
            let is_tunnel = first.starts_with("CONNECT");
            seen.lock().unwrap().push(first);
            let page = "Content-Type: text/html\r\nConnection: close\r\n\r\nThrough the proxy";
            drop(write!(stream, "HTTP/1.1 200 OK\r\n{}", if is_tunnel { "\r\n" } else { page }));
            if !is_tunnel {
                break;
            }
        }
    };
    std::thread::spawn(move || {
        for (stream, answer) in listener.incoming().flatten().zip(std::iter::repeat(answer)) {
            std::thread::spawn(move || answer(stream));
        }
    });
    (address, lines)
}

#[test]
fn pages_go_through_the_users_proxy_from_a_flag_or_a_variable() {
    let (proxy, lines) = user_proxy();
    let read = App::new(["read", "http://shop.test/a"]).full_browser();
    for app in [read.clone().args([format!("--browser-arg=--proxy-server={proxy}")]), read.env("http_proxy", &proxy)] {
        has(app.run().exits(0).stdout, "Through the proxy");
    }
    has(lines.lock().unwrap().join("\n"), "GET http://shop.test/a ");
}

#[test]
fn an_allowed_websocket_goes_through_the_users_proxy() {
    let (proxy, lines) = user_proxy();
    try_sockets(&sockets_to("live.test:81"), |app| app.env("ALL_PROXY", &proxy));
    let lines = lines.lock().unwrap().join("\n");
    has(&lines, "CONNECT live.test:81 ");
    WAYS.iter().for_each(|way| has(&lines, &format!("GET /report?v={way} ")));
}

#[test]
fn behind_the_users_proxy_the_rules_hold_for_websockets_also_where_it_is_bypassed() {
    let ((proxy, lines), away) = (user_proxy(), Site::with(&[]));
    for target in [away.host(), "live.test:81".into()] {
        let behind = |app: App| app.env("all_proxy", &proxy).env("no_proxy", "127.0.0.1");
        try_sockets(&sockets_to(&target), |app| behind(app).args(["--block-site", "live.test"]));
    }
    assert!(away.requests().is_empty() && !lines.lock().unwrap().iter().any(|line| line.contains("live.test")));
}

#[test]
fn the_proxy_follows_the_host_resolver_rules() {
    let site = Site::form();
    let rules = format!("--browser-arg=--host-resolver-rules=MAP shop.test:80 {}, MAP * ~NOTFOUND", site.host());
    has(App::new(["read", &site.url("form.html"), &rules]).run().exits(1).stderr, "no such host was found");
    assert!(site.requests().is_empty());
    has(App::new(["read", "http://shop.test/form.html", &rules]).run().exits(0).stdout, "Members");
}

#[test]
fn a_site_that_cannot_be_reached_says_why() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let stderr = App::new(["read", &format!("http://{closed}")]).run().exits(1).stderr;
    assert!(stderr.trim_end().ends_with("the connection was refused (ERR_CONNECTION_REFUSED)."), "{stderr}");
}
