//! Who may create a session, and which id it gets.

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use plenum_api::{ErrorCode, Problem, Role, SessionId};
use plenum_ops::Token;
use plenum_proto::{Caller, Key, hash};

use super::{Gateway, Member};
use crate::limits::{Guesser, Secret};

/// A key this long can't be found by trying, so others' guesses never lock its holder out.
const UNGUESSABLE: usize = 16;

impl Gateway {
    pub(crate) async fn check_api_key(&self, given: &str, guesser: &Guesser) -> Result<(), Problem> {
        let outcome = verify_slices_are_equal(&digest(given), &digest(&self.api_key))
            .map_err(|_| ErrorCode::Unauthorized.because("Creating a session needs the API key."));
        if outcome.is_ok() && self.api_key.len() >= UNGUESSABLE {
            return Ok(());
        }
        guesser
            .attempt(Secret::ApiKey, ErrorCode::Unauthorized, async { outcome })
            .await
    }
}

impl Member {
    /// For the holder of the API key. A retry must reach the session that the first attempt made, so a key decides the id.
    pub(crate) fn creator(gateway: &Arc<Gateway>, key: Option<Key>, request_id: u64) -> Self {
        let id_for = |key: Key| {
            let parts = [
                &digest(&gateway.api_key)[..],
                &key.high.to_be_bytes(),
                &key.low.to_be_bytes(),
            ];
            hash(&parts.concat())[0]
        };
        let token = Token {
            session: SessionId(key.map_or_else(rand::random, id_for)),
            caller: Caller::new(Role::Creator, 0),
        };
        Self {
            key,
            ..Self::new(gateway, token, request_id)
        }
    }
}

/// Keys are compared by this, so that the time taken says nothing of their length.
fn digest(api_key: &str) -> Vec<u8> {
    hash(api_key.as_bytes()).map(u64::to_be_bytes).concat()
}
