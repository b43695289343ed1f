//! The user's files in a recipe. Each is a parameter, for which a replay takes the file that it is given.

use std::path::{Path, PathBuf};

use super::{Recipe, RecipeError};

/// Names the parameters of the `files` that a run was given.
pub(super) fn as_parameters(files: impl IntoIterator<Item = String>) -> Vec<(String, String)> {
    let mut named = Vec::<(String, String)>::new();
    for file in files {
        if named.iter().all(|(_, known)| *known != file) {
            let name = if named.is_empty() { "file".into() } else { format!("file_{}", named.len() + 1) };
            named.push((name, file));
        }
    }
    named
}

impl Recipe {
    /// The value of each of its files' parameters. One that `values` does not set gets the file among `given` that has
    /// its old name, or else the only one with its extension, or else the only one that is left.
    pub(super) fn choose_files(
        &self,
        values: &[(String, String)],
        given: &[PathBuf],
    ) -> Result<Vec<(String, String)>, RecipeError> {
        let (set, mut open): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|(name, _)| values.iter().any(|(set, _)| set.eq_ignore_ascii_case(name)));
        let is_taken = |path: &&PathBuf| values.iter().any(|(_, value)| !set.is_empty() && path.ends_with(value));
        let mut left: Vec<_> = given.iter().filter(|path| !is_taken(path)).collect();
        let mut chosen: Vec<_> = set.into_iter().cloned().collect();
        let likenesses: [fn(&Path) -> Option<String>; 3] = [
            |path| Some(path.file_name()?.to_str()?.into()),
            |path| Some(path.extension()?.to_str()?.to_lowercase()),
            |_| None,
        ];
        for likeness in likenesses {
            for (name, old) in open.clone() {
                let is_like = |path: &Path| likeness(path) == likeness(old.as_ref());
                let rivals = open.iter().filter(|(_, other)| is_like(other.as_ref())).count();
                let fitting: Vec<_> = left.iter().copied().filter(|path| is_like(path)).collect();
                if let ([file], 1) = (&fitting[..], rivals) {
                    chosen.push((name.clone(), shortest_name(file, given)));
                    left.retain(|other| other != file);
                    open.retain(|(other, _)| other != name);
                }
            }
        }
        match open.first() {
            None => Ok(chosen),
            Some((_, old)) if left.is_empty() => Err(RecipeError::NoFile { old: old.clone() }),
            Some((name, old)) => Err(RecipeError::WhichFile { name: name.clone(), old: old.clone() }),
        }
    }
}

/// Its name, or its path if another of `all` has that name.
fn shortest_name(file: &Path, all: &[PathBuf]) -> String {
    let is_unique = all.iter().filter(|other| other.file_name() == file.file_name()).count() == 1;
    file.file_name().filter(|_| is_unique).unwrap_or(file.as_os_str()).to_string_lossy().into()
}
