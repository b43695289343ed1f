//! A task that goes nowhere, and one that reaches a limit in the app.

use serde_json::json;

use crate::support::{App, Model, Pty, Site, call, done, has, lacks};

const WARNING: &str = "made no progress. Try another way";

fn pages() -> Site {
    let clock = "<p id=c></p><script>setInterval(() => c.textContent = `Open for ${Date.now()} ms`, 50)</script>";
    Site::with(&[
        ("dead.html", &format!("{clock}<button>Go</button>")),
        ("paged.html", &format!("{clock}Page <b id=n>1</b> <button onclick='n.textContent++'>Go</button>")),
    ])
}

#[test]
fn a_dead_end_under_a_ticking_clock_stalls_after_one_warning() {
    let (site, model) = (pages(), Model::scripted(|turn| turn.click("Go")));
    let run = App::auto(&model, &site.url("dead.html")).args(["--max-steps", "20"]).spawn().finish().exits(1);
    assert_eq!(run.result()["status"], "stalled");
    assert_eq!(model.turns().last().unwrap().whole().matches(WARNING).count(), 1);
}

#[test]
fn paging_under_a_ticking_clock_is_no_stall() {
    let model = Model::scripted(|turn| match turn.index {
        0..10 => turn.click("Go"),
        10..22 => call("wait", json!({"seconds": 0.01})),
        _ => done("Read them all."),
    });
    App::auto(&model, &pages().url("paged.html")).run().exits(0);
    let last = model.turns().pop().unwrap();
    has(last.page(), "Page 11");
    lacks(last.whole(), WARNING);
}

#[test]
fn the_app_offers_to_raise_a_limit() {
    let model = Model::scripted(|turn| call("note", json!({"text": turn.index})));
    let app = App::new(["Count", "--mode", "auto", "--max-steps", "2", "--url", "about:blank"]).model(&model);
    let pty = Pty::start(&app, 120, 30);
    let offers = |raise| pty.shows(&format!("│ raise this task's step limit {raise}")).shows("y raise it");
    offers("from 2 to 4");
    assert_eq!(model.turns().len(), 2);
    pty.press("y");
    offers("from 4 to 6").press("n").shows("Stopped at the step limit of 4");
    assert_eq!(model.turns().len(), 4);
}
