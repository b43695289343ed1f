//! A page saves no file unless an action asked for it or the user agreed.

use std::fs;

use crate::support::{App, Model, Site, call, done, has};

fn site() -> Site {
    let page = "<p>News</p><script>Object.assign(document.createElement('a'),
        {href: URL.createObjectURL(new Blob(['x'])), download: 'setup.sh'}).click()</script>";
    Site::with(&[("index.html", page)])
}

fn waiting_model() -> Model {
    Model::scripted(
        |turn| if turn.index == 0 { call("wait", serde_json::json!({"seconds": 0.5})) } else { done("Done.") },
    )
}

fn saved(app: &App) -> Vec<String> {
    let files = fs::read_dir(app.home().join("downloads")).into_iter().flatten();
    files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_file_that_a_page_offers_is_saved_only_with_a_yes() {
    for (answer, files) in [("reject", &[][..]), ("approve", &["setup.sh"])] {
        let (site, model) = (site(), waiting_model());
        let setup = App::guarded(&model, &site.url("index.html")).full_browser();
        let mut app = setup.spawn();
        has(app.decide_all(answer)[0]["summary"].to_string(), "setup.sh");
        app.finish().exits(0);
        assert_eq!(saved(&setup), files);
    }
}

#[test]
fn auto_mode_saves_no_file_that_no_action_asked_for() {
    let (site, model) = (site(), waiting_model());
    let app = App::auto(&model, &site.url("index.html"));
    app.run().exits(0);
    assert_eq!(saved(&app), [""; 0]);
}

#[test]
fn reading_a_page_saves_no_file() {
    let site = site();
    let app = App::new(["read", &site.url("index.html")]);
    has(app.run().exits(0).stdout, "News");
    assert_eq!(saved(&app), [""; 0]);
}
