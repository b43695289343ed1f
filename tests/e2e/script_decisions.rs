//! A script's decisions and its account, through `run`.

use serde_json::json;

use crate::support::{App, Chore, Pty, has, lacks};

#[test]
fn json_lines_carry_a_preview_and_the_items_to_leave_out() {
    let chore = Chore::new();
    let model = chore.model();
    let mut run = App::guarded(&model, &chore.url()).spawn();
    let held = run.waiting();
    assert_eq!(held["offers"], json!(["preview", "approve_like"]));
    run.decide("preview", &held);
    let preview = run.waiting();
    assert_eq!((preview["rows"].as_array().unwrap().len(), chore.site.reports().len()), (4, 0));
    run.send(json!({"type": "apply", "proposal": preview["id"], "skip": [2]}));
    assert_eq!(run.waiting_or_end(), None);
    assert_eq!(chore.site.reports(), ["11", "13", "14"]);
}

#[test]
fn a_plain_terminal_shows_the_code_the_preview_and_the_account() {
    let chore = Chore::new();
    let model = chore.model();
    let mut pty = Pty::start(&App::new(["run", "Raise them.", "--url", &chore.url()]).model(&model), 200, 90);
    pty.prompts(1).shows("script of 6 lines").shows("3 |   await page.getByLabel").press("y\r");
    pty.prompts(2).shows("item 1 of 4: 11 · line 4").shows("v preview all, r the rest like this").press("v\r");
    pty.prompts(3).shows("[x] 3. 13 |").shows("y apply all 4").press("untick 3\r");
    pty.prompts(4).shows("y apply 3 of 4").press("y\r");
    pty.shows("ok: 3 of 4 items done, 3 sent a change").shows("Raised.");
    assert_eq!(pty.exit_code(), 0);
    assert_eq!(chore.site.reports(), ["11", "12", "14"]);
    has(pty.written(), "log: all through");
    lacks(pty.written(), "> navigate");
}

#[test]
fn a_transcript_has_the_code_and_the_users_decisions_but_not_every_action() {
    let chore = Chore::new();
    let model = chore.model();
    let app = App::guarded(&model, &chore.url());
    let mut run = app.spawn();
    run.decide_all("approve_like");
    run.finish().exits(0);
    for format in ["markdown", "html"] {
        let text = app.instead(["export", "last", "--format", format]).run().exits(0).stdout;
        for part in ["await page.getByLabel", "(item 1 of 4: 11)", "which covered 3 more", "4 of 4 done"] {
            has(&text, part);
        }
        lacks(&text, "item 2 of 4");
    }
}
