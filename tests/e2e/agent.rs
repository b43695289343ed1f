//! The loop: what the model is sent, how its replies are carried out, and how a task ends.

use serde_json::json;

use crate::support::{App, Model, Reply, Site, call, done, has, lacks};

fn note() -> Reply {
    call("note", json!({"text": "still here"}))
}

#[test]
fn each_request_extends_the_last_and_holds_the_page_once() {
    let (site, model) = (Site::form(), Model::new());
    let app = App::auto(&model, &site.url("form.html")).spawn();
    let first = model.turn();
    has(first.page(), "untrusted");
    let fill = call("type", json!({"id": first.tag("Name"), "text": "Ada"}));
    let second = model.step(fill.and(first.click("Save")));
    let third = model.step(second.click("Onward"));
    model.reply(done("At **nine**."));

    let result = app.finish().exits(0).result();
    assert_eq!(site.reports(), ["saved Ada"]);
    for (before, after) in [(&first, &second), (&second, &third)] {
        assert!(after.messages().starts_with(&before.messages()[..before.messages().len() - 1]));
        assert_eq!(before.request["tools"], after.request["tools"]);
    }
    assert_eq!(second.whole().matches("# Members").count(), 1);
    lacks(third.whole(), "# Members");
    has(third.page(), "Opens at nine.");
    let usage = json!({"input": 3000, "cached": 2400, "output": 900});
    let expected = json!({"type": "result", "run": result["run"], "status": "done", "answer": "At **nine**.",
        "steps": 3, "usage": usage, "cost_usd": 0.0312,
        "sources": [{"url": site.url("next.html"), "title": "Next", "opened": true}], "unseen": []});
    assert_eq!(result, expected);
    assert!(first.messages()[0].to_string().len() + first.request["tools"].to_string().len() < 7000);
}

#[test]
fn a_plan_stops_at_a_failure_a_navigation_or_a_cut() {
    let (site, model) = (Site::form(), Model::new());
    let app = App::auto(&model, &site.url("form.html")).spawn();
    let page = model.turn();

    let turn = model.step(call("click", json!({"id": 999})).and(page.click("Delete")).and(done("Too soon.")));
    let skipped = "Not run: an earlier call failed.";
    assert_eq!(turn.outcomes(), ["Failed: There is no tag 999 on the current page.", skipped, skipped]);

    let Reply::Calls(calls) = page.click("Save").and(page.click("Delete")) else { unreachable!() };
    has(&model.step(Reply::Truncated(calls)).outcomes()[1], "cut off");

    let turn = model.step(page.click("Onward").and(page.click("Delete")));
    assert_eq!(turn.outcomes()[1], "Not run: the page changed first.");

    model.reply(call("done", json!({"answer": "No way.", "success": false})));
    assert_eq!(app.finish().exits(1).result()["status"], "failed");
    assert_eq!(site.reports(), ["saved"]);
}

#[test]
fn unusable_replies_are_explained_until_there_are_five_in_a_row() {
    let bad = [
        (call("teleport", json!({})), "no tool `teleport`"),
        (Reply::Calls(vec![("click".into(), "{\"id\": ".into())]), "not valid JSON"),
        (call("type", json!({"id": 1})), "needs `text`"),
        (Reply::Text(" ".into()), "empty"),
    ];
    let replies: Vec<_> = bad.iter().map(|(reply, _)| reply.clone()).collect();
    let model = Model::replying([&replies[..], &[note()], &replies, &replies].concat());
    let result = App::auto(&model, "about:blank").run().exits(1).result();
    assert_eq!((&result["status"], &result["steps"]), (&json!("stalled"), &json!(10)));
    for (turn, (_, told)) in model.turns()[1..].iter().zip(bad) {
        has(turn.fresh(), told);
        lacks(turn.whole(), r#""{\"id\": ""#);
    }
}

#[test]
fn each_limit_stops_the_task_before_the_next_call() {
    for (flag, value, steps) in [("--max-steps", "2", 2), ("--max-cost", "0.03", 3), ("--max-time", "2", 1)] {
        let pause = if flag == "--max-time" { 2.1 } else { 0.0 };
        let model = Model::scripted(move |_| call("wait", json!({"seconds": pause})));
        let result = App::auto(&model, "about:blank").args([flag, value]).run().exits(3).result();
        assert_eq!((&result["status"], model.turns().len()), (&json!("limit"), steps), "{flag}");
        has(result["answer"].as_str().unwrap(), flag);
    }
}

#[test]
fn a_model_with_no_price_runs_under_a_set_cap_with_a_warning() {
    let model = Model::replying([]);
    let run = App::auto(&model, "about:blank").args(["--model", "home-made", "--max-cost", "5"]).run().exits(0);
    has(run.events("notice")[0].to_string(), "no known price");
    assert!(run.result()["cost_usd"].is_null());
}

#[test]
fn a_picture_goes_with_one_request_or_under_vision_with_each() {
    for (flags, expected) in [(&[][..], [0, 1, 0, 1]), (&["--vision"][..], [1; 4])] {
        let (look, wait) = (call("look", json!({})), call("wait", json!({"seconds": 0})));
        let (site, model) = (Site::form(), Model::replying([look.clone(), note(), look.and(wait)]));
        App::auto(&model, &site.url("form.html")).args(flags).run().exits(0);
        let pictures: Vec<_> = model.turns().iter().map(|turn| turn.whole().matches("data:image/").count()).collect();
        assert_eq!(pictures, expected);
    }
}

#[test]
fn a_question_waits_for_its_answer_unless_nobody_is_there() {
    let (site, model) = (Site::form(), Model::new());
    let ask = || call("ask_user", json!({"question": "Which member?"}));
    let mut app = App::auto(&model, &site.url("form.html")).spawn();
    let save = format!("click {}", model.turn().tag("Save"));
    model.reply(ask().and(done("Too soon.")));
    assert_eq!(app.event("question_asked")["question"], "Which member?");
    app.send(json!({"type": "act", "action": save}));
    app.send(json!({"type": "say", "text": "Ada"}));
    let turn = model.turn();
    assert_eq!(turn.outcomes()[0], "The user answers: Ada");
    has(turn.fresh(), &format!("The user did `{save}`"));
    assert_eq!(site.reports(), ["saved"]);

    model.reply(ask());
    app.event("question_asked");
    app.close_stdin();
    has(model.turn().fresh(), "Nobody is there");
    has(model.step(ask()).fresh(), "Nobody is there");
    model.reply(Reply::Text("I gave up asking.".into()));
    assert_eq!(app.finish().exits(0).result()["answer"], "I gave up asking.");
}

#[test]
fn a_message_during_a_task_is_read_before_it_can_end() {
    let model = Model::new();
    let mut app = App::auto(&model, "about:blank").spawn();
    model.turn();
    app.send(json!({"type": "act", "action": "back"}));
    has(app.event("notice").to_string(), "was not run");
    app.send(json!({"type": "say", "text": "In euros, please."}));
    app.event("message_queued");
    has(model.step(done("$5")).fresh(), "In euros, please.");
    app.event("messages_read");
    model.reply(done("€4"));
    assert_eq!(app.finish().exits(0).result()["answer"], "€4");
}
