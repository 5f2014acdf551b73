//! What a client says on a WebSocket: which streams it wants.

use std::num::NonZeroU32;
use std::sync::Arc;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use plenum_api::frames::{ClientFrame, ServerFrame};
use plenum_api::{Cursor, ErrorCode, Problem};
use plenum_ops::Token;
use plenum_proto::actions::Allowance;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::websocket::{Closing, Conversation};
use crate::calls::{Gateway, Watch, parse_json};
use crate::fanout::{Framing, Outlet, Request};
use crate::limits::Place;

const LONGEST_REFERENCE: usize = 256;
const FRAMES: Quota = Quota::per_second(NonZeroU32::new(100).expect("it is not 0"))
    .allow_burst(NonZeroU32::new(1000).expect("it is not 0"));

pub(super) struct Streams<'a> {
    gateway: &'a Gateway,
    open: Vec<Watch>,
    /// Held while `open` is not empty.
    place: Option<Place>,
    has_begun: bool,
    frames: DefaultDirectRateLimiter,
}

impl<'a> Streams<'a> {
    pub(super) fn new(gateway: &'a Gateway) -> Self {
        Self {
            gateway,
            open: Vec::new(),
            place: None,
            has_begun: false,
            frames: RateLimiter::direct(FRAMES),
        }
    }

    fn subscribe(&mut self, token: &str, after: Option<&str>, reference: Option<&str>, outlet: &Arc<Outlet>) {
        if reference.is_some_and(|reference| reference.len() > LONGEST_REFERENCE) {
            let problem = ErrorCode::Invalid.because(format!("A ref may have {LONGEST_REFERENCE} bytes."));
            return self.refuse(&problem, None, reference, outlet);
        }
        let token = match self.gateway.verify(token) {
            Ok(token) => token,
            Err(problem) => return self.refuse(&problem, None, reference, outlet),
        };
        let stream = token.session.stream_name(token.caller.role().view());
        self.unsubscribe(&stream);
        let request = Request {
            after: after.and_then(Cursor::parse),
            reference: reference.map(Into::into),
            decision: None,
        };
        if let Err(problem) = self.watch(token, request, outlet) {
            self.refuse(&problem, Some(&stream), reference, outlet);
        }
    }

    fn watch(&mut self, token: Token, request: Request, outlet: &Arc<Outlet>) -> Result<(), Problem> {
        let gateway = self.gateway;
        let limit = gateway.options.limits.max_streams_per_socket;
        if self.open.len() >= limit {
            self.forget_ended();
        }
        if self.open.len() >= limit {
            return Err(ErrorCode::TooManyStreams.because(format!("One socket may carry {limit} streams.")));
        }
        let allowance = gateway.allowances.of(token.caller.role(), Allowance::Requests);
        allowance.take(&token.caller.who())?;
        if self.place.is_none() {
            self.place = Some(gateway.sockets.place(&outlet.connection)?);
        }
        let watch = gateway.watch(token, outlet.clone(), request)?;
        self.has_begun = true;
        self.open.reserve_exact(1);
        self.open.push(watch);
        Ok(())
    }

    fn unsubscribe(&mut self, stream: &str) {
        self.open.retain(|watch| watch.subscription.stream() != stream);
    }

    fn forget_ended(&mut self) {
        self.open.retain(|watch| watch.subscription.is_open());
    }

    fn leave_if_idle(&mut self) {
        if self.open.is_empty() {
            self.place = None;
        }
    }

    fn refuse(&self, problem: &Problem, stream: Option<&str>, reference: Option<&str>, outlet: &Outlet) {
        self.gateway.metrics.refused(problem.code);
        outlet.send_control(&Framing::WebSocket.frame(&ServerFrame::error(problem, stream, reference)));
    }
}

impl Conversation for Streams<'_> {
    fn hear(&mut self, message: Message, outlet: &Arc<Outlet>) -> Result<(), Closing> {
        if self.frames.check().is_err() {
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
            }) => self.subscribe(&token, after.as_deref(), reference.as_deref(), outlet),
            Ok(ClientFrame::Unsubscribe { stream }) => self.unsubscribe(&stream),
            Ok(ClientFrame::Ping) => outlet.send_control(&Framing::WebSocket.frame(&ServerFrame::Pong)),
            Err(problem) => {
                let frame: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
                self.refuse(&problem, None, frame["ref"].as_str(), outlet);
            }
        }
        self.leave_if_idle();
        Ok(())
    }

    fn has_begun(&self) -> bool {
        self.has_begun
    }

    fn catch_up(&mut self) {
        self.forget_ended();
        self.leave_if_idle();
        for watch in &self.open {
            watch.catch_up();
        }
    }

    fn end(&mut self) {
        self.open.clear();
        self.leave_if_idle();
    }
}
