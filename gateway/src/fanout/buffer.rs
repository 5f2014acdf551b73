//! A topic's recent events and latest snapshot, which all its subscribers share.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use bytes::Bytes;
use plenum_api::Cursor;
use plenum_api::frames::{write_events, write_snapshot};
use plenum_proto::link::Update;

use super::Framing;

/// A reader that falls further behind than this gets a snapshot.
const MOST_BYTES: usize = 4 << 20;
/// Past this age only about a snapshot's worth is kept, since a longer replay would cost more than one.
const RECENT: Duration = Duration::from_secs(20);
const ALWAYS_KEPT_BYTES: usize = 64 << 10;
const EPHEMERAL: Duration = Duration::from_secs(1);
const MOST_MARKS: usize = 8192;
/// Some clients refuse a frame of a megabyte.
const FRAME_BYTES: usize = 256 << 10;
/// What a chunk costs beyond its events.
const CHUNK_BYTES: usize = size_of::<Chunk>();

/// Counts the chunks that a topic has ever had.
pub(super) type Position = u64;

#[derive(Default)]
pub(super) struct Buffer {
    chunks: VecDeque<Chunk>,
    start: Position,
    bytes: usize,
    /// For each recent entry, where a client that holds its cursor goes on from. The last is the latest cursor.
    marks: VecDeque<(Cursor, Position)>,
    cursor: Option<Cursor>,
    /// A replay from before this sequence number would show something that has been withdrawn.
    floor: u64,
    snapshot: Option<Snapshot>,
}

struct Chunk {
    cursor: Cursor,
    events: Box<[u8]>,
    arrived: Instant,
    ephemeral: bool,
}

struct Snapshot {
    position: Position,
    cursor: Cursor,
    arrived: Instant,
    state: Bytes,
    /// By framing.
    frames: [OnceLock<Bytes>; 2],
}

/// A frame, and where it leaves its reader.
#[derive(Clone)]
pub(super) struct Rendered {
    pub(super) frame: Bytes,
    pub(super) position: Position,
    pub(super) cursor: Cursor,
}

impl Buffer {
    pub(super) fn end(&self) -> Position {
        self.start + self.chunks.len() as u64
    }

    pub(super) fn cursor(&self) -> Option<Cursor> {
        self.cursor
    }

    /// Starts another history. Every earlier position falls before it, so those subscribers get a snapshot.
    pub(super) fn reset(&mut self, cursor: Cursor) {
        let start = self.end() + 1;
        *self = Self {
            start,
            cursor: Some(cursor),
            marks: [(cursor, start)].into(),
            ..Self::default()
        };
    }

    /// Returns whether there is anything new to send.
    pub(super) fn push(&mut self, update: &Update, now: Instant) -> bool {
        let cursor = Cursor::from(update.cursor.unwrap_or_default());
        if !update.events.is_empty() {
            self.bytes += update.events.len() + CHUNK_BYTES;
            // Copied, because a slice would keep the link's whole read buffer alive.
            self.chunks.push_back(Chunk {
                cursor,
                events: update.events[..].into(),
                arrived: now,
                ephemeral: update.ephemeral,
            });
        }
        if self.cursor.replace(cursor) != Some(cursor) {
            self.marks.push_back((cursor, self.end()));
        }
        self.floor = self.floor.max(update.floor);
        self.trim(now);
        !update.events.is_empty()
    }

    pub(super) fn trim(&mut self, now: Instant) {
        while let Some(oldest) = self.chunks.front()
            && (self.bytes > MOST_BYTES || self.bytes > ALWAYS_KEPT_BYTES && now - oldest.arrived > RECENT)
        {
            self.bytes -= oldest.events.len() + CHUNK_BYTES;
            self.chunks.pop_front();
            self.start += 1;
        }
        while self.marks.front().is_some_and(|(_, position)| *position < self.start) || self.marks.len() > MOST_MARKS {
            self.marks.pop_front();
        }
        self.snapshot
            .take_if(|snapshot| snapshot.position < self.start || now - snapshot.arrived > RECENT);
    }

    pub(super) fn set_snapshot(&mut self, state: Bytes, arrived: Instant) {
        self.snapshot = Some(Snapshot {
            position: self.end(),
            cursor: self.cursor.unwrap_or_default(),
            arrived,
            state,
            frames: Default::default(),
        });
    }

    /// Where a client that holds `cursor` goes on from, if it may.
    pub(super) fn resume(&self, cursor: Cursor) -> Option<Position> {
        let index = self
            .marks
            .binary_search_by_key(&cursor.sequence, |(mark, _)| mark.sequence)
            .ok()?;
        let (mark, position) = self.marks[index];
        (mark == cursor && cursor.sequence >= self.floor).then_some(position)
    }

    /// The snapshot, if there is one at least as new as `not_before`.
    pub(super) fn snapshot(&self, not_before: Position, stream: &str, framing: Framing) -> Option<Rendered> {
        let Snapshot {
            position,
            cursor,
            state,
            frames,
            ..
        } = self.snapshot.as_ref().filter(|it| it.position >= not_before)?;
        let render = || {
            framing.wrap(Some(*cursor), state.len(), |out| {
                write_snapshot(out, stream, *cursor, state)
            })
        };
        Some(Rendered {
            frame: frames[framing as usize].get_or_init(render).clone(),
            position: *position,
            cursor: *cursor,
        })
    }

    /// One frame of the events from `from` on; `None` if they are no longer held.
    pub(super) fn events(&self, from: Position, stream: &str, framing: Framing) -> Option<Rendered> {
        let first = usize::try_from(from.checked_sub(self.start)?).ok()?;
        let mut last = first;
        let mut bytes = 0;
        while let Some(chunk) = self
            .chunks
            .get(last)
            .filter(|chunk| bytes == 0 || bytes + chunk.events.len() <= FRAME_BYTES)
        {
            bytes += chunk.events.len() + 1;
            last += 1;
        }
        let cursor = if last == self.chunks.len() {
            self.cursor?
        } else {
            self.chunks[last - 1].cursor
        };
        let lists = self
            .chunks
            .range(first..last)
            .filter(|chunk| !chunk.ephemeral || chunk.arrived.elapsed() < EPHEMERAL)
            .map(|chunk| &chunk.events[..]);
        let frame = framing.wrap(Some(cursor), bytes, |out| write_events(out, stream, cursor, lists));
        Some(Rendered {
            frame,
            position: self.start + last as u64,
            cursor,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cursor(sequence: u64) -> Cursor {
        Cursor { sequence, nonce: 7 }
    }

    fn buffer(updates: &[(u64, &str, u64)]) -> Buffer {
        let mut buffer = Buffer::default();
        buffer.reset(cursor(0));
        for &(sequence, events, floor) in updates {
            let update = Update {
                cursor: Some(cursor(sequence).into()),
                events: events.to_owned().into(),
                floor,
                ..Update::default()
            };
            buffer.push(&update, Instant::now());
        }
        buffer
    }

    fn replay(buffer: &Buffer, after: Cursor) -> Option<String> {
        let frame = buffer.events(buffer.resume(after)?, "s", Framing::Sse)?.frame;
        Some(String::from_utf8_lossy(&frame).split(['[', ']']).nth(1)?.to_owned())
    }

    #[test]
    fn a_resume_gets_later_entries_and_the_tallies_since_its_own() {
        let buffer = buffer(&[(1, "a", 0), (1, "tally", 0), (2, "", 0), (3, "b", 0)]);
        let replays = [0, 1, 2, 3].map(|sequence| replay(&buffer, cursor(sequence)).unwrap());
        assert_eq!(replays, ["a,tally,b", "tally,b", "b", ""]);
    }

    #[test]
    fn a_cursor_from_the_future_another_history_or_before_a_withdrawal_is_not_honoured() {
        let buffer = buffer(&[(1, "secret", 0), (2, "removed", 1)]);
        for refused in [cursor(0), cursor(3), Cursor { sequence: 1, nonce: 8 }] {
            assert_eq!(buffer.resume(refused), None);
        }
        assert_eq!(replay(&buffer, cursor(1)).unwrap(), "removed");
    }

    #[test]
    fn old_reactions_are_not_replayed() {
        let mut buffer = buffer(&[(1, "a", 0)]);
        for (events, ago) in [("old", EPHEMERAL), ("new", Duration::ZERO)] {
            let update = Update {
                cursor: Some(cursor(1).into()),
                events: events.into(),
                ephemeral: true,
                ..Update::default()
            };
            buffer.push(&update, Instant::now() - ago);
        }
        assert_eq!(replay(&buffer, cursor(0)).unwrap(), "a,new");
    }

    #[test]
    fn memory_and_frames_are_bounded_and_a_laggard_is_left_behind() {
        let events = "x".repeat(100_000);
        let buffer = buffer(&(1..100).map(|sequence| (sequence, &*events, 0)).collect::<Vec<_>>());
        assert!(buffer.bytes <= MOST_BYTES && buffer.events(1, "s", Framing::Sse).is_none());
        let rendered = buffer
            .events(buffer.resume(cursor(90)).unwrap(), "s", Framing::WebSocket)
            .unwrap();
        assert_eq!(
            (rendered.cursor, Some(rendered.position)),
            (cursor(92), buffer.resume(cursor(92)))
        );
    }
}
