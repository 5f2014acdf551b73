//! A Rust client for Plenum. Bodies and frames come as plain JSON values, or as the types of `plenum-api`.

mod request;
mod socket;
mod watcher;

use std::net::IpAddr;
use std::time::Duration;

use plenum_api::{ErrorCode, Screen};
pub use request::Request;
pub use reqwest::{Body, Method};
pub use socket::{Socket, SocketError};
pub use watcher::Watcher;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server refused the request.
    #[error("{detail}")]
    Refused {
        status: u16,
        code: String,
        detail: String,
        retry_after: Option<Duration>,
    },
    /// No answer came, so a write may or may not have taken effect.
    #[error(transparent)]
    Unanswered(#[from] reqwest::Error),
}

impl Error {
    /// Whether to send the request again, under the same key.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unanswered(_) => true,
            Self::Refused { status, .. } => {
                matches!(status, 429 | 502..=504) && self.code() != Some(ErrorCode::SessionDamaged)
            }
        }
    }

    /// The refusal's code, if this release knows it.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Refused { code, .. } => ErrorCode::parse(code),
            Self::Unanswered(_) => None,
        }
    }
}

/// A gateway's address and a bearer token. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    token: Option<String>,
}

impl Client {
    /// Uses the environment's proxy, except for this machine's own addresses, which no proxy could reach.
    pub fn new(url: &str) -> Result<Self, Error> {
        let http = reqwest::Client::builder();
        Self::with(url, if is_loopback(url) { http.no_proxy() } else { http })
    }

    /// For a client that needs its own certificates or proxy.
    pub fn with(url: &str, http: reqwest::ClientBuilder) -> Result<Self, Error> {
        let http = http
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .build()?;
        Ok(Self {
            http,
            url: url.trim().trim_end_matches('/').to_owned(),
            token: None,
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    #[must_use]
    pub fn as_bearer(&self, token: &str) -> Self {
        Self {
            token: Some(token.to_owned()),
            ..self.clone()
        }
    }

    pub fn request(&self, method: Method, path: &str) -> Request {
        let mut request = self.http.request(method, format!("{}{path}", self.url));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        Request::new(request)
    }

    pub async fn socket(&self) -> Result<Socket, Error> {
        Socket::open(self.request(Method::GET, "/v1/ws")).await
    }

    /// Opens this token's stream. A `screen` from an earlier [`Watcher`] resumes where that one stopped.
    pub async fn watch(&self, screen: Screen) -> Result<Watcher, SocketError> {
        let token = self.token.as_deref().unwrap_or_default();
        Watcher::subscribe(self.socket().await?, token, screen).await
    }
}

fn is_loopback(url: &str) -> bool {
    let Ok(url) = reqwest::Url::parse(url) else {
        return false;
    };
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback(),
        Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        for host in [
            "localhost",
            "LocalHost.",
            "a.localhost",
            "127.0.0.1",
            "127.9.8.7",
            "[::1]",
            "[::ffff:127.0.0.1]",
        ] {
            assert!(is_loopback(&format!("http://{host}:8080/")), "{host}");
        }
        for host in [
            "localhost.example",
            "notlocalhost",
            "127.0.0.1.example",
            "192.0.2.1",
            "[2001:db8::1]",
        ] {
            assert!(!is_loopback(&format!("http://{host}:8080/")), "{host}");
        }
    }
}
