//! Task files as people save them, the choice among tasks, and stored results.

use std::fs;

use super::{
    EvalTask, Results, Selection,
    record::ResultRecord,
    report,
    tasks::file::{self, UrlBase},
};

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<EvalTask>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file::read(file.path(), UrlBase::Given(None)).map(|read| read.tasks).map_err(|error| format!("{error:#}"))
}

#[test]
fn every_spelling_of_a_file_gives_the_same_tasks() {
    let clean = read(r#"{"task": "Is \"Zoë\" in, or\nout?", "url": "https://shop.example/", "answer": 9}"#).unwrap();
    assert_eq!((clean[0].site.as_str(), clean[0].checks.answer.concat().as_str()), ("shop.example", "9"));
    let cell = "\"Is \"\"Zoë\"\" in, or\r\nout?\"";
    for text in [
        format!("task,url,answer\n{cell},shop.example,9"),
        format!("\u{feff}Task;;\r\n;;\r\n TASK ;Url;Answer;Notes;\r\n\r\n{cell}; shop.example ;9;x;\r\n;;\r\n"),
        format!("sep=\t\ranswer\ttask\turl\r9\t{cell}\tshop.example\r"),
        "\n{\"Ques\": \"Is \\\"Zoë\\\" in, or\\nout?\", \"web\": \"shop.example\", \"Final answer\": \"9\"}\r\n".into(),
    ] {
        assert_eq!(read(&text).as_ref(), Ok(&clean), "{text}");
        let wide = format!("\u{feff}{}", text.trim_start_matches('\u{feff}'));
        assert_eq!(read(Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes))).as_ref(), Ok(&clean));
    }
}

#[test]
fn a_cell_typed_by_hand_is_read_as_meant() {
    for (text, task) in [
        ("Task\nRed, or green; why?", "Red, or green; why?"),
        ("id, task\na, \"Red, or green\"", "Red, or green"),
        ("id,task\na,\"Dune\" is by whom?", "\"Dune\" is by whom?"),
    ] {
        assert_eq!(read(text).unwrap()[0].text, task);
    }
}

#[test]
fn gaias_level_is_its_site() {
    let gaia =
        r#"{"task_id": "x", "Level": 2, "Final answer": "3", "id": "level2-0", "web": "a.example", "ques": "?"}"#;
    assert_eq!(read(gaia).unwrap()[0].site, "Level 2");
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for (text, problem) in [
        (&b"task,url\n\"two\nlines\",\n\n,a.example"[..], "line 5: there is no `task`"),
        (b"task,url\nfine,\n\"open,a.example\nnext,", "line 3: a quote opens a cell"),
        (b"task,url\nred, green,a.example", "line 2: there are more cells"),
        (b"id,task\na,x\na,y", "line 3: line 2 has the id \"a\" too"),
        (b"task,anwser\nx,y", "line 1: `anwser` is not a field. Write `answer`"),
        (b"task,url\nx,javascript:alert(1)", "line 2: `url` must be"),
        (b"task,url\nx,/basket", "line 2: `url` is only a path"),
        (b"task,status\nx,fine", "line 2: `status` must be"),
        (b"task\ncaf\xe9", "line 2: this is not UTF-8"),
        (b"{\"task\": \"x\"}\n{\"task\": {}}\n{\"task\"", "line 2: `task` must be text"),
        (b"{\"task\": \"x\"}\n{\"task\"", "line 2: this is not JSON"),
        (b"[{\"task\": \"x\"}]", "one JSON list"),
        (b"PK\x03\x04\0\0", "it is not text"),
        (b"task\n", "has no tasks"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(problem), "{error}");
    }
}

fn choose(sample: usize, seed: u64, shard: Option<&str>) -> Vec<u32> {
    let mut tasks: Vec<_> = (0..100).map(|id| EvalTask { id: id.to_string(), ..EvalTask::default() }).collect();
    let shard = shard.map(|text| text.parse().unwrap());
    assert_eq!(Selection { only: Vec::new(), sample: Some(sample), seed, shard }.apply(&mut tasks).unwrap(), sample);
    tasks.iter().map(|task| task.id.parse().unwrap()).collect()
}

#[test]
fn a_sample_depends_only_on_its_seed() {
    assert_eq!(choose(5, 0, None), [5, 57, 75, 98, 99], "published samples must stay the same");
    assert_ne!(choose(5, 1, None), choose(5, 0, None));
}

#[test]
fn shards_cover_a_sample_once_from_either_first_index() {
    for shards in [["0/3", "1/3", "2/3"], ["1/3", "2/3", "3/3"]] {
        let mut all = shards.map(|shard| choose(20, 0, Some(shard))).concat();
        all.sort_unstable();
        assert_eq!(all, choose(20, 0, None));
    }
}

#[test]
fn an_impossible_shard_is_refused() {
    assert!(["4/3", "0/0", "1", "-1/2"].iter().all(|text| text.parse::<super::Shard>().is_err()));
}

const RESULTS: &str = include_str!("../../tests/eval/results-1.jsonl");

fn read_results(text: &str) -> Result<Vec<ResultRecord>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Results::read(file.path()).map_err(|error| error.to_string())
}

#[test]
fn stored_results_load_despite_a_torn_last_line() {
    let records = read_results(&format!("{RESULTS}{}", &RESULTS[..90])).unwrap();
    assert_eq!(
        report::summary(&records),
        "1 of 2 passed: 50.0% (95% interval 9.5 to 90.5%).\nNeither pass nor fail: 1 not run here.\n\
         A task took 3.0 steps and 5.0 s, and cost $0.0304. Spent in all: $0.0712.\n"
    );
    assert!(report::html(&records, |_| None).contains("exact checks"));
}

#[test]
fn a_file_that_is_not_our_results_is_refused() {
    assert!(
        read_results(&RESULTS.replace("\"version\":1", "\"version\":2"))
            .unwrap_err()
            .contains("line 1: this is version 2")
    );
    assert!(read_results(&RESULTS.replace("20261225-190004", "../x")).unwrap_err().contains("line 2: `run`"));
    assert!(read_results("somebody's own notes").is_err(), "they would be overwritten");
}
