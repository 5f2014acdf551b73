//! The one path from a caller to a node, whatever carried the request: token, shedding, allowance, key and call.
//!
//! What each action needs comes from the table in `plenum_proto::actions`.

mod creating;
mod joining;
mod json;
mod member;
mod operating;
mod watching;

use std::net::SocketAddr;
use std::sync::Arc;

use plenum_api::{ErrorCode, Problem};
use plenum_ops::{Keyring, Occasionally, Token};
use tracing::Instrument;

pub(crate) use self::json::parse_json;
pub(crate) use self::member::{Member, given_key};
pub(crate) use self::watching::Watch;
use crate::fanout::Hub;
use crate::fleet::Fleet;
use crate::limits::{Allowances, Exports, Pressure, Sockets};
use crate::metrics::Metrics;
use crate::options::Options;

/// All that serving a caller needs.
pub(crate) struct Gateway {
    pub(crate) options: Options,
    pub(crate) listening: SocketAddr,
    pub(crate) keyring: Arc<Keyring>,
    pub(crate) api_key: String,
    pub(crate) allowances: Allowances,
    pub(crate) pressure: Arc<Pressure>,
    pub(crate) sockets: Arc<Sockets>,
    pub(crate) exports: Arc<Exports>,
    pub(crate) fleet: Arc<Fleet>,
    pub(crate) hub: Arc<Hub>,
    pub(crate) metrics: Metrics,
    pub(crate) warnings: Occasionally,
}

impl Gateway {
    pub(crate) fn verify(&self, token: &str) -> Result<Token, Problem> {
        let refusal = || ErrorCode::Unauthorized.because("This token is not valid. Join again, or ask for a new link.");
        self.keyring.verify(token).ok_or_else(refusal)
    }
}

/// Runs to its end even if the caller hangs up, for a request whose charges depend on its outcome.
async fn to_the_end<T: Send + 'static>(
    request: impl Future<Output = Result<T, Problem>> + Send + 'static,
) -> Result<T, Problem> {
    let outcome = tokio::spawn(request.in_current_span()).await;
    outcome.map_err(|_| ErrorCode::Unavailable.because("This gateway is stopping."))?
}

pub(crate) fn unexpected_answer() -> Problem {
    let detail = "The node's answer is not one that this gateway knows. Try again once the upgrade is over.";
    ErrorCode::Unavailable.because(detail)
}
