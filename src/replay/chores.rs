//! Saved chores: recipes that the user has kept under a name, one file each.

use std::{
    fmt, fs, io,
    ops::Range,
    path::{Path, PathBuf},
    str::FromStr,
};

use url::Position;

use super::{Recipe, RecipeStep};
use crate::{
    config::{ConfigError, Folders, TomlFile},
    platform::{self, Durability},
    protocol::{ToolName, parse_address, plain, shorten},
};

const MAX_NAME: usize = 40;
const MAX_DESCRIPTION: usize = 200;

/// In lower case, and fit to be a file's name and part of a tool's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChoreName(String);

#[derive(Clone, Debug, Default)]
pub struct SavedChores {
    folder: PathBuf,
}

/// A chore as it would be saved. The user sees `text` before it is.
pub struct ChoreDraft {
    pub name: ChoreName,
    pub text: String,
    pub site: String,
    /// A chore of that name exists.
    pub replaces: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ChoreError {
    #[error(
        "\"{0}\" cannot name a chore. Use up to {MAX_NAME} letters from a to z, digits, - and _, and begin with a letter."
    )]
    BadName(String),
    #[error("There is no chore `{name}`. {}", if known.is_empty() { "None is saved.".into() } else { format!("The chores are: {known}.") })]
    Unknown { name: ChoreName, known: String },
    #[error("A description may have {MAX_DESCRIPTION} characters, since a model is sent it at each step.")]
    LongDescription,
    #[error("A chore needs a web address to start from, and this one has none.")]
    NoSite,
    #[error("It cannot be saved, since it could not be read again: {0}")]
    Unreadable(ConfigError),
    #[error(transparent)]
    File(#[from] ConfigError),
    #[error("Could not change {}: {cause}.", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl FromStr for ChoreName {
    type Err = ChoreError;

    fn from_str(text: &str) -> Result<Self, ChoreError> {
        let name = text.trim().to_ascii_lowercase();
        let is_valid = name.len() <= MAX_NAME
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if is_valid { Ok(Self(name)) } else { Err(ChoreError::BadName(plain(&shorten(text, 60)))) }
    }
}

impl fmt::Display for ChoreName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl SavedChores {
    pub fn new(folders: &Folders) -> Self {
        Self { folder: folders.config.join("chores") }
    }

    /// In order. A file that is not named like a chore is none.
    pub fn names(&self) -> Vec<ChoreName> {
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let name_of = |path: &Path| path.file_stem()?.to_str()?.parse().ok().filter(|name| self.path(name) == path);
        let mut names: Vec<_> = paths.filter(|path| path.is_file()).filter_map(|path| name_of(&path)).collect();
        names.sort();
        names
    }

    pub fn path(&self, name: &ChoreName) -> PathBuf {
        self.folder.join(format!("{name}.toml"))
    }

    /// The path of a chore that exists.
    pub fn find(&self, name: &ChoreName) -> Result<PathBuf, ChoreError> {
        Some(self.path(name)).filter(|path| path.is_file()).ok_or_else(|| {
            let known: Vec<_> = self.names().iter().map(ChoreName::to_string).collect();
            ChoreError::Unknown { name: name.clone(), known: shorten(&known.join(", "), 400).into() }
        })
    }

    pub fn read(&self, name: &ChoreName) -> Result<Recipe, ChoreError> {
        Ok(Recipe::parse(&TomlFile::read(&self.find(name)?)?)?)
    }

    /// With no `description`, the recipe's own stands, or else its task.
    pub fn draft(
        &self,
        name: ChoreName,
        mut recipe: Recipe,
        description: Option<&str>,
    ) -> Result<ChoreDraft, ChoreError> {
        recipe.description = match description.map(plain).filter(|text| !text.is_empty()) {
            Some(text) if text.chars().count() > MAX_DESCRIPTION => return Err(ChoreError::LongDescription),
            Some(text) => Some(text),
            None => Some(recipe.summary()),
        };
        let (site, text) = (recipe.site().ok_or(ChoreError::NoSite)?, recipe.to_toml());
        Recipe::parse(&TomlFile::new("the recipe", &text)).map_err(ChoreError::Unreadable)?;
        Ok(ChoreDraft { replaces: self.path(&name).exists(), name, text, site })
    }

    pub fn save(&self, draft: &ChoreDraft) -> Result<PathBuf, ChoreError> {
        let path = self.path(&draft.name);
        match platform::save_private(&path, draft.text.as_bytes(), Durability::Synced) {
            Ok(()) => Ok(path),
            Err(cause) => Err(ChoreError::Io { path, cause }),
        }
    }

    pub fn remove(&self, name: &ChoreName) -> Result<(), ChoreError> {
        let path = self.find(name)?;
        fs::remove_file(&path).map_err(|cause| ChoreError::Io { path, cause })
    }
}

impl Recipe {
    /// One line: its description, or else its task.
    pub fn summary(&self) -> String {
        shorten(&plain(self.description.as_deref().unwrap_or(&self.task)), MAX_DESCRIPTION).into()
    }

    /// That of its start page, or else of the first address that it opens.
    pub fn site(&self) -> Option<String> {
        let opened = self.steps.iter().filter_map(|step| step.args.get("url")?.as_str());
        self.url.as_deref().into_iter().chain(opened).find_map(site_of)
    }

    /// The steps that sign in: a password, the field and the link before it, and the step that sends it.
    pub fn sign_in_steps(&self) -> Option<Range<usize>> {
        let has = |at: usize, fits: fn(&RecipeStep) -> bool| self.steps.get(at).is_some_and(fits);
        let password = self.steps.iter().position(|step| step.tool == ToolName::Type && role(step) == "password")?;
        let mut start = password - usize::from(password > 0 && has(password - 1, |step| step.tool == ToolName::Type));
        start -= usize::from(start > 0 && has(start - 1, opens_sign_in));
        let mut end = password + 1;
        if !has(password, |step| step.args.get("submit") == Some(&true.into())) {
            end += usize::from(has(end, |step| step.checked.is_some()));
            end += usize::from(has(end, |step| matches!(step.tool, ToolName::Click | ToolName::Press)));
        }
        Some(start..end)
    }
}

fn role(step: &RecipeStep) -> &str {
    step.target.as_ref().and_then(|target| target.role.as_deref()).unwrap_or_default()
}

fn opens_sign_in(step: &RecipeStep) -> bool {
    let label = step.target.as_ref().map(|target| target.label.to_lowercase().replace([' ', '-'], ""));
    step.tool == ToolName::Click && label.is_some_and(|label| ["login", "signin"].contains(&label.as_str()))
}

/// A web address's host, without `www.` and with any unusual port.
pub fn site_of(address: &str) -> Option<String> {
    let url = parse_address(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    Some(url[Position::BeforeHost..Position::AfterPort].trim_start_matches("www.").into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replay::tests::parse;

    fn chores() -> (tempfile::TempDir, SavedChores, Recipe) {
        let home = tempfile::tempdir().unwrap();
        let chores = SavedChores { folder: home.path().join("chores") };
        (home, chores, parse(include_str!("../../tests/recipes/version-1.toml")).unwrap())
    }

    fn name(text: &str) -> ChoreName {
        text.parse().unwrap()
    }

    #[test]
    fn a_name_that_is_no_plain_word_is_refused() {
        for bad in ["", "../rules", "a/b", "a.toml", "-f", "7up", "two words", "prüfen", &"a".repeat(41)] {
            assert!(matches!(bad.parse::<ChoreName>(), Err(ChoreError::BadName(_))), "{bad}");
        }
    }

    #[test]
    fn a_draft_is_kept_only_once_it_is_saved() {
        let (_home, chores, recipe) = chores();
        let draft = chores.draft(name("Buy"), recipe, Some("Buy\na kettle")).unwrap();
        assert_eq!(chores.read(&name("buy")).unwrap_err().to_string(), "There is no chore `buy`. None is saved.");
        chores.save(&draft).unwrap();
        assert_eq!(chores.read(&name("BUY")).unwrap().summary(), "Buy a kettle");
    }

    #[test]
    fn other_files_in_the_folder_are_no_chores() {
        let (_home, chores, recipe) = chores();
        chores.save(&chores.draft(name("buy"), recipe, None).unwrap()).unwrap();
        for other in ["buy.toml~", ".buy.toml", "buy copy.toml", "notes.txt"] {
            fs::write(chores.folder.join(other), "x").unwrap();
        }
        assert_eq!(chores.names(), [name("buy")]);
    }

    #[test]
    fn a_recipe_with_no_web_address_is_no_chore() {
        let (_home, chores, recipe) = chores();
        let recipe = Recipe { url: Some("file:///a.html".into()), steps: recipe.steps[1..].to_vec(), ..recipe };
        assert!(matches!(chores.draft(name("buy"), recipe, None), Err(ChoreError::NoSite)));
    }

    #[test]
    fn a_sign_in_runs_from_its_link_to_its_button() {
        let steps = [("click", "link", "Cart"), ("click", "link", "Log In"), ("type", "text", "User")]
            .into_iter()
            .chain([("type", "password", "Password"), ("click", "button", "Go"), ("click", "link", "Edit")]);
        let table = |(tool, role, label)| {
            let text = if tool == "type" { "text = 'a'" } else { "" };
            format!("[[step]]\ndo = '{tool}'\nrole = '{role}'\nlabel = '{label}'\n{text}\n")
        };
        assert_eq!(parse(&steps.map(table).collect::<String>()).unwrap().sign_in_steps(), Some(1..5));
    }
}
