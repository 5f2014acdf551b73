//! A snapshot is the shortest log that builds the same state, so it needs no format or reader of its own.

use itertools::Itertools;
use plenum_proto::log::event::Kind;
use plenum_proto::log::{self, Answer, Created, Entry, Event, Mute, Participants, Settings, Votes};
use prost::Message;

use super::Session;

/// Small enough that storing or loading one holds up nothing else.
const CHUNK_BYTES: usize = 256 << 10;
const IDS_PER_EVENT: usize = 4096;

impl Session {
    /// Encoded entries, to be applied in order to a new session.
    pub(crate) fn snapshot(&self) -> Vec<Vec<u8>> {
        let chunks = self.as_events().batching(|events| {
            let mut entry = Entry {
                format: log::FORMAT,
                at_ms: self.changed_ms,
                events: Vec::new(),
            };
            let mut bytes = 0;
            for kind in events {
                bytes += kind.encoded_len();
                entry.events.push(Event { kind: Some(kind) });
                if bytes >= CHUNK_BYTES {
                    break;
                }
            }
            (bytes > 0).then(|| entry.encode_to_vec())
        });
        chunks.collect()
    }

    /// About how large [`Self::snapshot`] would be.
    pub(crate) fn approximate_bytes(&self) -> usize {
        let answers: usize = self.polls.values().map(|poll| poll.answers.len()).sum();
        let ids = self.participants.len() + self.vote_count() + answers * 2;
        self.questions.bytes + self.questions.len() * 32 + ids * 8 + self.keys.len() * 56
    }

    fn as_events(&self) -> impl Iterator<Item = Kind> {
        let created = Created {
            code: self.code.0,
            invite: self.invite.to_vec(),
            last_question: self.questions.last_id,
            last_poll: self.last_poll,
        };
        let questions = self.questions.iter().flat_map(|question| {
            let votes = in_groups(self.questions.voters(question.id())).map(|voters| {
                Kind::Voted(Votes {
                    question: question.id(),
                    voters,
                })
            });
            [Kind::Asked(log::Question::clone(&question.record))]
                .into_iter()
                .chain(votes)
        });
        let polls = self.polls.iter().flat_map(|(&id, poll)| {
            let answers = poll.answers.iter().map(move |(&participant, &choices)| Answer {
                poll: id,
                participant,
                choices,
            });
            [Kind::PollSaved(log::Poll::clone(&poll.definition))]
                .into_iter()
                .chain(answers.map(Kind::Answered))
        });
        [
            Kind::Created(created),
            Kind::Configured(Settings::clone(&self.settings)),
        ]
        .into_iter()
        .chain(self.links.values().copied().map(Kind::Linked))
        .chain(in_groups(self.participants.iter().copied()).map(|ids| Kind::Joined(Participants { ids })))
        .chain(questions)
        .chain(
            self.mutes
                .iter()
                .map(|&(author, question)| Kind::Muted(Mute { author, question })),
        )
        .chain(polls)
        .chain(self.keys.iter().copied().map(Kind::KeyUsed))
        .chain(self.samples.values().copied().map(Kind::Sampled))
    }
}

fn in_groups(ids: impl Iterator<Item = u64>) -> impl Iterator<Item = Vec<u64>> {
    ids.batching(|ids| Some(ids.take(IDS_PER_EVENT).collect_vec()).filter(|group| !group.is_empty()))
}
