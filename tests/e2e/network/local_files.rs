//! Opening one local file opens no other.

use std::fs;

use crate::support::{App, Model, done, has, lacks};

/// Writes `saved.html` and the files beside it, and gives its address.
fn saved(app: &App, page: &str) -> String {
    for (name, text) in [
        ("saved.html", page),
        ("private.txt", "plover"),
        ("private.js", "document.write('plover')"),
        ("private.svg", "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>"),
    ] {
        fs::write(app.folder().join(name), text).unwrap();
    }
    format!("file://{}/saved.html", app.folder().display())
}

#[test]
fn a_local_page_loads_no_other_file_unasked() {
    let app = App::new([]).full_browser();
    let page = "<p>A saved mail</p><iframe src=private.txt></iframe><object data=private.txt></object>
        <embed src=private.txt><script src=private.js></script>
        <img src=private.svg onload=\"document.body.append('plo' + 'ver')\">";
    let text = app.instead(["read", &saved(&app, page)]).run().exits(0).stdout;
    has(&text, "A saved mail");
    lacks(text, "plover");
}

#[test]
fn a_local_page_cannot_go_to_another_file_unasked() {
    let app = App::new([]);
    let address = saved(&app, "<script>onload = () => location = 'private.txt'</script>");
    has(
        app.instead(["read", &address]).run().exits(1).stderr,
        "private.txt is a local file that the user did not open",
    );
}

#[test]
fn a_link_to_another_file_opens_only_with_a_yes() {
    let model = Model::new();
    let app = App::new(["run", "Read it.", "--json", "--mode", "auto"]).model(&model);
    let mut running = app.clone().args(["--url", &saved(&app, "<a href=private.txt>More</a>")]).spawn();
    let mut turn = model.turn();
    for (decision, opens) in [("reject", false), ("approve", true)] {
        model.reply(turn.click("More"));
        let proposal = running.waiting();
        has(proposal["summary"].to_string(), "private.txt");
        running.decide(decision, &proposal);
        turn = model.turn();
        assert_eq!(turn.page().contains("plover"), opens);
    }
    model.reply(done("Read."));
    running.finish().exits(0);
}
