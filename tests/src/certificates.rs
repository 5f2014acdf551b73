//! A certificate authority for one test.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: TempDir,
}

impl Default for Authority {
    fn default() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params
            .distinguished_name
            .push(DnType::CommonName, "An authority for tests");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        Self {
            issuer,
            folder: TempDir::new().unwrap(),
        }
    }
}

impl Authority {
    /// The path of its own certificate.
    pub fn file(&self) -> String {
        self.write("authority.pem", self.issuer.pem())
    }

    /// The paths of a new certificate for `name`, and of its key.
    pub fn issue(&self, name: &str) -> [String; 2] {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([name.to_owned()])
            .unwrap()
            .signed_by(&key, &self.issuer)
            .unwrap();
        [
            self.write(&format!("{name}.pem"), certificate.pem()),
            self.write(&format!("{name}.key"), key.serialize_pem()),
        ]
    }

    /// A client that trusts this authority alone.
    pub fn client(&self, url: &str) -> crate::Client {
        let trusted = reqwest::Certificate::from_pem(self.issuer.pem().as_bytes()).unwrap();
        crate::Client::with(url, crate::deployment::http().tls_certs_only([trusted])).unwrap()
    }

    fn write(&self, name: &str, pem: String) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, pem).unwrap();
        path.display().to_string()
    }
}
