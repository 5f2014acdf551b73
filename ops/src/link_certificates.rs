//! Who may be at each end of a link: whoever holds the fleet's secret, and a certificate too if the operator gives any.
//!
//! Each secret stands for an authority, whose key is derived from it. A process has its own secret's authority sign a
//! fresh certificate, and trusts the authorities of all the secrets that it accepts.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::version::TLS13;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::Keyring;

/// Nodes are dialled by address, so their certificates all carry this one name.
pub(crate) const NODE_NAME: &str = "plenum-rpc-node";
/// What comes before the seed in an Ed25519 key's PKCS #8 form (RFC 8410).
const ED25519_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

#[derive(clap::Args, Debug, Default)]
#[command(next_help_heading = "Your own certificates between gateways and nodes")]
pub struct LinkTls {
    /// This process's certificate (PEM), needed as well as PLENUM_SECRET; a node's must name "plenum-rpc-node"
    #[arg(long, env = "PLENUM_LINK_CERT", value_name = "FILE", requires_all = ["link_key", "link_ca"])]
    link_cert: Option<PathBuf>,
    /// The private key of --link-cert (PEM)
    #[arg(long, env = "PLENUM_LINK_KEY", value_name = "FILE", requires = "link_cert")]
    link_key: Option<PathBuf>,
    /// The authority that signed the other end's certificate (PEM)
    #[arg(long, env = "PLENUM_LINK_CA", value_name = "FILE", requires = "link_cert")]
    link_ca: Option<PathBuf>,
}

/// What one end shows, and whom it trusts.
pub(crate) struct Credentials {
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
    roots: RootCertStore,
}

impl LinkTls {
    pub(crate) fn load(&self) -> anyhow::Result<Option<Credentials>> {
        let (Some(cert), Some(key), Some(ca)) = (&self.link_cert, &self.link_key, &self.link_ca) else {
            return Ok(None);
        };
        let unusable = |path: &PathBuf| format!("cannot use {} as a PEM file", path.display());
        let certificates = |path| -> anyhow::Result<Vec<_>> {
            let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
            all.with_context(|| unusable(path))
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(ca)?);
        Ok(Some(Credentials {
            chain: certificates(cert)?,
            key: PrivateKeyDer::from_pem_file(key).with_context(|| unusable(key))?,
            roots,
        }))
    }
}

impl Credentials {
    /// rcgen's default dates span millennia, so a wrong clock breaks no link.
    pub(crate) fn derived(keyring: &Keyring, purpose: ExtendedKeyUsagePurpose) -> anyhow::Result<Self> {
        let seeds = keyring.derive("plenum link authority");
        let authorities = seeds.iter().map(authority).collect::<anyhow::Result<Vec<_>>>()?;
        let mut roots = RootCertStore::empty();
        for authority in &authorities {
            roots.add(authority.der().clone())?;
        }
        let key = KeyPair::generate()?;
        let mut own = CertificateParams::new([NODE_NAME.to_owned()])?;
        own.extended_key_usages = vec![purpose];
        Ok(Self {
            chain: vec![own.signed_by(&key, &authorities[0])?.into()],
            key: PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            roots,
        })
    }

    pub(crate) fn for_node(self) -> anyhow::Result<ServerConfig> {
        let provider = Arc::new(default_provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(self.roots.into(), provider.clone()).build()?;
        let builder = ServerConfig::builder_with_provider(provider).with_protocol_versions(&[&TLS13])?;
        Ok(builder
            .with_client_cert_verifier(verifier)
            .with_single_cert(self.chain, self.key)?)
    }

    pub(crate) fn for_gateway(self) -> anyhow::Result<ClientConfig> {
        let builder =
            ClientConfig::builder_with_provider(default_provider().into()).with_protocol_versions(&[&TLS13])?;
        Ok(builder
            .with_root_certificates(self.roots)
            .with_client_auth_cert(self.chain, self.key)?)
    }
}

fn authority(seed: &[u8; 32]) -> anyhow::Result<CertifiedIssuer<'static, KeyPair>> {
    let key = KeyPair::try_from([ED25519_PREFIX, seed].concat())?;
    let mut params = CertificateParams::default();
    params
        .distinguished_name
        .push(DnType::CommonName, "Plenum link authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    Ok(CertifiedIssuer::self_signed(params, key)?)
}
