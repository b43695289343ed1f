//! Checks the files that the user writes, and the folders that we do.

use std::{collections::BTreeMap, env, io, path::Path};

use super::{
    Diagnosis,
    Health::{self, Fail, Warn},
};
use crate::{
    agent::prompt::Template,
    config::{self, ConfigError, Flags, Folders, Settings},
    gate::Sites,
    ui::tui::Keymap,
};

pub fn examine(loaded: &Result<Settings, ConfigError>) -> Vec<Diagnosis> {
    let folders = match config::folders() {
        Ok(folders) => folders,
        Err(error) => return vec![Fail.of("folders", error)],
    };
    let mut findings = match loaded {
        Ok(settings) => examine_loaded(settings),
        Err(error) => vec![Fail.of("settings", error).fix("Correct that, or remove it to use the default.")],
    };
    findings.extend(keymap(&folders));
    if let Err(problem) = Template::load(&folders.prompts()) {
        findings.push(Warn.of("prompts", problem).fix("Correct that file, or delete it to use the built-in prompt."));
    }
    findings.push(match try_writing(&folders.data) {
        Ok(()) => Health::Ok.of("folders", format!("Runs are kept in {}", folders.data.display())),
        Err(error) => Fail
            .of("folders", format!("Runs cannot be kept in {}: {error}.", folders.data.display()))
            .fix("Make it a folder that you can write in, or set WEBAGENT_HOME to one."),
    });
    if let Ok(Settings { browser, .. }) = loaded
        && !browser.downloads.starts_with(&folders.data)
        && let Err(error) = try_writing(&browser.downloads)
    {
        let text = format!("Downloads cannot be kept in {}: {error}.", browser.downloads.display());
        findings.push(Warn.of("folders", text).fix("Name another folder with --downloads."));
    }
    findings
}

/// The defaults, with nothing of the user's but their choice of browser.
pub fn defaults(flags: &Flags, scratch: &Path) -> Option<Settings> {
    let flags = Flags { browser: flags.browser.clone(), browser_arg: flags.browser_arg.clone(), ..Flags::default() };
    let kept = ["HOME", "WEBAGENT_BROWSER"].into_iter().filter_map(|name| Some((name.into(), env::var(name).ok()?)));
    let mut variables: BTreeMap<String, String> = kept.collect();
    variables.insert("WEBAGENT_HOME".into(), scratch.to_str()?.into());
    config::load_with(&flags, Some(variables)).ok()
}

fn examine_loaded(settings: &Settings) -> Vec<Diagnosis> {
    let file = settings.folders.config.join("config.toml");
    let first = match Sites::new(&settings.sites) {
        Err(problem) => Fail.of("settings", problem).fix("Correct that site's pattern."),
        Ok(_) if file.is_file() => Health::Ok.of("settings", format!("Read from {}", file.display())),
        Ok(_) => Health::Ok.of("settings", format!("None are needed. They would go in {}", file.display())),
    };
    [first].into_iter().chain(settings.warnings.iter().map(|warning| Warn.of("settings", warning))).collect()
}

fn keymap(folders: &Folders) -> Option<Diagnosis> {
    let file = Keymap::file(folders);
    file.is_file().then(|| match Keymap::read(&file) {
        Ok(keymap) => Health::Ok.of("keymap", format!("{} changed by {}", keymap.changed(), file.display())),
        Err(problem) => Fail.of("keymap", problem).fix("Correct that line, or remove it to use the usual key."),
    })
}

/// A folder that is yet to be made is judged by the nearest one above it, so that nothing is left behind.
fn try_writing(folder: &Path) -> io::Result<()> {
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    io::Write::write_all(&mut tempfile::tempfile_in(existing)?, b"A full disk refuses this.")
}
