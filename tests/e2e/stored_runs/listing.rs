//! `runs` and `prune`.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use serde_json::json;

use crate::support::{App, Model, Site, has, lacks};

/// A finished run of one step that cost a cent, with a blob of 100 kB.
fn store(app: &App, name: &str, task: &str, answer: &str, days_old: u64) {
    let written = SystemTime::now() - Duration::from_secs(days_old * 86_400);
    let at = written.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_millis() as u64;
    let limits = json!({"max_steps": 9, "max_cost": 1.0, "max_seconds": null});
    let events = [
        json!({"type": "run_started", "format": 1, "run": name, "mode": "auto", "url": "https://shop.example/", "limits": limits}),
        json!({"type": "task_started", "text": task}),
        json!({"type": "model_replied", "step": 1, "reply": {"cost_usd": 0.01}, "millis": 1}),
        json!({"type": "task_ended", "status": "done", "answer": answer}),
        json!({"type": "run_ended"}),
    ];
    let lines = events.map(|mut event| {
        (event["at"], event["agent"], event["role"]) = (at.into(), 0.into(), "executor".into());
        format!("{event}\n")
    });
    let folder = app.home().join("runs").join(name);
    fs::create_dir_all(folder.join("blobs")).unwrap();
    fs::write(folder.join("blobs/ab"), [0; 100_000]).unwrap();
    fs::write(folder.join("journal.jsonl"), lines.concat()).unwrap();
    File::open(folder.join("journal.jsonl")).unwrap().set_modified(written).unwrap();
}

fn with_three_runs(app: App) -> App {
    store(&app, "20200101-000000-aaaaaa", "Find a \x1b[2Jkettle", "The Zürich one.", 40);
    store(&app, "20200102-000000-bbbbbb", "Find a toaster", "None.", 20);
    store(&app, "20200103-000000-cccccc", "Book a table", "At nine.", 1);
    app
}

/// The last letter of the name of each run that these words find.
fn listed(app: &App, words: &[&str]) -> String {
    let runs = app.instead(["runs", "--json"]).args(words).run().lines();
    runs.iter().filter_map(|run| run["run"].as_str()?.chars().last()).collect()
}

#[test]
fn an_empty_list_says_so() {
    has(App::new(["runs"]).run().exits(0).stderr, "no runs yet");
}

#[test]
fn the_table_has_a_printable_row_for_each_run() {
    let table = with_three_runs(App::new(["runs"])).run().exits(0).stdout;
    has(&table, "20200103-000000-cccccc  done        1  $0.01  shop.example  Book a table\n");
    lacks(table, "\x1b");
}

#[test]
fn runs_are_listed_newest_first() {
    assert_eq!(listed(&with_three_runs(App::new([])), &[]), "cba");
}

#[test]
fn a_run_is_found_by_any_of_its_words() {
    let app = with_three_runs(App::new([]));
    for (words, runs) in [(&["FIND"][..], "ba"), (&["find", "zürich"], "a"), (&["-n", "1", "shop.example"], "c")] {
        assert_eq!(listed(&app, words), runs, "{words:?}");
    }
}

#[test]
fn a_search_that_finds_nothing_exits_1() {
    has(with_three_runs(App::new(["runs", "zürich", "toaster"])).run().exits(1).stderr, "No run has those words.");
}

#[test]
fn an_ambiguous_name_is_refused() {
    has(with_three_runs(App::new(["export", "2020010"])).run().exits(2).stderr, "fits 3 runs");
}

#[test]
fn pruning_needs_a_limit_with_a_unit() {
    let app = with_three_runs(App::new(["prune"]));
    has(app.run().exits(2).stderr, "--older-than");
    has(app.args(["--older-than", "30"]).run().exits(2).stderr, "such as 12h, 30d or 8w");
}

#[test]
fn a_dry_run_deletes_nothing() {
    let app = with_three_runs(App::new(["prune", "--older-than", "10d", "--dry-run"]));
    assert_eq!(app.run().exits(0).stdout.lines().count(), 2);
    assert_eq!(listed(&app, &[]), "cba");
}

#[test]
fn pruning_deletes_the_oldest_runs_first() {
    let app = with_three_runs(App::new(["prune"]));
    assert_eq!(app.clone().args(["--older-than", "30d"]).run().exits(0).stdout, "20200101-000000-aaaaaa\n");
    assert_eq!(app.clone().args(["--max-size", "150kB"]).run().exits(0).stdout, "20200102-000000-bbbbbb\n");
    assert_eq!(listed(&app, &[]), "c");
}

#[test]
fn pruning_spares_a_run_in_progress() {
    let (site, model) = (Site::form(), Model::new());
    let app = with_three_runs(App::auto(&model, &site.url("form.html")));
    let _running = app.spawn();
    model.turn();
    has(app.instead(["prune", "--max-size", "0B"]).run().exits(0).stderr, "Deleted 3 of 4 runs");
    assert_eq!(app.instead(["runs", "--json"]).run().lines()[0]["status"], "running");
    assert_eq!(fs::read_dir(app.home().join("runs")).unwrap().count(), 1);
}

#[test]
fn pruning_keeps_what_was_spent() {
    let app = with_three_runs(App::new(["prune"]));
    for limit in ["--older-than=30d", "--max-size=0B"] {
        app.clone().args([limit]).run().exits(0);
    }
    has(app.instead(["cost", "--since", "2000-01-01"]).run().exits(0).stdout, "$0.03");
}
