//! Gives a page some of the run's files: through a file input, the chooser that a button opens, or a drop.

use std::{path::PathBuf, time::Duration};

use chromiumoxide_cdp::cdp::browser_protocol::{
    dom::{BackendNodeId, GetFileInfoParams, SetFileInputFilesParams},
    page::SetInterceptFileChooserDialogParams,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Browser,
    connection::RawCommand,
    error::{PageError, PageResult},
    page::ElementRef,
    pointer::{AimResult, Click, aim},
    state::Chooser,
};
use crate::protocol::plain;

const CHOOSER_TIME: Duration = Duration::from_secs(1);
const MAX_FILES: usize = 100;
/// The bit of the one operation that a drag of files allows.
const COPY: i64 = 1;

/// See `fileInputState` in `upload.js`.
#[derive(Deserialize)]
struct FileInput {
    multiple: bool,
    held: usize,
    accumulates: bool,
}

impl Browser {
    /// `paths` has one file a line. With none, the input is emptied. A drop zone is not clicked unless it refuses a drop.
    pub(super) async fn upload(&self, target: &ElementRef, paths: &str, is_drop_zone: bool) -> PageResult<String> {
        let files = self.files_to_upload(paths)?;
        let dropped = format!("Dropped {} on it.", names(&files));
        if target.world.call("beginUpload", target.as_argument()).await? {
            return self.fill_input(target, None, files).await;
        }
        if is_drop_zone && self.drop_files(target, &files).await? {
            return Ok(dropped);
        }
        match self.open_chooser(target).await? {
            Some(chooser) => self.fill_input(target, Some(chooser), files).await,
            None if !is_drop_zone && self.drop_files(target, &files).await? => Ok(dropped),
            None => Err(PageError::refused("a click on it opened no file chooser, and it takes no drop")),
        }
    }

    fn files_to_upload(&self, paths: &str) -> PageResult<Vec<PathBuf>> {
        let paths: Vec<_> = paths.lines().filter(|path| !path.trim().is_empty()).collect();
        if paths.len() > MAX_FILES {
            return Err(PageError::refused(format!("at most {MAX_FILES} files can be given at once")));
        }
        let find = |path: &&str| {
            let which = if paths.len() > 1 { format!("{}: ", plain(path)) } else { String::new() };
            self.shared.settings.files.find(path).map_err(|error| PageError::refused(format!("{which}{error}")))
        };
        let files = paths.iter().map(find).collect::<PageResult<_>>()?;
        // That browser would look for the path among its own files.
        if self.shared.is_on_other_machine() {
            return Err(PageError::refused("the browser is on another machine, which does not have the user's files"));
        }
        Ok(files)
    }

    /// An input that takes several files keeps those that it holds.
    async fn fill_input(&self, target: &ElementRef, chooser: Option<Chooser>, new: Vec<PathBuf>) -> PageResult<String> {
        let world = &target.world;
        let input: FileInput = world.call("fileInputState", Value::Null).await?;
        let multiple = chooser.as_ref().map_or(input.multiple, |chooser| chooser.multiple);
        if new.len() > 1 && !multiple {
            return Err(PageError::refused("it takes one file at a time"));
        }
        if new.is_empty() {
            self.shared.connection.as_input(world.call::<()>("emptyFileInput", Value::Null).await)?;
            return Ok("Emptied it.".into());
        }
        let mut kept = Vec::new();
        for index in (0..input.held.min(MAX_FILES)).filter(|_| multiple && input.accumulates) {
            let info = GetFileInfoParams::new(world.handle("heldFile", index.into()).await?);
            let path = self.shared.connection.call(Some(&world.session), info).await?.path;
            kept.extend(self.shared.settings.files.find(&path).ok().filter(|file| !new.contains(file)));
        }
        let all: Vec<_> = kept.iter().chain(&new).cloned().collect();
        let mut params = SetFileInputFilesParams::new(as_strings(&all));
        match &chooser {
            Some(chooser) => params.backend_node_id = Some(BackendNodeId::new(chooser.node)),
            None => params.object_id = Some(world.handle("elementOf", target.number.into()).await?),
        }
        let session = chooser.as_ref().map_or(&world.session, |chooser| &chooser.session);
        self.shared.connection.call(Some(session), params).await?;
        world.release();
        Ok(match (kept.is_empty(), input.held) {
            (false, _) => format!("Gave it {}, after {}. An empty path empties it.", names(&new), names(&kept)),
            (true, 0) => format!("Gave it {}.", names(&new)),
            (true, _) => format!("Gave it {}, in place of what it held.", names(&new)),
        })
    }

    async fn open_chooser(&self, target: &ElementRef) -> PageResult<Option<Chooser>> {
        // In a window, the chooser is otherwise left for the user to use.
        let intercept =
            |on| self.shared.connection.send(Some(&target.world.session), SetInterceptFileChooserDialogParams::new(on));
        intercept(true);
        let clicked = self.click(target, Click::SINGLE).await;
        if clicked.is_ok() {
            self.shared.wait_up_to(CHOOSER_TIME, |state| state.effects.chooser.is_some()).await?;
        }
        intercept(!self.shared.settings.headed);
        clicked.map(|()| self.shared.change(|state| state.effects.chooser.take()))
    }

    /// Drags the files over the element, and drops them if the page wants them. The browser would open any others.
    async fn drop_files(&self, target: &ElementRef, files: &[PathBuf]) -> PageResult<bool> {
        if files.is_empty() {
            return Ok(false);
        }
        let at = aim(target, AimResult::ToPoint).await?;
        // The typed command would leave out the empty list, which the browser requires.
        let data = json!({"items": [], "files": as_strings(files), "dragOperationsMask": COPY});
        let send = async |kind: &str| {
            let params = json!({"type": kind, "x": at.x, "y": at.y, "data": data});
            self.send_input(vec![RawCommand { method: "Input.dispatchDragEvent", params }]).await
        };
        send("dragEnter").await?;
        // Many pages lay their real drop zone over the element once a drag has entered.
        target.world.call::<()>("nextFrame", Value::Null).await?;
        send("dragOver").await?;
        target.world.call::<()>("watchFileDrag", Value::Null).await?;
        send("dragOver").await?;
        let is_wanted = target.world.call("acceptsFileDrop", Value::Null).await?;
        send(if is_wanted { "drop" } else { "dragCancel" }).await?;
        Ok(is_wanted)
    }
}

fn as_strings(files: &[PathBuf]) -> Vec<String> {
    files.iter().map(|file| file.display().to_string()).collect()
}

fn names(files: &[PathBuf]) -> String {
    let names: Vec<_> = files.iter().map(|file| file.file_name().unwrap_or_default().to_string_lossy()).collect();
    plain(&names.join(", "))
}
