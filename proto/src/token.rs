//! Signed tokens, and the proof that a gateway gives a node.
//!
//! A token names a session, a role and a subject. It has no expiry of its own, because the session knows which subjects
//! it still honours. It is 44 characters, so a subscribe frame fits a socket's small read buffer.

use aws_lc_rs::{constant_time, hmac};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::{Caller, Role, SessionId, now_ms};

const CLAIMS: usize = 17;
const SIGNATURE: usize = 16;
const OPERATOR_LIFETIME_MS: i64 = 10 * 60 * 1000;
/// Not `CLAIMS` bytes long, so that a proof can never pass for a token.
const LINK_CLAIM: &[u8] = b"plenum link";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub session: SessionId,
    pub caller: Caller,
}

impl Token {
    /// An operator's token is known to no session, so its subject is the time at which it lapses.
    pub fn operator(session: SessionId) -> Self {
        Self {
            session,
            caller: Caller::new(Role::Operator, (now_ms() + OPERATOR_LIFETIME_MS) as u64),
        }
    }
}

/// The fleet's secret, which signs, and any others that are still accepted while it is rotated.
pub struct Keyring {
    keys: Vec<hmac::Key>,
}

impl Keyring {
    pub fn new<'a>(secret: &'a str, also_accepted: impl IntoIterator<Item = &'a str>) -> Self {
        let secrets = std::iter::once(secret).chain(also_accepted);
        Self {
            keys: secrets
                .map(|secret| hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
                .collect(),
        }
    }

    pub fn sign(&self, token: Token) -> String {
        let role = [token.caller.role as u8];
        self.seal(
            &[
                &role[..],
                &token.session.0.to_be_bytes(),
                &token.caller.subject.to_be_bytes(),
            ]
            .concat(),
        )
    }

    pub fn verify(&self, text: &str) -> Option<Token> {
        let claims: [u8; CLAIMS] = self.open(text)?;
        let number = |at: usize| claims[at..].first_chunk().copied().map(u64::from_be_bytes);
        let role = Role::try_from(i32::from(claims[0])).ok()?;
        let token = Token {
            session: SessionId(number(1)?),
            caller: Caller::new(role, number(9)?),
        };
        (role != Role::Operator || token.caller.subject > now_ms() as u64).then_some(token)
    }

    /// Shows that the holder has the secret, without giving it away.
    pub fn link_proof(&self) -> String {
        self.seal(LINK_CLAIM)
    }

    pub fn accepts_link_proof(&self, proof: &str) -> bool {
        self.open::<{ LINK_CLAIM.len() }>(proof)
            .is_some_and(|claim| claim == LINK_CLAIM)
    }

    fn seal(&self, claims: &[u8]) -> String {
        URL_SAFE_NO_PAD.encode([claims, &hmac::sign(&self.keys[0], claims).as_ref()[..SIGNATURE]].concat())
    }

    fn open<const N: usize>(&self, text: &str) -> Option<[u8; N]> {
        let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
        let (claims, signature) = bytes.split_first_chunk::<N>()?;
        let signed_by = |key| {
            constant_time::verify_slices_are_equal(&hmac::sign(key, claims).as_ref()[..SIGNATURE], signature).is_ok()
        };
        self.keys.iter().any(signed_by).then_some(*claims)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token() -> Token {
        Token {
            session: SessionId(7),
            caller: Caller::new(Role::Moderator, 9),
        }
    }

    #[test]
    fn a_token_with_any_character_changed_is_refused() {
        let keys = Keyring::new("secret", []);
        let text = keys.sign(token());
        assert_eq!(keys.verify(&text), Some(token()));
        for at in 0..text.len() {
            let other = if &text[at..=at] == "A" { "B" } else { "A" };
            assert_eq!(keys.verify(&[&text[..at], other, &text[at + 1..]].concat()), None);
            assert_eq!(keys.verify(&text[..at]), None);
        }
    }

    #[test]
    fn an_old_secret_is_honoured_only_while_listed() {
        let old = Keyring::new("old", []);
        assert_eq!(Keyring::new("new", ["old"]).verify(&old.sign(token())), Some(token()));
        assert_eq!(Keyring::new("new", []).verify(&old.sign(token())), None);
        assert!(Keyring::new("new", ["old"]).accepts_link_proof(&old.link_proof()));
        assert!(!Keyring::new("new", []).accepts_link_proof(&old.link_proof()));
    }

    #[test]
    fn tokens_and_link_proofs_do_not_stand_in_for_each_other() {
        let keys = Keyring::new("secret", []);
        assert!(!keys.accepts_link_proof(&keys.sign(token())));
        assert_eq!(keys.verify(&keys.link_proof()), None);
    }

    #[test]
    fn an_operators_token_lapses() {
        let keys = Keyring::new("secret", []);
        let mut token = Token::operator(SessionId(7));
        assert!(keys.verify(&keys.sign(token)).is_some());
        token.caller.subject = now_ms() as u64 - 1;
        assert_eq!(keys.verify(&keys.sign(token)), None);
    }
}
