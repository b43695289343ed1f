//! The fast agent, on each kind of classifier.

mod classifiers;

use serde_json::{Value, json};

use self::classifiers::{Classifiers, KEY, Vote, too_long};
use crate::support::{App, Finished, Model, Pty, Reply, Site, assert_strict, has, lacks};

const SIGN_UP: &str = r#"<title>Sign up</title><h1>Members</h1>
    <p><label>Name <input id="who"></label>
    <p><label>Country <select id="land"></select></label>
    <p><button onclick="fetch('/report?v=' + who.value + ' of ' + land.value); said.textContent = 'Welcome'">Save</button>
    <p><button onclick="fetch('/report?v=deleted')">Delete</button> <button disabled>Publish</button>
    <p id="said"></p>
    <script>for (let n = 1; n <= 40; n++) land.add(new Option(n == 30 ? 'Korea, South' : 'Land ' + n))</script>"#;

const DONE: &[Vote] = &[("DONE", "", 1.0)];
const SAVE: &[Vote] = &[("CLICK", "Save", 0.6), ("CLICK", "Delete", 0.2), ("TYPE", "Name", 0.15), ("DONE", "", 0.05)];
const SIGNING_UP: &[&[Vote]] = &[&[("TYPE", "Name", 1.0)], &[("SELECT", "Korea, South", 1.0)], SAVE, DONE];

fn site() -> Site {
    Site::with(&[("index.html", SIGN_UP)])
}

/// Writes "Ada" as the typist, and as the full model clicks Save.
fn chat() -> Model {
    Model::scripted(|turn| match turn.request["tools"].is_null() {
        true => {
            assert_strict(&turn.request);
            Reply::Text(r#"{"text": "Ada"}"#.into())
        }
        false => turn.click("Save"),
    })
}

fn on_typesafe(app: App, service: &Classifiers) -> App {
    app.args(["--agent", "fast"]).env("TYPESAFE_API_KEY", KEY).env("TYPESAFE_BASE_URL", service.url())
}

/// Approves whatever asks, and gives those proposals.
fn supervise(app: &App) -> (Vec<Value>, Finished) {
    let (mut run, mut asked) = (app.spawn(), Vec::new());
    while let Some(proposal) = run.waiting_or_end() {
        run.decide("approve", &proposal);
        asked.push(proposal);
    }
    (asked, run.finish())
}

/// Each candidate as its percentage and its tool.
fn ranking(proposal: &Value) -> Vec<String> {
    let line = |candidate: &Value| {
        let share = candidate["probability"].as_f64().map(|share| format!("{:.0} ", share * 100.0)).unwrap_or_default();
        share + candidate["summary"].as_str().unwrap().split(' ').next().unwrap()
    };
    proposal["candidates"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn signs_up(app: &App, site: &Site) -> Finished {
    let (asked, run) = supervise(app);
    let run = run.exits(0);
    assert_eq!(site.await_reports(1), ["Ada of Korea, South"]);
    assert_eq!(ranking(&asked[2]), ["60 click", "20 click", "15 type", "5 done"]);
    assert_eq!((asked.len(), &run.result()["steps"]), (3, &json!(4)));
    has(run.result()["answer"].as_str().unwrap(), "Welcome");
    run
}

#[test]
fn typesafe_takes_each_step_in_one_request() {
    let (site, model) = (site(), chat());
    let service = Classifiers::voting(SIGNING_UP).failing(529, json!({"detail": "Overloaded"}));
    let app = on_typesafe(App::supervised(&model, &site.url("index.html")), &service);
    let run = signs_up(&app, &site);

    let (requests, turns) = (service.requests(), model.turns());
    assert_eq!((requests.len(), turns.len()), (5, 1));
    let state = requests[2]["state"].as_object().unwrap();
    assert_eq!(Vec::from_iter(state.keys()), ["goal", "start_url", "recent_steps", "page"]);
    assert_eq!((&state["goal"], &state["start_url"]), (&json!("Do the task."), &json!(site.url("index.html"))));
    has(state["page"].as_str().unwrap(), "Name = \"Ada\"");
    lacks(requests[0]["questions"].to_string(), "Publish");
    has(turns[0].page(), "the field \"Name\"");

    // Four times 1,000 tokens at $0.042 a million, and one call of gpt-5.5.
    assert_eq!(run.result()["cost_usd"], 0.010568);
    let by_role = app.instead(["cost", "--by", "role", "--csv"]).run().exits(0).stdout;
    let cost_of = |role| by_role.lines().find(|line| line.starts_with(role)).unwrap_or_default();
    has(cost_of("classifier,"), "0.000168");
    has(cost_of("typist,"), "0.0104");
    lacks(run.stdout, KEY);
}

#[test]
fn a_link_for_which_the_page_text_has_no_room_can_be_chosen() {
    let site = Site::with(&[("index.html", include_str!("../../pages/dense-links.html"))]);
    let service = Classifiers::voting(&[&[("CLICK", "Item 600", 1.0)], DONE]);
    let model = chat();
    supervise(&on_typesafe(App::supervised(&model, &site.url("index.html")), &service)).1.exits(0);

    assert_eq!(site.await_reports(1), ["Item 600"]);
    has(service.requests()[0]["state"]["page"].as_str().unwrap(), "Use read or find.)\n[@");
}

#[test]
fn decisions_does_the_same_task() {
    let (site, model, service) = (site(), chat(), Classifiers::voting(SIGNING_UP));
    let app = App::supervised(&model, &site.url("index.html"))
        .args(["--agent", "fast", "--classifier", "decisions", "--model", "vllm/big"])
        .env("VLLM_BASE_URL", model.base_url())
        .env("OPENAI_BASE_URL", service.url() + "/v1")
        .env("OPENAI_API_KEY", KEY);
    assert_eq!(signs_up(&app, &site).result()["cost_usd"], 0.0004);
    assert!(service.requests()[0]["input"].as_str().unwrap().starts_with("Goal: Do the task.\n\nStart url: http"));
}

fn on_stand_in(site: &Site, model: &Model, service: &Classifiers, name: &str) -> App {
    let app = App::supervised(model, &site.url("index.html")).env("VLLM_BASE_URL", service.url());
    app.args(["--agent", "fast", "--classifier", &format!("vllm/{name}")])
}

#[test]
fn a_chat_model_stands_in_with_its_log_probabilities() {
    for (name, shown) in [("big", "] Save"), ("small-3b", "[Save]")] {
        let (site, model, service) = (site(), chat(), Classifiers::voting(SIGNING_UP));
        signs_up(&on_stand_in(&site, &model, &service, name), &site);
        has(service.requests()[0]["messages"][1].to_string(), shown);
    }
}

#[test]
fn a_chat_model_that_refuses_every_option_still_stands_in() {
    let (site, model, service) = (site(), chat(), Classifiers::voting(&[SAVE, DONE]));
    let (asked, run) = supervise(&on_stand_in(&site, &model, &service, "bare"));
    assert_eq!(ranking(&asked[0]), ["click"]);
    assert_eq!((site.await_reports(1), service.requests().len()), (vec![" of Land 1".into()], 4));
    has(run.exits(0).stdout, "goes on without log-probabilities");
}

#[test]
fn a_crowded_page_is_cut_until_the_service_takes_it() {
    let buttons: String =
        (1..=600).map(|n| format!("<button onclick=\"fetch('/report?v={n}')\">k{n}x</button>")).collect();
    let site = Site::with(&[("index.html", &format!("<style>button {{font-size: 8px; padding: 0}}</style>{buttons}"))]);
    let service = Classifiers::voting(&[&[("CLICK", "k590x", 1.0)], &[("BLOCKED", "", 1.0)]]);
    let (model, service) = (chat(), service.failing(400, too_long()));
    let app = App::new(["run", "Press k590x", "--json", "--mode", "auto", "--url", &site.url("index.html")]);
    let app = on_typesafe(app.model(&model), &service).env("WEBAGENT_PAGE_TOKENS", "9000");
    let result = app.run().exits(1).result();

    assert_eq!((site.await_reports(1), &result["status"]), (vec!["590".into()], &json!("failed")));
    has(result["answer"].as_str().unwrap(), "k600x");
    let requests = service.requests();
    let parts =
        ["click_target_1", "click_target_2", "click_target_3"].map(|name| &requests[0]["questions"][name]["criteria"]);
    assert!(parts.iter().all(|options| options["none"].is_string() && options.as_object().unwrap().len() == 201));
    assert!(requests[1].to_string().len() < requests[0].to_string().len());
}

#[test]
fn the_user_can_overrule_the_classifiers_ranking() {
    let (site, model, service) = (site(), chat(), Classifiers::voting(&[SAVE, SAVE, SAVE, DONE]));
    let app = on_typesafe(App::new(["run", "Sign up.", "--url", &site.url("index.html")]).model(&model), &service);
    let mut pty = Pty::start(&app, 100, 60);
    pty.prompts(1).shows("2  20% click [$4] \"Delete\"").shows("1-4 pick").press("9\r");
    pty.prompts(2).shows("no candidate 9").press("3\r");
    pty.prompts(3).shows("1  15% type [#1] \"Name\" \"Ada\"").press("y\r");
    pty.prompts(4).press("2\r");
    assert_eq!(site.await_reports(1), ["deleted"]);
    pty.prompts(5).press("n\r");
    assert_eq!((pty.exit_code(), site.reports().len()), (0, 1));
    assert!(service.requests()[3]["questions"]["click_target"].is_null(), "Save is still on the ballot");
}

#[test]
fn an_unsure_step_goes_to_the_model_or_to_the_person_even_in_auto_mode() {
    const UNSURE: &[Vote] = &[("CLICK", "Delete", 0.25), ("CLICK", "Save", 0.2)];
    let (site, model, service) = (site(), chat(), Classifiers::voting(&[UNSURE, DONE, UNSURE, DONE]));
    let app = on_typesafe(App::auto(&model, &site.url("index.html")), &service);
    has(app.run().exits(0).stdout, "only 25% sure of click [$4] \\\"Delete\\\", so gpt-5.5 takes the step");
    assert_eq!((site.await_reports(1), model.turns().len()), (vec![" of Land 1".into()], 1));

    let mut run = app.env("WEBAGENT_FAST_UNSURE", "person").spawn();
    let proposal = run.waiting();
    has(proposal["reasons"].to_string(), "only 25% sure");
    run.send(json!({"type": "pick", "proposal": proposal["id"], "candidate": 2}));
    run.finish().exits(0);
    assert_eq!((site.await_reports(2), model.turns().len()), (vec![" of Land 1".into(); 2], 1));
}

#[test]
fn each_early_ending_says_its_cause() {
    let (site, model, service) = (site(), chat(), Classifiers::voting(&[&[("CLICK", "Delete", 1.0)]]));
    let app = on_typesafe(App::auto(&model, &site.url("index.html")), &service);
    let result = app.run().exits(1).result();
    assert_eq!(result["status"], "stalled");
    has(result["answer"].as_str().unwrap(), "# Members");

    let before = service.requests().len();
    let free = app.clone().args(["--model", "vllm/big"]).env("VLLM_BASE_URL", model.base_url());
    free.args(["--max-cost", "0"]).run().exits(3);
    assert_eq!(service.requests().len(), before);

    let run = app.env("TYPESAFE_API_KEY", "wrong-key").run().exits(4);
    has(&run.stderr, "check TYPESAFE_API_KEY");
    assert!(model.turns().is_empty());
}

#[test]
fn a_fast_run_stopped_at_a_breakpoint_can_be_resumed() {
    let (site, model, service) = (site(), chat(), Classifiers::voting(&[SAVE, DONE]));
    let app = on_typesafe(App::auto(&model, &site.url("index.html")), &service);
    let mut run = app.clone().args(["--step", "--max-steps", "1"]).spawn();
    assert_eq!(run.event("breakpoint_hit")["unsent"]["model"], "typesafe/jev-latest");
    run.send(json!({"type": "continue", "step": 1, "changes": {"task": "Save it."}}));
    let name = run.finish().exits(3).result()["run"].as_str().unwrap().to_owned();

    app.instead(["resume", &name, "--json", "--mode", "auto", "--agent", "fast"]).run().exits(0);
    let state = &service.requests()[1]["state"];
    assert_eq!(state["goal"], "Save it.");
    has(state["recent_steps"].as_str().unwrap(), "Clicked \"Save\"");
}

#[test]
fn the_debugger_shows_what_each_role_was_asked() {
    let (site, model, service) = (site(), chat(), Classifiers::voting(SIGNING_UP));
    let app = on_typesafe(App::auto(&model, &site.url("index.html")), &service);
    app.run().exits(0);
    let pty = Pty::start(&app.instead(["open", "--at", "1"]), 120, 50);
    pty.shows("Step 1 of 4 · classifier").press("3").shows("goal: Do the task.");
    pty.press("\x1b[F").shows("Also asked: the typist").shows("the field \"Name\"");
    pty.press("5\x1b[F").shows("The typist's reply").press("l").hides("The typist's reply");
    pty.press("6").shows("Name = \"Ada\"").press("mgpt-5.5\ra").shows("as the executor").shows("▶ click");
}
