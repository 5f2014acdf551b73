//! The link between a gateway and a node, and the stored log. No rule of a session lives here.

pub mod actions;
pub mod format;
mod from_api;
pub mod transport;

use aws_lc_rs::digest;
use plenum_api::Role;

pub use generated::*;
pub use link::Caller;

mod generated {
    tonic::include_proto!("plenum");

    /// What the stores hold.
    pub mod log {
        tonic::include_proto!("plenum.log");
    }

    /// What a gateway and a node say to each other.
    #[allow(clippy::large_enum_variant, reason = "the largest variant is also the commonest")]
    pub mod link {
        tonic::include_proto!("plenum.link");
    }
}

/// Whom a token names within its session: a participant, or a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Subject(pub u64);

impl Subject {
    pub const NOBODY: Self = Self(0);
    pub const MIN: Self = Self(0);
    pub const MAX: Self = Self(u64::MAX);
}

impl Caller {
    pub fn new(role: Role, subject: u64) -> Self {
        Self {
            role: role.into(),
            subject,
        }
    }

    pub fn who(self) -> Subject {
        Subject(self.subject)
    }
}

impl Key {
    /// The key for a caller's `Idempotency-Key`.
    pub fn given(text: &[u8]) -> Self {
        let [high, low] = hash(text);
        Self { high, low, made: false }
    }
}

/// The first half of a SHA-256. Stored keys and fingerprints depend on it.
pub fn hash(bytes: &[u8]) -> [u64; 2] {
    let digest = digest::digest(&digest::SHA256, bytes);
    let (words, _) = digest.as_ref().as_chunks();
    [words[0], words[1]].map(u64::from_be_bytes)
}
