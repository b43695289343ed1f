//! The rules file, as the commands read it. `src/gate/tests` has what the rules do.

use std::fs;

use serde_json::json;

use crate::support::{App, McpClient, Model, Site, has, tag};

#[test]
fn rules_bind_an_mcp_caller() {
    let page = r#"<button onclick="fetch('/Report/?v=sent', {method: 'POST'})">More</button><button>Pay</button>"#;
    let site = Site::with(&[("index.html", page)]);
    let setup = App::new(["mcp", "--mode", "auto", "--allow-private", "--url", &site.url("index.html")]);
    fs::write(setup.home().join("rules.toml"), "deny = ['POST /report', 'pay']\nask = ['back']").unwrap();
    let mut client = McpClient::start(&setup);
    let page = client.page();
    has(client.tool("click", json!({"id": tag(&page, "Pay")})).unwrap_err(), "forbids");
    has(client.tool("click", json!({"id": tag(&page, "More")})).unwrap_err(), "stopped POST");
    has(client.tool("back", json!({})).unwrap_err(), "nobody is there");
    client.hang_up();
    assert!(site.requests().iter().all(|request| !request.contains("sent")));
}

#[test]
fn a_broken_file_stops_the_start() {
    let setup = App::auto(&Model::new(), "about:blank");
    fs::write(setup.home().join("rules.toml"), "version = 1\ndeny = ['payy']").unwrap();
    has(setup.run().exits(2).stderr, "rules.toml, line 2: `payy` is not a kind");
}
