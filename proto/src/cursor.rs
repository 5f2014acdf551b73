//! A place in a session's log.
//!
//! A failover can hand out a sequence number twice, so each entry also has a random nonce. A cursor from a history
//! that was rewritten then matches nothing, and its holder gets a fresh snapshot.

use std::fmt;

use crate::Cursor;

impl Cursor {
    pub fn parse(text: &str) -> Option<Self> {
        let (sequence, nonce) = text.split_once('-')?;
        Some(Self {
            sequence: sequence.parse().ok()?,
            nonce: nonce.parse().ok()?,
        })
    }

    /// A new id for the entry after this one.
    pub fn next(self) -> Self {
        Self {
            sequence: self.sequence + 1,
            nonce: rand::random(),
        }
    }
}

/// This is also the entry's id in a Redis stream.
impl fmt::Display for Cursor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.sequence, self.nonce)
    }
}
