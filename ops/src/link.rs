//! The connection under a link. Between processes it is always TLS, with both ends authenticated by the fleet's secret.
//! The operator's own certificates make a second layer around that, so a peer needs both.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use plenum_proto::transport::NODE_SILENCE;
use rcgen::ExtendedKeyUsagePurpose;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::link_certificates::{Credentials, NODE_NAME};
use crate::{Keyring, LinkTls};

const TLS_HANDSHAKE_RECORD: u8 = 0x16;
const IN_PROCESS_BUFFER: usize = 256 << 10;
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
const UNUSABLE_FILES: &str = "cannot use --link-cert, --link-key and --link-ca";

trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub struct Connection(Box<dyn Io>);

/// A gateway's way to its nodes.
#[derive(Clone)]
pub struct Dialer(Route);

#[derive(Clone)]
enum Route {
    Tls(Layers<TlsConnector>),
    InProcess(mpsc::Sender<Connection>),
}

/// Where a node's connections come from.
pub struct Listener(Source);

enum Source {
    Tcp(TcpListener, Layers<TlsAcceptor>),
    InProcess(mpsc::Receiver<Connection>),
}

#[derive(Clone)]
struct Layers<T> {
    given: Option<T>,
    derived: T,
}

/// For a gateway and a node in one process, whose link no other can see or reach.
pub fn in_process() -> (Dialer, Listener) {
    let (dialed, accepted) = mpsc::channel(1);
    (Dialer(Route::InProcess(dialed)), Listener(Source::InProcess(accepted)))
}

impl Dialer {
    pub fn new(keyring: &Keyring, files: &LinkTls) -> anyhow::Result<Self> {
        let connector = |credentials: Credentials| anyhow::Ok(TlsConnector::from(Arc::new(credentials.for_gateway()?)));
        Ok(Self(Route::Tls(Layers {
            given: files.load()?.map(connector).transpose().context(UNUSABLE_FILES)?,
            derived: connector(Credentials::derived(keyring, ExtendedKeyUsagePurpose::ClientAuth)?)?,
        })))
    }

    pub async fn dial(&self, node: SocketAddr) -> anyhow::Result<Connection> {
        match &self.0 {
            Route::Tls(layers) => layers.connect(node).await,
            Route::InProcess(listener) => {
                let (near, far) = tokio::io::duplex(IN_PROCESS_BUFFER);
                let sent = listener.send(Connection(Box::new(far))).await;
                sent.map_err(|_| anyhow!("it has stopped"))?;
                Ok(Connection(Box::new(near)))
            }
        }
    }
}

impl Layers<TlsConnector> {
    async fn connect(&self, node: SocketAddr) -> anyhow::Result<Connection> {
        let name = ServerName::try_from(NODE_NAME)?;
        let tcp = TcpStream::connect(node).await?;
        tcp.set_nodelay(true)?;
        let outer: Box<dyn Io> = match &self.given {
            Some(given) => Box::new(given.connect(name.clone(), tcp).await?),
            None => Box::new(tcp),
        };
        let handshake = async {
            let mut inner = self.derived.connect(name, outer).await?;
            // In TLS 1.3 a server judges its client after the client has finished, so wait for its first bytes.
            inner.fill_buf().await?;
            io::Result::Ok(inner)
        };
        let inner = handshake.await.map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => {
                anyhow!("the node has another PLENUM_SECRET or --link-ca, or is of release 0.1 ({error})")
            }
            _ => error.into(),
        })?;
        Ok(Connection(Box::new(inner)))
    }
}

impl Listener {
    pub fn new(listener: TcpListener, keyring: &Keyring, files: &LinkTls) -> anyhow::Result<Self> {
        let acceptor = |credentials: Credentials| anyhow::Ok(TlsAcceptor::from(Arc::new(credentials.for_node()?)));
        let layers = Layers {
            given: files.load()?.map(acceptor).transpose().context(UNUSABLE_FILES)?,
            derived: acceptor(Credentials::derived(keyring, ExtendedKeyUsagePurpose::ServerAuth)?)?,
        };
        Ok(Self(Source::Tcp(listener, layers)))
    }

    /// Hands on `gateways`, who have shown the secret, apart from `strangers`, who speak no TLS.
    pub async fn accept_for_ever(self, gateways: mpsc::Sender<Connection>, strangers: mpsc::Sender<Connection>) {
        let (listener, layers) = match self.0 {
            Source::Tcp(listener, layers) => (listener, layers),
            Source::InProcess(mut dialed) => {
                while let Some(connection) = dialed.recv().await {
                    let _ = gateways.send(connection).await;
                }
                return std::future::pending().await;
            }
        };
        let mut handshakes = JoinSet::new();
        loop {
            let Ok((tcp, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            while handshakes.try_join_next().is_some() {}
            let handshake = layers.clone().accept(tcp, gateways.clone(), strangers.clone());
            handshakes.spawn(async {
                if let Ok(Err(error)) = tokio::time::timeout(NODE_SILENCE, handshake).await {
                    tracing::debug!(%error, "refused a link");
                }
            });
        }
    }
}

impl Layers<TlsAcceptor> {
    async fn accept(
        self,
        tcp: TcpStream,
        gateways: mpsc::Sender<Connection>,
        strangers: mpsc::Sender<Connection>,
    ) -> io::Result<()> {
        tcp.set_nodelay(true)?;
        let mut first = [0];
        tcp.peek(&mut first).await?;
        if first != [TLS_HANDSHAKE_RECORD] {
            let _ = strangers.send(Connection(Box::new(tcp))).await;
            return Ok(());
        }
        let outer: Box<dyn Io> = match &self.given {
            Some(given) => Box::new(given.accept(tcp).await?),
            None => Box::new(tcp),
        };
        let inner = self.derived.accept(outer).await?;
        let _ = gateways.send(Connection(Box::new(inner))).await;
        Ok(())
    }
}

impl tonic::transport::server::Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
