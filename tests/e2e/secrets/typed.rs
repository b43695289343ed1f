//! Secrets that a run learns: from what is typed into a field for one, or by asking.

use std::fs;

use serde_json::json;

use super::leaves_no_trace;
use crate::support::{App, McpClient, Model, Pty, Reply, Site, Turn, call, done, has, lacks, tag};

const PASSWORD: &str = "plover-9-curlew";
const TASK: &str = "Sign in with plover-9-curlew.";

fn site() -> Site {
    let page = r#"<div onchange="fetch('/report?v=' + encodeURIComponent(event.target.value))"
        oninput="out.textContent = 'Echo ' + event.target.value"><p>Deliver to 123 Main Street
        <p><label>Pass <input type="password"></label> <label>Card number <input></label>
        <label>CVC <input></label> <label>Token <input autocomplete="one-time-code"></label><p id="out">"#;
    Site::with(&[("login.html", page)])
}

fn typing(turn: &Turn, label: &str, text: &str) -> Reply {
    call("type", json!({"id": turn.tag(label), "text": text})).and(call("press", json!({"key": "Tab"})))
}

fn running(model: &Model, site: &Site, task: &str, mode: &str) -> App {
    App::new(["run", task, "--json", "--mode", mode, "--url", &site.url("login.html")]).model(model)
}

fn ask_for_secret() -> Reply {
    call("ask_user", json!({"question": "What is your password?", "secret": true}))
}

#[track_caller]
fn stores_no(app: &App, trace: &str) {
    for path in app.stored_paths() {
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned();
        assert!(!text.contains(trace), "{} holds {trace}", path.display());
    }
}

#[test]
fn a_password_in_the_task_is_stored_nowhere_once_it_is_typed() {
    let (site, model) = (site(), Model::new());
    let app = running(&model, &site, TASK, "auto").env("WEBAGENT_LOG", "trace");
    let run = app.spawn();
    let page = model.turn();
    app.instead(["runs"]).run().exits(0);
    let after = model.step(typing(&page, "Pass", PASSWORD));
    assert_eq!(site.await_reports(1), [PASSWORD]);
    has(after.page(), "Echo {{TYPED-1}}");
    lacks(after.whole(), "plover");
    stores_no(&app, "plover");
    model.reply(done("In."));
    lacks(run.finish().exits(0).stdout.split_once("model_requested").unwrap().1, "plover");
    has(app.instead(["export", "last", "--format", "markdown"]).run().exits(0).stdout, "Sign in with {{TYPED-1}}.");
}

#[test]
fn the_model_can_type_it_again_on_that_site_only() {
    let (site, model) = (site(), Model::new());
    let _run = running(&model, &site, TASK, "auto").args(["--allow-private"]).spawn();
    model.step(typing(&model.turn(), "Pass", PASSWORD));
    let other = model.step(call("navigate", json!({"url": site.other("login.html")})));
    has(&model.step(typing(&other, "Pass", "{{TYPED-1}}")).outcomes()[0], "only, and this field is on");
    let again = model.step(call("navigate", json!({"url": site.url("login.html")})));
    model.step(typing(&again, "Pass", "{{TYPED-1}}"));
    assert_eq!(site.await_reports(2), [PASSWORD, PASSWORD]);
}

#[test]
fn a_rejected_password_is_removed_too() {
    let (site, model) = (site(), Model::new());
    let app = running(&model, &site, TASK, "supervised");
    let mut run = app.spawn();
    model.reply(typing(&model.turn(), "Pass", PASSWORD));
    let proposal = run.waiting();
    run.decide("reject", &proposal);
    lacks(model.turn().whole(), "plover");
    stores_no(&app, "plover");
}

#[test]
fn card_details_are_masked_only_where_they_are_secret() {
    let (site, model) = (site(), Model::new());
    let app = running(&model, &site, "Pay with 4111 1111 1111 1111 12/29 123 and then 739146.", "auto");
    let _run = app.spawn();
    let page = model.turn();
    model.step(typing(&page, "Card number", "4111111111111111"));
    let after = model.step(typing(&page, "CVC", "123").and(typing(&page, "Token", "739146")));
    assert_eq!(site.await_reports(3), ["4111111111111111", "123", "739146"]);
    has(after.whole(), "Pay with {{TYPED-1}} 12/29 {{TYPED-2}} and then {{TYPED-3}}.");
    has(after.page(), "123 Main Street");
    ["4111 1111", "411111111", "12/29 123", "then 739146"].iter().for_each(|trace| stores_no(&app, trace));
}

#[test]
fn a_fork_removes_a_password_from_the_run_that_it_came_from() {
    let (site, model) = (site(), Model::new());
    let app = running(&model, &site, TASK, "auto");
    let first = app.spawn();
    model.turn();
    model.reply(done("Not yet."));
    let parent = first.finish().exits(0).events("run_started")[0]["run"].as_str().unwrap().to_owned();
    let _fork = app.instead(["fork", &parent, "1", "--json", "--mode", "auto"]).spawn();
    model.step(typing(&model.turn(), "Pass", PASSWORD));
    stores_no(&app, "plover");
    has(app.instead(["export", &parent, "--format", "markdown"]).run().exits(0).stdout, "Not yet.");
}

#[test]
fn a_resumed_run_neither_types_nor_reuses_the_name_of_a_secret_that_it_lost() {
    let (site, model) = (site(), Model::new());
    let app = running(&model, &site, TASK, "auto");
    let first = app.spawn();
    model.step(typing(&model.turn(), "Pass", PASSWORD));
    drop(first);
    let _again = app.instead(["resume", "last", "--json", "--mode", "auto"]).spawn();
    let page = model.turn();
    has(model.step(typing(&page, "Pass", "another-1")).page(), "Echo {{TYPED-2}}");
    has(&model.step(typing(&page, "Pass", "{{TYPED-1}}")).outcomes()[0], "this run does not have it");
}

#[test]
fn a_replay_takes_the_password_that_was_not_stored_from_a_secret() {
    let (site, model) = (site(), Model::new());
    let app = running(&model, &site, TASK, "auto");
    let run = app.spawn();
    model.step(call("type", json!({"id": model.turn().tag("Pass"), "text": PASSWORD, "submit": true})));
    model.reply(done("In."));
    run.finish().exits(0);
    let replay = app.instead(["replay", "last", "--mode", "auto"]);
    has(replay.run().exits(2).stderr, "--secret TYPED_1@");
    replay.args(["--secret", "TYPED_1@127.0.0.1"]).env("TYPED_1", PASSWORD).run().exits(0);
    assert_eq!(site.await_reports(2), [PASSWORD, PASSWORD]);
}

#[test]
fn what_an_mcp_caller_types_into_a_password_field_is_not_stored() {
    let site = site();
    let app = App::new(["mcp", "--mode", "auto", "--url", &site.url("login.html")]);
    let mut client = McpClient::start(&app);
    let field = tag(&client.page(), "Pass");
    has(client.tool("type", json!({"id": field, "text": PASSWORD})).unwrap(), "Echo {{TYPED-1}}");
    stores_no(&app, "plover");
}

#[test]
fn a_secret_that_is_asked_for_reaches_only_its_site() {
    let (site, model) = (site(), Model::new());
    let app = running(&model, &site, "Sign in.", "auto").args(["--allow-private"]);
    let mut run = app.spawn();
    model.turn();
    model.reply(ask_for_secret());
    assert_eq!(run.event("question_asked")["secret_for"], site.url("").trim_end_matches('/'));
    run.send(json!({"type": "say", "text": PASSWORD}));
    has(model.turn().fresh(), "The user answers: {{TYPED-1}}");
    let other = model.step(call("navigate", json!({"url": site.other("login.html")})));
    has(&model.step(typing(&other, "Pass", "{{TYPED-1}}")).outcomes()[0], "only, and this field is on");
    let own = model.step(call("navigate", json!({"url": site.url("login.html")})));
    model.step(typing(&own, "Pass", "{{TYPED-1}}"));
    assert_eq!(site.await_reports(1), [PASSWORD]);
    model.reply(done("In."));
    leaves_no_trace(&app, &model, &run.finish().exits(0), &["plover"]);
}

#[test]
fn neither_the_app_nor_a_plain_run_shows_a_secret_as_it_is_entered() {
    for (command, prompt) in [(&[][..], "Secret ›"), (&["run"][..], "Secret for")] {
        let (site, model, secret) = (site(), Model::new(), "/?plover 9");
        let app =
            App::new(command.iter().copied()).args(["Sign in.", "--mode", "auto", "--url", &site.url("login.html")]);
        let app = app.model(&model);
        let pty = Pty::start(&app, 120, 30);
        let page = model.turn();
        model.reply(ask_for_secret());
        pty.shows(prompt).press(secret);
        if command.is_empty() {
            pty.shows("••••••••••");
        }
        pty.press("\r");
        model.turn();
        model.step(typing(&page, "Pass", "{{TYPED-1}}"));
        assert_eq!(site.await_reports(1), [secret]);
        lacks(pty.written(), "plover");
        stores_no(&app, "plover");
    }
}

#[test]
fn a_password_written_in_the_app_is_removed_once_it_is_typed() {
    let (site, model) = (site(), Model::new());
    let app = App::new(["--mode", "auto", "--url", &site.url("login.html")]).model(&model);
    let pty = Pty::start(&app, 160, 30);
    pty.shows("Type a task").press(TASK).shows(PASSWORD).press("\r");
    model.step(typing(&model.turn(), "Pass", PASSWORD));
    pty.hides("plover");
    has(fs::read_to_string(app.home().join("history.jsonl")).unwrap(), "Sign in with {{TYPED-1}}.");
    stores_no(&app, "plover");
}

#[test]
fn pruning_a_run_removes_its_words_from_the_shared_files() {
    let (site, model) = (site(), Model::replying([]));
    let app = running(&model, &site, "Find the plover.", "auto").env("WEBAGENT_LOG", "trace");
    app.run().exits(0);
    let entries = ["Find the plover.", "Another task"].map(|text| format!("{}\n", json!({"format": 1, "text": text})));
    fs::write(app.home().join("history.jsonl"), entries.concat()).unwrap();
    fs::write(app.home().join("webagent-tui.log"), "2020-01-01T00:00:00.000000Z  WARN a\nplover\n").unwrap();
    app.instead(["prune", "--max-size", "0b"]).run().exits(0);
    assert_eq!(fs::read_to_string(app.home().join("history.jsonl")).unwrap(), entries[1]);
    lacks(fs::read_to_string(app.home().join("webagent-tui.log")).unwrap(), "plover");
}
