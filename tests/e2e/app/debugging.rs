//! From a wrong action to a prompt that passes its case.

use std::fs;

use serde_json::Value;

use super::*;
use crate::support::Reply;

const RULE: &str = "Compare the prices first.";
const LEFT: &str = "\x1b[D";

/// It buys the first kettle that it sees, unless its instructions have the rule.
fn shopper(turn: &Turn) -> Reply {
    let thrifty = turn.messages()[0]["content"].as_str().unwrap().contains(RULE);
    match turn.page() {
        page if page.contains("You bought") => done(page.lines().last().unwrap()),
        page if page.contains("Buy Grand") => turn.click(if thrifty { "Buy Classic" } else { "Buy Grand" }),
        _ => turn.click("Kettles"),
    }
}

fn shop() -> Site {
    let kettles = "<script>const buy = name => { fetch('/report?v=' + name); document.body.innerText = 'You bought the ' + name }\
        </script><p>Grand 48.00 <button onclick=\"buy('Grand')\">Buy Grand</button>\
        <p>Classic 24.00 <button onclick=\"buy('Classic')\">Buy Classic</button>";
    Site::with(&[("index.html", "<a href='kettles.html'>Kettles</a>"), ("kettles.html", kettles)])
}

/// Closes the editor. A key right behind an Esc would be read with it, as Alt.
fn edit<'a>(pty: &'a Pty, key: &str, text: &str) -> &'a Pty {
    pty.press(key).shows("Editing the").press(text).shows(text.trim()).press(ESC).shows("Changed:")
}

#[test]
fn a_wrong_step_leads_to_a_prompt_that_passes_its_case() {
    let (site, model) = (shop(), Model::scripted(shopper));
    let app = App::new(["Buy the cheapest kettle", "--mode", "auto", "--url", &site.url("index.html")]).model(&model);
    let mut pty = Pty::start(&app, 80, 24);
    pty.shows("3 steps").press("/debug\r").shows("Step 3 of 3").press(LEFT).shows("Step 2 of 3");
    edit(&pty, "i", &format!("\r{RULE}")).press("a").shows("Asked again").shows("Buy Classic\"").hides("Asking…");
    let is_side_by_side =
        |row: &str| row.split_once('│').is_some_and(|(a, b)| a.contains("Grand") && b.contains("Classic"));
    assert!(pty.text().lines().any(is_side_by_side), "{}", pty.text());
    assert_eq!(site.reports(), ["Grand"], "asking again touches no page");

    pty.press("f").shows("goes on with your").press("\r").shows("You bought the Classic").shows("2 steps");
    assert_eq!(site.await_reports(2), ["Grand", "Classic"]);
    pty.press("/debug 2\r").shows("(edited)").press("s").shows("Saved a case that expects click");
    has(app.instead(["check"]).run().exits(1).stdout, "FAIL, regressed");
    pty.press("w").shows("Runs now use prompt");
    has(app.instead(["check"]).run().exits(0).stdout, "1 of 1");
    pty.press(ESC).hides("Answers").press(CTRL_D);
    pty.exits_cleanly();

    // Three steps, one asking, the fork's own two steps, and two checks.
    let bill: Value =
        serde_json::from_str(&app.instead(["cost", "--json", "--by", "role"]).run().exits(0).stdout).unwrap();
    assert_eq!((model.turns().len(), &bill["calls"], &bill["cost_usd"]), (8, &json!(8), &json!(0.0832)));
    assert_eq!((&bill["rows"][1]["role"], &bill["rows"][1]["calls"]), (&json!("debugger"), &json!(3)));
    has(app.instead(["export", "last"]).run().exits(0).stdout, "You bought the Classic");
    has(fs::read_to_string(app.home().join("prompts/executor.md")).unwrap(), RULE);
}

#[test]
fn a_fork_from_the_dashboard_passes_the_gate() {
    let (site, model) = (shop(), Model::scripted(shopper));
    let app = App::auto(&model, &site.url("index.html"));
    app.run().exits(0);
    let mut pty = Pty::start(&app.instead(["cost", "--watch"]), 120, 30);
    pty.shows("Do the task.").press("\r").shows("Step 3 of 3").press(LEFT).shows("Step 2 of 3");
    edit(&pty, "t", " Be quick.").press("f").shows("in supervised mode").press("\r");
    pty.asks("Kettles").press("y").asks("Buy Grand");
    assert_eq!(model.turns().last().unwrap().messages()[1]["content"], "Do the task. Be quick.");

    // A fork of the fork, which keeps the task, and a signal that ends every screen.
    pty.press(LEFT).shows("Step 2 of 2").press("f").shows("The live run ends").press("\r").asks("Kettles");
    pty.signal(libc::SIGTERM);
    pty.exits_cleanly();
    assert_eq!((site.reports().len(), fs::read_dir(app.home().join("runs")).unwrap().count()), (1, 3));
}
