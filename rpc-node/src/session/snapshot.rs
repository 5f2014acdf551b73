//! A snapshot is the shortest log that builds the same state, so it needs no format or reader of its own.

use itertools::Itertools;
use plenum_proto::log::Entry;
use plenum_proto::log::event::Kind;
use prost::Message;

use super::Session;

/// Small enough that storing or loading one holds up nothing else.
const CHUNK_BYTES: usize = 256 << 10;
const IDS_PER_EVENT: usize = 4096;

impl Session {
    /// Encoded entries, to be applied in order to a new session.
    pub(crate) fn snapshot(&self) -> impl Iterator<Item = Vec<u8>> {
        self.as_events().batching(|events| {
            let mut entry = Entry::empty(self.changed_ms);
            let mut bytes = 0;
            while bytes < CHUNK_BYTES
                && let Some(event) = events.next()
            {
                bytes += event.encoded_len();
                entry.push(event);
            }
            (bytes > 0).then(|| entry.encode_to_vec())
        })
    }

    /// About how large [`Self::snapshot`] would be.
    pub(crate) fn approximate_bytes(&self) -> usize {
        let questions = self.text_bytes() + self.question_count() * 32 + self.vote_count() * 8;
        questions + self.participants.len() * 18 + self.polls.answer_count() * 16 + self.keys.len() * 56
    }

    /// Participants come before keys, which are kept apart by whose they are.
    fn as_events(&self) -> impl Iterator<Item = Kind> {
        self.settings_as_events()
            .chain(self.links.as_events())
            .chain(self.participants.as_events())
            .chain(self.questions.as_events())
            .chain(self.mutes.as_events())
            .chain(self.polls.as_events())
            .chain(self.keys.as_events())
            .chain(self.undo_steps.as_events())
            .chain(self.samples.as_events())
    }
}

/// As many at a time as one event should hold.
pub(super) fn in_groups<T>(items: impl Iterator<Item = T>) -> impl Iterator<Item = Vec<T>> {
    items.batching(|items| {
        let group = items.take(IDS_PER_EVENT).collect_vec();
        (!group.is_empty()).then_some(group)
    })
}
