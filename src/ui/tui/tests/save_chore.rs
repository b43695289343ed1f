//! `/save`, on a stored run.

use super::*;
use crate::{replay::SavedChores, store::journal};

/// The app at the end of a run that the first journal format's sample holds.
fn finished() -> (tempfile::TempDir, Harness, SavedChores) {
    let home = tempfile::tempdir().unwrap();
    let folders = crate::config::for_tests(home.path()).folders;
    let runs = journal::runs(&folders.data);
    std::fs::create_dir_all(&runs).unwrap();
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/journals/format-1"), runs.join("a"))
        .unwrap();
    let mut screen = Harness::new();
    let cx = &mut screen.app.cx;
    (cx.run.run, cx.folders.chores, cx.folders.data) = ("a".into(), SavedChores::new(&folders), folders.data.clone());
    (home, screen, SavedChores::new(&folders))
}

#[test]
fn a_chore_is_shown_and_then_saved_with_a_yes() {
    let (_home, mut screen, chores) = finished();
    screen.press("/save Weekly The shop's order\r").shows("Save the chore weekly?").shows("[[step]]");
    screen.press("y").shows("chores run weekly");
    assert_eq!(chores.read(&"weekly".parse().unwrap()).unwrap().summary(), "The shop's order");
}

#[test]
fn no_other_key_saves_a_chore() {
    let (_home, mut screen, chores) = finished();
    screen.press("/save weekly\r").press(ENTER).press(" ").press(ESC).hides("Save the chore");
    assert_eq!(chores.names(), []);
}

#[test]
fn a_bad_line_gets_its_cause() {
    for (line, cause) in [
        ("/save\r", "Name the chore"),
        ("/save ../rules\r", "cannot name a chore"),
        ("/save weekly town=\"New York\"\r", "no step holds \"New York\""),
    ] {
        finished().1.press(line).shows(cause);
    }
}
