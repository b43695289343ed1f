//! A script's decisions, from an attached terminal and through an MCP client.

use super::{
    sdk::{Forms, Sdk},
    *,
};
use crate::support::Chore;

fn server(chore: &Chore) -> App {
    let rules = format!("allow = [\"carry on {}\"]", chore.site.host());
    App::new(["mcp", "--mode", "guarded", "--url", &chore.url()]).with_file("rules.toml", rules)
}

#[test]
fn an_attached_terminal_can_preview_untick_and_apply() {
    let chore = Chore::new();
    let model = chore.model();
    let app = App::new(["run", "Raise them.", "--wait", "--mode", "guarded", "--url", &chore.url()]).model(&model);
    let mut running = app.spawn();
    running.close_stdin();
    attachable(&app, 1);
    let pty = attach(&app);
    pty.offers("item 1 of 4", "y send").press("v");
    pty.offers("Preview of 4 items", "y apply all 4").press("\x1b[B ").shows("y apply 3 of 4").press("y");
    running.finish().exits(0);
    assert_eq!(chore.site.reports(), ["11", "13", "14"]);
}

#[test]
fn a_clients_forms_carry_a_preview_in_either_version_of_the_protocol() {
    for forms in [Forms::Requested, Forms::InResults] {
        let chore = Chore::new();
        let sdk = Sdk::start(&server(&chore), forms);
        let call = sdk.begin("script", json!({"code": chore.code}));
        sdk.form("item 1 of 4").choose("preview");
        let skipping = |skip| json!({"action": "accept", "content": {"decision": "approve", "skip": skip}});
        sdk.form("[x] 4. 14").answer(skipping("9"));
        sdk.form("The preview has no item 9.").answer(skipping("2-3"));
        has(sdk.result(call).unwrap(), "2 of 4 done");
        assert_eq!(chore.site.reports(), ["11", "14"]);
    }
}

#[test]
fn one_form_can_approve_the_rest() {
    let chore = Chore::new();
    let sdk = Sdk::start(&server(&chore), Forms::Requested);
    let call = sdk.begin("script", json!({"code": chore.code}));
    sdk.form("approve_like: Send this").choose("approve_like");
    sdk.await_progress("Script: item 3 of 4");
    has(sdk.result(call).unwrap(), "4 of 4 done");
}

#[test]
fn a_client_with_no_forms_is_told_to_attach_and_nothing_is_sent() {
    let chore = Chore::new();
    let sdk = Sdk::start(&server(&chore), Forms::None);
    has(sdk.call("script", json!({"code": chore.code})).unwrap_err(), "webagent-tui attach");
    assert!(chore.site.reports().is_empty());
}
