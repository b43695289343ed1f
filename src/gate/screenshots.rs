//! The journal's screenshots, taken in the background once the browser is at rest. One that a
//! later action overtakes is never taken.

use std::time::Duration;

use tokio::sync::watch;

use crate::{
    gate::browser::Camera,
    protocol::{EventKind, ObservationId},
    store::journal::Recorder,
};

pub struct Screenshots(watch::Sender<Scene>);

#[derive(Clone, Default)]
struct Scene {
    /// Counts the page's changes, so that each is pictured at most once.
    version: u64,
    at_rest: Option<(ObservationId, Camera)>,
}

impl Screenshots {
    /// With no `patience`, it takes no pictures.
    pub fn new(recorder: Recorder, patience: Option<Duration>) -> Self {
        let (scenes, watched) = watch::channel(Scene::default());
        if let Some(patience) = patience {
            tokio::spawn(keep(watched, recorder, patience));
        }
        Self(scenes)
    }

    pub fn busy(&self) {
        self.0.send_modify(|scene| scene.at_rest = None);
    }

    pub fn page_changed(&self) {
        self.0.send_modify(|scene| *scene = Scene { version: scene.version + 1, at_rest: None });
    }

    pub fn at_rest(&self, observation: ObservationId, camera: Camera) {
        self.0.send_modify(|scene| scene.at_rest = Some((observation, camera)));
    }
}

async fn keep(mut scenes: watch::Receiver<Scene>, recorder: Recorder, patience: Duration) {
    let mut pictured = 0;
    loop {
        let Scene { version, at_rest } = scenes.borrow_and_update().clone();
        let picture = async {
            if let Some((observation, camera)) = at_rest.filter(|_| version != pictured) {
                tokio::time::sleep(patience).await;
                if let Some(image) = camera.screenshot().await {
                    recorder.emit(EventKind::ScreenshotTaken { observation, image: recorder.blob(&image) });
                }
                pictured = version;
            }
            std::future::pending().await
        };
        let changed = tokio::select! {
            biased;
            changed = scenes.changed() => changed,
            never = picture => never,
        };
        if changed.is_err() {
            return;
        }
    }
}
