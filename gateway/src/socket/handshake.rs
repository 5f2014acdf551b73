//! Checks a request to become a WebSocket.

use hyper::header::{CONNECTION, HeaderName, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use hyper::{HeaderMap, Response, StatusCode};
use plenum_api::{ErrorCode, Problem};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

/// The answer that accepts it.
pub(crate) fn accept<Body: Default>(headers: &HeaderMap) -> Result<Response<Body>, Problem> {
    let lists = |name: HeaderName, token: &str| {
        let values = headers
            .get_all(name)
            .into_iter()
            .filter_map(|value| value.to_str().ok());
        let mut listed = values.flat_map(|value| value.split(','));
        listed.any(|listed| listed.trim().eq_ignore_ascii_case(token))
    };
    let is_handshake =
        lists(CONNECTION, "upgrade") && lists(UPGRADE, "websocket") && lists(SEC_WEBSOCKET_VERSION, "13");
    let Some(key) = headers.get(SEC_WEBSOCKET_KEY).filter(|_| is_handshake) else {
        let detail = "This route needs a WebSocket handshake. A proxy may have dropped its Upgrade header.";
        return Err(ErrorCode::Malformed.because(detail));
    };
    let response = Response::builder()
        .status(StatusCode::SWITCHING_PROTOCOLS)
        .header(CONNECTION, "upgrade")
        .header(UPGRADE, "websocket")
        .header(SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes()));
    Ok(response.body(Body::default()).expect("base64 makes a header"))
}
