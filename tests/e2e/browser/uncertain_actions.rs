//! An action that fails after its input reached the page says that it may have taken effect.

use std::{io::Read, net::TcpListener};

use serde_json::json;

use crate::support::{App, Model, Reply, Site, Turn, call, done, has, lacks};

const UNCERTAIN: &str = "may have taken effect";

fn outcome(page: &str, flags: &[&str], action: impl FnOnce(&Turn) -> Reply) -> String {
    let (site, model) = (Site::with(&[("page.html", page)]), Model::new());
    let running = App::auto(&model, &site.url("page.html")).args(flags).spawn();
    let outcome = model.step(action(&model.turn())).outcomes().concat();
    model.reply(done("Tried."));
    running.finish().exits(0);
    outcome
}

#[test]
fn a_choice_that_hangs_the_page_may_have_taken_effect() {
    let page = "<label>Size <select onchange='for (;;);'><option>Small<option>Large</select></label>";
    let outcome = outcome(page, &[], |turn| call("select", json!({"id": turn.tag("Size"), "option": "Large"})));
    has(&outcome, UNCERTAIN);
    lacks(outcome, "Could not");
}

#[test]
fn a_form_whose_server_hangs_up_may_have_taken_effect() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    std::thread::spawn(move || server.incoming().flatten().for_each(|mut stream| drop(stream.read(&mut [0; 9999]))));
    let page = format!("<form method=post action='http://{address}/'><button>Order</button></form>");
    has(outcome(&page, &["--allow-site", &address], |turn| turn.click("Order")), UNCERTAIN);
}

#[test]
fn an_action_that_fails_after_its_click_may_have_taken_effect() {
    let choose = |turn: &Turn| call("select", json!({"id": turn.tag("Order"), "option": "Large"}));
    has(outcome("<button role=combobox aria-label=Order aria-expanded=false>Order</button>", &[], choose), UNCERTAIN);
}

#[test]
fn an_action_that_never_reached_the_page_is_a_plain_failure() {
    let page = "<label>Size <select><option>Small</select></label>";
    let outcome = outcome(page, &[], |turn| call("select", json!({"id": turn.tag("Size"), "option": "Large"})));
    has(&outcome, "Could not select");
    lacks(outcome, UNCERTAIN);
}
