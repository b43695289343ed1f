//! Saves downloads under safe names that overwrite nothing.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use chromiumoxide_cdp::cdp::browser_protocol::browser::{
    CancelDownloadParams, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
};
use serde::Deserialize;
use tempfile::TempPath;
use url::Url;

use super::{
    requests::{self, Request, RequestKind},
    state::Shared,
};
use crate::{config::BrowserSettings, protocol::printable};

pub struct Download {
    pub name: String,
    /// An outcome has already said that it is under way.
    pub announced: bool,
    /// Whether it may be kept, once that is decided.
    approved: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DownloadStarted {
    guid: String,
    frame_id: String,
    url: String,
    suggested_filename: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DownloadProgress {
    guid: String,
    state: String,
    file_path: Option<PathBuf>,
}

/// The setting holds for a whole context. In a browser that is not ours, downloads therefore go where
/// they always do, and those of our tabs are moved afterwards.
pub fn enable(shared: &Shared) {
    let mut params = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Default);
    params.browser_context_id = shared.context.clone().map(Into::into);
    if !shared.is_attached() {
        params.behavior = SetDownloadBehaviorBehavior::AllowAndName;
        params.download_path = Some(shared.settings.downloads.display().to_string());
    }
    shared.connection.send(None, SetDownloadBehaviorParams { events_enabled: Some(true), ..params });
}

/// Only the response shows that a request is a download, so a policy can only prevent the saving.
pub fn on_started(shared: &Arc<Shared>, DownloadStarted { guid, frame_id, url, suggested_filename }: DownloadStarted) {
    let name = safe_name(&suggested_filename);
    let tab = shared.change(|state| {
        let may_be_theirs = shared.is_attached() && shared.context.is_none();
        if may_be_theirs && state.tab(&frame_id).is_none() && !state.frame_sessions.contains_key(&frame_id) {
            return None;
        }
        state.effects.download = false;
        state.downloads.insert(guid.clone(), Download { name: name.clone(), announced: false, approved: None });
        Some(state.tab_of(None, &frame_id).cloned().unwrap_or_default())
    });
    let Some(tab) = tab else { return };
    // A file that a script made is from the page's site.
    let url = Url::parse(if url.starts_with("http") { &url } else { &tab.url }).or_else(|_| Url::parse("about:blank"));
    let request = url.ok().map(|url| Request::new("GET", url, RequestKind::Download(name)).made_in(Some(&tab)));
    let decision = shared.policy.as_ref().zip(request).and_then(|(policy, request)| policy.hold(&request));
    let shared = shared.clone();
    tokio::spawn(async move {
        let approved = match decision {
            Some(decision) if tab.touched => requests::await_decision(&shared, decision).await.is_ok(),
            // No action asked for this file, so a rejection fails no action.
            Some(decision) => {
                let decided = shared.connection.clock.pause_during(decision).await;
                decided.map_err(|reason| shared.change(|state| state.add_notice(reason))).is_ok()
            }
            None => true,
        };
        shared.change(|state| state.downloads.get_mut(&guid).map(|download| download.approved = Some(approved)));
        if !approved {
            cancel(&shared, guid);
        }
    });
}

pub fn on_progress(shared: &Arc<Shared>, DownloadProgress { guid, state, file_path }: DownloadProgress) {
    let name = shared.read(|known| known.downloads.get(&guid).map(|download| download.name.clone()));
    let Some(name) = name.filter(|_| state != "inProgress") else { return };
    // A path that another machine names must never be moved or deleted on this one.
    let is_here = !shared.is_on_other_machine();
    // It deletes the file unless that is wanted, also if the run ends before a decision.
    let file =
        is_here.then(|| TempPath::try_from_path(file_path.unwrap_or_else(|| shared.settings.downloads.join(&guid))));
    let shared = shared.clone();
    tokio::spawn(async move {
        let approved = shared.wait_for(|state| state.downloads.get(&guid)?.approved).await.unwrap_or(false);
        tokio::task::spawn_blocking(move || {
            let notice = match (approved, state.as_str()) {
                (false, _) => {
                    drop(file);
                    None
                }
                (true, "completed") => Some(match file {
                    Some(file) => save(file, &shared.settings, &name),
                    None => format!("The browser downloaded {name}. The file stays on the browser's own machine."),
                }),
                (true, _) => Some(format!("The download of {name} failed.")),
            };
            shared.change(|state| {
                state.downloads.remove(&guid);
                notice.map(|notice| state.add_notice(notice))
            });
        });
    });
}

/// Deletes what has arrived of the files that nobody has agreed to keep.
pub fn discard_undecided(shared: &Shared) {
    let unapproved = shared.read(|state| {
        let unapproved = state.downloads.iter().filter(|(_, download)| download.approved != Some(true));
        unapproved.map(|(guid, _)| guid.clone()).collect::<Vec<_>>()
    });
    for guid in unapproved {
        for name in [guid.clone(), format!("{guid}.crdownload")].into_iter().filter(|_| !shared.is_attached()) {
            let _ = fs::remove_file(shared.settings.downloads.join(name));
        }
        cancel(shared, guid);
    }
}

fn cancel(shared: &Shared, guid: String) {
    let browser_context_id = shared.context.clone().map(Into::into);
    shared.connection.send(None, CancelDownloadParams { guid, browser_context_id });
}

fn save(file: io::Result<TempPath>, settings: &BrowserSettings, name: &str) -> String {
    match file.and_then(|file| add(file, settings, name)) {
        Ok(saved) => format!("Downloaded {saved}."),
        Err(error) => {
            format!("The browser downloaded {name}, but it could not be put in the downloads folder: {error}.")
        }
    }
}

/// Makes `file` one of the run's downloads, and returns the name that it got.
pub(super) fn add(file: TempPath, settings: &BrowserSettings, name: &str) -> io::Result<String> {
    let saved = keep(&file.keep()?, &settings.downloads, name)?;
    settings.files.add_download(settings.downloads.join(&saved));
    Ok(saved)
}

pub(super) fn safe_name(suggested: &str) -> String {
    let name = printable(suggested).replace(['/', '\\', '\n'], "_");
    let name = name.trim_start_matches(['.', ' ']);
    // The end is kept, since it has the extension. File systems allow 255 bytes.
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
    if name.is_empty() { "download".into() } else { name.into() }
}

/// Moves `file` into `folder` as `name`, or as `name (2)` and so on, and returns the name used.
fn keep(file: &Path, folder: &Path, name: &str) -> io::Result<String> {
    if file == folder.join(name) {
        return Ok(name.into());
    }
    fs::create_dir_all(folder)?;
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let mut free = name.to_owned();
    for copy in 2.. {
        match fs::File::create_new(folder.join(&free)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => free = format!("{stem} ({copy}){extension}"),
            result => {
                result?;
                break;
            }
        }
    }
    let target = folder.join(&free);
    let moved = fs::rename(file, &target).or_else(|_| fs::copy(file, &target).and_then(|_| fs::remove_file(file)));
    if moved.is_err() {
        let _ = fs::remove_file(&target);
    }
    moved.map(|()| free)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_inside_the_folder() {
        assert_eq!(safe_name("../../.bashrc"), "_.._.bashrc");
        assert_eq!(safe_name(".."), "download");
        assert_eq!(safe_name("a\u{202e}fdp.exe"), "afdp.exe");
        assert!(safe_name(&format!("{}.csv", "é".repeat(300))).len() <= 200);
    }

    #[test]
    fn a_second_download_overwrites_nothing() {
        let folder = tempfile::tempdir().unwrap();
        for (content, name) in [("first", "a.csv"), ("second", "a (2).csv")] {
            let file = folder.path().join("guid");
            fs::write(&file, content).unwrap();
            assert_eq!(keep(&file, folder.path(), "a.csv").unwrap(), name);
        }
        assert_eq!(fs::read_to_string(folder.path().join("a.csv")).unwrap(), "first");
    }
}
