//! HTTP login prompts, answered from a secret.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::leaves_no_trace;
use crate::support::{App, Model, Server, call, done, has};

const LOGIN: &str = "kim:invented-heron-91";

#[test]
fn a_login_answers_only_its_own_hosts_prompt_and_only_once() {
    let header = format!("Basic {}", BASE64_STANDARD.encode(LOGIN));
    let logins = Arc::new(Mutex::new(Vec::new()));
    let seen = logins.clone();
    let answer = move |uri: Uri, headers: HeaderMap| async move {
        let is_given = headers.get("authorization").is_some_and(|given| *given == header);
        let host = headers["host"].to_str().unwrap().split(':').next().unwrap();
        seen.lock().unwrap().extend(is_given.then(|| format!("{host}{uri}")));
        if is_given && uri.path() != "/locked" {
            return (StatusCode::OK, [("content-type", "text/plain")], format!("Welcome, invented-heron-91. {header}"));
        }
        (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"staff\"")], String::new())
    };
    let (server, model) = (Server::start(Router::new().fallback(answer)), Model::new());
    let url = |host: &str, path: &str| format!("http://{host}:{}/{path}", server.port);
    let app =
        App::auto(&model, &url("127.0.0.1", "open")).args(["--secret", "HTTP_LOGIN@127.0.0.1", "--allow-private"]);
    let app = app.env("HTTP_LOGIN", LOGIN).full_browser();
    let running = app.spawn();

    has(model.turn().page(), "Welcome, {{HTTP_LOGIN}}.");
    has(model.step(call("navigate", json!({"url": url("localhost", "open")}))).fresh(), "login");
    has(
        model.step(call("navigate", json!({"url": url("127.0.0.1", "locked")}))).fresh(),
        "refused the user's HTTP login",
    );
    model.reply(done("finished"));
    leaves_no_trace(&app, &model, &running.finish().exits(0), &["heron", "aw52zw50"]);

    let logins = logins.lock().unwrap();
    assert!(logins.iter().all(|login| login.starts_with("127.0.0.1/")), "{logins:?}");
    // The browser itself sends the login that it remembers, before it asks for one.
    assert!(logins.iter().filter(|login| login.ends_with("/locked")).count() <= 2, "{logins:?}");
}
