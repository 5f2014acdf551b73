//! One socket's progress through one topic, and what to send it next.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use plenum_api::frames::{ServerFrame, write_events};
use plenum_api::{Cursor, Problem};
use plenum_proto::{Caller, Subject};
use tokio::sync::oneshot;

use super::Outlet;
use super::buffer::{Position, Rendered};
use super::renderer::Renderer;
use crate::limits::Reader;

/// In this order, so that all of one caller's sockets lie together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) subject: Subject,
    pub(super) serial: u64,
}

#[derive(Default)]
pub(crate) struct Request {
    pub(crate) after: Option<Cursor>,
    pub(crate) reference: Option<Box<str>>,
    /// Told the node's decision, for a transport that can still turn a refusal into an HTTP error.
    pub(crate) decision: Option<oneshot::Sender<Result<(), Problem>>>,
}

pub(super) struct Subscriber {
    outlet: Arc<Outlet>,
    pub(super) caller: Caller,
    place: Place,
    reference: Option<Box<str>>,
    /// The participant's `mine` event, kept to follow any later snapshot. All their sockets share it.
    mine: Arc<[u8]>,
    /// An `events` frame is due, with `mine` if there is one, even if nothing else is new.
    mine_due: bool,
    /// Whether it has been sent anything yet.
    greeted: bool,
    /// Whether its lane has it listed as waiting for a snapshot.
    pub(super) listed: bool,
}

enum Place {
    /// The node has not admitted it yet.
    Entering(Box<Entering>),
    WantsSnapshot {
        not_before: Position,
    },
    At(Position),
}

struct Entering {
    request: Request,
    since: Instant,
}

#[derive(PartialEq)]
pub(super) enum Delivery {
    Nothing,
    Sent,
    NeedsSnapshot,
}

impl Subscriber {
    pub(super) fn new(outlet: Arc<Outlet>, caller: Caller, mut request: Request) -> Self {
        let since = Instant::now();
        Self {
            outlet,
            caller,
            reference: request.reference.take(),
            place: Place::Entering(Box::new(Entering { request, since })),
            mine: Arc::default(),
            mine_due: false,
            greeted: false,
            listed: false,
        }
    }

    pub(super) fn entering_since(&self) -> Option<Instant> {
        match &self.place {
            Place::Entering(entering) => Some(entering.since),
            Place::WantsSnapshot { .. } | Place::At(_) => None,
        }
    }

    /// Takes the node's admission, or a later change to the participant's own part.
    pub(super) fn admit(&mut self, mine: &Arc<[u8]>, renderer: &Renderer) {
        self.mine_due |= self.mine != *mine;
        self.mine = mine.clone();
        let Place::Entering(entering) = &mut self.place else {
            return;
        };
        if let Some(decision) = entering.request.decision.take() {
            let _ = decision.send(Ok(()));
        }
        self.place = match entering.request.after.and_then(|after| renderer.resume(after)) {
            Some(position) => Place::At(position),
            None => Place::WantsSnapshot {
                not_before: renderer.end,
            },
        };
        self.mine_due = true;
    }

    pub(super) fn end(self, problem: &Problem, stream: &str) {
        if let Place::Entering(entering) = self.place
            && let Some(decision) = entering.request.decision
        {
            let _ = decision.send(Err(problem.clone()));
            return;
        }
        let error = ServerFrame::error(problem, Some(stream), self.reference.as_deref());
        self.outlet.send_control(&self.outlet.framing.frame(&error));
        self.outlet.finish_stream();
    }

    /// Sends all that is due, for as long as the socket takes it.
    pub(super) fn deliver(&mut self, renderer: &mut Renderer) -> Delivery {
        let mut delivery = Delivery::Nothing;
        loop {
            let due = match self.place {
                Place::Entering(_) => false,
                Place::WantsSnapshot { .. } => true,
                Place::At(position) => position < renderer.end || self.mine_due,
            };
            if !due || !self.outlet.is_ready() {
                return delivery;
            }
            match self.write(renderer) {
                Delivery::NeedsSnapshot => return Delivery::NeedsSnapshot,
                Delivery::Sent => delivery = Delivery::Sent,
                Delivery::Nothing => {}
            }
        }
    }

    fn write(&mut self, renderer: &mut Renderer) -> Delivery {
        let framing = self.outlet.framing;
        let end = renderer.end;
        let reader = Reader {
            session: renderer.session,
            subject: self.caller.who(),
        };
        let shared = match self.place {
            Place::Entering(_) => return Delivery::Nothing,
            Place::At(position) if position >= end => None,
            Place::At(position) => match renderer.events(position, framing) {
                // Nearly every write is this one.
                Some(events) if self.greeted && !self.mine_due => {
                    self.place = Place::At(events.position);
                    self.outlet.deliver(&[&events.frame], reader);
                    return Delivery::Sent;
                }
                Some(events) => Some(events.clone()),
                None => {
                    self.place = Place::WantsSnapshot { not_before: end };
                    return Delivery::Nothing;
                }
            },
            Place::WantsSnapshot { not_before } => {
                let Some(snapshot) = renderer.snapshot(not_before, framing) else {
                    return Delivery::NeedsSnapshot;
                };
                self.mine_due = !self.mine.is_empty();
                Some(snapshot)
            }
        };
        let greeting = self.take_greeting(renderer.stream);
        // `mine` is newer than the buffer's older frames, so it waits until the reader has them all.
        let is_caught_up = shared.as_ref().is_none_or(|shared| shared.position >= end);
        let own = is_caught_up
            .then(|| self.take_own_frame(shared.as_ref(), renderer))
            .flatten();
        if let Some(shared) = &shared {
            self.place = Place::At(shared.position);
        }
        let frames = [greeting, shared.map(|shared| shared.frame), own];
        self.outlet.deliver(&Vec::from_iter(frames.iter().flatten()), reader);
        Delivery::Sent
    }

    fn take_greeting(&mut self, stream: &str) -> Option<Bytes> {
        if std::mem::replace(&mut self.greeted, true) {
            return None;
        }
        Some(self.outlet.framing.frame(&ServerFrame::Subscribed {
            reference: self.reference.as_deref()?.into(),
            stream: stream.into(),
        }))
    }

    /// With no `mine` and no shared frame it is an empty one, which tells a resuming client that it is up to date.
    fn take_own_frame(&mut self, shared: Option<&Rendered>, renderer: &Renderer) -> Option<Bytes> {
        if !std::mem::take(&mut self.mine_due) || shared.is_some() && self.mine.is_empty() {
            return None;
        }
        let cursor = shared.map_or(renderer.cursor, |shared| shared.cursor);
        let write = |out: &mut _| write_events(out, renderer.stream, cursor, [&*self.mine].into_iter());
        Some(self.outlet.framing.wrap(Some(cursor), self.mine.len(), write))
    }
}
