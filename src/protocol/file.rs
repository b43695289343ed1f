//! A file that a run can read or upload.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunFile {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub origin: FileOrigin,
    /// Of a written file's content. The run replaces the file only while that is unchanged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileOrigin {
    Given,
    Downloaded,
    Written,
}

impl RunFile {
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// It takes the place of an entry for the same path.
    pub fn add_to(self, list: &mut Vec<Self>) {
        list.retain(|known| known.path != self.path);
        list.push(self);
    }
}

impl FileOrigin {
    pub fn word(self) -> &'static str {
        match self {
            Self::Given => "given",
            Self::Downloaded => "downloaded",
            Self::Written => "written",
        }
    }
}

/// Serde refuses a path that is not UTF-8, and an event must always be writable.
fn lossy<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
