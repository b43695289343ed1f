//! `@path` in a message, and `/files`.

use super::*;

/// A folder with `prices.csv` and `old lists/a b.csv`, and its path with a final slash.
fn folder() -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("old lists")).unwrap();
    for name in ["prices.csv", "old lists/a b.csv", ".hidden"] {
        std::fs::write(folder.path().join(name), "x").unwrap();
    }
    let path = format!("{}/", folder.path().display());
    (folder, path)
}

fn attach(path: String) -> Command {
    Command::AttachFile { path: path.into() }
}

#[test]
fn tab_completes_a_path() {
    let (_folder, path) = folder();
    let mut screen = Harness::new();
    screen.press(&format!("Use @{path}")).shows("prices.csv").hides(".hidden");
    screen.press("P\t").drafts(&format!("Use @{path}prices.csv "));
}

#[test]
fn a_path_with_spaces_is_completed_in_quotes() {
    let (_folder, path) = folder();
    let message = format!("@\"{path}old lists/a b.csv\"");
    Harness::new().press(&format!("@{path}o\t\t\r")).sent([attach(format!("{path}old lists/a b.csv")), say(&message)]);
}

#[test]
fn a_named_file_is_attached_before_its_message_is_sent() {
    let (_folder, path) = folder();
    let message = format!("Enter @{path}prices.csv, please.");
    Harness::new().press(&message).press(ENTER).sent([attach(format!("{path}prices.csv")), say(&message)]);
}

#[test]
fn an_address_or_a_folded_paste_attaches_nothing() {
    let (_folder, path) = folder();
    let pasted = format!("a\nb\nc\n@{path}prices.csv");
    let typed = format!("ada@{path}prices.csv @nobody ");
    let message = format!("{typed}{}", pasted.replace('@', "\\@"));
    let mut screen = Harness::new();
    screen.press(&typed).paste(&pasted).press(ENTER).sent([say(&message)]);
    screen.press(UP).press(ENTER).sent([say(&message)]);
}

#[test]
fn enter_opens_a_document_but_only_the_folder_of_anything_else() {
    for (path, opened) in [("/out/orders.CSV", "/out/orders.CSV"), ("/out/setup.desktop", "/out")] {
        let mut screen = Harness::new();
        screen.event(json!({"type": "file_added", "file": {"path": path, "origin": "downloaded"}}));
        screen.press("/files\r").shows("downloaded").shows(path).press(ENTER);
        assert_eq!(screen.app.cx.take_effects(), [UiEffect::Open(opened.into())]);
    }
}
