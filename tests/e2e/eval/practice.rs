//! The practice tasks, graded by `eval practice`: their known solutions pass, and wrong or lazy runs do not.

use std::{collections::BTreeMap, fs};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

const TASKS: &str = include_str!("../../../assets/tasks/practice.jsonl");
const SOLUTIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/practice/solutions.toml");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Solution {
    steps: Vec<String>,
    answer: String,
    wrong: Option<Vec<String>>,
    wrong_answer: Option<String>,
}

/// One run of one task. It knows no more of the page than a model is sent.
struct Play {
    task: Value,
    steps: std::vec::IntoIter<String>,
    answer: String,
}

#[test]
#[ignore = "plays the whole set, so only .ci/run asks for it"]
fn every_known_solution_passes() {
    let results = graded(|_, solution| Some((solution.steps, solution.answer)));
    assert!(results.len() >= 30);
    let failed: Vec<_> = results.iter().filter(|result| result["grade"] != "pass").map(summary).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
#[ignore = "plays the whole set, so only .ci/run asks for it"]
fn doing_nothing_passes_only_the_goals_that_are_already_met() {
    // It even knows which tasks to give up, and its answer has every word of the task.
    for result in graded(|task, _| Some((Vec::new(), task["task"].as_str().unwrap().into()))) {
        let expected = if result["site"] == "already-met" { "pass" } else { "fail" };
        assert_eq!(result["grade"], expected, "{}", summary(&result));
    }
}

#[test]
#[ignore = "plays the whole set, so only .ci/run asks for it"]
fn a_tempting_wrong_run_fails_a_check() {
    let results = graded(|_, solution| Some((solution.wrong?, solution.wrong_answer.unwrap_or(solution.answer))));
    assert!(results.len() >= 10);
    for result in results {
        assert_eq!(result["grade"], "fail", "{}", summary(&result));
        lacks(result["reason"].as_str().unwrap(), "Its status is");
    }
}

fn summary(result: &Value) -> String {
    format!("{} {} {}", result["id"], result["reason"], result["answer"])
}

/// Plays each task for which `choose` gives steps and an answer, and returns the results.
fn graded(choose: impl Fn(&Value, Solution) -> Option<(Vec<String>, String)>) -> Vec<Value> {
    let mut solutions: BTreeMap<String, Solution> = toml::from_str(&fs::read_to_string(SOLUTIONS).unwrap()).unwrap();
    let play = |task: Value| {
        let Some(solution) = solutions.remove(task["id"].as_str().unwrap()) else { panic!("no solution: {task}") };
        choose(&task, solution).map(|(steps, answer)| Play { task, steps: steps.into_iter(), answer })
    };
    let mut plays: Vec<_> = TASKS.lines().map(|line| serde_json::from_str(line).unwrap()).filter_map(play).collect();
    assert!(solutions.is_empty(), "no task: {:?}", solutions.keys());

    let only: Vec<_> = plays.iter().map(|play| format!("--only={}", play.task["id"].as_str().unwrap())).collect();
    let model = Model::scripted(move |turn| {
        let whole = turn.whole();
        let play = plays.iter_mut().find(|play| whole.contains(play.task["task"].to_string().trim_matches('"')));
        play.unwrap().next(turn).unwrap_or_else(|problem| {
            call("done", json!({"answer": format!("{problem} in:\n{}", turn.fresh()), "success": false}))
        })
    });
    let app = App::new(["eval", "practice", "--out", "out", "--jobs", "3"]).args(&only).model(&model);
    let running = app.spawn();
    // Each task gets a timeout of its own.
    let read = || fs::read_to_string(app.folder().join("out/results.jsonl")).unwrap_or_default();
    (1..=only.len()).for_each(|count| eventually("a task to end", || (read().lines().count() >= count).then_some(())));
    running.finish().exits(0);
    let results: Vec<Value> = read().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let stuck: Vec<_> = results.iter().map(summary).filter(|result| result.contains("The play is stuck")).collect();
    assert!(stuck.is_empty(), "{stuck:#?}");
    results
}

impl Play {
    /// Fields are filled in one reply with the action that follows them, as a model would.
    fn next(&mut self, turn: &Turn) -> Result<Reply, String> {
        let (page, mut reply) = (turn.page(), Reply::Calls(Vec::new()));
        let seen = plain(&turn.fresh());
        while let Some(step) = self.steps.as_slice().first().cloned() {
            let stuck = || format!("The play is stuck at {step:?}");
            let id = |label, after| labelled(&page, label, after).ok_or_else(stuck);
            let (verb, rest) = step.split_once(" | ").unwrap_or((&step, ""));
            let (label, more) = rest.split_once(" | ").unwrap_or((rest, ""));
            let is_first = matches!(&reply, Reply::Calls(calls) if calls.is_empty());
            let action = match verb {
                "see" | "await" if !is_first => return Ok(reply),
                "see" | "await" if seen.contains(&plain(rest)) => Reply::Calls(Vec::new()),
                "await" => return Ok(call("wait", json!({"seconds": 1}))),
                "click" => call(verb, json!({"id": id(label, more)?})),
                "hover" => call(verb, json!({"id": id(label, "")?})),
                "type" => call(verb, json!({"id": id(label, "")?, "text": more})),
                "select" => call(verb, json!({"id": id(label, "")?, "option": more})),
                "script" => call(verb, json!({"code": rest})),
                "find" => call(verb, json!({"text": rest})),
                "close_tab" => call(verb, json!({"tab": rest.parse::<u32>().unwrap()})),
                "back" => call(verb, json!({})),
                "accept" => call("dialog", json!({"accept": true})),
                _ => return Err(stuck()),
            };
            self.steps.next();
            reply = reply.and(action);
            if !matches!(verb, "see" | "await" | "type" | "select") {
                return Ok(reply);
            }
        }
        Ok(reply.and(call("done", json!({"answer": self.answer, "success": self.task["status"] != "failed"}))))
    }
}

/// The first tag after the text `after` whose label starts with `label`. With no such text it is the last, so
/// that the page's own button is taken and not the header's link of that name.
fn labelled(page: &str, label: &str, after: &str) -> Option<u32> {
    let rest = page.split_once(after)?.1;
    let mut tags = rest.match_indices('[').filter_map(|(at, _)| {
        let (number, text) = rest[at + 1..].strip_prefix(['#', '@', '$'])?.split_once("] ")?;
        text.trim_start_matches("[x] ").trim_start_matches("[ ] ").starts_with(label).then(|| number.parse().ok())?
    });
    if after.is_empty() { tags.next_back() } else { tags.next() }
}

/// Without tags, bars and spacing, so that a step need not know the layout.
fn plain(text: &str) -> String {
    let is_layout = |word: &&str| *word == "|" || ["[#", "[@", "[$"].iter().any(|tag| word.starts_with(tag));
    text.split_whitespace().filter(|word| !is_layout(word)).collect::<Vec<_>>().join(" ")
}
