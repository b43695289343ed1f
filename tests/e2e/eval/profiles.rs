//! Whose logins a batch gets.

use std::fs;

use serde_json::json;

use super::{batch, results};
use crate::support::{Model, Site, done, has, lacks};

/// What the one task of a batch sees of a login that the everyday profile has.
fn seen_with(args: &[&str]) -> String {
    let site = Site::with(&[
        ("in.html", "<script>document.cookie = 'session=ada; max-age=999'</script>In"),
        ("me.html", "<body><script>document.write('Cookies: ' + document.cookie)</script>"),
    ]);
    let model = Model::scripted(|turn| done(&turn.page()));
    let app = batch(&model, &[json!({"task": "Look", "url": site.url("me.html")})]).full_browser().args(args);
    fs::write(app.home().join("config.toml"), "[browser]\nprofile = \"work\"").unwrap();
    app.instead(["read", &site.url("in.html")]).run().exits(0);
    app.run().exits(0);
    results(&app)[0]["answer"].as_str().unwrap().into()
}

#[test]
fn the_profile_in_the_settings_is_not_taken() {
    lacks(seen_with(&[]), "ada");
}

#[test]
fn a_profile_that_is_named_for_the_batch_is_taken() {
    has(seen_with(&["--profile", "work"]), "session=ada");
}

#[test]
fn the_running_browser_in_the_settings_is_not_attached_to() {
    let model = Model::replying([]);
    let app = batch(&model, &[json!({"task": "Look"})]).env("WEBAGENT_CDP", "127.0.0.1:1");
    has(app.run().exits(0).stderr, "attaches only with --cdp");
}
