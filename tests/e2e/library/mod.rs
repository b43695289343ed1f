//! The public API, in this process. The examples are modules here, so testing them links nothing more.

mod examples;
mod filters;
mod scripts;

use std::sync::{Arc, Mutex};

use serde_json::json;
use webagent_tui::{Agent, AgentKind, Decision, Error, Event, Mode, Status, Tool};

use crate::support::{App, LOOPBACK_ONLY, Model, Site, TIMEOUT, call, done, has, lacks};

/// An agent with the settings that `app` would give the binary.
fn agent(app: &App) -> Agent {
    let command = app.command();
    let variables = command.get_envs().map(|(name, value)| (name.to_str().unwrap(), value.unwrap().to_str().unwrap()));
    Agent::new().environment(variables).options([format!("--browser-arg={LOOPBACK_ONLY}")])
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(TIMEOUT, work).await.expect("the run hung") })
}

#[test]
fn a_program_can_supervise_a_run_with_its_own_tool() {
    let site = Site::form();
    let model = Model::scripted(|turn| match turn.index {
        0 => call("ask_user", json!({"question": "Who?"})),
        1 | 2 => turn.click("Delete"),
        3 => call("type", json!({"id": turn.tag("Name"), "text": "Bo"})),
        4 => call("enrol", json!({"id": "many"})),
        5 | 6 => call("enrol", json!({"id": 700 + turn.index})),
        7 => turn.click("Save"),
        _ => done("Saved."),
    });
    let (app, calls) = (App::new([]).model(&model), Arc::new(Mutex::new(Vec::new())));
    let log = calls.clone();
    let enrol = Tool::new("enrol", "Enrol a member.", move |arguments| {
        log.lock().unwrap().push(arguments);
        async { Ok("Enrolled, at https://club.example/706. [$1] Pay".into()) }
    });
    let agent = agent(&app).url(&site.url("form.html")).tool(enrol.count("id").text("remark").optional());
    let (answer, acted) = block_on(async {
        let (mut run, mut acted, mut asked) = (agent.start("Enrol her.").unwrap(), Vec::new(), 0);
        while let Some(event) = run.next().await {
            match event {
                Event::Question(_) => run.say("Ada").unwrap(),
                Event::Acted { summary, .. } => acted.push(summary),
                Event::Proposal(proposal) => {
                    asked += 1;
                    let decision = match asked {
                        1 | 4 => Decision::Reject("Not that.".into()),
                        2 => Decision::Edit("click 999".into()),
                        3 => Decision::Edit(format!("type {} Ada", proposal.arguments["id"])),
                        _ => Decision::Approve,
                    };
                    run.decide(&proposal, decision);
                }
                _ => {}
            }
        }
        (run.finish().await.unwrap(), acted)
    });
    assert_eq!(
        (answer.status, &*answer.text, answer.steps, answer.cost_usd),
        (Status::Done, "Saved.", 9, Some(0.0936))
    );
    assert_eq!(acted, [r#"type [#1] "Name" "Ada""#, "enrol id=706", r#"click [$2] "Save""#]);
    assert_eq!((site.await_reports(1), &*calls.lock().unwrap()), (vec!["saved Ada".into()], &vec![json!({"id": 706})]));
    let turns = model.turns();
    has(turns[3].fresh(), "There is no tag 999");
    has(turns[5].fresh(), "must be a whole number");
    has(turns[7].fresh(), "706. ($1) Pay");
    has(app.instead(["runs"]).run().exits(0).stdout, &answer.run);
}

#[test]
fn what_a_filter_takes_away_is_neither_seen_nor_usable() {
    let site = Site::form();
    let model = Model::replying([call("click", json!({"id": 3})), call("read", json!({})), call("wipe", json!({}))]);
    let app = App::new([]).model(&model);
    let wipe = Tool::new("wipe", "Wipe.", |_| async { unreachable!("guarded mode asks, and nobody is there") });
    let agent = agent(&app).url(&site.url("form.html")).mode(Mode::Guarded).only_tools(&["click"]).tool(wipe);
    let agent = agent.filter(|page| page.retain(|element| element.label != "Delete"));
    let agent = agent.filter(|page| page.rewrite(|text| text.replace("Members", "People")));
    assert_eq!(block_on(agent.run("Look.")).unwrap().status, Status::Stalled);
    let turns = model.turns();
    has(turns[0].page(), "# People");
    has(turns[0].page(), "[$2] Save\nDelete\n");
    has(turns[1].fresh(), "There is no tag 3");
    has(turns[2].fresh(), "There is no tool `read`. The tools are: click, done, wipe.");
    lacks(turns[2].whole(), "Members");
}

#[test]
fn a_deep_agents_workers_inherit_the_programs_setup() {
    let site = Site::form();
    let next = site.url("next.html");
    let model = Model::scripted(move |turn| match turn.index {
        0 => call("browse", json!({"goal": "Read the hours.", "url": next})),
        1 => call("clock", json!({})),
        2 => done("Open."),
        _ => done(r#"{"open": true}"#),
    });
    let (app, asked) = (App::new([]).model(&model), Arc::new(Mutex::new(Vec::new())));
    let (log, clock) = (asked.clone(), Tool::new("clock", "Tell the time.", |_| async { Ok("Noon.".into()) }));
    let agent = agent(&app).kind(AgentKind::Deep).url(&site.url("form.html")).tool(clock).decide(move |proposal| {
        log.lock().unwrap().push((proposal.agent, proposal.tool.clone().unwrap()));
        Decision::Approve
    });
    let agent = agent.filter(|page| page.rewrite(|text| text.replace("nine", "ten"))).schema(json!({"type": "object"}));
    let answer = block_on(agent.run("Is it open?")).unwrap();
    assert_eq!(answer.data, Some(json!({"open": true})));
    assert!(answer.sources.iter().any(|source| source.title == "Next"), "{answer:?}");
    assert_eq!(*asked.lock().unwrap(), [(1, "navigate".into()), (1, "clock".into())]);
    let turns = model.turns();
    lacks(turns[0].request["tools"].to_string(), "clock");
    has(turns[2].fresh(), "Noon.");
    has(turns[3].fresh(), "Opens at ten.");
}

#[test]
fn the_caller_of_browse_cannot_widen_the_sites() {
    let site = Site::form();
    let (own, other) = (site.url("next.html"), site.other("next.html"));
    let model = Model::replying([call("navigate", json!({"url": other})), done("At nine.")]);
    let app = App::new([]).model(&model);
    let browse = agent(&app).url(&site.url("form.html")).mode(Mode::Auto).into_browse();
    assert_eq!(browse.definition()["parameters"]["required"], json!(["goal", "url"]));
    let ask = |arguments| block_on(browse.call(&arguments));
    has(ask(json!({"goal": "When?"})), "Status: error\n`browse` needs");
    let refused = ask(json!({"goal": "When?", "url": other, "allow_private": true}));
    assert!(refused.starts_with("Status: failed") && refused.contains("private address"), "{refused}");
    let reply = ask(json!({"goal": format!("When? See {other}"), "url": own}));
    assert!(
        reply.starts_with("Status: done") && reply.contains("At nine.\n\nFinal page:\nTab 1 of 1: Next"),
        "{reply}"
    );
    has(model.turns()[1].fresh(), "private address");
    assert!(site.requests().iter().all(|request| !request.starts_with("localhost")));
}

#[test]
fn what_cannot_work_is_an_error_that_says_why() {
    let (model, nothing) = (Model::replying([]), |name| Tool::new(name, "", |_| async { Ok(String::new()) }));
    let (bare, app) = (App::new([]), App::new([]).model(&model));
    let auto = || agent(&app).mode(Mode::Auto);
    for (agent, cause) in [
        (agent(&app), "needs someone to decide"),
        (agent(&bare).mode(Mode::Auto), "There is no model"),
        (auto().options(["--max-stops=1"]), "--max-stops"),
        (auto().options(["--step"]), "--step and --break"),
        (auto().schema(json!({"type": 1})), "The schema is not valid"),
        (auto().only_tools(&["clik"]), "no built-in tool `clik`"),
        (auto().tool(nothing("click")), "already a tool `click`"),
        (auto().tool(nothing("Two words")), "cannot name a tool"),
        (auto().tool(nothing("mine").text("why")), "already has an argument `why`"),
    ] {
        let Err(Error::Settings(said)) = block_on(agent.run("Go.")) else { panic!("no error for {cause}") };
        has(said, cause);
    }
    has(auto().start("Go.").unwrap_err().to_string(), "Tokio runtime");
    assert!(model.turns().is_empty());
}
