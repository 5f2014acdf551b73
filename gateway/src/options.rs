//! The flags that the gateway and the all-in-one share.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;
use url::Url;

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Serving the public")]
#[group(id = "gateway")]
pub struct Options {
    /// The address that goes in links and QR codes, such as https://example.org/qa [default: the one that was opened]
    #[arg(long, env = "PLENUM_PUBLIC_URL", value_name = "URL", value_parser = web_url)]
    pub public_url: Option<Url>,
    /// Believe the X-Forwarded-* headers of these proxies
    #[arg(long, env = "PLENUM_TRUSTED_PROXIES", value_name = "CIDR,…", value_delimiter = ',', value_parser = network)]
    pub(crate) trusted_proxies: Vec<IpNet>,
    /// Let pages from these other sites call the API
    #[arg(long, env = "PLENUM_ALLOWED_ORIGINS", value_name = "URL,…", value_delimiter = ',', value_parser = web_url)]
    pub(crate) allowed_origins: Vec<Url>,
    /// Serve HTTPS with this certificate chain (PEM); it is read again when it changes
    #[arg(long, env = "PLENUM_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The private key of --tls-cert (PEM)
    #[arg(long, env = "PLENUM_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub(crate) tls_key: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) limits: Limits,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Limits of a caller")]
#[group(id = "caller-limits")]
pub(crate) struct Limits {
    /// Questions a minute from a participant, in one burst if they like
    #[arg(long, env = "PLENUM_ASKS_PER_MINUTE", value_name = "N", default_value = "12")]
    pub(crate) asks_per_minute: NonZeroU32,
    /// Other requests a second from a participant or projector; bursts may be five times this
    #[arg(long, env = "PLENUM_REQUESTS_PER_SECOND", value_name = "N", default_value = "20")]
    pub(crate) requests_per_second: NonZeroU32,
    /// Requests a second from a staff token or the API key; bursts may be five times this
    #[arg(
        long,
        env = "PLENUM_STAFF_REQUESTS_PER_SECOND",
        value_name = "N",
        default_value = "1000"
    )]
    pub(crate) staff_requests_per_second: NonZeroU32,
    /// Joins a second from an address (for IPv6, a /64); bursts may be ten times this
    #[arg(long, env = "PLENUM_JOINS_PER_SECOND", value_name = "N", default_value = "2000")]
    pub(crate) joins_per_second: NonZeroU32,
    /// Wrong codes, invites or API keys from an address, or wrong passcodes for one session, before it is slowed
    #[arg(long, env = "PLENUM_WRONG_GUESSES", value_name = "N", default_value = "500")]
    pub(crate) wrong_guesses: NonZeroU32,
    /// Wrong guesses a minute after that, without proof of work
    #[arg(
        long,
        env = "PLENUM_WRONG_GUESSES_PER_MINUTE",
        value_name = "N",
        default_value = "30"
    )]
    pub(crate) wrong_guesses_per_minute: NonZeroU32,
    /// Bytes in a request's body
    #[arg(long, env = "PLENUM_MAX_BODY_BYTES", value_name = "N", default_value_t = 64 << 10)]
    pub(crate) max_body_bytes: usize,
    /// Bytes in a client's WebSocket frame
    #[arg(long, env = "PLENUM_MAX_FRAME_BYTES", value_name = "N", default_value_t = 16 << 10)]
    pub(crate) max_frame_bytes: usize,
    /// Streams on one socket
    #[arg(long, env = "PLENUM_MAX_STREAMS_PER_SOCKET", value_name = "N", default_value_t = 100)]
    pub(crate) max_streams_per_socket: usize,
    /// WebSockets and event streams that hold a stream [default: nine tenths of the limit on open files]
    #[arg(long, env = "PLENUM_MAX_SOCKETS", value_name = "N")]
    pub(crate) max_sockets: Option<usize>,
    /// Sockets that one participant may hold; a link, which people share, may hold 64 times this
    #[arg(
        long,
        env = "PLENUM_MAX_SOCKETS_PER_IDENTITY",
        value_name = "N",
        default_value_t = 32
    )]
    pub(crate) max_sockets_per_identity: usize,
    /// Seconds that a new socket has to subscribe
    #[arg(long, env = "PLENUM_SUBSCRIBE_TIMEOUT", value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub(crate) subscribe_timeout: Duration,
    /// Seconds for a TLS handshake, for a connection's first headers, and for a body
    #[arg(long, env = "PLENUM_READ_TIMEOUT", value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub(crate) read_timeout: Duration,
    /// Seconds that an HTTP connection may be idle; keep it above a proxy's
    #[arg(long, env = "PLENUM_IDLE_TIMEOUT", value_name = "SECONDS", default_value = "75", value_parser = seconds)]
    pub(crate) idle_timeout: Duration,
    /// Seconds to ride out a failing node or store before answering 503
    #[arg(long, env = "PLENUM_REQUEST_TIMEOUT", value_name = "SECONDS", default_value = "7", value_parser = short_seconds)]
    pub(crate) request_timeout: Duration,
}

fn web_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.filter(|url| url.query().is_none() && url.fragment().is_none());
    url.ok_or("give an address that starts with http:// or https://, with no ? or #")
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let parsed = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    parsed.map_err(|_| "give an address or a network, such as 10.0.0.0/8")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds, above 0 and at most a day")
}

/// A retry must come while the session still remembers the key that the gateway made for it.
fn short_seconds(text: &str) -> Result<Duration, &'static str> {
    seconds(text)
        .ok()
        .filter(|span| span.as_secs() <= 45)
        .ok_or("give a number of seconds, above 0 and at most 45")
}
