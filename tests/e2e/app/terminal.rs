//! The terminal itself: its graphics, an editor, and how it is left.

use std::fs;

use super::*;

fn without_browser() -> App {
    let app = App::new([]);
    let missing = app.folder().join("no-browser");
    app.env("WEBAGENT_BROWSER", missing)
}

#[test]
fn graphics_are_picked_from_an_answer_that_comes_between_keys() {
    let (site, model) = (buttons(), Model::new());
    let app = App::new(["--url", &site.url("index.html")]).model(&model);
    for (answer, picture) in [("\x1b_Gi=31;OK\x1b\\\x1b[?62c", "a=T,U=1"), ("\x1b[?62;4c\x1b[6;8;4t", "\x1bP")] {
        let pty = Pty::start(&app, 120, 30);
        pty.writes("\x1b[16t").press(&format!("ab{answer}cd")).shows("› abcd").writes(picture);
    }
}

#[test]
fn a_missing_browser_is_an_error_in_the_chat() {
    let model = Model::new();
    let mut pty = Pty::start(&without_browser().model(&model), 80, 24);
    pty.shows("Type a task").press("Find a kettle\r").shows("no-browser").shows("error · 0 steps").press(CTRL_C);
    pty.exits_cleanly();
    lacks(pty.text(), "panicked");
    assert!(model.turns().is_empty());
}

#[test]
fn an_editor_writes_the_message() {
    let (model, app) = (Model::new(), without_browser());
    let script = app.folder().join("editor.sh");
    fs::write(&script, "echo Editing; read -r words; echo \" $words\" >> \"$1\"").unwrap();
    let mut pty = Pty::start(&app.env("EDITOR", format!("sh {}", script.display())).model(&model), 80, 24);
    pty.shows("Type a task").press("one\x07").shows("Editing").press("two\r").shows("› one two").shows("supervised");
    pty.signal(libc::SIGTERM);
    pty.exits_cleanly();
}

#[test]
fn a_closed_terminal_ends_the_run() {
    let (site, model) = (buttons(), Model::new());
    let mut pty = Pty::start(&App::new(["Pay", "--url", &site.url("index.html")]).model(&model), 80, 24);
    model.reply(model.turn().click("Pay"));
    pty.asks("Pay");
    pty.hang_up();
    assert_eq!(pty.exit_code(), 0);
    assert!(site.reports().is_empty());
}
