//! The browser's life: launched in the background, moved to a window, lost, launched again, closed.

use std::time::Duration;

use tokio::task::JoinHandle;

use super::{
    driver::Driver,
    launcher::{Launched, Launcher},
};
use crate::{
    gate::{BrowserError, address_changes},
    protocol::{Level, Phase},
    store::journal::Recorder,
};

/// How long the end of a run waits for a launch that would leave something behind if cut off.
const LAUNCH_GRACE: Duration = Duration::from_secs(2);

pub struct Lifecycle {
    pub launcher: Launcher,
    /// What the user has been told, and the model has yet to be.
    pub notices: Vec<String>,
    state: State,
    recorder: Recorder,
}

enum State {
    Launching(JoinHandle<Result<Launched, BrowserError>>),
    Up(Box<dyn Driver>),
    /// It never started.
    Failed,
    /// It died, and its tabs with it.
    Lost,
}

impl Lifecycle {
    pub fn start(launcher: Launcher, recorder: Recorder) -> Self {
        let state = State::Launching(tokio::spawn(launcher.clone().launch()));
        Self { launcher, notices: Vec::new(), state, recorder }
    }

    /// Waits for the browser, launching one if there is none. Cancelling leaves the launch running.
    pub async fn driver(&mut self) -> Result<&mut dyn Driver, BrowserError> {
        if matches!(self.state, State::Lost) {
            let notice = "The browser had closed, so a new one is started. The earlier tabs are gone.";
            self.notify(Level::Warning, notice.into());
            self.launcher.start_page.take_if(|address| address_changes(address));
        }
        if self.is_down() {
            self.state = State::Launching(tokio::spawn(self.launcher.clone().launch()));
        }
        if let State::Launching(launch) = &mut self.state {
            self.recorder.phase(Phase::Launching);
            let launched = launch.await.unwrap_or(Err(BrowserError::Gone));
            self.state = State::Failed;
            let Launched { driver, headed, notice } =
                launched.inspect_err(|error| tracing::warn!(%error, "the browser did not start"))?;
            self.launcher.settings.headed = headed;
            self.state = State::Up(driver);
            if let Some((level, text)) = notice {
                self.notify(level, text);
            }
        }
        self.running().ok_or(BrowserError::Gone)
    }

    /// The browser, if it is up.
    pub fn running(&mut self) -> Option<&mut dyn Driver> {
        if let State::Up(driver) = &mut self.state { Some(&mut **driver) } else { None }
    }

    /// Cancelling leaves either the old browser in place or the move running.
    pub async fn open_window(&mut self) -> Result<(), BrowserError> {
        self.driver().await?;
        let settings = self.launcher.settings.clone();
        if settings.has_window() {
            return Ok(());
        }
        self.recorder.phase(Phase::Launching);
        self.driver().await?.try_window(&settings).await?;
        if let State::Up(driver) = std::mem::replace(&mut self.state, State::Lost) {
            self.state = State::Launching(tokio::spawn(self.launcher.clone().move_to_window(driver)));
        }
        self.driver().await.map(drop)
    }

    pub fn is_up(&self) -> bool {
        matches!(self.state, State::Up(_))
    }

    pub fn is_down(&self) -> bool {
        matches!(self.state, State::Failed | State::Lost)
    }

    pub fn mark_lost(&mut self) {
        tracing::warn!("the browser was lost");
        self.state = State::Lost;
    }

    pub async fn close(self) {
        match self.state {
            State::Up(driver) => driver.close().await,
            State::Launching(mut launch) => {
                self.launcher.closing.cancel();
                let settings = &self.launcher.settings;
                let grace =
                    if settings.cdp.is_some() || settings.profile.is_some() { LAUNCH_GRACE } else { Duration::ZERO };
                let launched = match tokio::time::timeout(grace, &mut launch).await {
                    Ok(launched) => launched,
                    Err(_) => {
                        launch.abort();
                        launch.await
                    }
                };
                if let Ok(Ok(launched)) = launched {
                    launched.driver.close().await;
                }
            }
            State::Failed | State::Lost => {}
        }
    }

    fn notify(&mut self, level: Level, text: String) {
        self.recorder.notice(level, &text);
        self.notices.push(text);
    }
}
