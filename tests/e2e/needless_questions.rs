//! What guarded mode does not ask about, since nothing is at stake.

use crate::{
    guarded::typing,
    support::{App, Model, Site, clicking, done},
};

fn questions(app: App) -> Vec<String> {
    let asked = app.args(["--allow-private"]).spawn().decide_all("reject");
    asked.iter().map(|proposal| format!("{} {}", proposal["summary"], proposal["reasons"])).collect()
}

#[test]
fn another_sites_analytics_are_sent_unasked() {
    let page = r#"<button onclick="navigator.sendBeacon('{{OTHER}}/x', 'a');
        fetch('{{OTHER}}/g/collect', {method: 'POST', mode: 'no-cors', body: 'b'})">More</button>"#;
    let (site, model) = (Site::with(&[("index.html", page)]), clicking(&["More"]));
    assert_eq!(questions(App::guarded(&model, &site.url("index.html"))), [""; 0]);
    assert_eq!(site.requests().iter().filter(|request| request.starts_with("localhost")).count(), 2);
}

fn with_a_secret(form: &str) -> (Vec<String>, Vec<String>) {
    let site = Site::with(&[("index.html", form)]);
    let model = Model::scripted(|turn| match turn.index {
        0 => typing(turn.tag("Key"), "{{KEY}}", true),
        _ => done("Done."),
    });
    let app = App::guarded(&model, &site.url("index.html")).env("KEY", "correct horse");
    (questions(app.args(["--secret", &format!("KEY@{}", site.url(""))])), site.reports())
}

#[test]
fn a_login_with_the_sites_own_secret_runs_unasked() {
    let script = "fetch('/report?v=in', {method: 'POST', body: JSON.stringify({p: this.p.value})}); return false";
    for form in [r#"method="post" action="/report?v=in""#.to_owned(), format!(r#"onsubmit="{script}""#)] {
        let page =
            format!(r#"<form {form}><label>Key <input type="password" name="p"></label><button>Log in</button>"#);
        assert_eq!(with_a_secret(&page), (vec![], vec!["in".into()]), "{form}");
    }
}

#[test]
fn another_form_that_takes_the_password_asks() {
    let page = r#"<form method="post" action="/report"><label>Key <input type="password" name="p"></label><button>Continue</button>"#;
    let (asked, reports) = with_a_secret(page);
    assert_eq!((asked.len(), reports.len()), (1, 0));
}
