//! A run does not end before what was typed has been saved.

use serde_json::json;

use crate::support::{App, McpClient, Model, Site, done, tag, typing};

const DEBOUNCE: &str = "clearTimeout(this.due); this.due = setTimeout(save, 1200)";

fn notes(oninput: &str, script: &str) -> Site {
    let page = format!(
        r#"<label>Notes <textarea id="notes" oninput="{oninput}"></textarea></label>
        <script>const save = () => fetch('/report?v=' + notes.value, {{method: 'POST'}}); {script}</script>"#
    );
    Site::with(&[("index.html", &page)])
}

fn typing_model() -> Model {
    Model::scripted(|turn| if turn.index == 0 { typing(turn.tag("Notes"), "hello", false) } else { done("Done.") })
}

#[test]
fn a_task_waits_for_a_save_by_timeout_or_by_interval() {
    for site in [notes(DEBOUNCE, ""), notes("", "setInterval(() => notes.value && save(), 2500)")] {
        App::auto(&typing_model(), &site.url("index.html")).run().exits(0);
        assert_eq!(site.reports(), ["hello"]);
    }
}

#[test]
fn a_save_that_is_held_asks_before_the_task_ends() {
    let site = notes(DEBOUNCE, "");
    let asked = App::guarded(&typing_model(), &site.url("index.html")).spawn().decide_all("approve");
    assert_eq!((asked.len(), site.reports()), (1, vec!["hello".into()]));
}

#[test]
fn a_task_whose_save_nobody_could_approve_is_not_done() {
    let (site, model) = (notes(DEBOUNCE, ""), typing_model());
    let mut app = App::guarded(&model, &site.url("index.html")).spawn();
    app.waiting();
    app.close_stdin();
    assert_eq!(app.finish().result()["status"], "stalled");
}

#[test]
fn an_mcp_server_saves_before_it_exits() {
    let site = notes(DEBOUNCE, "");
    let mut client = McpClient::start(&App::new(["mcp", "--mode", "auto", "--url", &site.url("index.html")]));
    let id = tag(&client.page(), "Notes");
    client.tool("type", json!({"id": id, "text": "hello"})).unwrap();
    client.hang_up();
    assert_eq!(site.reports(), ["hello"]);
}
