//! Plenum's stream protocol, read as cheaply as its compact JSON allows.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::LazyLock,
};

use memchr::{memchr, memmem};
use serde_json::{Value, json};

use super::Session;
use crate::{
    Transport,
    check::{
        Fault, RankOf, marker,
        screen::{Screen, Shown},
    },
    clock::{self, Micros},
    crowd::{Crowd, Dialect, Heard, Measure},
    net::Opening,
};

static CURSOR: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new(br#""cursor":""#));

/// One token's stream.
pub(super) struct Subscription {
    pub(super) session: Rc<Session>,
    pub(super) token: Rc<str>,
    pub(super) transport: Transport,
    pub(super) cursor: Vec<u8>,
    pub(super) sample: Option<Rc<Sample>>,
}

/// A viewer who parses everything.
pub(crate) struct Sample {
    pub(super) session: Rc<Session>,
    pub(super) token: Rc<str>,
    pub(super) is_staff: bool,
    pub(super) screen: RefCell<Screen>,
    /// The most voters that a poll has shown, and since when.
    pub(crate) poll_voters: Cell<(u64, Micros)>,
}

impl Dialect for Subscription {
    fn opening(&self) -> Opening {
        let after = (!self.cursor.is_empty()).then(|| String::from_utf8_lossy(&self.cursor).into_owned());
        match self.transport {
            Transport::Ws => {
                let mut subscribe = json!({"type": "subscribe", "token": self.token});
                if let Some(after) = after {
                    subscribe["after"] = after.into();
                }
                Opening::WebSocket {
                    path: "/v1/ws".to_owned(),
                    greeting: Some(subscribe.to_string()),
                }
            }
            Transport::Sse => {
                let path = format!("{}/events", self.session.path);
                Opening::Events {
                    path,
                    token: self.token.to_string(),
                    last_id: after,
                }
            }
        }
    }

    fn hear(&mut self, message: &[u8], crowd: &Crowd) -> Heard {
        if let Some(sample) = &self.sample {
            sample.show(message, crowd);
        }
        let heard = if message.starts_with(br#"{"type":"events""#) {
            Heard::Events
        } else if message.starts_with(br#"{"type":"snapshot""#) {
            Heard::Snapshot
        } else if message.starts_with(br#"{"type":"error""#) {
            let error: Value = serde_json::from_slice(message).unwrap_or_default();
            return Heard::Ended {
                reason: error["detail"].to_string(),
                retry: error["retry"] == true,
            };
        } else {
            return Heard::Other;
        };
        match CURSOR
            .find(message)
            .and_then(|at| string_at(message, at + CURSOR.needle().len()))
        {
            Some(cursor) => cursor.clone_into(&mut self.cursor),
            None => crowd.fault(Fault::Diverged, || "a frame has no cursor".to_owned()),
        }
        heard
    }

    fn rank_of(&self) -> RankOf {
        |before| {
            let key = br#""id":""#;
            rank(string_at(before, memmem::rfind(before, key)? + key.len())?)
        }
    }
}

impl Sample {
    fn show(&self, message: &[u8], crowd: &Crowd) {
        let now = clock::now();
        let applied = self.screen.borrow_mut().apply(message, |shown| match shown {
            Shown::Votes { question, before } => {
                let asked = self.session.asked.borrow();
                let Some(asked) = marker::parse(question.text.as_bytes()).and_then(|at| asked.get(at)) else {
                    return;
                };
                // A tally doesn't say whose votes it holds, so they are taken to land in the order cast.
                for due in asked
                    .votes_due
                    .get(before as usize..question.votes as usize)
                    .unwrap_or_default()
                {
                    crowd.meter().record(Measure::Tally, now.saturating_sub(*due));
                }
            }
            Shown::Poll(poll) => {
                let voters = poll.results.as_ref().map_or(0, |results| results.voters);
                if voters > self.poll_voters.get().0 {
                    self.poll_voters.set((voters, now));
                }
            }
        });
        if let Err(error) = applied {
            crowd.fault(Fault::Diverged, || format!("a frame cannot be read: {error}"));
        }
    }
}

/// Ids sort by length and then as text, which is how their bytes sort when read as one number.
pub(super) fn rank(id: &[u8]) -> Option<u64> {
    id.iter()
        .try_fold(0, |rank: u64, &byte| Some(rank.checked_mul(256)? + u64::from(byte)))
}

fn string_at(json: &[u8], start: usize) -> Option<&[u8]> {
    let rest = json.get(start..)?;
    Some(&rest[..memchr(b'"', rest)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_follow_the_order_of_ids() {
        let ranks = ["0", "9", "a", "z", "10", "1z", "zz", "100"].map(|id| rank(id.as_bytes()).unwrap());
        assert!(ranks[0] > 0 && ranks.is_sorted_by(|a, b| a < b));
    }
}
