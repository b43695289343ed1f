//! Finds the user's running browser, by the file that it leaves in its profile folder while it
//! can be debugged.

use std::{cmp::Reverse, fs, path::PathBuf};

use url::Url;

use crate::platform;

/// The addresses that browsers have left, newest first. One that has ended may have left its own.
pub fn addresses() -> Vec<Url> {
    let read = |folder: PathBuf| {
        let file = folder.join("DevToolsActivePort");
        Some((file.metadata().ok()?.modified().ok()?, address(&fs::read_to_string(file).ok()?)?))
    };
    let mut found: Vec<_> = platform::browser_folders().into_iter().filter_map(read).collect();
    found.sort_by_key(|(written, _)| Reverse(*written));
    found.into_iter().map(|(_, address)| address).collect()
}

/// The file holds a port and a path, each on a line.
fn address(text: &str) -> Option<Url> {
    let mut lines = text.lines().map(str::trim);
    let port: u16 = lines.next()?.parse().ok()?;
    let path = lines.next().filter(|path| path.starts_with("/devtools/browser"))?;
    format!("ws://127.0.0.1:{port}{path}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn the_file_can_name_only_a_browser_on_this_machine() {
        assert_eq!(address("9222\r\n/devtools/browser/a").unwrap().as_str(), "ws://127.0.0.1:9222/devtools/browser/a");
        for text in ["", "9222", "99999\n/devtools/browser/a", "9222\n@example.com/devtools/browser"] {
            assert_eq!(address(text), None, "{text}");
        }
    }
}
