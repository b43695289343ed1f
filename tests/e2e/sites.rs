//! Where the browser may go. The test site's second host name stands for a private address that
//! the user did not give.

use serde_json::json;

use crate::support::{App, Model, Site, call, done, has, lacks};

fn reached_other(site: &Site) -> bool {
    site.requests().iter().any(|request| request.starts_with("localhost"))
}

#[test]
fn a_private_address_is_refused_until_the_user_gives_it() {
    let (site, model) = (Site::form(), Model::new());
    let mut app = App::auto(&model, &site.url("form.html")).spawn();
    let page = model.turn();
    let open = |url: &str| call("navigate", json!({"url": url}));

    has(model.step(open(&site.other("next.html"))).fresh(), "private address");
    has(model.step(open("data:text/html,hello")).fresh(), "Only http and https");
    let redirected = model.step(page.click("Elsewhere"));
    has(&redirected.outcomes()[0], "private address");
    assert!(!reached_other(&site));

    app.send(json!({"type": "say", "text": format!("You may use {}.", site.other(""))}));
    app.event("message_queued");
    model.reply(open(&site.other("next.html")));
    let proposal = app.waiting();
    has(proposal["reasons"].to_string(), "private address");
    assert!(!reached_other(&site));
    app.decide("approve", &proposal);
    has(model.turn().page(), "Second page");
    model.reply(done("There."));
    app.finish().exits(0);
}

/// A site with a link to `away`, and a picture from it.
fn linking_to(away: &Site) -> Site {
    Site::with(&[(
        "page.html",
        &format!("<a href='{}'>More</a><img src='{}'>", away.url("next.html"), away.url("a.png")),
    )])
}

#[test]
fn a_site_that_is_only_mentioned_asks_once_also_across_resume() {
    let (away, model) = (Site::form(), Model::new());
    let (home, task) = (linking_to(&away), format!("Compare with {}.", away.url("")));
    let app = App::new(["run", &task, "--json", "--mode", "guarded", "--url", &home.url("page.html")]).model(&model);
    let mut running = app.spawn();
    model.reply(model.turn().click("More"));
    let proposal = running.waiting();
    assert!(away.requests().is_empty());
    running.decide("approve", &proposal);
    has(model.turn().page(), "Second page");
    let open_form = || call("navigate", json!({"url": away.url("")}));
    model.step(open_form());
    model.reply(done("Compared."));
    running.finish().exits(0);

    let (before, running) =
        (away.requests().len(), app.instead(["resume", "last", "Again.", "--json", "--mode", "guarded"]).spawn());
    model.turn();
    model.step(open_form());
    model.reply(done("Compared."));
    running.finish().exits(0);
    assert!(away.requests().len() > before);
}

#[test]
fn a_rejection_that_names_a_site_does_not_make_it_known() {
    let (away, model) = (Site::form(), Model::new());
    let home = linking_to(&away);
    let mut running = App::guarded(&model, &home.url("page.html")).args(["--allow-private"]).spawn();
    for _ in 0..2 {
        model.reply(model.turn().click("More"));
        let (proposal, reason) = (running.waiting(), format!("Not {}", away.url("")));
        has(proposal["reasons"].to_string(), "is a new site");
        running.send(json!({"type": "reject", "proposal": proposal["id"], "reason": reason}));
    }
}

#[test]
fn with_nobody_there_a_mention_opens_no_private_address() {
    let (away, model) = (Site::form(), Model::new());
    let (home, task) = (linking_to(&away), format!("Stay away from {}.", away.url("")));
    let app = App::new(["run", &task, "--mode", "auto", "--url", &home.url("page.html")]).model(&model);
    let mut running = app.spawn();
    running.close_stdin();
    has(&model.step(model.turn().click("More")).outcomes()[0], "private address");
    model.reply(done("Stayed away."));
    running.finish().exits(0);
    assert!(away.requests().is_empty());
}

#[test]
fn site_lists_hold_for_a_page_s_own_requests() {
    let page = r#"<p>Outer</p><iframe src="{{OTHER}}/inner.html"></iframe><img src="{{OTHER}}/report?v=pixel">"#;
    for (flags, reached) in
        [(&[][..], true), (&["--block-site", "localhost"], false), (&["--allow-site", "127.0.0.1"], false)]
    {
        let site = Site::with(&[("outer.html", page), ("inner.html", "<p>Inner</p>")]);
        let text = App::new(["read", &site.url("outer.html"), "--allow-private"]).args(flags).run().exits(0).stdout;
        has(&text, "Outer");
        if !reached {
            lacks(&text, "Inner");
        }
        assert_eq!(reached_other(&site), reached, "{flags:?}");
    }
}

#[test]
fn a_blocked_site_stays_blocked_for_the_user_too() {
    let site = Site::form();
    has(App::new(["read", &site.other("form.html"), "--block-site", "localhost"]).run().exits(1).stderr, "blocked");
    assert!(site.requests().is_empty());
}
