//! `run` with no key, beside a mock of Ollama.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::{
    mock_model::{MockResponse, MockServer},
    support::{App, has},
};

/// It has tiny:1b from the start, or else once that is pulled.
fn ollama(has_model: bool) -> MockServer {
    let has_model = AtomicBool::new(has_model);
    MockServer::start(move |request| {
        let body = match request.path.as_str() {
            "/api/tags" if has_model.load(Ordering::SeqCst) => json!({"models": [{"name": "tiny:1b"}]}),
            "/api/tags" => json!({"models": []}),
            "/api/show" => json!({"capabilities": ["completion", "tools"]}),
            "/api/pull" | "/api/create" => {
                has_model.store(true, Ordering::SeqCst);
                json!({"status": "success"})
            }
            _ => return MockResponse::saying("Hello."),
        };
        MockResponse::text(200, &format!("{body}\n"))
    })
}

fn keyless(ollama: &MockServer) -> App {
    App::new(["run", "Greet me.", "--mode", "auto", "--json"])
        .env("OLLAMA_HOST", ollama.url().trim_start_matches("http://"))
        .env("WEBAGENT_LOCAL_MODEL", "tiny:1b")
}

#[test]
fn nothing_is_downloaded_without_a_yes() {
    let ollama = ollama(false);
    has(keyless(&ollama).args(["--model", "local"]).run().exits(2).stderr, "Download tiny:1b");
    assert!(ollama.requests_to("/api/pull").is_empty() && ollama.requests_to("/api/create").is_empty());
}

#[test]
fn a_yes_on_stdin_downloads_the_model_for_the_task() {
    let ollama = ollama(false);
    let mut running = keyless(&ollama).args(["--model", "local"]).spawn();
    running.send(json!({"type": "choose_model", "model": {"choice": "download"}}));
    running.close_stdin();
    assert_eq!(running.finish().exits(0).result()["answer"], "Hello.");
}

#[test]
fn a_model_that_is_found_is_suggested() {
    let ollama = ollama(true);
    has(keyless(&ollama).run().exits(2).stderr, "Ollama is running: add --model tiny:1b");
}
