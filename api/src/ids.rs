//! Ids and their spellings. They are short, because every frame to every socket repeats them.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::display::Base64Display;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rand::{Rng, RngExt};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{SessionCode, View};

/// Sessions fall into this many groups, each of which lives in one Redis slot. Stored keys depend on it.
pub const PARTITIONS: usize = 256;

/// An id that is drawn at random, and spelled as 16 hex digits.
macro_rules! random_id {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, utoipa::ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(pub u64);

        impl $name {
            pub fn parse(text: &str) -> Option<Self> {
                parse_hex(text).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                write!(out, "{:016x}", self.0)
            }
        }
    };
}

/// An id that counts from 1 within its session, and is spelled in base 36.
macro_rules! counted_id {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, utoipa::ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(pub u32);

        impl $name {
            pub const MIN: Self = Self(0);
            pub const MAX: Self = Self(u32::MAX);

            pub fn parse(text: &str) -> Option<Self> {
                parse_base36(text).map(Self)
            }

            pub fn next(self) -> Self {
                Self(self.0.saturating_add(1))
            }
        }

        impl From<$name> for u64 {
            fn from(id: $name) -> Self {
                id.0.into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                write_base36(self.0, out)
            }
        }
    };
}

random_id!(SessionId);
random_id!(LinkId);
counted_id!(QuestionId);
counted_id!(PollId);

impl SessionId {
    pub fn partition(self) -> u8 {
        self.0 as u8
    }

    pub fn stream_name(self, view: View) -> String {
        let suffix = match view {
            View::Participant => 'a',
            View::Projector => 'p',
            View::Staff => 's',
        };
        format!("{self}.{suffix}")
    }
}

fn parse_hex(text: &str) -> Option<u64> {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    if text.len() != 16 || !text.bytes().all(is_digit) {
        return None;
    }
    u64::from_str_radix(text, 16).ok()
}

fn parse_base36(text: &str) -> Option<u32> {
    if text.starts_with(['0', '+']) || text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return None;
    }
    u32::from_str_radix(text, 36).ok()
}

fn write_base36(number: u32, out: &mut fmt::Formatter) -> fmt::Result {
    if number >= 36 {
        write_base36(number / 36, out)?;
    }
    let digit = char::from_digit(number % 36, 36).expect("a remainder is a digit");
    fmt::Write::write_char(out, digit)
}

/// A place in a session's log.
///
/// A failover can hand out a sequence number twice, so each entry also has a random nonce. A cursor from a history
/// that was rewritten then matches nothing, and its holder gets a fresh snapshot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cursor {
    pub sequence: u64,
    pub nonce: u32,
}

impl Cursor {
    pub fn parse(text: &str) -> Option<Self> {
        let (sequence, nonce) = text.split_once('-')?;
        Some(Self {
            sequence: sequence.parse().ok()?,
            nonce: nonce.parse().ok()?,
        })
    }

    /// A new id for the entry after this one.
    pub fn next(self, rng: &mut impl Rng) -> Self {
        Self {
            sequence: self.sequence + 1,
            nonce: rng.random(),
        }
    }
}

/// This is also the entry's id in a Redis stream.
impl fmt::Display for Cursor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.sequence, self.nonce)
    }
}

/// What a join link carries: the session, and a secret that the session checks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invite {
    pub session: SessionId,
    pub secret: Vec<u8>,
}

impl Invite {
    pub fn parse(text: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text.trim()).ok()?;
        let (session, secret) = bytes.split_first_chunk()?;
        Some(Self {
            session: SessionId(u64::from_be_bytes(*session)),
            secret: secret.to_vec(),
        })
    }
}

impl fmt::Display for Invite {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let bytes = [&self.session.0.to_be_bytes(), &self.secret[..]].concat();
        Base64Display::new(&bytes, &URL_SAFE_NO_PAD).fmt(out)
    }
}

macro_rules! serde_as_text {
    ($id:ty, $parse:expr) => {
        impl Serialize for $id {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $id {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let text = Cow::<str>::deserialize(input)?;
                $parse(&text).ok_or_else(|| serde::de::Error::custom(concat!("this is no ", stringify!($id))))
            }
        }
    };
}

serde_as_text!(SessionId, SessionId::parse);
serde_as_text!(LinkId, LinkId::parse);
serde_as_text!(QuestionId, QuestionId::parse);
serde_as_text!(PollId, PollId::parse);
serde_as_text!(Cursor, Cursor::parse);
serde_as_text!(Invite, Invite::parse);
serde_as_text!(SessionCode, |text| SessionCode::parse(text).ok());
