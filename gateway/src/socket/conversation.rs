//! What a client says on a WebSocket: which streams it wants.

use std::sync::Arc;
use std::time::{Duration, Instant};

use plenum_proto::frames::{ClientFrame, ServerFrame};
use plenum_proto::{Code, Cursor, Problem};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::websocket::{Closing, Conversation};
use crate::Gateway;
use crate::fanout::{Framing, Outlet, Request, Subscription};
use crate::http::parse_json;

const LONGEST_REFERENCE: usize = 256;
/// Each frame costs this much time, and a socket may be this far in debt: 100 a second, in bursts of 1,000.
const FRAME_COST: Duration = Duration::from_millis(10);
const MOST_DEBT: Duration = Duration::from_secs(10);

pub(super) struct Streams<'a> {
    gateway: &'a Arc<Gateway>,
    open: Vec<Subscription>,
    begun: bool,
    /// When its frames so far will have been paid for.
    paid_at: Instant,
}

impl<'a> Streams<'a> {
    pub(super) fn new(gateway: &'a Arc<Gateway>) -> Self {
        Self {
            gateway,
            open: Vec::new(),
            begun: false,
            paid_at: Instant::now(),
        }
    }

    fn subscribe(&mut self, token: &str, after: Option<&str>, reference: Option<&str>, outlet: &Arc<Outlet>) {
        if reference.is_some_and(|reference| reference.len() > LONGEST_REFERENCE) {
            let problem = Code::Invalid.because(format!("A ref may have {LONGEST_REFERENCE} bytes."));
            return self.refuse(&problem, None, reference, outlet);
        }
        let token = match self.gateway.verify(token) {
            Ok(token) => token,
            Err(problem) => return self.refuse(&problem, None, reference, outlet),
        };
        let (role, limit) = (token.caller.role(), self.gateway.options.limits.max_streams_per_socket);
        let stream = token.session.stream_name(role.view());
        self.open.retain(|open| open.stream() != stream);
        if self.open.len() >= limit {
            self.open.retain(Subscription::is_open);
        }
        let allowed = if self.open.len() >= limit {
            Err(Code::TooManyStreams.because(format!("One socket may carry {limit} streams.")))
        } else {
            self.gateway.allowances.requests_of(role).take(&token.caller.subject)
        };
        if let Err(problem) = allowed {
            return self.refuse(&problem, Some(&stream), reference, outlet);
        }
        let request = Request {
            after: after.and_then(Cursor::parse),
            reference: reference.map(Into::into),
            verdict: None,
        };
        self.begun = true;
        self.open.reserve_exact(1);
        self.open
            .push(self.gateway.hub.subscribe(token, outlet.clone(), request));
    }

    fn refuse(&self, problem: &Problem, stream: Option<&str>, reference: Option<&str>, outlet: &Outlet) {
        self.gateway.metrics.refused(problem.code);
        outlet.send(&[&Framing::WebSocket.frame(&ServerFrame::error(problem, stream, reference))]);
    }
}

impl Conversation for Streams<'_> {
    fn hear(&mut self, message: Message, outlet: &Arc<Outlet>) -> Result<(), Closing> {
        let now = Instant::now();
        self.paid_at = self.paid_at.max(now) + FRAME_COST;
        if self.paid_at > now + MOST_DEBT {
            return Err((CloseCode::Policy, "the limit is 100 frames a second"));
        }
        let Message::Text(text) = message else {
            return Err((CloseCode::Unsupported, "frames must be JSON text"));
        };
        match parse_json(text.as_bytes()) {
            Ok(ClientFrame::Subscribe {
                token,
                after,
                reference,
            }) => {
                self.subscribe(&token, after.as_deref(), reference.as_deref(), outlet);
            }
            Ok(ClientFrame::Unsubscribe { stream }) => self.open.retain(|open| open.stream() != stream),
            Ok(ClientFrame::Ping) => outlet.send(&[&Framing::WebSocket.frame(&ServerFrame::Pong)]),
            Err(problem) => {
                let frame: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
                self.refuse(
                    &problem,
                    None,
                    frame.get("ref").and_then(|reference| reference.as_str()),
                    outlet,
                );
            }
        }
        Ok(())
    }

    fn has_begun(&self) -> bool {
        self.begun
    }

    fn catch_up(&self) {
        self.open.iter().for_each(Subscription::catch_up);
    }

    fn end(&mut self) {
        self.open.clear();
    }
}
