//! The public listener: accepts connections within the limit on open files, and serves HTTP on each.

mod tls;

use std::convert::Infallible;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use plenum_api::ErrorCode;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use tls::Certificates;

use crate::calls::Gateway;
use crate::http;
use crate::limits::{Connection, Connections};
use crate::transport::Transport;

const MOST_HEADER_BYTES: usize = 64 << 10;
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Edge {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) router: Router,
    pub(crate) tls: Option<TlsAcceptor>,
    /// Cancelled when connections should finish the request in hand and close.
    pub(crate) finishing: CancellationToken,
    pub(crate) tasks: TaskTracker,
}

impl Edge {
    pub(crate) async fn accept_for_ever(self: Arc<Self>, listener: TcpListener, connections: Arc<Connections>) {
        tune(&listener);
        loop {
            let (stream, peer) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    tracing::debug!(%error, "could not accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            let Some(connection) = connections.open().await else {
                self.turn_away(stream);
                continue;
            };
            let serving = self.clone().serve(stream, peer, connection.clone());
            connection.hand_to(|| self.tasks.spawn(serving));
        }
    }

    /// There is no file to spare while its request is read, so it gets its answer unasked.
    fn turn_away(&self, stream: TcpStream) {
        self.gateway.metrics.refused(ErrorCode::Overloaded);
        if let (None, Ok(mut stream)) = (&self.tls, stream.into_std()) {
            let body =
                http::problem_json(&ErrorCode::Overloaded.because("This gateway holds its limit of connections."));
            let head = "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/problem+json\r\nretry-after: 1";
            let head = format!("{head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, connection: Arc<Connection>) {
        let limits = &self.gateway.options.limits;
        let _ = stream.set_nodelay(true);
        let transport = match &self.tls {
            None => Transport::Plain(stream),
            Some(tls) => match tokio::time::timeout(limits.read_timeout, Box::pin(tls.accept(stream))).await {
                Ok(Ok(stream)) => Transport::Tls(Box::new(stream)),
                _ => return,
            },
        };
        let asked = AtomicBool::new(false);
        let service = service_fn(|request| {
            asked.store(true, Relaxed);
            let visit = http::Visit::new(peer.ip(), connection.clone());
            http::handle(&self.gateway, &self.router, visit, request).map(Ok::<_, Infallible>)
        });
        // hyper's one timer runs from the end of a request to the end of the next one's headers.
        let serving = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(limits.idle_timeout)
            .max_buf_size(MOST_HEADER_BYTES)
            .serve_connection(TokioIo::new(transport), service)
            .with_upgrades();
        tokio::pin!(serving);
        let reason_to_close = async {
            let silent = async {
                tokio::time::sleep(limits.read_timeout).await;
                if asked.load(Relaxed) {
                    std::future::pending().await
                }
            };
            self.finishing.run_until_cancelled(silent).await
        };
        tokio::select! {
            biased;
            _ = serving.as_mut() => {}
            silent = reason_to_close => if silent.is_none() {
                serving.as_mut().graceful_shutdown();
                let _ = serving.await;
            }
        }
    }
}

/// Connections inherit these. Other systems have bounds of their own, only looser.
fn tune(listener: &TcpListener) {
    #[cfg(target_os = "linux")]
    {
        let socket = socket2::SockRef::from(listener);
        // An event stream can't be pinged, so the kernel has to notice that its keepalives go unacknowledged.
        let _ = socket.set_tcp_user_timeout(Some(Duration::from_secs(25)));
        // Or the kernel would hold megabytes for each client that does not read, outside every budget.
        let _ = socket.set_tcp_notsent_lowat(256 << 10);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = listener;
}
