//! All that is signed with the fleet's secret: tokens, invites and challenges.
//!
//! A token names a session, a role and a subject. It has no expiry of its own, because the session knows which subjects
//! it still honours. It is 44 characters, so a subscribe frame fits a socket's small read buffer.

use aws_lc_rs::{constant_time, hmac};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use plenum_api::{Invite, LinkId, Role, SessionId, now_ms};
use plenum_proto::Caller;
use rand::{Rng, RngExt};

const CLAIMS: usize = 17;
const SIGNATURE: usize = 16;
const OPERATOR_LIFETIME_MS: i64 = 10 * 60 * 1000;
/// An invite's secret is this many random bytes, and then a tag that shows that the fleet made it.
const INVITE_RANDOM: usize = 10;
const INVITE_TAG: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub session: SessionId,
    pub caller: Caller,
}

impl Token {
    /// An operator's token is known to no session, so its subject is the time at which it lapses.
    pub fn operator(session: SessionId) -> Self {
        let lapses_ms = now_ms() + OPERATOR_LIFETIME_MS;
        Self {
            session,
            caller: Caller::new(Role::Operator, lapses_ms as u64),
        }
    }

    pub fn lapses_ms(self) -> Option<i64> {
        (self.caller.role() == Role::Operator).then_some(self.caller.subject as i64)
    }
}

/// The fleet's secret, which signs, and any others that are still accepted while it is rotated.
pub struct Keyring {
    keys: Vec<hmac::Key>,
}

impl Keyring {
    pub fn new<'a>(secret: &'a str, also_accepted: impl IntoIterator<Item = &'a str>) -> Self {
        let secrets = std::iter::once(secret).chain(also_accepted);
        let keys = secrets.map(|secret| hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()));
        Self { keys: keys.collect() }
    }

    pub fn sign(&self, token: Token) -> String {
        let mut bytes = vec![token.caller.role as u8];
        bytes.extend(token.session.0.to_be_bytes());
        bytes.extend(token.caller.subject.to_be_bytes());
        bytes.extend(self.tag::<SIGNATURE>(&bytes));
        URL_SAFE_NO_PAD.encode(bytes)
    }

    pub fn verify(&self, text: &str) -> Option<Token> {
        let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
        let (claims, signature) = bytes.split_first_chunk::<CLAIMS>()?;
        if !self.accepts::<SIGNATURE>(claims, signature) {
            return None;
        }
        let number = |at: usize| claims[at..].first_chunk().copied().map(u64::from_be_bytes);
        let role = Role::try_from(i32::from(claims[0])).ok()?;
        let token = Token {
            session: SessionId(number(1)?),
            caller: Caller::new(role, number(9)?),
        };
        token
            .lapses_ms()
            .is_none_or(|lapses| lapses > now_ms())
            .then_some(token)
    }

    /// An id whose token survives being mailed.
    pub fn new_link(&self, session: SessionId, role: Role, rng: &mut impl Rng) -> LinkId {
        loop {
            let caller = Caller::new(role, rng.random());
            if survives_mail(&self.sign(Token { session, caller })) {
                return LinkId(caller.subject);
            }
        }
    }

    pub fn new_invite(&self, session: SessionId, rng: &mut impl Rng) -> Invite {
        loop {
            let mut secret = rng.random::<[u8; INVITE_RANDOM]>().to_vec();
            secret.extend(self.tag::<INVITE_TAG>(&invite_claim(session, &secret)));
            let invite = Invite { session, secret };
            if survives_mail(&invite.to_string()) {
                return invite;
            }
        }
    }

    /// Whether an invite is surely no guess. Only its session knows whether it is right.
    pub fn made_invite(&self, invite: &Invite) -> bool {
        let parts = invite.secret.split_at_checked(INVITE_RANDOM);
        parts.is_some_and(|(random, tag)| self.accepts::<INVITE_TAG>(&invite_claim(invite.session, random), tag))
    }

    /// `claim` must start with words that name its purpose, so that it can't pass for a token's, which start with a role.
    pub fn tag<const N: usize>(&self, claim: &[u8]) -> [u8; N] {
        tag_under(&self.keys[0], claim)
    }

    pub fn accepts<const N: usize>(&self, claim: &[u8], tag: &[u8]) -> bool {
        let made_it = |key| constant_time::verify_slices_are_equal(&tag_under::<N>(key, claim), tag).is_ok();
        self.keys.iter().any(made_it)
    }

    /// A key for `purpose` from each secret, the signing one's first.
    pub(crate) fn derive(&self, purpose: &str) -> Vec<[u8; 32]> {
        self.keys.iter().map(|key| tag_under(key, purpose.as_bytes())).collect()
    }
}

fn tag_under<const N: usize>(key: &hmac::Key, claim: &[u8]) -> [u8; N] {
    let tag = hmac::sign(key, claim);
    *tag.as_ref().first_chunk().expect("no tag is longer than SHA-256")
}

fn invite_claim(session: SessionId, random: &[u8]) -> Vec<u8> {
    [b"plenum invite", &session.0.to_be_bytes()[..], random].concat()
}

/// Mail and chat programs take a `-` or `_` at the end of an address for punctuation, and leave it out of the link.
fn survives_mail(text: &str) -> bool {
    !text.ends_with(['-', '_'])
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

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
    fn random_text_is_no_token() {
        let keys = Keyring::new("secret", []);
        let mut rng = StdRng::seed_from_u64(1);
        for length in (0..60).cycle().take(6000) {
            let bytes: Vec<u8> = (0..length).map(|_| rng.random()).collect();
            assert_eq!(keys.verify(&URL_SAFE_NO_PAD.encode(&bytes)), None);
            assert_eq!(keys.verify(&String::from_utf8_lossy(&bytes)), None);
        }
    }

    #[test]
    fn an_old_secret_is_honoured_only_while_listed() {
        let old = Keyring::new("old", []);
        assert_eq!(Keyring::new("new", ["old"]).verify(&old.sign(token())), Some(token()));
        assert_eq!(Keyring::new("new", []).verify(&old.sign(token())), None);
    }

    #[test]
    fn an_invite_is_known_only_for_its_own_session_and_secret() {
        let keys = Keyring::new("secret", []);
        let invite = keys.new_invite(SessionId(7), &mut rand::rng());
        assert!(keys.made_invite(&invite));
        assert!(!Keyring::new("other", []).made_invite(&invite));
        assert!(!keys.made_invite(&Invite {
            session: SessionId(8),
            ..invite
        }));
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
