//! What `resume` and `fork` take over from the run that they go on from.

use std::fs;

use serde_json::{Value, json};

use crate::support::{App, Model, Pty, Site, call, done, has, lacks};

const SECRET: &str = "plover-9-curlew";

fn site() -> Site {
    Site::with(&[("index.html", &format!("<p>Diagnosis 7731. Your key: {SECRET}</p>"))])
}

fn finishing() -> Model {
    Model::scripted(|_| done("Seen."))
}

fn resume(app: &App) -> App {
    app.instead(["resume", "last", "Again.", "--json"])
}

fn reopened(app: &App) -> Value {
    app.run().exits(0).events("reopened").remove(0)
}

/// Changes each event of the only stored run.
fn edit_journal(app: &App, edit: impl Fn(&mut Value)) {
    let path = app.only_run().join("journal.jsonl");
    let text = fs::read_to_string(&path).unwrap();
    let lines = text.lines().map(|line| {
        let mut event = serde_json::from_str(line).unwrap();
        edit(&mut event);
        format!("{event}\n")
    });
    fs::write(path, lines.collect::<String>()).unwrap();
}

/// A finished run on `private`, where the default model is `hosted`.
fn private_run(site: &Site, private: &Model, hosted: &Model) -> App {
    let app = App::auto(hosted, &site.url("index.html")).env("VLLM_BASE_URL", private.base_url());
    app.clone().args(["--model", "vllm/own"]).run().exits(0);
    app
}

#[test]
fn a_resumed_or_forked_run_uses_only_its_own_model() {
    let (site, private, hosted) = (site(), finishing(), finishing());
    let app = private_run(&site, &private, &hosted).env("WEBAGENT_VALIDATOR_MODEL", "gpt-5.5");
    let app = app.env("WEBAGENT_FALLBACK_MODEL", "gpt-5.5");
    for again in [resume(&app), app.instead(["fork", "last", "1", "--json"])] {
        let models = &reopened(&again)["models"];
        assert_eq!((&models["name"], models.get("roles"), models.get("fallback")), (&json!("vllm/own"), None, None));
    }
    assert_eq!((private.turns().len(), hosted.turns().len()), (3, 0));
}

#[test]
fn a_flag_gives_a_resumed_run_another_model() {
    let (site, private, hosted) = (site(), finishing(), finishing());
    resume(&private_run(&site, &private, &hosted)).args(["--model", "gpt-5.5"]).run().exits(0);
    assert_eq!((private.turns().len(), hosted.turns().len()), (1, 1));
}

#[test]
fn a_journal_that_names_only_its_model_keeps_that() {
    let (site, private, hosted) = (site(), finishing(), finishing());
    let app = private_run(&site, &private, &hosted);
    edit_journal(&app, |event| {
        event.as_object_mut().unwrap().retain(|key, _| !["models", "endpoint", "access"].contains(&key.as_str()));
    });
    resume(&app).run().exits(0);
    assert_eq!((private.turns().len(), hosted.turns().len()), (2, 0));
}

#[test]
fn settings_that_were_changed_during_the_run_are_kept() {
    let (site, private, hosted) = (site(), finishing(), Model::new());
    let app = App::auto(&hosted, &site.url("index.html")).env("VLLM_BASE_URL", private.base_url());
    let mut running = app.spawn();
    hosted.turn();
    running.send(json!({"type": "set_mode", "mode": "guarded"}));
    running.send(json!({"type": "set_model", "model": "vllm/own"}));
    while running.event("model_ready")["model"] != "vllm/own" {}
    hosted.reply(call("note", json!({"text": "Halfway."})));
    running.finish().exits(0);
    let opening = reopened(&resume(&app).env("WEBAGENT_MODE", "auto"));
    assert_eq!((&opening["mode"], &opening["models"]["name"]), (&json!("guarded"), &json!("vllm/own")));
}

#[test]
fn a_local_server_that_the_settings_have_lost_is_used_again_with_no_key() {
    let (site, private) = (site(), finishing());
    let app = App::auto(&private, &site.url("index.html"));
    app.run().exits(0);
    resume(&app).env("OPENAI_BASE_URL", "").env("OPENAI_API_KEY", "").run().exits(0);
    assert_eq!(private.turns().len(), 2);
}

#[test]
fn a_model_whose_name_now_leads_elsewhere_is_refused() {
    let (site, private, hosted) = (site(), finishing(), finishing());
    let app = App::auto(&hosted, &site.url("index.html"));
    let config =
        format!("[providers.work]\nbase_url = '{}'\n[prices.'work/own']\ninput = 0\noutput = 0", private.base_url());
    fs::write(app.home().join("config.toml"), config).unwrap();
    app.clone().args(["--model", "work/own"]).run().exits(0);
    fs::remove_file(app.home().join("config.toml")).unwrap();
    has(resume(&app).run().exits(2).stderr, &format!("The run used work/own at {}", private.base_url()));
    assert!(hosted.turns().is_empty());
}

#[test]
fn a_fork_from_the_debugger_inherits_the_settings() {
    let (site, private, hosted) = (site(), finishing(), finishing());
    let app = App::auto(&hosted, &site.url("index.html")).env("VLLM_BASE_URL", private.base_url()).env("KEY", SECRET);
    app.clone().args(["--model", "vllm/own", "--secret", "KEY@127.0.0.1"]).run().exits(0);
    let pty = Pty::start(&app.instead(["open", "last", "--at", "1"]), 140, 40);
    pty.shows("fork").press("f").shows("Enter starts it").press("\r").shows("Forked from");
    let turn = crate::support::eventually("the fork's step", || private.turns().get(1).cloned());
    has(turn.page(), "Your key: {{KEY}}");
    assert!(hosted.turns().is_empty());
}

fn run_with_secret(site: &Site, model: &Model) -> App {
    let app = App::auto(model, &site.url("index.html")).env("KEY", SECRET);
    app.clone().args(["--secret", "KEY@127.0.0.1"]).run().exits(0);
    app
}

#[test]
fn a_resumed_run_keeps_masking_its_secret() {
    let (site, model) = (site(), finishing());
    lacks(resume(&run_with_secret(&site, &model)).run().exits(0).stdout, SECRET);
    has(model.turns()[1].page(), "Your key: {{KEY}}");
}

#[test]
fn a_run_whose_secret_has_no_value_now_does_not_go_on() {
    let (site, model) = (site(), finishing());
    let app = run_with_secret(&site, &model).env("KEY", "");
    for again in [resume(&app), app.instead(["fork", "last", "1", "--json"])] {
        has(again.run().exits(2).stderr, "Set the variable KEY");
    }
    assert_eq!(model.turns().len(), 1);
}

#[test]
fn a_stored_setting_holds_unless_the_current_one_is_stricter() {
    let (site, model) = (site(), finishing());
    let app = App::auto(&model, &site.url("index.html"));
    let flags = ["--max-steps=7", "--max-cost=5", "--max-run-cost=3", "--allow-private", "--block-site=ads.example"];
    app.clone().args(flags).args(["--allow-site=a.example", "--allow-site=b.example"]).run().exits(0);
    fs::write(app.home().join("config.toml"), "sites.allow = ['shop.a.example', 'c.example']").unwrap();
    let opening = reopened(&resume(&app));
    let limits = ["max_steps", "max_cost", "max_run_cost"].map(|name| opening["limits"][name].as_f64().unwrap());
    assert_eq!((&opening["mode"], limits), (&json!("supervised"), [7.0, 1.0, 3.0]));
    assert_eq!(opening["access"], json!({"allow": ["shop.a.example"], "block": ["ads.example"]}));
}

#[test]
fn only_a_flag_loosens_a_resumed_run() {
    let (site, model) = (site(), finishing());
    let app = App::guarded(&model, &site.url("index.html"));
    app.clone().args(["--max-steps=7"]).run().exits(0);
    let loose = resume(&app).env("WEBAGENT_MODE", "auto").env("WEBAGENT_MAX_STEPS", "9");
    let loose = loose.env("WEBAGENT_ALLOW_PRIVATE", "true");
    let terms = |opening: Value| json!([opening["mode"], opening["limits"]["max_steps"], opening["access"]]);
    assert_eq!(terms(reopened(&loose)), json!(["guarded", 7, {}]));
    let flagged = loose.args(["--mode=auto", "--max-steps=9", "--allow-private"]);
    assert_eq!(terms(reopened(&flagged)), json!(["auto", 9, {"allow_private": true}]));
}

#[test]
fn a_start_that_was_refused_is_not_the_last_run() {
    let (site, model) = (site(), finishing());
    let app = App::auto(&model, &site.url("index.html"));
    let real = app.run().exits(0).result()["run"].clone();
    app.clone().env("WEBAGENT_BROWSER", "/no/such/browser").run().exits(4);
    app.clone().args(["--model", "groq/keyless"]).run().exits(2);
    app.instead(["fork", "last", "1", "--json"]).env("WEBAGENT_BROWSER", "/no/such/browser").run().exits(4);
    assert_eq!(reopened(&resume(&app))["run"], real);
}
