//! Lets one agent at a time put a question to the user.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

#[derive(Clone, Default)]
pub struct QuestionTurn {
    lock: Arc<tokio::sync::Mutex<()>>,
    holder: Arc<Mutex<Option<u32>>>,
}

/// While it lives, what the user writes is the answer to its agent's question.
pub struct QuestionGuard {
    holder: Arc<Mutex<Option<u32>>>,
    _lock: OwnedMutexGuard<()>,
}

impl QuestionTurn {
    pub async fn take(self, agent: u32) -> QuestionGuard {
        let lock = self.lock.lock_owned().await;
        *self.holder.lock() = Some(agent);
        QuestionGuard { holder: self.holder, _lock: lock }
    }

    pub fn holder(&self) -> Option<u32> {
        *self.holder.lock()
    }
}

impl Drop for QuestionGuard {
    fn drop(&mut self) {
        *self.holder.lock() = None;
    }
}
