//! `run` and `read` on a terminal, without the full screen.

use serde_json::json;

use crate::support::{App, Model, Pty, Site, call, done, has};

#[test]
fn a_task_is_supervised_by_lines_typed_after_each_prompt() {
    let (site, model) = (Site::form(), Model::new());
    let mut pty =
        Pty::start(&App::new(["run", "Add a member.", "--url", &site.url("form.html")]).model(&model), 80, 24);
    let page = model.turn();
    let (name, click) = (page.tag("Name"), |label| call("click", json!({"id": page.tag(label), "why": label})));
    pty.press("yes\r").shows("yes");
    model.reply(click("Delete"));
    pty.prompts(1).writes("· Delete").press("\r");
    pty.prompts(2).press("n not her\r");
    has(model.turn().fresh(), "saying: not her");

    model.reply(call("type", json!({"id": name, "text": "Ada", "why": "a guess"})).and(click("Save")));
    pty.prompts(3).writes("· a guess").press("e\r").shows("Run instead:").press("type\r");
    pty.prompts(4).writes("[submit=yes]").press(&format!("e type {name} Grace\r"));
    pty.prompts(5).writes("· Save").press("y\r");
    model.turn();

    model.reply(call("ask_user", json!({"question": "Anyone else?"})));
    pty.shows("Anyone else?").shows("Your answer:").press("Nobody\r");
    has(model.turn().fresh(), "The user answers: Nobody");
    model.reply(done("Grace is in."));
    pty.shows("Grace is in.");
    assert_eq!((pty.exit_code(), site.reports()), (0, vec!["saved Grace".into()]));
}

#[test]
fn show_draws_on_a_terminal_that_answers_no_query() {
    let site = Site::form();
    let mut pty = Pty::start(&App::new(["read", &site.url("form.html"), "--show"]), 80, 24);
    pty.writes("Members").writes("▄");
    assert_eq!(pty.exit_code(), 0);
}
