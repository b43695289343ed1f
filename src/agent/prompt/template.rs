//! The template of an agent's instructions. The text is in `assets/prompts`, and a file of the same name in the user's
//! `prompts` folder takes its place.

use std::{
    fs,
    path::{Path, PathBuf},
};

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use crate::{config, protocol::PromptFill};

/// Each file's name with its built-in text. The first holds the second where it says `{{page}}`.
pub const FILES: [(&str, &str); 3] = [
    ("executor.md", include_str!("../../../assets/prompts/executor.md")),
    // How to read a page, for our own model and for an MCP caller's.
    ("page.md", include_str!("../../../assets/prompts/page.md")),
    ("planner.md", include_str!("../../../assets/prompts/planner.md")),
];

const DATE: &str = "{{date}}";
const PAGE: &str = "{{page}}";

/// The instructions of any run: all but the date and the run's own files and secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    text: String,
    /// The part of `text` that says how to read a page.
    pub guide: String,
    pub source: &'static str,
}

impl Template {
    pub fn built_in() -> Self {
        Self::new(FILES[0].1, FILES[1].1, "built-in")
    }

    /// The built-in prompt, with whichever files `folder` has in place of its own.
    pub fn load(folder: &Path) -> Result<Self, String> {
        Self::with(&folder.join(FILES[0].0), folder)
    }

    /// Like `load`, with `file` as the instructions.
    pub fn with(file: &Path, folder: &Path) -> Result<Self, String> {
        let (executor, guide) = (read(file)?, read(&folder.join(FILES[1].0))?);
        let source = if executor.is_some() || guide.is_some() { "file" } else { "built-in" };
        Ok(Self::new(executor.as_deref().unwrap_or(FILES[0].1), guide.as_deref().unwrap_or(FILES[1].1), source))
    }

    pub(super) fn new(executor: &str, guide: &str, source: &'static str) -> Self {
        let guide = normalise_placeholders(guide);
        Self { text: normalise_placeholders(executor).replace(PAGE, &guide), guide, source }
    }

    /// The template that `instructions` would come from, if a run with this `fill` had made them.
    pub fn inferred_from(&self, instructions: &str, fill: &PromptFill) -> Self {
        let mut text = instructions.to_owned();
        for (filled, blank) in [(&fill.extras, ""), (&fill.date, DATE)] {
            if !filled.is_empty() {
                text = text.replace(filled, blank);
            }
        }
        Self { text: text.trim().into(), guide: self.guide.clone(), source: "edited" }
    }

    pub fn render(&self, fill: &PromptFill) -> String {
        self.text.replace(DATE, &fill.date) + &fill.extras
    }

    pub fn version(&self) -> String {
        HEXLOWER.encode(&Sha256::digest(&self.text)[..4])
    }

    /// Makes it the user's prompt, and says where. A file that was there is kept beside it.
    pub fn save(&self, folder: &Path) -> Result<PathBuf, String> {
        let path = folder.join(FILES[0].0);
        let text = self.text.replacen(&self.guide, PAGE, 1) + "\n";
        let written = fs::create_dir_all(folder).and_then(|()| {
            if let Ok(Some(old)) = read(&path) {
                let version = Self::new(&old, &self.guide, "file").version();
                fs::copy(&path, folder.join(format!("executor.{version}.md")))?;
            }
            fs::write(&path, text)
        });
        written.map(|()| path.clone()).map_err(|error| format!("Could not write {}: {error}.", path.display()))
    }
}

pub(super) fn read(path: &Path) -> Result<Option<String>, String> {
    if !path.is_file() {
        return Ok(None);
    }
    let text = config::read_text(path).map_err(|error| error.to_string())?;
    if text.trim().is_empty() { Err(format!("The prompt in {} is empty.", path.display())) } else { Ok(Some(text)) }
}

/// Spells `{{ Date }}` as `{{date}}`. Other braces stay, and so does `{{DATE}}`, which may name a secret.
fn normalise_placeholders(text: &str) -> String {
    let mut pieces = text.trim().split("{{");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| match piece.split_once("}}") {
        Some((name, rest))
            if name != name.to_uppercase() && ["date", "page"].contains(&&*name.trim().to_lowercase()) =>
        {
            format!("{done}{{{{{}}}}}{rest}", name.trim().to_lowercase())
        }
        _ => format!("{done}{{{{{piece}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{agent::prompt::given_files, protocol::escape_tags};

    fn fill() -> PromptFill {
        PromptFill { date: "Friday 2026-12-25".into(), extras: given_files(&["/home/me/cv.pdf".into()]) }
    }

    #[test]
    fn instructions_are_filled_in() {
        let text = Template::built_in().render(&fill());
        assert!(text.ends_with("You may read or upload the file /home/me/cv.pdf") && !text.contains("{{"), "{text}");
        assert!(!Template::built_in().render(&PromptFill::default()).contains("upload"));
    }

    #[test]
    fn instructions_hold_nothing_that_looks_like_a_tag() {
        let text = Template::built_in().render(&fill());
        assert_eq!(escape_tags(&text), text);
    }

    #[test]
    fn edited_instructions_are_saved_as_a_template_for_any_day() {
        let folder = tempfile::tempdir().unwrap();
        let mut before = Template::built_in();
        for rule in ["Prefer steel.", "Prefer glass."] {
            let edited = format!("{}\n{rule}", before.render(&fill()));
            let behind = before.inferred_from(&edited, &fill());
            let saved = fs::read_to_string(behind.save(folder.path()).unwrap()).unwrap();
            assert!(saved.contains(DATE) && saved.contains(PAGE) && !saved.contains("cv.pdf"), "{saved}");
            let loaded = Template::load(folder.path()).unwrap();
            assert_eq!((loaded.version(), loaded.source), (behind.version(), "file"));
            assert_ne!(loaded.version(), before.version());
            let kept = folder.path().join(format!("executor.{}.md", before.version()));
            assert_eq!(kept.exists(), before.source == "file");
            before = loaded;
        }
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("page.md"), "Guide.").unwrap();
        let load = |text: &str| {
            fs::write(folder.path().join("executor.md"), text).unwrap();
            Template::load(folder.path())
        };
        let clean = load("On {{date}}:\n{{page}} {{DATE}} {{x").unwrap();
        assert_eq!(
            clean.render(&PromptFill { extras: "".into(), ..fill() }),
            "On Friday 2026-12-25:\nGuide. {{DATE}} {{x"
        );
        assert_eq!(load("\u{feff}\r\nOn {{ Date }}:\r\n{{page }} {{DATE}} {{x\r\n\r\n"), Ok(clean));
        assert!(load(" \n").unwrap_err().contains("executor.md is empty"));
    }
}
