//! What the tasks of a batch do not share, and browsers that are lost.

use serde_json::json;

use super::{batch, grades, is_first, read, results, task_of};
use crate::support::{App, Model, Site, UserBrowser, call, done, eventually, has, kill_browser, lacks};

fn storage_page() -> Site {
    let page = "<body><script>document.write(`Had (${document.cookie}${localStorage.mark ?? ''})`);
        document.cookie = 'mark=cookie'; localStorage.mark = 'stored'</script><img src='{{OTHER}}/report?v=blocked'>";
    Site::with(&[("storage.html", page)])
}

#[test]
fn tasks_are_isolated_under_the_site_rules() {
    let (site, model) = (storage_page(), Model::scripted(|turn| done(&turn.page())));
    let task = |id| json!({"id": id, "task": "Look", "url": site.url("storage.html"), "answer": "Had ()"});
    let app = batch(&model, &["a", "b", "c"].map(task)).args(["--jobs", "2", "--block-site", "localhost"]);
    app.run().exits(0);
    assert_eq!(grades(&app), "a:pass b:pass c:pass");
    assert_eq!(site.reports(), [""; 0]);
}

#[test]
fn a_deep_agents_worker_gets_its_own_tasks_cookies() {
    let site = storage_page();
    let url = site.url("storage.html");
    let task = json!({"id": "deep", "task": "Plan", "url": url, "answer": "Had (mark=cookie)"});
    let model = Model::scripted(move |turn| match task_of(turn) {
        "Plan" if is_first(turn) => call("browse", json!({"goal": "Look", "url": url})),
        "Plan" => done(&turn.outcomes().concat()),
        _ => done(&turn.page()),
    });
    let app = batch(&model, &[task]).args(["--agent", "deep"]);
    app.run().exits(0);
    assert_eq!(grades(&app), "deep:pass", "{:?}", results(&app));
}

#[test]
fn a_lost_browser_costs_only_its_task() {
    let model = Model::new();
    let app = batch(&model, &["a", "b"].map(|id| json!({"id": id, "task": id, "script": "true"})));
    let running = app.spawn();
    model.turn();
    kill_browser(running.pid());
    assert_eq!(task_of(&model.step(done("Done."))), "b");
    model.reply(done("Done."));
    has(running.finish().exits(4).stderr, "unfinished a  The browser was lost.");
    assert_eq!(grades(&app), "a:unfinished b:pass");

    let again = app.spawn();
    assert_eq!(task_of(&model.turn()), "a");
    model.reply(done("Done."));
    has(again.finish().exits(0).stdout, "2 of 2 passed");
}

#[test]
fn tasks_that_were_lost_together_run_again_unless_they_may_have_sent_something() {
    let site = Site::with(&[("shop.html", "<button>Place order</button>")]);
    let model = Model::scripted(|turn| match turn.index {
        _ if task_of(turn) == "buy" && is_first(turn) => turn.click("Place order"),
        ..4 => call("wait", json!({"seconds": 60})),
        _ => done("Done."),
    });
    let task = |id| json!({"id": id, "task": id, "url": site.url("shop.html"), "script": "true"});
    let app = batch(&model, &["buy", "look", "read"].map(task)).args(["--jobs", "3"]);
    let running = app.spawn();
    eventually("every task to be told to wait", || (model.turns().len() == 4).then_some(()));
    kill_browser(running.pid());
    let run = running.finish().exits(4);
    has(&run.stderr, "look will run again. The browser was lost.");
    has(&run.stderr, "unfinished buy  The browser was lost. The task may have sent something before.");
    has(&run.stderr, "1 of 3 tasks are left");
    assert_eq!(grades(&app), "buy:unfinished look:pass read:pass");
}

#[test]
fn losing_one_of_several_endpoints_costs_one_task() {
    // No reply is given until the sender is dropped.
    let (hold, held) = std::sync::mpsc::channel::<()>();
    let model = Model::scripted(move |_| {
        held.recv().unwrap_err();
        done("Done.")
    });
    let app = batch(&model, &["a", "b", "c", "d"].map(|id| json!({"id": id, "task": id, "script": "true"})));
    let owners = [App::new([]), App::new([])];
    let [lost, kept] = owners.each_ref().map(|owner| UserBrowser::headless(owner, "about:blank"));
    let port = lost.port;
    let address = format!("http://127.0.0.1:{port}/?token=hush-hush");
    let app = app.args(["--cdp", &address, "--cdp", &kept.port.to_string()]);
    let running = app.spawn();
    eventually("both jobs to ask", || (model.turns().len() == 2).then_some(()));
    drop((lost, hold));
    let run = running.finish().exits(4);
    has(&run.stderr, &format!("The browser at 127.0.0.1:{port} was lost."));
    has(&run.stdout, "3 of 3 passed");
    lacks(run.stderr + &read(&app, "out/results.jsonl") + &read(&app, "out/report.html"), "hush-hush");
}
