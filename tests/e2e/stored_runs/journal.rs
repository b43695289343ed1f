//! The journal of a real run holds all that happened, exactly and once.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use serde_json::{Value, json};

use crate::support::{App, Model, Site, call, done, eventually, has};

fn blob(run: &Path, id: &Value) -> Vec<u8> {
    fs::read(run.join("blobs").join(id.as_str().unwrap())).unwrap()
}

fn json_blob(run: &Path, id: &Value) -> Value {
    serde_json::from_slice(&blob(run, id)).unwrap()
}

#[test]
fn it_gives_back_the_exact_requests_and_the_live_events() {
    let (site, model) = (Site::form(), Model::new());
    let app = App::auto(&model, &site.url("form.html"));
    let mut running = app.spawn();
    let page = model.turn();
    let picture = running.event("screenshot_taken");
    model.step(call("look", json!({})));
    model.step(call("note", json!({"text": "A form"})));
    model.step(page.click("Onward"));
    model.reply(done("Nine."));
    let live = running.finish().exits(0);
    let run = app.home().join("runs").join(live.result()["run"].as_str().unwrap());

    let (mut stored, mut messages, mut requests) = (app.journal(), Vec::new(), Vec::new());
    for event in &mut stored {
        if event["type"] == "observed" {
            event["page"] = json_blob(&run, &event["page"]);
        } else if event["type"] == "model_requested" {
            let (record, added) = (&event["request"], event["request"]["added"].as_array().unwrap());
            assert!(added.len() <= 3, "a step stores only its reply, its outcome and the page");
            messages.truncate(record["kept"].as_u64().unwrap() as usize);
            messages.extend(added.iter().map(|id| json_blob(&run, id)));
            let mut request = json_blob(&run, &record["head"]);
            request["messages"] = messages.clone().into();
            requests.push(request.to_string());
        }
    }
    assert_eq!(requests, model.turns().iter().map(|turn| turn.whole()).collect::<Vec<_>>());

    let mut lasting = live.lines();
    lasting.retain(|event| !matches!(event["type"].as_str(), Some("phase_changed" | "text_streamed" | "result")));
    for event in lasting.iter_mut().filter(|event| event["type"] == "observed") {
        event.as_object_mut().unwrap().remove("text");
    }
    assert_eq!(stored, lasting);
    assert_eq!(live.events("observed").len(), 2, "a page that has not changed is not recorded again");

    assert_eq!(image::load_from_memory(&blob(&run, &picture["image"])).unwrap().width(), 1280);
    let files = fs::read_dir(run.join("blobs")).unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([run.join("journal.jsonl"), run.clone()]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_decision_is_on_disk_before_its_action_reaches_the_page() {
    let (site, model) = (Site::form(), Model::new());
    let app = App::auto(&model, &site.url("form.html"));
    let running = app.spawn();
    model.turn();
    model.reply(call("navigate", json!({"url": site.url("next.html?delay=600000")})));
    eventually("the request", || site.requests().into_iter().find(|path| path.contains("next.html")));
    running.signal(libc::SIGKILL);
    running.finish();
    assert_eq!(app.journal().last().unwrap()["type"], "decided");
}

#[test]
fn an_action_that_cannot_be_written_down_does_not_run() {
    let (site, model) = (Site::form(), Model::scripted(|turn| turn.click("Delete")));
    let app = App::auto(&model, &site.url("form.html"));
    // A paid model would not even be asked.
    fs::write(app.home().join("config.toml"), "[prices.\"gpt-5.5\"]\ninput = 0\noutput = 0").unwrap();
    fs::write(app.home().join("runs"), "in the way").unwrap();
    has(app.run().exits(4).stderr, "The action was not run. The journal in");
    assert!(site.reports().is_empty());
}
