//! The person's own keys, in the app, the debugger and the dashboard.

use std::fs;

use crate::support::{App, Model, Pty, Site, done, has};

const SAMPLE: &str = include_str!("../../keys/version-1.toml");
const ESC: &str = "\x1b";
const F1: &str = "\x1bOP";
const CTRL_U: &str = "\x15";

#[test]
fn the_persons_keys_work_and_are_shown_in_place_of_the_usual_ones() {
    let (site, model) = (Site::form(), Model::new());
    let app = App::new(["Save it", "--url", &site.url("form.html")]).model(&model);
    fs::write(app.home().join("keys.toml"), format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"))).unwrap();
    let mut pty = Pty::start(&app, 100, 30);

    model.reply(model.turn().click("Save"));
    pty.offers("Save", "o approve").press("y").shows("› y").press(CTRL_U);
    pty.offers("Save", "o approve").press("\x1b[200~o\r\x1b[201~").shows("› o").press("\x03");
    pty.offers("Save", "o approve");
    assert!(site.reports().is_empty(), "the old key or a paste approved");
    pty.press("o");
    model.turn();
    model.reply(done("Saved."));
    assert_eq!(site.await_reports(1), ["saved"]);

    pty.shows("2 steps").shows("F1 help").press(F1).shows("(no key)").shows("Alt+Enter, Ctrl+J").press(ESC);
    pty.hides("(no key)").press("/debug\r").shows("A ask again").press("A");
    model.turn();
    model.reply(done("Saved again."));
    pty.shows("Saved again.").hides("Asking…").press("q").shows("F1 help");
    pty.press("/cost\r").shows("i what if").press("i").shows("on other models").press("q").hides("on other models");
    pty.press("\x04");
    pty.ends_whole();
}

#[test]
fn a_broken_file_stops_the_app_at_its_line_and_nothing_that_has_no_screen() {
    let app = App::new([]);
    fs::write(app.home().join("keys.toml"), "version = 1\n[decide]\napprove = \"e\"\n").unwrap();
    let mut pty = Pty::start(&app, 300, 24);
    pty.shows("keys.toml, line 3: decide.approve: e is also decide.edit.");
    assert_eq!(pty.exit_code(), 2);

    has(app.instead(["keys"]).run().exits(2).stderr, "line 3");
    has(app.instead(["keys", "--defaults"]).run().exits(0).stdout, "approve = [\"y\"]");
    app.instead(["runs"]).run().exits(0);

    fs::write(app.home().join("keys.toml"), SAMPLE).unwrap();
    has(app.instead(["keys"]).run().exits(0).stdout, "approve = [\"o\"]");
}
