//! `resume` and `fork`: going on from a stored run, and sending nothing twice unasked.

use std::{collections::HashSet, fs, io::Write, path::PathBuf};

use serde_json::{Value, json};

use crate::support::{App, Model, Pty, Site, call, clicking, done, eventually, has, lacks};

fn shop() -> Site {
    let form = r#"<title>Order</title><p><label>Name <input id="who"></label>
        <p><button onclick="fetch('/report?v=reserved', { method: 'POST' })">Hold one</button>
        <form method="post" action="/report?v=slow&delay=60000"><button>Slow order</button></form>
        <form method="post" action="/report?v=ordered"><button>Finish</button></form>
        <form action="/report"><input name="v" value="by get" aria-label="Code"><button>Redeem</button></form>"#;
    Site::with(&[("index.html", r#"<a href="form.html">Start</a>"#), ("form.html", form)])
}

/// Goes to the form, types a name, and presses `button`.
fn ordering(button: &'static str) -> Model {
    Model::scripted(move |turn| match turn.index {
        0 => turn.click("Start"),
        1 => call("type", json!({"id": turn.tag("Name"), "text": "Ada"})),
        2 => turn.click(button),
        _ => done("Ordered."),
    })
}

fn journal(app: &App, run: &Value) -> PathBuf {
    app.home().join("runs").join(run.as_str().unwrap()).join("journal.jsonl")
}

/// Every line must be whole, and no number may be used twice.
fn events(app: &App, run: &Value) -> Vec<Value> {
    let text = fs::read_to_string(journal(app, run)).unwrap();
    let events: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let numbers = events.iter().filter_map(|event| match event["type"].as_str()? {
        "observed" => Some(format!("page {}", event["id"])),
        "proposed" => Some(format!("proposal {}", event["proposal"]["id"])),
        "model_requested" => Some(format!("step {}", event["step"])),
        _ => None,
    });
    assert_eq!(numbers.clone().count(), numbers.collect::<HashSet<_>>().len(), "{text}");
    events
}

#[test]
fn a_run_that_was_killed_in_a_submit_goes_on_without_repeating_it() {
    let (site, first) = (shop(), ordering("Slow order"));
    let app = App::auto(&first, &site.url("index.html")).args(["--block-site", "ads.example"]);
    let mut running = app.spawn();
    let run = running.event("run_started")["run"].clone();
    let orders = || site.requests().iter().filter(|request| request.contains("v=slow")).count();
    eventually("the order", || (orders() > 0).then_some(()));
    let resume = app.instead(["resume", "last", "--mode", "auto", "--json"]);
    has(resume.run().exits(2).stderr, "is in progress in another process");
    running.signal(libc::SIGKILL);
    running.finish();
    has(app.instead(["runs"]).run().stdout, "crashed");
    fs::OpenOptions::new().append(true).open(journal(&app, &run)).unwrap().write_all(b"{\"at\":1,\"ty").unwrap();

    let model = Model::replying([done("It was ordered.")]);
    let resumed = resume.model(&model).run().exits(0);
    let turn = &model.turns()[0];
    has(turn.page(), "Name = \"Ada\"");
    has(turn.outcomes().concat(), "It may have taken effect");
    assert_eq!(turn.messages()[..6], first.turns()[2].messages()[..6], "the history is the old one");
    assert_eq!(orders(), 1);
    let (opening, result) = (&resumed.lines()[0], resumed.result());
    assert_eq!((&opening["type"], &opening["access"]["block"]), (&json!("reopened"), &json!(["ads.example"])));
    assert_eq!((&result["run"], &result["steps"], &result["answer"]), (&run, &json!(4), &json!("It was ordered.")));
    assert_eq!(events(&app, &run).last().unwrap()["type"], "run_ended");
    let listed = app.instead(["runs", "--json"]).run().lines();
    assert_eq!((listed.len(), &listed[0]["status"], &listed[0]["cost_usd"]), (1, &json!("done"), &json!(0.0416)));
}

#[test]
fn a_follow_up_to_a_finished_run_does_not_repeat_its_submit() {
    let (site, first) = (shop(), ordering("Redeem"));
    let app = App::auto(&first, &site.url("index.html"));
    app.run().exits(0);
    has(app.instead(["resume", "last", "--mode", "auto"]).run().exits(2).stderr, "no task left");
    has(app.instead(["resume", "nope", "--mode", "auto"]).run().exits(2).stderr, "No run is called \"nope\"");

    let model = Model::replying([call("done", json!({"answer": "Unknown.", "success": false}))]);
    let resumed = app.instead(["resume", "last", "What did it cost?", "--mode", "auto"]).model(&model).run().exits(1);
    assert_eq!(resumed.stdout, "Unknown.\n");
    for part in ["Do the task.", "Ordered.", "The user has your answer.", "What did it cost?"] {
        has(model.turns()[0].whole(), part);
    }
    assert_eq!(site.reports(), ["by get"]);
}

#[test]
fn the_app_resumes_a_run_that_stopped_at_a_limit() {
    let (site, model) = (shop(), ordering("Finish"));
    let app = App::auto(&model, &site.url("index.html")).args(["--max-steps", "2"]);
    app.run().exits(3);
    let pty = Pty::start(&app.instead(["resume", "last", "--mode", "auto"]), 140, 40);
    pty.shows("Do the task.").shows("Resumed.").shows("Ordered.");
    has(model.turns()[2].page(), "Name = \"Ada\"");
    assert_eq!(site.reports(), ["ordered"]);
}

#[test]
fn a_fork_is_an_independent_run_from_its_step() {
    let (site, first) = (shop(), ordering("Hold one"));
    let app = App::auto(&first, &site.url("index.html"));
    let parent = app.run().exits(0).result()["run"].clone();
    has(app.instead(["fork", "last", "9", "--mode", "auto"]).run().exits(2).stderr, "Its steps are 1 to 4.");

    fs::write(app.folder().join("better.md"), "\u{feff}Always finish.\r\n").unwrap();
    let model = Model::scripted(|turn| if turn.index == 0 { turn.click("Finish") } else { done("Finished.") });
    let fork = app.instead(["fork", "last", "3", "--instructions", "better.md", "--mode", "auto", "--json"]);
    let forked = fork.model(&model).run().exits(0);
    let (turn, result) = (&model.turns()[0], forked.result());
    assert_eq!(turn.messages()[0]["content"], "Always finish.");
    has(turn.page(), "Name = \"Ada\"");
    lacks(turn.whole(), "Clicked \\\"Hold one");
    assert_eq!(site.reports(), ["reserved", "ordered"]);
    assert_eq!((&result["steps"], &result["cost_usd"]), (&json!(2), &json!(0.0208)));
    assert_eq!(forked.events("reopened")[0]["forked"], json!({"run": parent, "step": 3}));
    let replies = events(&app, &result["run"]).into_iter().filter(|event| event["type"] == "model_replied");
    assert_eq!(replies.map(|event| event["inherited"] == true).collect::<Vec<_>>(), [true, true, false, false]);
    assert_eq!(
        app.instead(["runs", "--json"]).run().lines().iter().filter_map(|run| run["cost_usd"].as_f64()).sum::<f64>(),
        0.0208 + 0.0416
    );

    fs::remove_dir_all(journal(&app, &parent).parent().unwrap()).unwrap();
    let examples = app.instead(["export", "last", "--format", "sft"]).run().exits(0);
    assert_eq!((examples.lines().len(), examples.stderr.as_str()), (4, ""));
    lacks(app.instead(["export", "last", "--format", "html"]).run().stdout, "missing");
    app.instead(["replay", "last", "--mode", "auto"]).run().exits(0);
    assert_eq!(site.reports(), ["reserved", "ordered", "ordered"]);
}

#[test]
fn a_fork_sends_nothing_again_unless_the_user_says_so() {
    // One is a submit by its looks, and the other only by its request.
    for (button, report) in [("Finish", "ordered"), ("Hold one", "reserved")] {
        let (site, first) = (shop(), ordering(button));
        let app = App::auto(&first, &site.url("index.html"));
        let parent = app.run().exits(0).result()["run"].clone();
        fs::write(app.home().join("rules.toml"), "allow = [\"submit on 127.0.0.1\", \"POST /report on 127.0.0.1\"]")
            .unwrap();
        let model = Model::replying([]);
        let fork = app.instead(["fork", parent.as_str().unwrap(), "4", "--mode", "auto", "--json"]).model(&model);

        has(fork.run().exits(0).stdout, "nobody is there to say yes (--resubmit)");
        has(model.turns()[0].whole(), &format!("and without, `click button \\\"{button}"));
        for (answer, count) in [("reject", 1), ("approve", 2)] {
            let mut running = fork.spawn();
            let proposal = running.waiting();
            has(proposal["reasons"].to_string(), "may send the same again");
            running.decide(answer, &proposal);
            running.finish().exits(0);
            assert_eq!(site.await_reports(count).len(), count);
        }
        fork.args(["--resubmit"]).run().exits(0);
        assert_eq!(eventually("the third", || Some(site.reports()).filter(|all| all.len() > 2)), [report; 3]);
    }
}

/// How often `/report` is asked for, after a click on `label` and a resume.
fn reports_after_resuming(page: &str, labels: &'static [&'static str]) -> usize {
    let site = Site::with(&[("index.html", page)]);
    let model = clicking(labels);
    let app = App::auto(&model, &site.url("index.html"));
    app.run().exits(0);
    let model = Model::replying([done("Still done.")]);
    app.instead(["resume", "last", "Go on.", "--json", "--mode", "auto"]).model(&model).run().exits(0);
    site.reports().len()
}

#[test]
fn resuming_does_not_load_an_address_that_changed_something() {
    for page in [
        r#"<a href="/report?action=cancel&id=3">Go</a>"#,
        r#"<form method="post" action="/report"><button>Go</button></form>"#,
        r#"<button onclick="location = '/report?item=3'">Go</button>"#,
    ] {
        assert_eq!(reports_after_resuming(page, &["Go"]), 1, "{page}");
    }
}

#[test]
fn resuming_loads_a_plain_link_again() {
    assert_eq!(reports_after_resuming(r#"<a href="/report?item=3">Go</a>"#, &["Go"]), 2);
}

#[test]
fn resuming_does_not_load_a_start_page_that_changed_something() {
    let (site, model) = (Site::form(), Model::scripted(|_| done("Done.")));
    let app = App::auto(&model, &site.url("report?action=unsubscribe"));
    app.run().exits(0);
    app.instead(["resume", "last", "Go on.", "--json", "--mode", "auto"]).run().exits(0);
    assert_eq!(site.reports().len(), 1);
}
