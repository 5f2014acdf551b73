//! One socket's progress through one topic, and what to send it next.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::RwLock;
use plenum_proto::frames::{ServerFrame, write_events};
use plenum_proto::{Cursor, Problem, Role};
use tokio::sync::oneshot;

use super::buffer::{Buffer, Position, Rendered};
use super::{Framing, Outlet};

/// The token's subject, so that all of one caller's sockets lie together, and then a serial number.
pub(super) type Key = (u64, u64);

pub(crate) struct Request {
    pub(crate) after: Option<Cursor>,
    pub(crate) reference: Option<Box<str>>,
    /// Told the node's decision, for a transport that can still turn a refusal into an HTTP error.
    pub(crate) verdict: Option<oneshot::Sender<Result<(), Problem>>>,
}

pub(super) struct Subscriber {
    outlet: Arc<Outlet>,
    pub(super) role: Role,
    place: Place,
    reference: Option<Box<str>>,
    /// The participant's `mine` event, kept to follow any later snapshot.
    mine: Box<[u8]>,
    /// An `events` frame is due, with `mine` if there is one, even if nothing else is new.
    mine_due: bool,
    /// Whether it has been sent anything yet.
    greeted: bool,
    /// Whether its lane has it listed as waiting for a snapshot.
    pub(super) listed: bool,
}

enum Place {
    /// The node has not admitted it yet.
    Entering(Box<(Request, Instant)>),
    WantsSnapshot {
        not_before: Position,
    },
    At(Position),
}

/// One turn's view of a topic. Neighbours are mostly at the same position, so they share what is rendered.
pub(super) struct Renderer<'a> {
    buffer: &'a RwLock<Buffer>,
    stream: &'a str,
    end: Position,
    cursor: Cursor,
    /// The last frame of each framing, and the position that it was rendered from.
    recent: [Option<(Position, Rendered)>; 2],
}

#[derive(PartialEq)]
pub(super) enum Delivery {
    Nothing,
    Sent,
    NeedsSnapshot,
}

impl<'a> Renderer<'a> {
    pub(super) fn new(buffer: &'a RwLock<Buffer>, stream: &'a str) -> Self {
        let held = buffer.read();
        Self {
            buffer,
            stream,
            end: held.end(),
            cursor: held.cursor().unwrap_or_default(),
            recent: [None, None],
        }
    }

    fn events(&mut self, from: Position, framing: Framing) -> Option<&Rendered> {
        if self.recent[framing as usize]
            .as_ref()
            .is_none_or(|(rendered_from, _)| *rendered_from != from)
        {
            let rendered = self.buffer.read().events(from, self.stream, framing)?;
            self.keep_up_with(&rendered);
            self.recent[framing as usize] = Some((from, rendered));
        }
        self.recent[framing as usize].as_ref().map(|(_, rendered)| rendered)
    }

    fn snapshot(&mut self, not_before: Position, framing: Framing) -> Option<Rendered> {
        let rendered = self.buffer.read().snapshot(not_before, self.stream, framing)?;
        self.keep_up_with(&rendered);
        Some(rendered)
    }

    /// The buffer may grow during a turn, and no later frame may carry an earlier cursor.
    fn keep_up_with(&mut self, rendered: &Rendered) {
        if rendered.position > self.end {
            (self.end, self.cursor) = (rendered.position, rendered.cursor);
        }
    }
}

impl Subscriber {
    pub(super) fn new(outlet: Arc<Outlet>, role: Role, mut request: Request) -> Self {
        let reference = request.reference.take();
        let place = Place::Entering(Box::new((request, Instant::now())));
        Self {
            outlet,
            role,
            place,
            reference,
            mine: Box::default(),
            mine_due: false,
            greeted: false,
            listed: false,
        }
    }

    pub(super) fn entering_since(&self) -> Option<Instant> {
        if let Place::Entering(entering) = &self.place {
            Some(entering.1)
        } else {
            None
        }
    }

    /// Takes the node's admission, or a later change to the participant's own part.
    pub(super) fn admit(&mut self, mine: &[u8], renderer: &Renderer) {
        if *self.mine != *mine {
            (self.mine, self.mine_due) = (mine.into(), true);
        }
        if let Place::Entering(entering) = &mut self.place {
            let (request, _) = &mut **entering;
            request
                .verdict
                .take()
                .into_iter()
                .for_each(|verdict| _ = verdict.send(Ok(())));
            let resumed = request.after.and_then(|after| renderer.buffer.read().resume(after));
            self.place = resumed.map_or(
                Place::WantsSnapshot {
                    not_before: renderer.end,
                },
                Place::At,
            );
            self.mine_due = true;
        }
    }

    pub(super) fn end(self, problem: &Problem, stream: &str) {
        if let Place::Entering(entering) = self.place
            && let Some(verdict) = entering.0.verdict
        {
            let _ = verdict.send(Err(problem.clone()));
            return;
        }
        self.outlet.send(&[&self.outlet.framing.frame(&ServerFrame::error(
            problem,
            Some(stream),
            self.reference.as_deref(),
        ))]);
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
        let (framing, stream, end, cursor) = (self.outlet.framing, renderer.stream, renderer.end, renderer.cursor);
        let snapshot;
        let shared = match self.place {
            Place::At(position) if position >= end => None,
            Place::At(position) => {
                let Some(events) = renderer.events(position, framing) else {
                    self.place = Place::WantsSnapshot { not_before: end };
                    return Delivery::Nothing;
                };
                Some(events)
            }
            Place::WantsSnapshot { not_before } => {
                snapshot = renderer.snapshot(not_before, framing);
                if snapshot.is_none() {
                    return Delivery::NeedsSnapshot;
                }
                self.mine_due = !self.mine.is_empty();
                snapshot.as_ref()
            }
            Place::Entering(_) => return Delivery::Nothing,
        };
        if let Some(shared) = shared {
            self.place = Place::At(shared.position);
            if self.greeted && !self.mine_due {
                self.outlet.send(&[&shared.frame]);
                return Delivery::Sent;
            }
        }
        let reference = self.reference.as_deref().filter(|_| !self.greeted);
        let greeting = reference.map(|reference| framing.frame(&ServerFrame::Subscribed { reference, stream }));
        // `mine` is newer than the buffer's older frames, so it waits until the reader has them all.
        let caught_up = shared.is_none_or(|shared| shared.position >= end);
        let own = (self.mine_due && caught_up && (shared.is_none() || !self.mine.is_empty())).then(|| {
            let cursor = shared.map_or(cursor, |shared| shared.cursor);
            framing.wrap(Some(cursor), self.mine.len(), |out| {
                write_events(out, stream, cursor, [&*self.mine].into_iter())
            })
        });
        let frames: Vec<_> = [greeting.as_ref(), shared.map(|shared| &shared.frame), own.as_ref()]
            .into_iter()
            .flatten()
            .collect();
        self.outlet.send(&frames);
        self.mine_due &= !caught_up;
        self.greeted = true;
        Delivery::Sent
    }
}
