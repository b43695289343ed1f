//! Checks the programs that we use, by running them, and the terminal, by asking it.

use std::{process::Stdio, time::Duration};

use tokio::{process::Command, time::timeout};

use super::{
    Diagnosis,
    Health::{self, Fail, Warn},
};
use crate::{
    config::{BrowserSettings, Graphics},
    gate::{Browser, BrowserError},
    platform::{Package, how_to_install},
    ui::tui,
};

const MIN_SIZE: (u16, u16) = (80, 24);
const OCR_TIMEOUT: Duration = Duration::from_secs(20);

pub async fn browser(settings: &BrowserSettings) -> Diagnosis {
    // A named profile may be in use, and a check must not touch its logins.
    let settings = BrowserSettings { profile: None, ..settings.clone() };
    let tried = async {
        let mut browser = Browser::start(&settings, None).await?;
        let (seen, identity) = (browser.observe().await, browser.identity().await);
        browser.close().await;
        seen.map(|_| identity)
    };
    let error = match tried.await {
        Ok(identity) => return Health::Ok.of("browser", format!("{identity} opened a page")),
        Err(error) => error,
    };
    Fail.of("browser", &error).fix(match error {
        BrowserError::NotFound => how_to_install(Package::Browser),
        BrowserError::NoDisplay => "Leave out --headed and browser.headed, or run this on a desktop.".into(),
        BrowserError::Attach(_) => "Start that browser, or leave its address out to launch one here.".into(),
        BrowserError::Profile { .. } => "Set TMPDIR to a folder that you can write in.".into(),
        _ => format!("Name a browser that works with --browser, or get one. {}", how_to_install(Package::Browser)),
    })
}

pub async fn ocr(wanted: bool) -> Diagnosis {
    if !wanted {
        return Health::Ok.of("OCR", "Turned off in the settings");
    }
    let mut command = Command::new("tesseract");
    let listed =
        timeout(OCR_TIMEOUT, command.arg("--list-langs").stdin(Stdio::null()).kill_on_drop(true).output()).await;
    let cause = match listed {
        Ok(Ok(output)) if String::from_utf8_lossy(&output.stdout).lines().any(|line| line.trim() == "eng") => {
            return Health::Ok.of("OCR", "tesseract reads the text in canvases and pictures");
        }
        Ok(Ok(_)) => "lists no English data",
        Ok(Err(_)) => "was not found",
        Err(_) => "did not answer",
    };
    Warn.of("OCR", format!("tesseract {cause}, so text in canvases and pictures is not read."))
        .fix(how_to_install(Package::Tesseract))
}

pub async fn terminal(setting: Graphics) -> Diagnosis {
    let Some(tui::TerminalSupport { size: (columns, rows), graphics, in_tmux }) = tui::abilities(setting).await else {
        return Warn
            .of("terminal", "This is no terminal, so its size and graphics are not known. `run` needs none.")
            .fix("Run `webagent-tui doctor` in the terminal that you will use, with no pipe.");
    };
    let pictures = match graphics {
        Graphics::Kitty => "kitty graphics",
        Graphics::Iterm2 => "iTerm2 graphics",
        Graphics::Sixel => "sixel graphics",
        Graphics::Blocks | Graphics::Auto => "screenshots in coarse half blocks",
        Graphics::Off => "no screenshots",
    };
    let text = format!("{columns}x{rows}, with {pictures}");
    let fix = match (graphics, setting) {
        _ if columns < MIN_SIZE.0 || rows < MIN_SIZE.1 => {
            format!("Make it at least {}x{}, or the panes fold into tabs.", MIN_SIZE.0, MIN_SIZE.1)
        }
        (Graphics::Blocks, Graphics::Auto) if in_tmux => {
            "For sharp ones in tmux, turn on allow-passthrough, and set WEBAGENT_GRAPHICS to kitty, iterm2 or sixel \
             if the terminal around it has that."
                .into()
        }
        (Graphics::Blocks, Graphics::Auto) => {
            "For sharp ones, use a terminal with kitty, iTerm2 or sixel graphics. If this is one, name its kind in \
             WEBAGENT_GRAPHICS."
                .into()
        }
        (Graphics::Off, Graphics::Auto) => "Unset NO_COLOR, and check TERM.".into(),
        _ => return Health::Ok.of("terminal", text),
    };
    Warn.of("terminal", text).fix(fix)
}
