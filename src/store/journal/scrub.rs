//! Removes a secret from what was stored before it was known to be one.
//!
//! A run is rewritten so that it is consistent at every moment: new blobs first, then the journal by a rename,
//! and only then are the old blobs deleted. It keeps its lines, so a follower can find its position again.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    path::Path,
};

use serde::Deserialize;
use serde_json::Value;

use super::{JournalLock, blob_file, blobs_folder, events_file, json, names, side_files, writer};
use crate::{
    platform::{Durability, replace_file},
    protocol::{Event, Observation},
    secrets::Secrets,
};

/// The new name of each blob that was rewritten.
pub type Renamed = HashMap<String, String>;

/// Rewrites a run whose lock the caller holds. Returns the new journal, locked, if anything changed.
pub fn rewrite_run(folder: &Path, secrets: &Secrets, renamed: &mut Renamed) -> io::Result<Option<File>> {
    let blobs = blobs_folder(folder);
    let mut outdated = Vec::new();
    let listed: Vec<_> = fs::read_dir(&blobs).into_iter().flatten().collect::<Result<_, _>>()?;
    for blob in listed {
        let Some(masked) = masked_blob(&fs::read(blob.path())?, secrets, &mut outdated) else { continue };
        let old = blob.file_name().to_string_lossy().into_owned();
        let new = writer::blob_id(&masked).0;
        replace_file(&blobs.join(&new), &masked, Durability::Synced)?;
        renamed.values_mut().filter(|name| **name == old).for_each(|name| name.clone_from(&new));
        renamed.insert(old.clone(), new);
        outdated.push(old);
    }

    let path = events_file(folder);
    let before = fs::read(&path)?;
    let modified = path.metadata()?.modified()?;
    let mut after = Vec::with_capacity(before.len());
    let mut is_page_changed = HashMap::new();
    for line in before.split_inclusive(|&byte| byte == b'\n') {
        let Ok(mut event) = serde_json::from_slice::<Value>(line) else {
            after.extend(secrets.mask(&String::from_utf8_lossy(line)).as_bytes());
            continue;
        };
        // A screenshot of a page that showed the secret shows it too.
        if let Some(page) = event["page"].as_str() {
            is_page_changed.insert(event["id"].to_string(), renamed.contains_key(page));
        } else if is_page_changed.get(&event["observation"].to_string()) == Some(&true) {
            outdated.extend(event["image"].as_str().map(str::to_owned));
        }
        if secrets.mask_json(&mut event, |event| Event::deserialize(event).is_ok()) {
            after.extend(with_new_names(&json(&event), renamed).into_iter().chain([b'\n']));
        } else {
            after.extend(with_new_names(line, renamed));
        }
    }

    let file = (after != before).then(|| replace_file(&path, &after, Durability::Synced)).transpose()?;
    // `prune` takes a run's age from this time.
    file.iter().try_for_each(|file| file.set_modified(modified))?;
    outdated.iter().filter_map(|name| blob_file(folder, name)).for_each(|blob| drop(fs::remove_file(blob)));
    Ok(file)
}

/// Scrubs the files that all runs share, and each run but `own` that holds a learned secret. Returns a warning
/// for each failure.
pub fn other_files(data: &Path, own: &str, secrets: &Secrets) -> Vec<String> {
    let elsewhere = secrets.for_other_runs();
    if elsewhere.is_empty() {
        return Vec::new();
    }
    let scrub = |name: &String| {
        let folder = super::runs(data).join(name);
        if !contains_secret(&folder, &elsewhere) {
            return Ok(());
        }
        let _lock = JournalLock::take(&folder)?.ok_or_else(|| io::Error::other("it is in progress"))?;
        rewrite_run(&folder, secrets, &mut Renamed::new()).map(drop)
    };
    let runs = names(data).into_iter().filter(|name| name != own);
    let mut failures: Vec<_> = runs.filter_map(|name| Some((scrub(&name).err()?, format!("the run {name}")))).collect();
    failures.extend(side_files::mask(data, &elsewhere).err().map(|cause| (cause, data.display().to_string())));
    failures.iter().map(|(cause, place)| format!("A secret could not be removed from {place}: {cause}.")).collect()
}

/// `line` with the blobs that it names under their new names.
pub fn with_new_names(line: &[u8], renamed: &Renamed) -> Vec<u8> {
    let parts = line.split(|&byte| byte == b'"').map(|part| {
        let name = str::from_utf8(part).ok().and_then(|name| renamed.get(name));
        name.map_or(part, String::as_bytes)
    });
    parts.collect::<Vec<_>>().join(&b'"')
}

/// `None` if it holds no secret, or is an image. Adds the images that it no longer names to `outdated`.
pub fn masked_blob(content: &[u8], secrets: &Secrets, outdated: &mut Vec<String>) -> Option<Vec<u8>> {
    let mut value: Value = serde_json::from_slice(content).ok()?;
    if let Some(Ok(page)) = value.get("url").and(value.get("lines")).map(|_| Observation::deserialize(&value)) {
        let masked = secrets.mask_page(page.clone());
        return (masked != page).then(|| json(&masked));
    }
    if !secrets.mask_json(&mut value, |_| true) {
        return None;
    }
    let image = value.as_object_mut().and_then(|message| message.shift_remove("image"));
    outdated.extend(image.and_then(|name| name.as_str().map(str::to_owned)));
    drop_images(&mut value);
    Some(json(&value))
}

/// A request holds a JPEG as a data address, or as bare base64.
fn drop_images(value: &mut Value) {
    match value {
        Value::String(text) if text.starts_with("data:image/") || text.starts_with("/9j/") => text.clear(),
        Value::Array(items) => items.iter_mut().for_each(drop_images),
        Value::Object(fields) => fields.values_mut().for_each(drop_images),
        _ => {}
    }
}

/// An answer or a typed text that merely equals a short secret does not count, unless the user said it.
fn contains_secret(folder: &Path, secrets: &Secrets) -> bool {
    let bytes = fs::read(events_file(folder)).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.lines().filter(|line| secrets.may_be_in(line)).any(|line| {
        let event = serde_json::from_str::<Event>(line).ok();
        let users_words = event.as_ref().and_then(|event| event.kind.user_text());
        !secrets.find_ranges(users_words.unwrap_or(line)).is_empty()
    })
}
