//! Trusting Redis's private authority, without distrusting everyone else's.

use std::net::Ipv4Addr;
use std::sync::Arc;

use plenum_tests::certificates::Authority;
use plenum_tests::deployment::Server;
use plenum_tests::receiver::Receiver;
use plenum_tests::*;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};
use tokio_util::task::AbortOnDropHandle;

use crate::support::servers::{until_warned, with_webhooks};

const TLS_PORT: &str = "16380";

struct TlsRedis {
    url: String,
    server: redis::Server,
}

impl TlsRedis {
    /// Its certificate names `host` alone.
    async fn start(host: Ipv4Addr, authority: &Authority, flags: &[&str]) -> Self {
        let [certificate, key] = authority.issue(&host.to_string());
        let port = ["--tls-port", TLS_PORT, "--tls-auth-clients", "no"];
        let files = ["--tls-cert-file", &certificate, "--tls-key-file", &key];
        Self {
            url: format!("rediss://{host}:{TLS_PORT}"),
            server: redis::Server::start_at(host, &[&port, &files, flags].concat()).await,
        }
    }
}

struct HttpsReceiver {
    url: String,
    behind: Receiver,
    _task: AbortOnDropHandle<()>,
}

impl HttpsReceiver {
    async fn vouched_for_by(authority: &Authority) -> Self {
        let [certificate, key] = authority.issue("127.0.0.1");
        let certificate = CertificateDer::from_pem_file(certificate).unwrap();
        Self::start(certificate, PrivateKeyDer::from_pem_file(key).unwrap()).await
    }

    /// All of the tests' authorities have one name, so another's certificate would look forged, and not unknown.
    async fn of_an_unknown_issuer() -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        Self::start(
            made.cert.der().clone(),
            made.signing_key.serialize_der().try_into().unwrap(),
        )
        .await
    }

    async fn start(certificate: CertificateDer<'static>, key: PrivateKeyDer<'static>) -> Self {
        let config = ServerConfig::builder_with_provider(Arc::new(crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key);
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        let behind = Receiver::answering(204).await;
        let target = behind.url.replace("http://", "");
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((near, _)) = listener.accept().await {
                let (handshake, far) = (acceptor.accept(near), TcpStream::connect(target.clone()));
                connections
                    .spawn(async { tokio::io::copy_bidirectional(&mut handshake.await?, &mut far.await?).await });
            }
        });
        Self {
            url,
            behind,
            _task: AbortOnDropHandle::new(task),
        }
    }
}

/// The all-in-one, once it has a webhook to send. `system` stands in for the authorities that the machine trusts.
async fn posting(redis: &TlsRedis, receiver: &HttpsReceiver, system: &Authority, flags: &[&str]) -> Server {
    let server = Server::spawn("plenum", |command| {
        with_webhooks(command, &receiver.url).args(["--redis", &redis.url]);
        command.args(flags).env("SSL_CERT_FILE", system.file())
    });
    let server = server.ready().await;
    server.session().await.owner.ask("Why?").await;
    server
}

#[tokio::test]
async fn redis_ca_leaves_https_webhooks_working() {
    let (private, public) = (Authority::default(), Authority::default());
    let redis = TlsRedis::start(process::own_address(), &private, &[]).await;
    let receiver = HttpsReceiver::vouched_for_by(&public).await;
    let _server = posting(&redis, &receiver, &public, &["--redis-ca", &private.file()]).await;
    until("it is delivered", async || !receiver.behind.accepted().is_empty()).await;
}

#[tokio::test]
async fn redis_ca_vouches_for_no_webhook_receiver() {
    let (private, public) = (Authority::default(), Authority::default());
    let redis = TlsRedis::start(process::own_address(), &private, &[]).await;
    let receiver = HttpsReceiver::vouched_for_by(&private).await;
    let server = posting(&redis, &receiver, &public, &["--redis-ca", &private.file()]).await;
    until("it is tried", async || {
        server.metric("queue_outcomes_total").await > 0.0
    })
    .await;
    assert!(receiver.behind.received().is_empty());
}

#[tokio::test]
async fn a_webhook_that_ssl_cert_file_broke_points_to_redis_ca() {
    let private = Authority::default();
    let redis = TlsRedis::start(process::own_address(), &private, &[]).await;
    let receiver = HttpsReceiver::of_an_unknown_issuer().await;
    let server = posting(&redis, &receiver, &private, &[]).await;
    until_warned(&server, &["--redis-ca"]).await;
}

#[tokio::test]
async fn a_cluster_that_announces_what_its_certificate_lacks_is_told_what_to_set() {
    let authority = Authority::default();
    let (named, announced) = (process::own_address(), process::own_address().to_string());
    let cluster = [
        "--cluster-enabled",
        "yes",
        "--tls-cluster",
        "yes",
        "--tls-ca-cert-file",
        &authority.file(),
    ];
    let bind = ["--bind", &named.to_string(), &announced];
    let flags = [&cluster[..], &bind, &["--cluster-announce-ip", &announced]].concat();
    let redis = TlsRedis::start(named, &authority, &flags).await;
    redis.server.run::<()>("CLUSTER ADDSLOTSRANGE 0 16383");
    until("the cluster serves", async || {
        redis.server.run::<String>("CLUSTER INFO").contains("cluster_state:ok")
    })
    .await;

    let node = Server::spawn("plenum-rpc-node", |command| {
        command
            .args(["--redis", &redis.url])
            .env("SSL_CERT_FILE", authority.file())
    });
    until("its health or its last words name the setting", async || {
        let said = match node.health().await {
            (0, _) => node.process.log(),
            (_, health) => health.to_string(),
        };
        said.contains("cluster-announce-hostname")
    })
    .await;
}
