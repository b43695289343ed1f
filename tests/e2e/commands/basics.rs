//! The command line: its outputs, its refusals and its exit statuses.

use std::{fs, process::Stdio, sync::LazyLock};

use serde_json::json;

use crate::support::{App, Finished, Model, Reply, Site, call, done, has, lacks};

#[test]
fn wrong_usage_exits_2_with_advice() {
    for (args, advice) in [
        (&[][..], "needs a terminal"),
        (&["run", "Shop"], "--mode auto"),
        (&["run", " "], "empty"),
        (&["attach"], "is in progress"),
        (&["read", "two words"], "not an address"),
        (&["read", "about:blank", "--screenshot", "page.gif"], ".png"),
        (&["read", "about:blank", "--show"], "--screenshot"),
        (&["read", "about:blank", "--block-site", "localhost/admin"], "no path"),
        (&["run", "Shop", "--mode", "auto"], "--model local"),
    ] {
        let run = App::new(args.iter().copied()).run().exits(2);
        has(run.stderr, advice);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn a_misspelt_setting_is_located_with_a_suggestion() {
    let app = App::new(["read", "about:blank"]);
    fs::write(app.home().join("config.toml"), "[limits]\nmax_stepz = 3\n").unwrap();
    let stderr = app.run().exits(2).stderr;
    for part in ["config.toml", "line 2", "max_steps"] {
        has(&stderr, part);
    }
}

/// A run without `--json`, whose model writes escape codes and a forged line.
static PLAIN_RUN: LazyLock<Finished> = LazyLock::new(|| {
    let site = Site::form();
    let model = Model::scripted(|turn| match turn.index {
        0 => call("click", json!({"id": turn.tag("Onward"), "why": "hours\x1b[2J\n  > forged"})),
        _ => done("At\x1b]0;x\x07 nine."),
    });
    let address = site.url("form.html").replace("http://", "");
    App::new(["run", "When?", "--mode", "auto", "--url", &address]).model(&model).run().exits(0)
});

#[test]
fn stdout_holds_only_the_printable_answer() {
    assert_eq!(PLAIN_RUN.stdout, "At]0;x nine.\n");
}

#[test]
fn stderr_shows_each_action() {
    has(&PLAIN_RUN.stderr, "\"Onward\" on 127.0.0.1");
}

#[test]
fn stderr_shows_the_totals() {
    has(&PLAIN_RUN.stderr, "2 steps, 2600 tokens, $0.0208");
}

#[test]
fn the_model_cannot_forge_output_on_stderr() {
    lacks(&PLAIN_RUN.stderr, "\x1b");
    lacks(&PLAIN_RUN.stderr, "\n  > forged");
}

#[test]
fn a_closed_stdout_stops_the_run_without_a_panic() {
    let model = Model::new();
    let app = App::auto(&model, "about:blank");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = app.command().stdin(Stdio::null()).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(130), &b"Stopped.\n"[..]));
}

#[test]
fn a_service_that_cannot_be_used_exits_4() {
    let refusal = json!({"error": {"message": "Incorrect API key provided", "code": "invalid_api_key"}});
    let model = Model::scripted(move |_| Reply::Status(401, refusal.to_string()));
    let app = App::auto(&model, "about:blank");
    for (app, cause) in [
        (app.clone(), "Incorrect API key"),
        (app.clone().env("OPENAI_BASE_URL", "http://127.0.0.1:1/v1"), "127.0.0.1:1"),
        (app.env("WEBAGENT_BROWSER", "/no/such/browser"), "/no/such/browser"),
    ] {
        let run = app.run().exits(4);
        assert_eq!(run.result()["status"], "error");
        has(run.stderr, cause);
    }
    assert_eq!(model.turns().len(), 1);
}

#[test]
fn read_shows_a_page_as_text_with_a_picture() {
    let site = Site::form();
    let app = App::new(["read", &site.url("form.html")]);
    let text = app.clone().args(["--screenshot", "page.png"]).run().exits(0).stdout;
    assert!(text.starts_with(&format!("Tab 1 of 1: Form\n{}\n", site.url("form.html"))), "{text}");
    has(text, "] Save");
    assert_eq!(image::image_dimensions(app.folder().join("page.png")).unwrap(), (1280, 720));
}

#[test]
fn read_prints_markdown() {
    let site = Site::form();
    let app = App::new(["read", &site.url("form.html")]);
    let markdown = app.clone().args(["--markdown"]).run().exits(0).stdout;
    has(markdown, &format!("[Onward]({})", site.url("next.html")));
    assert!(!app.home().join("runs").exists());
}

#[test]
fn read_fails_on_a_page_that_does_not_load() {
    let run = App::new(["read", "127.0.0.1:1"]).run().exits(1);
    has(run.stderr, "127.0.0.1:1");
    assert_eq!(run.stdout, "");
}

#[test]
fn demo_with_no_terminal_serves_the_shop_until_it_is_stopped() {
    let mut shop = App::new(["demo"]).spawn();
    let address = shop.line();
    let port = address.trim_end_matches('/').rsplit(':').next().unwrap();
    has(App::new(["demo", "--port", port]).run().exits(2).stderr, &format!("Could not serve on port {port}"));
    has(App::new(["read", &address]).run().exits(0).stdout, "Kettles");
    shop.signal(libc::SIGINT);
    has(shop.finish().exits(0).stdout, "Tasks to try");
}
