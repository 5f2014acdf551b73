//! A Rust client for Plenum. Bodies and frames are plain JSON values, so it serves any release of the API.

mod socket;

use std::time::Duration;

pub use reqwest::Method;
use serde_json::Value;
pub use socket::{Socket, SocketError};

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
        matches!(
            self,
            Self::Unanswered(_)
                | Self::Refused {
                    status: 429 | 502..=504,
                    ..
                }
        )
    }
}

/// A gateway's address and a bearer token. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    token: Option<String>,
}

#[must_use]
pub struct Request(reqwest::RequestBuilder);

impl Client {
    pub fn new(url: &str) -> Result<Self, Error> {
        Self::with(url, reqwest::Client::builder())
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
        let request = self.http.request(method, format!("{}{path}", self.url));
        Request(
            self.token
                .iter()
                .fold(request, |request, token| request.bearer_auth(token)),
        )
    }

    pub async fn socket(&self) -> Result<Socket, Error> {
        Socket::open(self.request(Method::GET, "/v1/ws")).await
    }
}

impl Request {
    pub fn json(self, body: &Value) -> Self {
        Self(self.0.json(body))
    }

    pub fn body(self, body: impl Into<reqwest::Body>) -> Self {
        Self(self.0.body(body))
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    pub fn key(self, idempotency_key: &str) -> Self {
        self.header("idempotency-key", idempotency_key)
    }

    /// The answer's JSON, or `null` if it has no body.
    pub async fn send(self) -> Result<Value, Error> {
        let response = self.response().await?;
        Ok(if response.status() == reqwest::StatusCode::NO_CONTENT {
            Value::Null
        } else {
            response.json().await?
        })
    }

    /// The answer with its body still unread, for files and streams.
    pub async fn response(self) -> Result<reqwest::Response, Error> {
        let response = self.0.send().await?;
        let status = response.status();
        if !status.is_client_error() && !status.is_server_error() {
            return Ok(response);
        }
        let seconds = response
            .headers()
            .get("retry-after")
            .and_then(|value| value.to_str().ok()?.parse().ok());
        // A proxy's error has no such body.
        let problem: Value = response.json().await.unwrap_or_default();
        Err(Error::Refused {
            status: status.as_u16(),
            code: problem["code"].as_str().unwrap_or_default().to_owned(),
            detail: problem["detail"]
                .as_str()
                .map_or_else(|| format!("the server answered {status}"), str::to_owned),
            retry_after: seconds.map(Duration::from_secs),
        })
    }
}
