//! One gateway's address, and how to dial it.

use std::{cell::Cell, io, net::SocketAddr, path::Path, rc::Rc, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::TlsConnector;

use super::Stream;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A resolved `http` or `https` URL.
pub struct Endpoint {
    pub(super) authority: String,
    pub(super) prefix: String,
    addresses: Vec<SocketAddr>,
    /// Which address answered last: `localhost` often has one that nobody listens on.
    working: Cell<usize>,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

impl Endpoint {
    /// Resolves every URL. Servers are checked against `ca_cert`, or else the system's roots.
    pub async fn resolve(urls: &[String], ca_cert: Option<&Path>) -> anyhow::Result<Rc<[Self]>> {
        ensure!(!urls.is_empty(), "give at least one URL");
        let mut endpoints = Vec::new();
        for url in urls {
            endpoints.push(
                Self::parse(url.trim(), ca_cert)
                    .await
                    .with_context(|| format!("cannot use {url:?}"))?,
            );
        }
        Ok(endpoints.into())
    }

    async fn parse(url: &str, ca_cert: Option<&Path>) -> anyhow::Result<Self> {
        let uri: http::Uri = url.parse()?;
        let (secure, authority) = match (uri.scheme_str(), uri.authority()) {
            (Some("http"), Some(authority)) => (false, authority),
            (Some("https"), Some(authority)) => (true, authority),
            _ => bail!("a URL starts with http:// or https://"),
        };
        let host = authority.host().trim_matches(['[', ']']);
        let port = match authority.as_str().strip_prefix(authority.host()) {
            Some("") if secure => 443,
            Some("") => 80,
            _ => authority
                .port_u16()
                .context("expected HOST or HOST:PORT, with a port up to 65535")?,
        };
        let tls = if secure {
            Some((connector(ca_cert)?, host.to_owned().try_into()?))
        } else {
            None
        };
        Ok(Self {
            authority: authority.to_string(),
            prefix: uri.path().trim_end_matches('/').to_owned(),
            addresses: tokio::net::lookup_host((host, port)).await?.collect(),
            working: Cell::new(0),
            tls,
        })
    }

    pub(crate) async fn dial(&self) -> io::Result<Stream> {
        let tcp = self.connect().await?;
        tcp.set_nodelay(true)?;
        // A reset leaves no TIME_WAIT behind, so a storm of reconnects can't run out of ports.
        tcp.set_zero_linger()?;
        let Some((connector, name)) = &self.tls else {
            return Ok(Stream(Box::new(tcp)));
        };
        let handshake = Box::pin(timeout(CONNECT_TIMEOUT, connector.connect(name.clone(), tcp)));
        Ok(Stream(Box::new(handshake.await??)))
    }

    async fn connect(&self) -> io::Result<TcpStream> {
        let mut failure = io::ErrorKind::AddrNotAvailable.into();
        let in_turn = self.addresses.iter().enumerate().cycle().skip(self.working.get());
        for (index, address) in in_turn.take(self.addresses.len()) {
            match timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await {
                Ok(Ok(tcp)) => {
                    self.working.set(index);
                    return Ok(tcp);
                }
                Ok(Err(error)) => failure = error,
                Err(elapsed) => failure = elapsed.into(),
            }
        }
        Err(failure)
    }
}

fn connector(ca_cert: Option<&Path>) -> anyhow::Result<TlsConnector> {
    let certificates = match ca_cert {
        Some(path) => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read --ca-cert {}", path.display()))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    ensure!(
        !roots.is_empty(),
        "found no certificate to trust; name a PEM file with --ca-cert"
    );
    let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}
