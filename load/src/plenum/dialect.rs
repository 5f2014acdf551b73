//! Plenum's stream protocol, read as cheaply as its compact JSON allows.

use std::{rc::Rc, sync::LazyLock};

use memchr::{memchr, memmem};
use plenum_api::QuestionId;
use serde_json::{Value, json};

use super::{Session, sample::Sample};
use crate::{
    Transport,
    check::{Fault, RankOf},
    crowd::{Crowd, Dialect, Heard},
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

/// Ids count up in the order asked.
fn rank(id: &[u8]) -> Option<u64> {
    QuestionId::parse(str::from_utf8(id).ok()?).map(u64::from)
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
        let ranks = ["1", "9", "a", "z", "10", "1z", "zz", "100"].map(|id| rank(id.as_bytes()).unwrap());
        assert!(ranks[0] > 0 && ranks.is_sorted_by(|a, b| a < b));
    }
}
