//! What the user's own checks may ask of a page. They are no proposals, since no model can make one.

use super::Gate;
use crate::{
    gate::browser::Evaluated,
    protocol::{EventKind, Jpeg},
};

impl Gate {
    pub async fn shows(&mut self, text: &str) -> Result<bool, String> {
        self.session.browser(&self.recorder).await.map_err(|error| error.to_string())?.shows(text).await
    }

    pub async fn evaluate(&mut self, expression: &str) -> Result<Evaluated, String> {
        self.expire();
        self.session.browser(&self.recorder).await.map_err(|error| error.to_string())?.evaluate(expression).await
    }

    /// Pictures the last page for the journal now, since the run may end before the background screenshot is taken.
    pub async fn picture(&mut self) -> Option<Jpeg> {
        let observation = self.last_view()?.id;
        self.screenshots.busy();
        let image = self.screenshot().await.ok()??;
        self.recorder.emit(EventKind::ScreenshotTaken { observation, image: self.recorder.blob(&image) });
        Some(image)
    }
}
