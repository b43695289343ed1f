//! Readers, the sources of an answer, and answers in JSON.

use std::fs;

use serde_json::{Value, json};

use crate::support::{App, Finished, Model, Pty, Reply, Search, Site, call, done, has, lacks};

const PAPER: &str = r#"<title>Tides - Sea Letters</title>
    <meta name="citation_title" content="Tides of small moons">
    <meta name="citation_author" content="Li, Ana"><meta name="citation_author_institution" content="Brest">
    <meta name="Citation_Author" content="Ek, Bo"><meta name="citation_journal_title" content="Sea Letters">
    <meta name="DC.Date" content="2024-05-01"><meta name="dc.identifier" content="doi:10.1234/tide(1)">
    <script type="application/ld+json">{"@type": "ScholarlyArticle", "abstract": "They are [$1] small."}</script>
    <main><h1>Tides of small moons</h1><p>Sign in to read. <a href="/rights.html">Rights</a></main>"#;

fn open(url: &str) -> Reply {
    call("navigate", json!({"url": url}))
}

fn read() -> Reply {
    call("read", json!({}))
}

fn urls(sources: &Value) -> Vec<&str> {
    sources.as_array().unwrap().iter().map(|source| source["url"].as_str().unwrap()).collect()
}

#[test]
fn a_follow_up_about_a_paper_needs_no_second_visit() {
    let site = Site::with(&[("paper.html", PAPER)]);
    let (model, services) = (Model::new(), Search::finding(&[["Tides", &site.url("paper.html"), ""]]));
    let app = App::new(["--mode", "auto", "--allow-private", "Find the DOI of Tides of small moons"]);
    let screen = Pty::start(&app.model(&model).searching_at(&services.url()), 200, 50);
    model.turn();
    let found = model.step(call("search", json!({"query": "Tides of small moons"}))).outcomes().remove(0);
    model.step(open(found.lines().last().unwrap()));
    let record = "Title: Tides of small moons\nAuthors: Li, Ana; Ek, Bo\nVenue: Sea Letters\nDate: 2024-05-01\n\
        DOI: 10.1234/tide(1)\nAbstract: They are ($1) small.\n\n# Tides of small moons";
    has(&model.step(read()).outcomes()[0], record);
    model.reply(done("It is 10.1234/tide(1), not https://doi.org/10.1234/ebb."));
    screen.shows("↳ Tides - Sea Letters");
    screen.shows("! The answer cites an address");
    screen.press("What is it about?\r");
    has(model.turn().whole(), "Abstract: They are");
    model.reply(done("Small tides."));
    screen.shows("Small tides.");
    assert_eq!(services.asked().len(), 1);
    assert_eq!(site.requests().iter().filter(|request| request.contains("paper")).count(), 1);
}

#[test]
fn a_users_reader_applies_only_where_it_matches() {
    let product = r#"<meta property="sku" content="K-17"><main><p>Free delivery</p><h1><a href="/k">Kettle</a></h1>
        <div class="about"><p>Holds <a href="/litres">1.7 l</a>.<p class="ad">Buy more<div class="about">Steel.</div></div>
        <b class="price">24.00</b><div hidden><b class="price">1.00</b></div><b class="price">19.00</b></main>"#;
    let site =
        Site::with(&[("kettle.html", product), ("kettle-gone.html", "<main>Sold out.</main>"), ("help.html", product)]);
    let app = App::new([]);
    let config = "[readers.shop]\nsite = '127.0.0.1'\npath = '/kettle'\ncontent = '.about'\ndrop = '.ad'\ntitle = 'h1'\n\
        fields = ['Price = .price', 'Code = meta[property=sku]', 'Stock = p:::']";
    fs::write(app.home().join("config.toml"), config).unwrap();
    let read = |page: &str| app.instead(["read", "--markdown", &site.url(page)]).run().exits(0).stdout;
    let expected = format!(
        "Title: Kettle\nPrice: 24.00; 19.00\nCode: K-17\n(The reader \"shop\" has a selector that is not valid CSS: p:::)\n\n\
         Holds [1.7 l]({}).\n\nSteel.\n",
        site.url("litres")
    );
    assert_eq!(read("kettle.html"), expected);
    has(read("kettle-gone.html"), "found no content here, so the general one read the page.)\n\nSold out.");
    assert!(read("help.html").starts_with("Free delivery"));
}

#[test]
fn an_answers_addresses_are_checked_against_what_the_run_saw() {
    let (site, papers) = (Site::form(), Site::with(&[("paper.html", PAPER)]));
    let (paper, rights, next) = (papers.url("paper.html"), papers.url("rights.html"), site.url("next.html"));
    let (moved, missing, invented) =
        (site.url(&format!("redirect?to={paper}")), site.url("gone.html"), site.url("a.html"));
    let services = Search::finding(&[["Listed", "https://listed.example/a?utm=1", ""]]);
    let cited = [&*moved, &rights, "https://listed.example/a", "https://doi.org/10.1234/TIDE(1)", &missing, &invented];
    let model = Model::replying([
        call("search", json!({"query": invented})).and(call("find", json!({"text": invented}))),
        open(&missing),
        open(&moved),
        read().and(open(&next)),
        done(&cited.map(|url| format!("[see]({url}).")).join(" ")),
    ]);
    let app = App::auto(&model, &site.url("form.html")).searching_at(&services.url()).args(["--allow-private"]);
    let result = app.run().exits(0).result();
    assert_eq!(result["sources"][0], json!({"url": paper, "title": "Tides - Sea Letters", "opened": true}));
    assert_eq!(result["sources"][1]["opened"], false);
    assert_eq!(urls(&result["sources"]), [&*paper, cited[1], cited[2], cited[3], &next]);
    assert_eq!(result["unseen"], json!([missing, invented]));

    let again = Model::replying([done(&format!("{paper} {invented}"))]);
    let resumed = app.instead(["resume", result["run"].as_str().unwrap(), "Again?", "--mode", "auto"]);
    let ended = resumed.model(&again).run().exits(0);
    has(&ended.stderr, &format!("Source: Tides - Sea Letters · {paper}\n"));
    has(&ended.stderr, &format!("warning: The answer cites an address that this run never saw: {invented}\n"));
    assert_eq!(ended.stdout, format!("{paper} {invented}\n"));
}

const SCHEMA: &str = "\u{feff}{\"type\": \"object\",\r\n\"properties\": {\"opens\": {\"type\": \"integer\"}}}";

fn with_schema(app: App, schema: &str) -> Finished {
    fs::write(app.folder().join("schema.json"), schema).unwrap();
    app.args(["--schema", "schema.json"]).run()
}

#[test]
fn an_answer_is_sent_back_until_it_fits_the_schema() {
    let unquoted = call("done", json!({"answer": {"opens": 9}}));
    let model = Model::replying([Reply::Text("At nine.".into()), done(r#"{"opens": "nine"}"#), unquoted]);
    let result = with_schema(App::auto(&model, "about:blank"), SCHEMA).exits(0).result();
    assert_eq!((&result["answer"], &result["data"]), (&json!(r#"{"opens":9}"#), &json!({"opens": 9})));
    let turns = model.turns();
    has(turns[0].fresh(), r#"fits this schema: {"type":"object","#);
    has(turns[1].fresh(), "it is not JSON");
    has(turns[2].fresh(), "at /opens, want integer, but got string");
}

#[test]
fn an_answer_that_never_fits_the_schema_fails_the_task() {
    let stubborn = Model::scripted(|_| done("[9]"));
    let plain = App::new(["run", "When?", "--mode", "auto"]).model(&stubborn);
    let ended = with_schema(plain, SCHEMA).exits(1);
    has(&ended.stderr, "does not fit the schema: at the top, want object, but got array.\n\n[9]");
    assert_eq!((&*ended.stdout, stubborn.turns().len()), ("", 3));
}

#[test]
fn a_schema_that_is_not_json_stops_the_start() {
    let plain = App::new(["run", "When?", "--mode", "auto"]).model(&Model::new());
    let refused = with_schema(plain, "{\n\"type\": \"object\",}").exits(2);
    has(&refused.stderr, "schema.json is not JSON: trailing comma at line 2");
    lacks(refused.stderr, "Step");
}
