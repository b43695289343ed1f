//! A run's files, with the real browser and the process that reads documents.

use std::fs;

use serde_json::json;

use crate::support::{App, Model, Site, call, done, has, lacks};

const PAGE: &str = r#"<a href="sums.txt?attach=sums.csv">Export</a>
    <label>Import <input type="file" onchange="files[0].text().then(text => fetch('/report?v=' + text.trim()))"></label>"#;

fn site() -> Site {
    Site::with(&[("index.html", PAGE), ("sums.txt", "92.59")])
}

#[test]
fn a_download_can_be_read() {
    let model = Model::scripted(|turn| match turn.index {
        0 => turn.click("Export"),
        1 => call("read", json!({"file": "sums.csv"})),
        _ => done("Read."),
    });
    App::auto(&model, &site().url("index.html")).run().exits(0);
    has(&model.turns()[2].outcomes()[0], "92.59");
}

#[test]
fn a_download_or_a_written_file_can_be_uploaded() {
    let site = site();
    let model = Model::scripted(|turn| match turn.index {
        0 => turn.click("Export").and(call("write", json!({"file": "own.txt", "text": "mine"}))),
        1 => call("upload", json!({"id": turn.tag("Import"), "path": "sums.csv"})),
        2 => call("upload", json!({"id": turn.tag("Import"), "path": "own.txt"})),
        _ => done("Sent."),
    });
    App::auto(&model, &site.url("index.html")).run().exits(0);
    assert_eq!(site.await_reports(2), ["92.59", "mine"]);
}

#[test]
fn the_result_lists_what_was_written() {
    let model = Model::replying([call("write", json!({"file": "orders.csv", "text": "id\n007"}))]);
    let app = App::auto(&model, "about:blank").args(["--files", "out"]);
    let written = app.run().exits(0).result()["files"].clone();
    let path = app.folder().canonicalize().unwrap().join("out/orders.csv");
    assert_eq!((written, fs::read_to_string(&path).unwrap()), (json!([path]), "id\n007\n".into()));
}

#[test]
fn a_resumed_run_reads_the_workbook_that_it_wrote() {
    let model = Model::replying([call("write", json!({"file": "a.xlsx", "text": "id,sum\n007,19.5"}))]);
    let app = App::auto(&model, "about:blank");
    app.run().exits(0);
    let model = Model::replying([call("read", json!({"file": "a.xlsx"}))]);
    app.instead(["resume", "last", "Read it.", "--json", "--mode", "auto"]).model(&model).run().exits(0);
    has(&model.turns()[1].outcomes()[0], "id,sum\n007,19.5");
}

#[test]
fn a_given_pdf_is_read_as_text() {
    let pdf = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pages/warranty.pdf");
    let model = Model::replying([call("read", json!({"file": "warranty.pdf"}))]);
    App::auto(&model, "about:blank").args(["--file", pdf]).run().exits(0);
    has(&model.turns()[1].outcomes()[0], "## Page 1");
}

#[test]
fn a_broken_document_fails_only_its_action() {
    let model = Model::replying(["a.pdf", "a.xlsx"].map(|file| call("read", json!({"file": file}))));
    let app = App::auto(&model, "about:blank").with_file("a.pdf", "no").with_file("a.xlsx", "no");
    app.args(["--file", "home/a.pdf", "--file", "home/a.xlsx"]).run().exits(0);
    model.turns()[1..].iter().for_each(|turn| has(&turn.outcomes()[0], "is broken"));
}

#[test]
fn a_replay_does_not_write_stale_text_again() {
    let write = call("write", json!({"file": "a.txt", "text": "Today's price is 5."}));
    let model = Model::replying([call("wait", json!({"seconds": 0.01})).and(write)]);
    let app = App::auto(&model, &site().url("index.html"));
    app.run().exits(0);
    app.instead(["export", "last", "--output", "chore.toml"]).run().exits(0);
    lacks(fs::read_to_string(app.folder().join("chore.toml")).unwrap(), "price is 5");
}

#[test]
fn a_script_reads_the_rows_of_the_workbook_that_it_wrote() {
    let code = "await files.write('a.xlsx', [{ id: '007', price: '12.50', note: '=1+1' }]);
                await files.write('none.xlsx', []);
                return [await files.rows('a.xlsx'), await files.rows('none.xlsx')];";
    let model = Model::replying([call("script", json!({"code": code}))]);
    App::auto(&model, "about:blank").run().exits(0);
    has(&model.turns()[1].outcomes()[0], r#"[[{"id":"007","price":"12.50","note":"=1+1"}],[]]"#);
}
