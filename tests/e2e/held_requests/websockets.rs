//! Messages over a WebSocket are held like requests.

use std::{
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::json;
use tokio_tungstenite::tungstenite;

use crate::support::{App, Model, Running, Site, done, eventually};

/// A page whose socket, `socket`, has said hello by the time that its button appears.
struct SocketPage {
    site: Site,
    messages: Arc<Mutex<Vec<String>>>,
}

impl SocketPage {
    /// `setup` makes `socket`. `onclick` is the script of the button Refresh.
    fn new(setup: &str, onclick: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, messages) = (listener.local_addr().unwrap().port(), Arc::<Mutex<Vec<String>>>::default());
        let received = messages.clone();
        thread::spawn(move || {
            let mut socket = tungstenite::accept(listener.accept().unwrap().0).unwrap();
            while let Ok(message) = socket.read() {
                received.lock().unwrap().push(message.to_string());
            }
        });
        let open = format!(
            "const socket = new WebSocket('ws://127.0.0.1:{port}/live'); socket.onopen = () => socket.send('hello');"
        );
        let worker = format!(
            "{open} onmessage = event => socket.send(event.data); onconnect = event => event.ports[0].onmessage = onmessage"
        );
        let page =
            format!(r#"<script>{}</script><button onclick="{onclick}">Refresh</button>"#, setup.replace("OPEN", &open));
        Self { site: Site::with(&[("index.html", &page), ("worker.js", &worker), ("next.html", "Next")]), messages }
    }

    /// Has the model click Refresh once the socket is open, and then finish.
    fn click(&self, app: fn(&Model, &str) -> App) -> (Running, Model) {
        let messages = self.messages.clone();
        let model = Model::scripted(move |turn| {
            eventually("the greeting", || messages.lock().unwrap().first().cloned());
            if turn.index == 0 { turn.click("Refresh") } else { done("Done.") }
        });
        (app(&model, &self.site.url("index.html")).args(["--allow-private"]).spawn(), model)
    }

    fn await_messages(&self, count: usize) -> Vec<String> {
        eventually("the messages", || Some(self.messages.lock().unwrap().clone()).filter(|all| all.len() >= count))
    }
}

#[test]
fn only_a_heartbeat_is_sent_without_a_yes() {
    let page = SocketPage::new("OPEN", "socket.send('empty'); socket.send('ping')");
    let (mut app, _model) = page.click(|model, url| App::guarded(model, url).full_browser());
    let held = app.waiting();
    assert_eq!(held["requests"][0]["fields"], json!([["message", "empty"]]));
    assert_eq!(page.await_messages(2), ["hello", "ping"]);
    app.decide("reject", &held);
    app.finish();
    assert!(!page.await_messages(2).contains(&"empty".into()));
}

#[test]
fn approved_messages_arrive_in_order_before_the_close() {
    let page =
        SocketPage::new("OPEN", "socket.send('one'); socket.send(new TextEncoder().encode('two')); socket.close()");
    let (mut app, _model) = page.click(App::guarded);
    assert_eq!(app.decide_all("approve").len(), 1);
    assert_eq!(page.await_messages(3)[..3], ["hello", "one", "two"]);
}

#[test]
fn a_workers_messages_are_held() {
    for worker in ["new Worker('worker.js')", "new SharedWorker('worker.js').port"] {
        let page = SocketPage::new(
            &format!("const worker = {worker}"),
            "worker.postMessage('refund'); setTimeout(() => {}, 300)",
        );
        let (mut app, _model) = page.click(App::guarded);
        assert_eq!(app.decide_all("approve")[0]["requests"][0]["method"], "WS", "{worker}");
        assert_eq!(page.await_messages(2)[1], "refund");
    }
}

#[test]
fn in_auto_mode_a_message_is_sent_before_its_page_leaves() {
    let page = SocketPage::new("OPEN", "socket.send('saved'); location = 'next.html'");
    let (app, _model) = page.click(App::auto);
    assert_eq!(app.finish().events("request_sent")[0]["method"], "WS");
    assert_eq!(page.await_messages(2)[1], "saved");
}
