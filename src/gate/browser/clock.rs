//! A clock for time limits that stops while a held request waits for the user.

use std::{pin::pin, time::Duration};

use tokio::{sync::watch, time::Instant};

#[derive(Clone, Default)]
pub struct PausableClock(watch::Sender<Pauses>);

#[derive(Default)]
struct Pauses {
    active: usize,
    ended: u64,
}

impl PausableClock {
    /// Stops the clock from now until `decision` is made, or is dropped.
    pub fn pause_during<F: Future>(&self, decision: F) -> impl Future<Output = F::Output> + use<F> {
        struct PauseGuard(watch::Sender<Pauses>);
        impl Drop for PauseGuard {
            fn drop(&mut self) {
                self.0.send_modify(|pauses| {
                    pauses.active -= 1;
                    pauses.ended += 1;
                });
            }
        }
        self.0.send_modify(|pauses| pauses.active += 1);
        let guard = PauseGuard(self.0.clone());
        async move {
            let _guard = guard;
            decision.await
        }
    }

    /// Awaits `work` for at most `limit`, not counting pauses.
    pub async fn timeout<T>(&self, mut limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        let mut pauses = self.0.subscribe();
        loop {
            let since = Instant::now();
            tokio::select! {
                biased;
                done = &mut work => return Some(done),
                _ = pauses.wait_for(|pauses| pauses.active > 0) => limit = limit.saturating_sub(since.elapsed()),
                () = tokio::time::sleep(limit) => return None,
            }
            tokio::select! {
                biased;
                done = &mut work => return Some(done),
                _ = pauses.wait_for(|pauses| pauses.active == 0) => {}
            }
        }
    }

    /// Waits until the clock runs, and returns how many pauses have ended so far.
    pub async fn resumed(&self) -> u64 {
        self.0.subscribe().wait_for(|pauses| pauses.active == 0).await.map_or(0, |pauses| pauses.ended)
    }

    pub fn pauses_ended(&self) -> u64 {
        self.0.borrow().ended
    }
}
