//! From what a person calls a run to its folder.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::protocol::shorten;

/// How many of the runs that an ambiguous name fits are listed.
const SHOWN: usize = 5;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FindError {
    #[error("There are no runs yet in {0}.")]
    NoRuns(String),
    #[error("No run is called \"{0}\". `webagent-tui runs` lists them.")]
    Unknown(String),
    #[error("\"{0}\" fits {1} runs, such as {2}. Give more of the name.")]
    Ambiguous(String, usize, String),
}

/// `name` is `last`, which passes over the debugger's bills and refused starts, or the start of one run's name or of its random part.
pub fn find(data: &Path, name: &str) -> Result<PathBuf, FindError> {
    let (runs, names) = (super::runs(data), names(data));
    let Some(newest) = names.last() else { return Err(FindError::NoRuns(runs.display().to_string())) };
    let wanted = name.trim().to_lowercase();
    if wanted == "last" {
        // A name tells the time only to the second.
        let second = |name: &str| name.rsplit_once('-').map(|(time, _)| time.to_owned());
        let mut real = names
            .iter()
            .rev()
            .filter(|name| first_event(&runs.join(name))["role"] != super::DEBUGGER && !was_refused(&runs.join(name)));
        let newest = real.next().unwrap_or(newest);
        let tied = real.take_while(|name| second(name) == second(newest)).chain([newest]);
        return Ok(runs.join(tied.max_by_key(|name| first_event(&runs.join(name))["at"].as_u64()).unwrap_or(newest)));
    }
    let fits = |name: &&String| {
        !wanted.is_empty()
            && [name.as_str(), name.rsplit('-').next().unwrap_or_default()].iter().any(|part| part.starts_with(&wanted))
    };
    let fitting: Vec<_> = names.iter().rev().filter(fits).map(String::as_str).collect();
    match fitting[..] {
        _ if names.contains(&wanted) => Ok(runs.join(wanted)),
        [] => Err(FindError::Unknown(shorten(name, 60).into())),
        [only] => Ok(runs.join(only)),
        _ => Err(FindError::Ambiguous(wanted.clone(), fitting.len(), fitting[..fitting.len().min(SHOWN)].join(", "))),
    }
}

/// Every stored run, oldest first.
pub fn names(data: &Path) -> Vec<String> {
    let folders = fs::read_dir(super::runs(data)).into_iter().flatten().flatten();
    let runs = folders.filter(|folder| folder.path().join("journal.jsonl").is_file());
    let mut names: Vec<_> = runs.filter_map(|folder| folder.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// Whether the run ended for want of a browser or a model, before it asked or did anything.
fn was_refused(run: &Path) -> bool {
    let lines = File::open(run.join("journal.jsonl")).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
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
    let file = File::open(run.join("journal.jsonl")).ok();
    let line = file.and_then(|file| BufReader::new(file.take(1 << 20)).lines().next()?.ok());
    serde_json::from_str(&line.unwrap_or_default()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_named_by_last_or_by_what_only_it_begins_with() {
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
