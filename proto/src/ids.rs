//! Ids and their spellings. They are short, because every frame to every socket repeats them.

use std::fmt;

use base64::Engine;
use base64::display::Base64Display;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Serialize, Serializer};

use crate::View;

/// Sessions fall into this many groups, each of which lives in one Redis slot. Stored keys depend on it.
pub const PARTITIONS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, utoipa::ToSchema)]
#[schema(value_type = String)]
pub struct SessionId(pub u64);

impl SessionId {
    pub fn parse(text: &str) -> Option<Self> {
        parse_hex(text).map(Self)
    }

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

impl fmt::Display for SessionId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, utoipa::ToSchema)]
#[schema(value_type = String)]
pub struct LinkId(pub u64);

impl LinkId {
    pub fn parse(text: &str) -> Option<Self> {
        parse_hex(text).map(Self)
    }
}

impl fmt::Display for LinkId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

fn parse_hex(text: &str) -> Option<u64> {
    let canonical = text.len() == 16 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    u64::from_str_radix(text, 16).ok().filter(|_| canonical)
}

/// A question's or a poll's number within its session, from 1, spelled in base 36.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, utoipa::ToSchema)]
#[schema(value_type = String)]
pub struct Ordinal(pub u32);

impl Ordinal {
    pub fn parse(text: &str) -> Option<Self> {
        let canonical = !text.starts_with(['0', '+']) && !text.bytes().any(|byte| byte.is_ascii_uppercase());
        u32::from_str_radix(text, 36).ok().filter(|_| canonical).map(Self)
    }
}

impl fmt::Display for Ordinal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0 >= 36 {
            Self(self.0 / 36).fmt(out)?;
        }
        fmt::Write::write_char(out, char::from_digit(self.0 % 36, 36).expect("a remainder is a digit"))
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
        Base64Display::new(
            &[&self.session.0.to_be_bytes(), &self.secret[..]].concat(),
            &URL_SAFE_NO_PAD,
        )
        .fmt(out)
    }
}

macro_rules! serialize_as_text {
    ($($id:ty),*) => {$(
        impl Serialize for $id {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }
    )*};
}
serialize_as_text!(SessionId, LinkId, Ordinal, Invite, crate::Cursor, crate::SessionCode);
