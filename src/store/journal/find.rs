//! Finds a run's folder from the name that the user gives.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::events_file;
use crate::protocol::shorten;

/// How many of the runs that match an ambiguous name are listed.
const MAX_LISTED: usize = 5;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FindError {
    #[error("There are no runs yet in {0}.")]
    NoRuns(String),
    #[error("No run is called \"{0}\". `webagent-tui runs` lists them.")]
    Unknown(String),
    #[error("\"{0}\" fits {1} runs, such as {2}. Give more of the name.")]
    Ambiguous(String, usize, String),
}

/// `name` is `last`, or a prefix of one run's name or of its random part.
pub fn find(data: &Path, name: &str) -> Result<PathBuf, FindError> {
    let runs = super::runs(data);
    let names = names(data);
    let Some(newest) = names.last() else { return Err(FindError::NoRuns(runs.display().to_string())) };
    let wanted = name.trim().to_lowercase();
    if wanted == "last" {
        return Ok(runs.join(last_run(&runs, &names).unwrap_or(newest)));
    }
    let is_match = |name: &&String| {
        !wanted.is_empty()
            && [name.as_str(), name.rsplit('-').next().unwrap_or_default()].iter().any(|part| part.starts_with(&wanted))
    };
    let matches: Vec<_> = names.iter().rev().filter(is_match).map(String::as_str).collect();
    match matches[..] {
        _ if names.contains(&wanted) => Ok(runs.join(wanted)),
        [] => Err(FindError::Unknown(shorten(name, 60).into())),
        [only] => Ok(runs.join(only)),
        _ => Err(FindError::Ambiguous(
            wanted.clone(),
            matches.len(),
            matches[..matches.len().min(MAX_LISTED)].join(", "),
        )),
    }
}

/// The newest run, skipping the debugger's bills and runs that could not start.
fn last_run<'a>(runs: &Path, names: &'a [String]) -> Option<&'a String> {
    let is_real = |run: &Path| first_event(run)["role"] != super::DEBUGGER && !could_not_start(run);
    let mut real = names.iter().rev().filter(|name| is_real(&runs.join(name)));
    let newest = real.next()?;
    // A name has the time only to the second.
    let second = |name: &'a str| name.rsplit_once('-').map(|(time, _)| time);
    let tied = real.take_while(|name| second(name) == second(newest)).chain([newest]);
    tied.max_by_key(|name| first_event(&runs.join(name))["at"].as_u64())
}

/// Every stored run, oldest first.
pub fn names(data: &Path) -> Vec<String> {
    let folders = fs::read_dir(super::runs(data)).into_iter().flatten().flatten();
    let runs = folders.filter(|folder| events_file(&folder.path()).is_file());
    let mut names: Vec<_> = runs.filter_map(|folder| folder.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// Whether the run ended for lack of a browser or a model, before it asked or did anything.
fn could_not_start(run: &Path) -> bool {
    let lines = File::open(events_file(run)).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    let events = lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice::<Value>(&line).ok());
    let (mut has_model, mut refused) = (false, false);
    for event in events.filter(|event| event["inherited"] != true) {
        match event["type"].as_str().unwrap_or_default() {
            "model_requested" | "consulted" | "proposed" => return false,
            "model_ready" => has_model = true,
            // A front end that finds no model quits.
            "task_ended" => refused = event["status"] == "error" || (event["status"] == "interrupted" && !has_model),
            _ => {}
        }
    }
    refused
}

fn first_event(run: &Path) -> Value {
    let file = File::open(events_file(run)).ok();
    let line = file.and_then(|file| BufReader::new(file.take(1 << 20)).lines().next()?.ok());
    serde_json::from_str(&line.unwrap_or_default()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_found_by_last_or_a_unique_prefix() {
        let data = tempfile::TempDir::new().unwrap();
        assert!(matches!(find(data.path(), "last"), Err(FindError::NoRuns(_))));
        let runs = ["20260101-090000-aa11ff", "20260302-100000-ff0000", "20260302-100000-0b0b0b"];
        for (at, run) in runs.iter().enumerate() {
            let folder = data.path().join("runs").join(run);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("journal.jsonl"), format!("{{\"at\":{at}}}\n")).unwrap();
        }
        fs::create_dir(data.path().join("runs/20270101-empty")).unwrap();
        for (name, run) in [("last", 2), (" LAST ", 2), ("202601", 0), ("AA1", 0), ("ff", 1), (runs[1], 1)] {
            assert_eq!(find(data.path(), name), Ok(data.path().join("runs").join(runs[run])), "{name}");
        }
        for (name, cause) in [("202603", "fits 2 runs"), ("", "No run"), ("..", "No run"), ("2027", "No run")] {
            assert!(find(data.path(), name).unwrap_err().to_string().contains(cause), "{name}");
        }
    }
}
