//! Counts the requests that wait for a person, since no time limit may run while one does.

use std::{pin::pin, time::Duration};

use tokio::{sync::watch, time::Instant};

#[derive(Clone, Default)]
pub struct Holds(watch::Sender<Count>);

#[derive(Default)]
struct Count {
    now: usize,
    ended: u64,
}

impl Holds {
    /// Stops the clock from now until `decision` is made, or is dropped.
    pub fn during<F: Future>(&self, decision: F) -> impl Future<Output = F::Output> + use<F> {
        struct Held(watch::Sender<Count>);
        impl Drop for Held {
            fn drop(&mut self) {
                self.0.send_modify(|count| (count.now, count.ended) = (count.now - 1, count.ended + 1));
            }
        }
        self.0.send_modify(|count| count.now += 1);
        let held = Held(self.0.clone());
        async move {
            let _held = held;
            decision.await
        }
    }

    /// Awaits `work` for at most `limit`, not counting the time in which something is held.
    pub async fn timeout<T>(&self, mut limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let (mut work, mut count) = (pin!(work), self.0.subscribe());
        loop {
            let since = Instant::now();
            tokio::select! {
                biased;
                done = &mut work => return Some(done),
                _ = count.wait_for(|count| count.now > 0) => limit = limit.saturating_sub(since.elapsed()),
                () = tokio::time::sleep(limit) => return None,
            }
            tokio::select! {
                biased;
                done = &mut work => return Some(done),
                _ = count.wait_for(|count| count.now == 0) => {}
            }
        }
    }

    /// Waits until nothing is held, and says how many holds have ended so far.
    pub async fn released(&self) -> u64 {
        self.0.subscribe().wait_for(|count| count.now == 0).await.map_or(0, |count| count.ended)
    }

    pub fn ended(&self) -> u64 {
        self.0.borrow().ended
    }
}
