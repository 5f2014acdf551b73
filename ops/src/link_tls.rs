//! Mutual TLS on the link. Both ends take the same three files.

use std::path::{Path, PathBuf};

use anyhow::Context;
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

/// Nodes are dialled by address, so their certificates all carry this one name.
const NODE_NAME: &str = "plenum-rpc-node";

#[derive(clap::Args, Debug, Default)]
#[command(next_help_heading = "Mutual TLS between gateways and nodes")]
pub struct LinkTls {
    /// This process's certificate (PEM); a node's must name "plenum-rpc-node"
    #[arg(long, env = "PLENUM_LINK_CERT", value_name = "FILE", requires_all = ["link_key", "link_ca"])]
    link_cert: Option<PathBuf>,
    /// The private key of --link-cert (PEM)
    #[arg(long, env = "PLENUM_LINK_KEY", value_name = "FILE", requires = "link_cert")]
    link_key: Option<PathBuf>,
    /// The authority that signed the other end's certificate (PEM)
    #[arg(long, env = "PLENUM_LINK_CA", value_name = "FILE", requires = "link_cert")]
    link_ca: Option<PathBuf>,
}

impl LinkTls {
    pub fn client(&self) -> anyhow::Result<Option<ClientTlsConfig>> {
        let config = |(identity, ca)| {
            ClientTlsConfig::new()
                .identity(identity)
                .ca_certificate(ca)
                .domain_name(NODE_NAME)
        };
        Ok(self.load()?.map(config))
    }

    pub fn server(&self) -> anyhow::Result<Option<ServerTlsConfig>> {
        Ok(self
            .load()?
            .map(|(identity, ca)| ServerTlsConfig::new().identity(identity).client_ca_root(ca)))
    }

    fn load(&self) -> anyhow::Result<Option<(Identity, Certificate)>> {
        let (Some(cert), Some(key), Some(ca)) = (&self.link_cert, &self.link_key, &self.link_ca) else {
            return Ok(None);
        };
        let read = |path: &Path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        Ok(Some((
            Identity::from_pem(read(cert)?, read(key)?),
            Certificate::from_pem(read(ca)?),
        )))
    }
}
