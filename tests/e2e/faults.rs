//! Failures around a run: each ends in a message or a recovery, leaves a journal that
//! can be read, and repeats no action.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{App, Model, Pty, Reply, Site, await_end, call, descendants, done, has, kill, kill_browser};

/// `Pay` reports at once, and then keeps its action from ending.
fn slow_payment() -> Site {
    Site::with(&[(
        "pay.html",
        "<button onclick=\"fetch('/report?v=paid'); location = '/report?delay=80000'\">Pay</button>",
    )])
}

/// Checks that the payment was made once, and that the journal says how it and the task ended.
#[track_caller]
fn paid_once(app: &App, site: &Site, status: &str) {
    let events = app.journal();
    let of = |kind| events.iter().filter(|event| event["type"] == kind).collect::<Vec<_>>();
    assert_eq!((of("decided").len(), of("acted").len(), site.reports()), (1, 1, vec!["paid".to_owned()]));
    has(of("acted")[0].to_string(), "may have taken effect");
    assert_eq!(
        (&of("task_ended")[0]["status"], &events.last().unwrap()["type"]),
        (&json!(status), &json!("run_ended"))
    );
}

#[test]
fn the_browser_never_outlives_the_app() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGKILL] {
        let model = Model::new();
        let app = App::auto(&model, "about:blank").spawn();
        model.turn();
        let browser = descendants(app.pid());
        app.signal(signal);
        let run = app.finish();
        if signal != libc::SIGKILL {
            assert_eq!(run.exits(130).result()["status"], "interrupted");
        }
        await_end(&browser);
    }
}

#[test]
fn a_browser_that_dies_ends_the_task_with_an_error() {
    let (site, model) = (Site::form(), Model::new());
    let app = App::auto(&model, &site.url("form.html")).spawn();
    let page = model.turn();
    kill_browser(app.pid());
    model.reply(page.click("Save"));
    let run = app.finish().exits(4);
    has(&run.stderr, "browser");
    assert_eq!(run.events("acted")[0]["outcome"]["ok"], false);
}

#[test]
fn an_action_that_is_cut_short_is_recorded_as_uncertain() {
    for (code, status) in [(4, "error"), (130, "interrupted")] {
        let (site, model) = (slow_payment(), Model::scripted(|turn| turn.click("Pay")));
        let app = App::auto(&model, &site.url("pay.html"));
        let running = app.spawn();
        site.await_reports(1);
        if code == 4 {
            kill_browser(running.pid());
            has(
                running.finish().exits(code).stderr,
                "The browser closed or crashed. The action may have taken effect.",
            );
        } else {
            running.signal(libc::SIGTERM);
            has(running.finish().exits(code).stderr, "Stopped.");
        }
        paid_once(&app, &site, status);
    }
}

#[test]
fn a_closed_terminal_shuts_the_run_down_in_order() {
    for (command, code) in [(&["Pay"][..], 0), (&["run", "Pay"][..], 130)] {
        let (site, model) = (slow_payment(), Model::scripted(|turn| turn.click("Pay")));
        let app = App::new(["--mode", "auto", "--url", &site.url("pay.html")]).args(command).model(&model);
        let mut pty = Pty::start(&app, 80, 24);
        site.await_reports(1);
        let browser = descendants(pty.pid());
        pty.hang_up();
        assert_eq!(pty.exit_code(), code);
        await_end(&browser);
        paid_once(&app, &site, "interrupted");
    }
}

#[test]
fn a_crashed_tab_can_be_used_again() {
    let (site, model) = (Site::form(), Model::new());
    let app = App::auto(&model, &site.url("form.html")).full_browser();
    let running = app.spawn();
    let page = model.turn();
    let is_renderer = |pid: &u32| {
        let line = Command::new("ps").args(["-ww", "-o", "args=", "-p", &pid.to_string()]).output().unwrap().stdout;
        String::from_utf8_lossy(&line).contains("--type=renderer")
    };
    kill(&descendants(running.pid()).into_iter().filter(is_renderer).collect::<Vec<_>>());

    let turn = model.step(page.click("Delete"));
    has(&turn.outcomes()[0], "Failed");
    has(turn.page(), "The tab crashed.");
    let turn = model.step(call("navigate", json!({"url": site.url("form.html")})));
    model.step(turn.click("Save"));
    model.reply(done("Saved."));
    running.finish().exits(0);
    assert_eq!(site.reports(), ["saved"]);
    assert_eq!(app.journal().pop().unwrap()["type"], "run_ended");
}

#[test]
fn an_endless_script_is_stopped_without_repeating_its_click() {
    let page = "<button onclick=\"navigator.sendBeacon('/report?v=spun'); for (;;);\">Spin</button>
        <button onclick=\"fetch('/report?v=worked')\">Work</button>";
    let (site, model) = (Site::with(&[("spin.html", page)]), Model::new());
    let app = App::auto(&model, &site.url("spin.html"));
    let running = app.spawn();
    let turn = model.step(model.turn().click("Spin"));
    has(&turn.outcomes()[0], "A script that kept the page from answering was stopped.");
    has(&turn.outcomes()[0], "Began to click \"Spin\", but the page does not answer. It may have taken effect");
    model.step(turn.click("Work"));
    model.reply(done("It works."));
    running.finish().exits(0);
    assert_eq!(site.await_reports(2), ["spun", "worked"]);
    assert_eq!(app.journal().pop().unwrap()["type"], "run_ended");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_stops_the_run_before_its_next_action() {
    let (site, model) = (Site::form(), Model::new());
    let app = App::auto(&model, &site.url("form.html"));
    let running = app.spawn();
    let page = model.turn();
    model.step(page.click("Save"));

    // From here on the journal can grow by half a line. The browser has no such limit.
    let file = app.only_run().join("journal.jsonl");
    let size = file.metadata().unwrap().len() + 20;
    let limit = libc::rlimit { rlim_cur: size, rlim_max: size };
    // SAFETY: `limit` is valid, and the old limit is not asked for.
    assert_eq!(
        unsafe { libc::prlimit(running.pid().cast_signed(), libc::RLIMIT_FSIZE, &limit, std::ptr::null_mut()) },
        0
    );
    model.reply(page.click("Delete"));

    has(running.finish().exits(4).stderr, "The action was not run. The journal in");
    assert_eq!(site.reports(), ["saved"]);
    let text = std::fs::read_to_string(file).unwrap();
    let whole = text.rsplit_once('\n').unwrap().0.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(whole.filter(|event| event["type"] == "acted").count(), 1);
}

#[test]
fn a_page_that_loops_on_a_timer_can_be_left() {
    let site = Site::with(&[("busy.html", "<script>setInterval(() => { for (;;); })</script>"), ("calm.html", "Calm")]);
    let model = Model::replying([call("navigate", json!({"url": site.url("calm.html")})), done("Left.")]);
    App::auto(&model, &site.url("busy.html")).run().exits(0);
    has(model.turns()[1].page(), "Calm");
}

#[test]
fn a_refused_picture_is_left_out_of_one_request_only() {
    let refusal = json!({"error": {"message": "Your input image may contain content that is not allowed."}});
    let replies = [Reply::Status(400, refusal.to_string()), call("wait", json!({"seconds": 0})), done("Seen.")];
    let (site, model) = (Site::form(), Model::replying(replies));
    App::auto(&model, &site.url("form.html")).args(["--vision"]).run().exits(0);
    let pictured: Vec<_> = model.turns().iter().map(|turn| turn.request.to_string().contains("data:image")).collect();
    assert_eq!(pictured, [true, false, true]);
}

#[test]
fn the_log_has_each_step_without_page_text() {
    let (site, model) = (Site::form(), crate::support::clicking(&["Onward"]));
    let app = App::auto(&model, &site.url("form.html"));
    app.run().exits(0);
    let log = std::fs::read_to_string(app.home().join("webagent-tui.log")).unwrap();
    has(&log, "step{agent=0 number=1}: webagent_tui::gate: action tool=click ok=true");
    crate::support::lacks(&log, "Onward");
}
