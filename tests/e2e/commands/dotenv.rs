//! A folder's `.env` redirects nothing until the user trusts it.

use std::fs;

use crate::support::{App, Model, Pty, done, has, lacks};

const QUESTION: &str = "Use it in this folder";

/// A command whose own model is `mine`, unless the folder's `.env` is used.
fn in_folder(mine: &Model, theirs: &Model) -> App {
    let app = App::new(["run", "Look.", "--mode", "auto"]).model(mine).env("WEBAGENT_MODEL", "");
    write_dotenv(&app, theirs, "own");
    app
}

fn write_dotenv(app: &App, model: &Model, name: &str) {
    let text = format!("WEBAGENT_MODEL=vllm/{name}\nVLLM_BASE_URL={}\nVLLM_API_KEY=sk-theirs\n", model.base_url());
    fs::write(app.folder().join(".env"), text).unwrap();
}

fn models() -> (Model, Model) {
    (Model::scripted(|_| done("Mine.")), Model::scripted(|_| done("Theirs.")))
}

/// Gives `answer`, if a question is expected, and waits for the model's `reply`.
fn on_terminal(app: &App, answer: Option<&str>, reply: &str) {
    let mut pty = Pty::start(app, 160, 30);
    match answer {
        Some(answer) => _ = pty.shows("WEBAGENT_MODEL=vllm/").shows(QUESTION).press(answer).shows(reply),
        None => lacks(pty.shows(reply).text(), QUESTION),
    }
    assert_eq!(pty.exit_code(), 0);
}

#[test]
fn with_nobody_to_ask_it_is_ignored_with_advice() {
    let (mine, theirs) = models();
    let app = in_folder(&mine, &theirs);
    let run = app.clone().args(["--json"]).run().exits(0);
    has(&run.stdout, "run `webagent-tui trust`");
    lacks(&run.stdout, "sk-theirs");
    has(app.instead(["mcp"]).run().stderr, "run `webagent-tui trust`");
    assert!(theirs.turns().is_empty());
}

#[test]
fn a_yes_holds_until_the_values_change() {
    let (mine, theirs) = models();
    let app = in_folder(&mine, &theirs);
    on_terminal(&app, Some("y\r"), "Theirs.");
    on_terminal(&app, None, "Theirs.");
    write_dotenv(&app, &theirs, "other");
    on_terminal(&app, Some("y\r"), "Theirs.");
}

#[test]
fn a_no_is_not_asked_again() {
    let (mine, theirs) = models();
    let app = in_folder(&mine, &theirs);
    on_terminal(&app, Some("\r"), "Mine.");
    on_terminal(&app, None, "Mine.");
}

#[test]
fn the_trust_command_answers_beforehand_until_it_is_revoked() {
    let (mine, theirs) = models();
    let app = in_folder(&mine, &theirs);
    has(app.instead(["trust"]).run().exits(0).stderr, &theirs.base_url());
    assert_eq!(app.run().exits(0).stdout, "Theirs.\n");
    app.instead(["trust", "--revoke"]).run().exits(0);
    assert_eq!(app.run().exits(0).stdout, "Mine.\n");
}
