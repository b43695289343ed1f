//! `chores`, and recipes that hold scripts, in the practice site's back office.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::json;

use crate::support::*;

const REPRICE: &str = "await each(await files.rows('may.csv'), async row => {
  await page.goto(`/office?q=${row.sku}`);
  await page.getByRole('link', { name: row.sku }).click();
  await page.getByLabel('Price').fill(row.price);
  await page.getByRole('button', { name: 'Save' }).click();
});";
const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recipes/version-2.toml");

struct Office {
    origin: String,
    _server: Running,
}

impl Office {
    fn serve() -> Self {
        let mut server = App::new(["demo", "--serve"]).spawn();
        Self { origin: server.line().trim_end_matches('/').into(), _server: server }
    }

    fn url(&self) -> String {
        format!("{}/office", self.origin)
    }

    fn changes(&self) -> String {
        let (mut stream, mut reply) = (TcpStream::connect(&self.origin["http://".len()..]).unwrap(), String::new());
        stream.write_all(b"GET /changes HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply.split_once("\r\n\r\n").unwrap().1.into()
    }
}

fn script(code: &str) -> Reply {
    call("script", json!({"code": code}))
}

#[test]
fn a_saved_chore_previews_and_applies_a_new_file_with_no_model() {
    let (office, later) = (Office::serve(), Office::serve());
    let looks = script("return await page.getByRole('link', { name: 'K-1001' }).innerText()");
    let halfway = script(&REPRICE.replace("row.price", "row.sku === 'K-1001' ? row.price : row.cost"));
    let model = Model::replying([looks, halfway, script(REPRICE), done("Done.")]);
    let app = App::auto(&model, &office.url()).args(["--file", "may.csv"]);
    fs::write(app.folder().join("may.csv"), "sku,price\nK-1001,1.10\nK-1002,1.20\n").unwrap();
    app.run().exits(0);
    app.instead(["chores", "save", "reprice", "--yes"]).run().exits(0);

    fs::write(app.folder().join("June prices.tsv"), "sku\tprice\nK-1030\t3\nK-1040\t4\nK-1050\t5\n").unwrap();
    let again = app.instead(["chores", "run", "reprice", "--file", "June prices.tsv", "--mode", "guarded", "--json"]);
    let mut running = again.args(["--url", &later.url()]).spawn();
    while let Some(proposal) = running.waiting_or_end() {
        match proposal["kind"].as_str().unwrap() {
            "requests" => running.decide("preview", &proposal),
            "preview" => running.send(json!({"type": "apply", "proposal": proposal["id"], "skip": [2]})),
            _ => running.decide("approve", &proposal),
        }
    }
    running.finish().exits(0);
    assert_eq!(later.changes(), "office: k-1030 price $3.00, k-1050 price $5.00");
    assert_eq!(model.turns().len(), 4);
}

#[test]
fn a_script_that_names_tags_replays_on_a_page_with_other_rows_and_tags() {
    let office = Office::serve();
    let model = Model::scripted(|turn| match turn.index {
        0 => script(&format!(
            "await page.tag({}).click(); return (await page.like({}).allInnerTexts()).join(' ')",
            turn.tag("Next"),
            turn.tag("K-1003")
        )),
        _ => done("Done."),
    });
    let app = App::auto(&model, &office.url());
    app.run().exits(0);
    let replayed =
        app.instead(["replay", "last", "--mode", "auto", "--url", &format!("{}?page=2", office.url())]).run();
    has(replayed.exits(0).stdout, &(1041..=1060).map(|number| format!("K-{number}")).collect::<Vec<_>>().join(" "));
}

#[test]
fn a_chore_is_not_saved_with_nobody_there_to_say_yes() {
    let app = App::new(["chores", "save", "raise", SAMPLE]);
    has(app.run().exits(2).stderr, "add --yes");
    has(app.instead(["chores"]).run().exits(0).stderr, "No chore is saved");
}

#[test]
fn a_terminal_shows_the_recipe_and_takes_the_answer() {
    let app = App::new(["chores", "save", "raise", SAMPLE]);
    for (answer, code) in [("\r", 1), ("y\r", 0)] {
        let mut terminal = Pty::start(&app, 120, 80);
        terminal.shows("await each(links").shows("[y/N]").press(answer);
        assert_eq!(terminal.exit_code(), code);
        assert_eq!(app.home().join("chores/raise.toml").exists(), code == 0);
    }
}

#[test]
fn a_saved_chore_is_listed_and_shown_until_it_is_removed() {
    let app = App::new(["chores", "save", "Raise", SAMPLE, "--yes"]);
    app.run().exits(0);
    let listed = "raise  shop.example\n    Raise the prices of the products in a file\n    --file, such as may.csv\n    \
                  --param rate=1.08\n";
    assert_eq!(app.instead(["chores"]).run().stdout, listed);
    assert_eq!(app.instead(["chores", "show", "raise"]).run().stdout, fs::read_to_string(SAMPLE).unwrap());
    app.instead(["chores", "remove", "raise"]).run().exits(0);
    assert_eq!(app.instead(["chores", "list"]).run().stdout, "");
}

#[test]
fn a_wrong_command_gets_its_cause_before_a_browser_starts() {
    let app = App::new(["chores", "save", "raise", SAMPLE, "--yes"]);
    app.run().exits(0);
    for (line, cause) in [
        (&["save", "raise", SAMPLE, "--yes"][..], "exists. Add --replace"),
        (&["save", "../raise", SAMPLE], "cannot name a chore"),
        (&["save", "other", "gone.toml"], "There is no file gone.toml"),
        (&["remove", "rise"], "There is no chore `rise`. The chores are: raise."),
        (&["run", "raise"], "It needs a file in place of may.csv. Add --file."),
        (&["run", "raise", "--file", SAMPLE, "--param", "rat=1"], "There is no parameter `rat`"),
    ] {
        has(app.instead(["chores"]).args(line).run().exits(2).stderr, cause);
    }
}
