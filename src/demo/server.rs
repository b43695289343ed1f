//! An HTTP server on this machine's loopback address.

use std::{io, net::Ipv4Addr};

use tokio::{net::TcpListener, sync::oneshot};

/// Dropping it stops the server.
pub struct LoopbackServer {
    url: String,
    _stop: oneshot::Sender<()>,
}

impl LoopbackServer {
    /// Port 0 takes any that is free. Call it inside a tokio runtime.
    pub fn start(port: u16, router: axum::Router) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}/", listener.local_addr()?);
        let (stop, stopped) = oneshot::channel();
        let server = axum::serve(TcpListener::from_std(listener)?, router);
        tokio::spawn(server.with_graceful_shutdown(async { _ = stopped.await }).into_future());
        Ok(Self { url, _stop: stop })
    }

    /// With its final slash.
    pub fn url(&self) -> &str {
        &self.url
    }
}
