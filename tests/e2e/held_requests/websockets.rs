//! Messages over a WebSocket are held like requests.

use std::{
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::json;
use tokio_tungstenite::tungstenite;

use crate::support::{App, Model, Running, Site, done, eventually};

/// A page whose socket, `line`, has said hello by the time that its button appears.
struct Live {
    site: Site,
    messages: Arc<Mutex<Vec<String>>>,
}

impl Live {
    /// `setup` makes `line`. `onclick` is the script of the button Refresh.
    fn new(setup: &str, onclick: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, messages) = (listener.local_addr().unwrap().port(), Arc::<Mutex<Vec<String>>>::default());
        let heard = messages.clone();
        thread::spawn(move || {
            let mut socket = tungstenite::accept(listener.accept().unwrap().0).unwrap();
            while let Ok(message) = socket.read() {
                heard.lock().unwrap().push(message.to_string());
            }
        });
        let open = format!(
            "const line = new WebSocket('ws://127.0.0.1:{port}/live'); line.onopen = () => line.send('hello');"
        );
        let worker = format!(
            "{open} onmessage = event => line.send(event.data); onconnect = event => event.ports[0].onmessage = onmessage"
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
fn a_dropped_message_is_not_sent_and_a_heartbeat_does_not_wait() {
    let live = Live::new("OPEN", "line.send('empty'); line.send('ping')");
    let (mut app, _model) = live.click(|model, url| App::guarded(model, url).full_browser());
    let held = app.waiting();
    assert_eq!(held["requests"][0]["fields"], json!([["message", "empty"]]));
    assert_eq!(live.await_messages(2), ["hello", "ping"]);
    app.decide("reject", &held);
    app.finish();
    assert!(!live.await_messages(2).contains(&"empty".into()));
}

#[test]
fn approved_messages_arrive_in_order_and_before_the_close() {
    let live = Live::new("OPEN", "line.send('one'); line.send(new TextEncoder().encode('two')); line.close()");
    let (mut app, _model) = live.click(App::guarded);
    assert_eq!(app.decide_all("approve").len(), 1);
    assert_eq!(live.await_messages(3)[..3], ["hello", "one", "two"]);
}

#[test]
fn a_workers_messages_are_held() {
    for worker in ["new Worker('worker.js')", "new SharedWorker('worker.js').port"] {
        let live =
            Live::new(&format!("const worker = {worker}"), "worker.postMessage('refund'); setTimeout(() => {}, 300)");
        let (mut app, _model) = live.click(App::guarded);
        assert_eq!(app.decide_all("approve")[0]["requests"][0]["method"], "WS", "{worker}");
        assert_eq!(live.await_messages(2)[1], "refund");
    }
}

#[test]
fn in_auto_mode_a_message_is_sent_before_its_page_leaves() {
    let live = Live::new("OPEN", "line.send('saved'); location = 'next.html'");
    let (app, _model) = live.click(App::auto);
    assert_eq!(app.finish().events("request_sent")[0]["method"], "WS");
    assert_eq!(live.await_messages(2)[1], "saved");
}
