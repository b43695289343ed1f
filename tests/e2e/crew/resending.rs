//! A job that is tried again after its worker may have sent something.

use serde_json::json;

use super::{browse, planning, reports};
use crate::support::{App, Model, Reply, Site, call, done, has};

/// The first worker's model fails after its click. Any other clicks the same button, and tells how that went.
fn retrying(site: &Site, between: Option<Reply>) -> Model {
    let [first, second] = ["First", "In other words"].map(|goal| Some(browse(goal, &site.url("form.html"))));
    planning([first, between, second].into_iter().flatten().collect(), |turn| match (turn.goal(), turn.replies()) {
        (_, 0) => turn.click("Save"),
        ("First", _) => Reply::Status(400, "No such luck.".into()),
        _ => done(&turn.outcomes().concat()),
    })
}

#[test]
fn a_second_worker_does_not_send_again_what_a_failed_one_did() {
    let site = Site::form();
    let model = retrying(&site, None);
    App::auto(&model, &site.url("next.html")).args(["--agent", "deep"]).run().exits(0);
    assert_eq!(site.reports().len(), 1);
    has(model.turns().last().unwrap().whole(), "it may have sent something");
    has(&reports(&model)[0], "An earlier worker did this");
}

#[test]
fn it_may_once_the_user_has_been_asked() {
    let site = Site::form();
    let model = retrying(&site, Some(call("ask_user", json!({"question": "Save again?"}))));
    let mut app = App::auto(&model, &site.url("next.html")).args(["--agent", "deep"]).spawn();
    app.event("question_asked");
    app.send(json!({"type": "say", "text": "Yes."}));
    app.finish().exits(0);
    assert_eq!(site.reports().len(), 2);
}
