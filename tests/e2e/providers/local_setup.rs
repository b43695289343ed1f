//! `run` with no key, beside a stand-in for Ollama that starts with no models.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{Router, extract::State, http::Uri};
use serde_json::json;

use crate::support::{App, Server, has};

async fn answer(State(pulled): State<Arc<AtomicBool>>, uri: Uri) -> String {
    match uri.path() {
        "/api/tags" if pulled.load(Ordering::SeqCst) => json!({"models": [{"name": "tiny:1b"}]}).to_string(),
        "/api/tags" => json!({"models": []}).to_string(),
        "/api/show" => json!({"capabilities": ["completion", "tools"]}).to_string(),
        "/api/pull" | "/api/create" => {
            pulled.store(true, Ordering::SeqCst);
            format!("{}\n", json!({"status": "success"}))
        }
        _ => {
            let choice = json!({"index": 0, "delta": {"content": "Hello."}, "finish_reason": "stop"});
            format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice]}))
        }
    }
}

#[test]
fn nothing_is_downloaded_without_a_yes_and_what_is_found_is_named() {
    let pulled = Arc::new(AtomicBool::new(false));
    let ollama = Server::start(Router::new().fallback(answer).with_state(pulled.clone()));
    let keyless = App::new(["run", "Greet me.", "--mode", "auto", "--json"])
        .env("OLLAMA_HOST", format!("127.0.0.1:{}", ollama.port))
        .env("WEBAGENT_LOCAL_MODEL", "tiny:1b");
    let local = keyless.clone().args(["--model", "local"]);
    has(local.run().exits(2).stderr, "Download tiny:1b");
    assert!(!pulled.load(Ordering::SeqCst));

    let mut piped = local.spawn();
    piped.send(json!({"type": "choose_model", "model": {"choice": "download"}}));
    piped.close_stdin();
    assert_eq!(piped.finish().exits(0).result()["answer"], "Hello.");

    has(keyless.run().exits(2).stderr, "Ollama is running: add --model tiny:1b");
}
