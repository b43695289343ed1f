//! `doctor` on machines that work, and on ones that do not.

use std::fs;

use axum::{
    Router,
    http::{HeaderMap, StatusCode},
};

use crate::support::{App, Model, Pty, Server, has, lacks};

/// For the tests that are not about the browser, which then need not wait for one.
fn without_browser() -> App {
    App::new(["doctor", "--browser", "./no-browser"])
}

#[test]
fn a_machine_that_works_is_ready_and_is_left_as_it_was() {
    let model = Model::new();
    let app = App::new(["doctor"]).full_browser().model(&model).env("BRAVE_API_KEY", "brave-not-a-real-key");
    let report = app.run().exits(0).stdout;
    has(&report, "opened a page");
    has(&report, &format!("ok    model     {} lists gpt-5.5", model.base_url()));
    has(&report, "Set for openai, brave");
    has(&report, "Ready.");
    lacks(&report, "real-key");
    assert!(model.turns().is_empty(), "a call was paid for");
    assert!(!app.folder().join("home").exists());
}

#[test]
fn broken_files_are_named_and_the_browser_is_still_tried() {
    let app = App::new(["doctor"]);
    fs::write(app.home().join("config.toml"), "[model]\nkey = sk-unquoted-key\n").unwrap();
    fs::write(app.home().join("keys.toml"), "\n[decide]\napprove = \"Enter\"\n").unwrap();
    let report = app.run().exits(1).stdout;
    has(&report, "config.toml, line 2: this is not valid TOML");
    has(&report, "keys.toml, line 3: decide.approve: Enter cannot decide");
    has(&report, "opened a page");
    lacks(&report, "sk-unquoted");
}

#[test]
fn what_is_missing_comes_with_its_fix() {
    let app = without_browser().env("PATH", "/nowhere").env("ANTHROPIC_API_KEY", "sk-ant-not-real");
    let report = app.run().exits(1).stdout;
    has(&report, "FAIL  browser   Could not start the browser");
    has(&report, "Fix: There is a key for anthropic: add --model anthropic/NAME.");
    has(&report, "warn  OCR       tesseract was not found");

    has(app.clone().args(["--model", "local"]).run().stdout, "FAIL  model     No Ollama answers");
    has(app.clone().args(["--model", "groq/x"]).run().stdout, "set GROQ_API_KEY");
    fs::write(app.folder().join("file"), "").unwrap();
    has(app.clone().env("WEBAGENT_HOME", "file/home").run().stdout, "FAIL  folders   Runs cannot be kept");
}

#[test]
fn a_refused_key_fails_unshown_and_an_unlisted_model_only_warns() {
    let refuse = async |headers: HeaderMap| {
        (StatusCode::UNAUTHORIZED, format!("\x1b[2JWrong: {}", headers["authorization"].to_str().unwrap()))
    };
    let (server, model) = (Server::start(Router::new().fallback(refuse)), Model::new());
    let app = without_browser().model(&model);
    let report = app.clone().env("OPENAI_BASE_URL", format!("http://127.0.0.1:{}/v1", server.port)).run().stdout;
    has(&report, "FAIL  model");
    has(&report, "Fix: The key was refused: check OPENAI_API_KEY.");
    lacks(&report, "real-key");
    lacks(&report, "\x1b");

    let report = app.args(["--model", "gpt-5.6", "--fallback-model", "groq/x"]).run().stdout;
    has(&report, &format!("warn  model     {} answers, and does not list gpt-5.6", model.base_url()));
    has(&report, "warn  model     The fallback: groq needs a key");
}

#[test]
fn a_terminal_is_asked_about_graphics_and_given_back() {
    let mut pty = Pty::start(&without_browser(), 100, 30);
    pty.shows("100x30, with screenshots in coarse half blocks").writes("\x1b_Gi=31");
    assert_eq!(pty.exit_code(), 1);

    let model = Model::new();
    let mut pty = Pty::start(&App::new(["doctor"]).model(&model).env("TERM_PROGRAM", "WezTerm"), 100, 30);
    pty.shows("100x30, with iTerm2 graphics");
    pty.ends_whole();
}
