//! The public certificate. A new one is taken up for new connections, and open ones go on as they were.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

/// Reading the files is the one way of watching them that follows the symbolic links of Kubernetes and certbot.
const RELOAD: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Certificates {
    chain: PathBuf,
    key: PathBuf,
    current: RwLock<Arc<CertifiedKey>>,
}

impl Certificates {
    pub(crate) fn load(chain: &Path, key: &Path) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            current: RwLock::new(read(chain, key)?),
            chain: chain.into(),
            key: key.into(),
        }))
    }

    pub(crate) fn acceptor(self: &Arc<Self>) -> TlsAcceptor {
        let versions =
            ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
        let mut config = versions
            .expect("the default provider has the default versions")
            .with_no_client_auth()
            .with_cert_resolver(self.clone());
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Arc::new(config).into()
    }

    pub(crate) async fn reload_for_ever(self: Arc<Self>) {
        let mut failing = false;
        loop {
            tokio::time::sleep(RELOAD).await;
            let latest = read(&self.chain, &self.key);
            match &latest {
                Ok(latest) if latest.cert != self.current.read().cert => {
                    *self.current.write() = latest.clone();
                    tracing::info!("took up a new TLS certificate");
                }
                Err(error) if !failing => {
                    tracing::warn!(error = format!("{error:#}"), "keeping the old TLS certificate")
                }
                _ => {}
            }
            failing = latest.is_err();
        }
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}

fn read(chain: &Path, key: &Path) -> anyhow::Result<Arc<CertifiedKey>> {
    let certificates = CertificateDer::pem_file_iter(chain).and_then(Iterator::collect);
    let certificates =
        certificates.with_context(|| format!("--tls-cert must be a PEM file; cannot use {}", chain.display()))?;
    let key = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("--tls-key must be a PEM file; cannot use {}", key.display()))?;
    let certified = CertifiedKey::from_der(certificates, key, &default_provider());
    Ok(Arc::new(certified.context(
        "--tls-key must be the key of the first certificate in --tls-cert",
    )?))
}
