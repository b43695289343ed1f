//! Joins the modules of `assets/export/playwright`, a run's own part and the JavaScript that they share with this
//! program into one file.

use super::template_literal;
use crate::{gate, script};

macro_rules! modules {
    ($($name:literal)*) => { concat!($(include_str!(concat!("../../../assets/export/playwright/", $name, ".mjs")), "\n"),*) };
}

/// In the order in which they are needed. `main` runs the steps, so it is last.
const MODULES: &str =
    modules!("run" "options" "shared" "browser" "find" "files" "actions" "page_calls" "scripts" "main");
/// A run's own part replaces what is between these.
const RUN_MARKERS: [&str; 2] = ["// The run begins here.\n", "// The run ends here."];

pub fn around(run: &str, has_scripts: bool) -> String {
    let mut imports = Vec::new();
    let lines = MODULES.lines().filter(|line| {
        let is_import = line.starts_with("import ");
        // Each of Node's modules is imported once, and our own are now in one scope.
        let is_repeated = is_import && (line.contains(" from './") || imports.contains(line));
        imports.extend(is_import.then_some(*line));
        !is_repeated
    });
    let joined: String = lines.map(|line| format!("{}\n", line.strip_prefix("export ").unwrap_or(line))).collect();
    let (head, rest) = joined.split_once(RUN_MARKERS[0]).unwrap_or_default();
    let (_, tail) = rest.split_once(RUN_MARKERS[1]).unwrap_or_default();
    let prelude = if has_scripts { script::prelude_source() } else { String::new() };
    let shared = [
        ("`The prelude goes here.`", template_literal(&prelude)),
        ("// The hooks go here.", gate::PAGE_HOOKS.into()),
        ("// The page scripts go here.", gate::PAGE_SCRIPTS.into()),
    ];
    let tail = shared.iter().fold(tail.to_owned(), |tail, (marker, source)| tail.replacen(marker, source, 1));
    format!("{head}{run}{tail}")
}
