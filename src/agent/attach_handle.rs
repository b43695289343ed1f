//! What somebody who joins a run late needs of it, beyond the way to send it commands.

use tokio::sync::{oneshot, watch};

use crate::{gate::Watcher, protocol::Jpeg, store::journal::Recorder};

#[derive(Clone)]
pub struct AttachHandle {
    pub recorder: Recorder,
    /// The page is filmed from a `Command::Follow` on, for as long as this has a receiver.
    pub frames: watch::Sender<Option<Jpeg>>,
}

impl AttachHandle {
    pub(super) fn of(recorder: &Recorder) -> Self {
        Self { recorder: recorder.clone(), frames: watch::Sender::default() }
    }

    /// Hands it to `front`, and gives the watcher that feeds it.
    pub(super) fn offer(self, front: oneshot::Sender<Self>) -> Watcher {
        let watcher = Watcher::Preview(self.frames.clone());
        drop(front.send(self));
        watcher
    }
}
