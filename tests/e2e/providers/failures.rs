//! Calls that fail: what they are billed, the limits that they obey, and who takes over.

use serde_json::json;

use super::{MockProvider, ProviderSpec, counter, micros, run};
use crate::{
    mock_model::{MockResponse, MockServer},
    support::{App, Model, Pty, Reply, done, has},
};

const QUOTA: &str = r#"{"error": {"message": "You exceeded your quota", "code": "insufficient_quota"}}"#;

/// Anthropic, whose every reply counts 100,000 tokens in and breaks off, or hangs, after a click that looks whole.
fn breaking(hangs: bool) -> MockServer {
    let click = json!({"type": "tool_use", "id": "a", "name": "click", "input": {"id": 1}});
    let response = MockResponse::events(&[
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 100_000, "output_tokens": 0}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": click}),
        json!({"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "So"}}),
    ]);
    MockServer::start(move |_| if hangs { response.clone().then_hang() } else { response.clone() })
}

fn haiku(app: App, server: &MockServer) -> App {
    app.env("ANTHROPIC_BASE_URL", server.url()).env("ANTHROPIC_API_KEY", "key").args(["--mode", "auto"])
}

#[test]
fn broken_tries_are_billed_against_the_cap() {
    let site = counter(1);
    // A try costs $0.10, and three are made before the fallback takes over.
    for (cap, tries, code) in [("0.15", 2, 3), ("0.25", 3, 3), ("1", 3, 0)] {
        let (server, fallback) = (breaking(false), MockProvider::start(ProviderSpec::of("gemini")));
        let app = haiku(fallback.serve(run(&site, "anthropic/claude-haiku-4-5")), &server);
        let run = app.args(["--max-cost", cap, "--fallback-model", fallback.spec.name]).run().exits(code);
        let steps = if code == 0 { 2 } else { 0 };
        assert_eq!((server.requests().len(), fallback.accepted().len()), (tries, steps), "{cap}");
        let billed: Vec<_> =
            run.events("call_billed").iter().map(|it| json!([it["model"], it["purpose"], it["cost_usd"]])).collect();
        assert_eq!(billed, vec![json!(["anthropic/claude-haiku-4-5", "failed", 0.1]); tries]);
        assert_eq!(micros(&run.result()["cost_usd"]), tries as u64 * 100_000 + steps as u64 * fallback.spec.micros);
        assert_eq!(run.events("acted").len(), steps / 2, "only the fallback's click runs");
        has(&run.stdout, "before it was complete. Trying again in 0.5 s.");
        assert_eq!(run.stdout.contains("The fallback, gemini/gemini-3.8-flash, takes over"), tries == 3);
    }
}

#[test]
fn a_call_that_the_user_stops_is_billed() {
    let (site, server) = (counter(1), breaking(true));
    let mut running = haiku(run(&site, "anthropic/claude-haiku-4-5"), &server).spawn();
    running.event("text_streamed");
    running.send(json!({"type": "interrupt"}));
    let run = running.finish().exits(130);
    assert_eq!((run.events("call_billed").len(), &run.result()["cost_usd"]), (1, &json!(0.1)));
}

#[test]
fn spent_quota_is_tried_once_on_each_model() {
    let model = Model::scripted(|_| Reply::Status(429, QUOTA.into()));
    let run = App::auto(&model, "about:blank").args(["--fallback-model", "gpt-5.4"]).run().exits(4);
    has(run.stderr, "out of credit");
    let asked: Vec<_> = model.turns().iter().map(|turn| turn.request["model"].clone()).collect();
    assert_eq!(asked, ["gpt-5.5", "gpt-5.4"]);
}

#[test]
fn in_the_app_a_task_can_go_on_after_a_failed_call() {
    let model = Model::new();
    let mut pty = Pty::start(&App::new(["Greet me.", "--mode", "auto", "--max-cost", "1"]).model(&model), 120, 40);
    let first = model.turn();
    model.reply(Reply::Status(429, QUOTA.into()));
    pty.shows("exceeded your quota").shows("The browser is yours").press("/resume\r");
    assert_eq!((&first.request["model"], &model.turn().request["model"]), (&json!("gpt-5.5"), &json!("gpt-5.5")));
    pty.hides("The browser is yours");
    model.reply(Reply::Status(401, "Revoked".into()));

    pty.shows("Revoked").shows("The browser is yours");
    pty.press("/model groq/any\r").shows("GROQ_API_KEY");
    pty.press("/model unpriced\r").shows("no known price");
    pty.press("/model gpt-5.4\r").shows("· gpt-5.4 ·").press("/resume\r");
    let turn = model.turn();
    assert_eq!(turn.request["model"], "gpt-5.4");
    has(turn.whole(), "Greet me.");
    model.reply(done("Good morning."));
    pty.shows("Good morning.").press("/quit\r");
    pty.exits_cleanly();
}

#[test]
fn a_model_can_be_named_in_place_of_one_that_lacks_its_key() {
    let model = Model::replying([done("Good morning.")]);
    let mut pty = Pty::start(&App::new(["Greet me.", "--model", "groq/any"]).model(&model), 120, 40);
    pty.shows("GROQ_API_KEY").press("\x1b").hides("Choose a model").press("/model gpt-5.4\r");
    pty.shows("Good morning.").press("/quit\r");
    pty.exits_cleanly();
}
