//! Secrets reach their site, and no model, screen or file.

mod configured;
mod http_login;
mod typed;

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{App, Finished, Model, Turn, lacks};

/// No request to the model, output or stored file holds a trace, and only the owner can read the files.
#[track_caller]
fn leaves_no_trace(app: &App, model: &Model, finished: &Finished, traces: &[&str]) {
    let mut texts = vec![finished.stdout.clone(), finished.stderr.clone()];
    texts.extend(model.turns().iter().map(Turn::whole));
    let stored = app.stored_paths();
    assert!(stored.iter().any(|path| path.ends_with("journal.jsonl")));
    for path in stored.iter().filter(|path| !path.ends_with("config.toml")) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
        texts.extend(fs::read_to_string(path));
    }
    // Three letters turn up by chance in a picture's base64.
    for text in texts.iter().flat_map(|text| text.split('"')).filter(|text| !text.starts_with("data:image")) {
        traces.iter().for_each(|trace| lacks(text.to_lowercase(), trace));
    }
}
