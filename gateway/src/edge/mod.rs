//! The public listener: accepts connections within the limit on open files, and serves HTTP on each.

mod tls;
mod transport;

use std::convert::Infallible;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use plenum_proto::Code;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use tls::Certificates;
pub(crate) use transport::Transport;

use crate::{Gateway, http};

const MOST_HEADER_BYTES: usize = 64 << 10;
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Edge {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) router: Router,
    pub(crate) tls: Option<TlsAcceptor>,
    /// Cancelled when connections should finish the request in hand and close.
    pub(crate) finishing: CancellationToken,
    pub(crate) connections: TaskTracker,
}

impl Edge {
    pub(crate) async fn accept_for_ever(self: Arc<Self>, listener: TcpListener, max_connections: usize) {
        // An event stream can't be pinged, so the kernel has to notice that its keepalives go unacknowledged.
        // Connections inherit this. Other systems give up by themselves, only later.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&listener).set_tcp_user_timeout(Some(Duration::from_secs(25)));
        let files = Arc::new(Semaphore::new(max_connections));
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => match files.clone().try_acquire_owned() {
                    Ok(file) => _ = self.connections.spawn(self.clone().serve(stream, peer, file)),
                    Err(_) => self.turn_away(stream),
                },
                Err(error) => {
                    tracing::debug!(%error, "could not accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    /// There is no file to spare while its request is read, so it gets its answer unasked.
    fn turn_away(&self, stream: TcpStream) {
        self.gateway.metrics.refused(Code::Overloaded);
        if let (None, Ok(mut stream)) = (&self.tls, stream.into_std()) {
            let body = http::problem_json(&Code::Overloaded.because("This gateway holds its limit of connections."));
            let head = "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/problem+json\r\nretry-after: 1";
            let head = format!("{head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, file: OwnedSemaphorePermit) {
        let limits = &self.gateway.options.limits;
        let _ = stream.set_nodelay(true);
        let transport = match &self.tls {
            None => Transport::plain(stream, file),
            Some(tls) => match tokio::time::timeout(limits.read_timeout, Box::pin(tls.accept(stream))).await {
                Ok(Ok(stream)) => Transport::tls(stream, file),
                _ => return,
            },
        };
        let (edge, asked) = (&*self, &AtomicBool::new(false));
        let service = service_fn(|request| {
            asked.store(true, Relaxed);
            async move { Ok::<_, Infallible>(http::handle(&edge.gateway, &edge.router, peer.ip(), request).await) }
        });
        // hyper's one timer runs from the end of a request to the end of the next one's headers.
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(limits.idle_timeout)
            .max_buf_size(MOST_HEADER_BYTES)
            .serve_connection(TokioIo::new(transport), service)
            .with_upgrades();
        tokio::pin!(connection);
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
            _ = connection.as_mut() => {}
            silent = reason_to_close => if silent.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
    }
}
