//! One turn's view of a topic. Neighbours are mostly at the same position, so they share what is rendered.

use parking_lot::RwLock;
use plenum_api::{Cursor, SessionId};

use super::Framing;
use super::buffer::{Buffer, Position, Rendered};

pub(super) struct Renderer<'a> {
    buffer: &'a RwLock<Buffer>,
    pub(super) session: SessionId,
    pub(super) stream: &'a str,
    pub(super) end: Position,
    pub(super) cursor: Cursor,
    /// The last frame of each framing, and the position that it was rendered from.
    recent: [Option<(Position, Rendered)>; 2],
}

impl<'a> Renderer<'a> {
    pub(super) fn new(buffer: &'a RwLock<Buffer>, session: SessionId, stream: &'a str) -> Self {
        let held = buffer.read();
        Self {
            buffer,
            session,
            stream,
            end: held.end(),
            cursor: held.cursor().unwrap_or_default(),
            recent: [None, None],
        }
    }

    pub(super) fn resume(&self, after: Cursor) -> Option<Position> {
        self.buffer.read().resume(after)
    }

    pub(super) fn events(&mut self, from: Position, framing: Framing) -> Option<&Rendered> {
        let index = framing as usize;
        if !matches!(self.recent[index], Some((rendered_from, _)) if rendered_from == from) {
            let rendered = self.buffer.read().events(from, self.stream, framing)?;
            self.keep_up_with(&rendered);
            self.recent[index] = Some((from, rendered));
        }
        self.recent[index].as_ref().map(|(_, rendered)| rendered)
    }

    pub(super) fn snapshot(&mut self, not_before: Position, framing: Framing) -> Option<Rendered> {
        let rendered = self.buffer.read().snapshot(not_before, self.stream, framing)?;
        self.keep_up_with(&rendered);
        Some(rendered)
    }

    /// The buffer may grow during a turn, and no later frame may carry an earlier cursor.
    fn keep_up_with(&mut self, rendered: &Rendered) {
        if rendered.position > self.end {
            self.end = rendered.position;
            self.cursor = rendered.cursor;
        }
    }
}
