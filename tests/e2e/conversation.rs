//! What carries over from one task to the next, which only the app can show.

use crate::support::{App, Model, Pty, Site, done, eventually, has, kill_browser, tag};

#[test]
fn a_browser_that_died_between_tasks_is_replaced_with_a_word_to_the_model() {
    let (site, model) = (Site::form(), Model::new());
    let pty = Pty::start(&App::new(["Look", "--url", &site.url("form.html")]).model(&model), 120, 30);
    model.turn();
    model.reply(done("A form."));
    pty.shows("done · 1 step");
    kill_browser(pty.pid());
    pty.press("Look again\r");
    let turn = model.turn();
    has(turn.fresh(), "The earlier tabs are gone.");
    has(turn.page(), "# Members");
}

#[test]
fn opening_the_app_leaves_no_journal_until_something_is_done() {
    let (site, model) = (Site::form(), Model::new());
    let app = App::new(["--url", &site.url("form.html")]).model(&model);
    let pty = Pty::start(&app, 120, 30);
    pty.shows("] Save");
    assert!(!app.home().join("runs").exists());
    pty.press(&format!("/click {}\r", tag(&pty.text(), "Save")));
    eventually("the journal", || app.home().join("runs").read_dir().ok()?.next()?.ok());
}
