//! An HTTP server on a free loopback port, which stops when it is dropped.

use std::{net::TcpListener, sync::LazyLock};

use axum::{Router, serve::ListenerExt};
use tokio::{
    runtime::{Builder, Runtime},
    task::JoinHandle,
};

/// Servers have a runtime of their own, so that both blocking and async tests can start one.
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

pub struct Server {
    pub port: u16,
    task: JoinHandle<()>,
}

impl Server {
    pub fn start(router: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let task = RUNTIME.spawn(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await.unwrap();
        });
        Self { port, task }
    }

    /// Such as `http://127.0.0.1:4000`.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}
