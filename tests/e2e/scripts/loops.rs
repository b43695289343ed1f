//! A script's loop over real forms. `src/run/tests/each` has the rules, on fakes.

use proptest::{
    collection::vec,
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::json;

use crate::support::{App, Model, Site, call, done, has};

/// Each load has another token, and the page warns against leaving it with changes.
const FORM: &str = r#"<form method="post" id="f"><input type="hidden" name="csrf_token" id="t">
    <label>Price <input name="price" value="1" oninput="onbeforeunload = event => event.preventDefault()"></label>
    <label>Key <input name="key" type="password"></label> <button onclick="onbeforeunload = null">Save</button></form>
    <script>t.value = crypto.randomUUID(); f.action = '/report' + location.search;
    f.onsubmit = () => setTimeout(() => onbeforeunload = event => event.preventDefault())</script>"#;

fn repricing(count: u32, more: &str) -> Model {
    let code = format!(
        "await each(Array.from({{ length: {count} }}, (_, n) => 'mug' + (n + 1)), async mug => {{
           await page.goto('form.html?v=' + mug);
           await page.getByLabel('Price').fill('2'); {more}
           await page.getByRole('button', {{ name: 'Save' }}).click();
         }})"
    );
    Model::replying([call("script", json!({"code": code})), done("Done.")])
}

#[test]
fn a_preview_of_forms_with_fresh_tokens_takes_two_decisions() {
    let site = Site::with(&[("form.html", FORM)]);
    let model = repricing(3, "await page.getByLabel('Key').fill('{{SHOP_KEY}}');");
    let app = App::guarded(&model, &site.url("form.html")).env("SHOP_KEY", "k3y-of-the-shop");
    let mut app = app.args(["--secret", &format!("SHOP_KEY@{}", site.host())]).spawn();
    let first = app.waiting();
    app.decide("preview", &first);
    let preview = app.waiting();
    assert_eq!((preview["rows"].as_array().map(Vec::len), site.reports().len()), (Some(3), 0), "{preview}");
    has(preview["rows"][2]["requests"][0]["fields"].to_string(), r#"["price","2"],["key","{{SHOP_KEY}}"]"#);
    app.send(json!({"type": "apply", "proposal": preview["id"], "skip": [2]}));
    assert_eq!(app.waiting_or_end(), None);
    assert_eq!(site.reports(), ["mug1", "mug3"]);
}

#[test]
fn a_process_that_is_killed_at_random_points_neither_repeats_nor_loses_an_item() {
    const COUNT: u32 = 8;
    let site = Site::with(&[("form.html", FORM)]);
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(7), ..Config::default() });
    let kills = vec((1..3usize, 0..12usize), 3).new_tree(&mut runner).unwrap().current();
    let models: Vec<_> = (0..=kills.len()).map(|_| repricing(COUNT, "")).collect();
    let mut app = App::auto(&models[0], &site.url("form.html"));
    for ((items, lines), next_model) in kills.into_iter().zip(&models[1..]) {
        let mut running = app.spawn();
        for _ in 0..items {
            while running.event("item_changed")["state"] != "sending" {}
        }
        (0..lines).for_each(|_| drop(running.line()));
        running.signal(libc::SIGKILL);
        running.finish();
        app = app.instead(["resume", "last", "--mode", "auto", "--json"]).model(next_model);
    }
    let changes = app.run().exits(0).events("item_changed");
    has(models[1].turns()[0].outcomes().concat(), "Not begun");
    for number in 1..=COUNT {
        let times = site.reports().iter().filter(|report| **report == format!("mug{number}")).count();
        let state = changes.iter().rfind(|change| change["item"] == number).unwrap()["state"].as_str().unwrap();
        assert!(
            matches!((times, state), (1, "done" | "sent_before") | (0 | 1, "in_doubt")),
            "{number}: {times}, {state}"
        );
    }
}

#[test]
fn an_item_whose_form_the_browser_refuses_fails() {
    let site = Site::with(&[("form.html", &FORM.replace(r#"name="key""#, r#"name="key" required"#))]);
    let model = repricing(1, "");
    App::auto(&model, &site.url("form.html")).run();
    has(model.turns()[1].outcomes().concat(), "Failed, and sent nothing (1)");
}

#[test]
fn files_that_a_script_gives_replace_those_of_the_input() {
    let page = r#"<label>Files <input type="file" multiple onchange="o.innerText = [...files].map(f => f.name)"></label><p id="o">"#;
    let code = "for (const name of ['a.txt', 'b.txt']) await page.getByLabel('Files').setInputFiles(await files.write(name, 'x'));
        return `<${await page.locator('#o').innerText()}>`";
    let (site, model) =
        (Site::with(&[("a.html", page)]), Model::replying([call("script", json!({"code": code})), done("Done.")]));
    App::auto(&model, &site.url("a.html")).run();
    has(model.turns()[1].outcomes().concat(), "<b.txt>");
}
