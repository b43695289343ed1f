//! Where the real browser may go. `src/gate/tests` and `src/gate/sites` have the other cases.

use serde_json::json;

use crate::support::{App, Model, Site, call, done, has, lacks};

fn reached_other(site: &Site) -> bool {
    site.requests().iter().any(|request| request.starts_with("localhost"))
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
fn site_lists_hold_for_a_pages_own_requests() {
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
