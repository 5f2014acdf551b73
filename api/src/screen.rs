//! The one fold of a stream's frames into what a page would show.

use std::collections::BTreeMap;

use crate::frames::{Event, ServerFrame};
use crate::views::{Audience, Mine, Poll, Question, Session, State};
use crate::{Cursor, PollId, QuestionId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Screen {
    /// Where to resume from.
    pub cursor: Option<Cursor>,
    pub session: Session<'static>,
    pub questions: BTreeMap<QuestionId, Question<'static>>,
    pub polls: BTreeMap<PollId, Poll<'static>>,
    pub audience: Audience,
    pub mine: Option<Mine<'static>>,
}

impl Screen {
    pub fn take(&mut self, frame: ServerFrame<'static>) {
        match frame {
            ServerFrame::Snapshot { cursor, state, .. } => {
                self.cursor = Some(cursor);
                self.show(*state);
            }
            ServerFrame::Events { cursor, events, .. } => {
                self.cursor = Some(cursor);
                for event in events {
                    self.apply(event);
                }
            }
            ServerFrame::Subscribed { .. } | ServerFrame::Error { .. } | ServerFrame::Pong | ServerFrame::Unknown => {}
        }
    }

    /// Replaces all but `mine`, which follows by itself.
    pub fn show(&mut self, state: State<'static>) {
        self.session = state.session;
        self.questions = state
            .questions
            .into_iter()
            .map(|question| (question.id, question))
            .collect();
        self.polls = state.polls.into_iter().map(|poll| (poll.id, poll)).collect();
        self.audience = state.audience;
    }

    pub fn apply(&mut self, event: Event<'static>) {
        match event {
            Event::Question { question } => _ = self.questions.insert(question.id, question),
            Event::Removed { id } => _ = self.questions.remove(&id),
            Event::Votes { votes } => {
                for (id, count) in votes {
                    self.questions.entry(id).and_modify(|question| question.votes = count);
                }
            }
            Event::Audience(audience) => self.audience = audience,
            Event::Session { session } => self.session = session,
            Event::Poll { poll } => _ = self.polls.insert(poll.id, poll),
            Event::PollRemoved { id } => _ = self.polls.remove(&id),
            Event::Mine(mine) => self.mine = Some(mine),
            Event::Reactions { .. } | Event::Unknown => {}
        }
    }

    /// The first way in which it differs from a state that was read just now. It may hold more questions than that,
    /// since a state is bounded. `expires_at` and the active count move by themselves, so they are not compared.
    pub fn difference(&self, truth: &State) -> Option<String> {
        let brief = |question: &Question| {
            let Question {
                status,
                votes,
                created_at,
                ..
            } = question;
            format!("{status:?} with {votes} votes, asked at {}", created_at.0)
        };
        for question in &truth.questions {
            let held = self.questions.get(&question.id);
            if held != Some(question) {
                let held = held.map_or("missing".to_owned(), brief);
                return Some(format!(
                    "question {} is {held}, and on the server {}",
                    question.id,
                    brief(question)
                ));
            }
        }
        if !self.polls.values().eq(&truth.polls) {
            return Some(format!(
                "the polls are {:?}, and on the server {:?}",
                self.polls.values(),
                truth.polls
            ));
        }
        let session = Session {
            expires_at: truth.session.expires_at,
            ..self.session.clone()
        };
        if session != truth.session {
            return Some(format!(
                "the session is {session:?}, and on the server {:?}",
                truth.session
            ));
        }
        let joined = self.audience.joined;
        (joined != truth.audience.joined)
            .then(|| format!("{joined} joined, and on the server {}", truth.audience.joined))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::Status;

    fn question(id: u32, votes: u32) -> Question<'static> {
        Question {
            id: QuestionId(id),
            votes,
            status: Status::Visible,
            ..Question::default()
        }
    }

    fn state(questions: &[Question<'static>], polls: &[Poll<'static>], joined: u32) -> State<'static> {
        State {
            session: Session::default(),
            questions: questions.to_vec(),
            polls: polls.to_vec(),
            audience: Audience { active: 0, joined },
        }
    }

    fn events_frame(events: Value) -> serde_json::Result<ServerFrame<'static>> {
        serde_json::from_value(json!({"type": "events", "stream": "s", "cursor": "1-1", "events": events}))
    }

    #[test]
    fn a_screen_converges_only_with_every_event() {
        let results = serde_json::from_value(json!({"counts": [1, 0], "voters": 1})).unwrap();
        let poll = Poll {
            id: PollId(1),
            results: Some(results),
            ..Poll::default()
        };
        let events = [
            json!({"type": "question", "question": question(3, 0)}),
            json!({"type": "votes", "votes": {"1": 4, "zz": 1}}),
            json!({"type": "removed", "id": "2"}),
            json!({"type": "poll", "poll": poll}),
            json!({"type": "audience", "active": 1, "joined": 2}),
        ];
        let truth = state(&[question(1, 4), question(3, 0)], &[poll], 2);
        for dropped in 0..=events.len() {
            let mut screen = Screen::default();
            screen.show(state(&[question(1, 0), question(2, 0)], &[], 1));
            for (_, event) in events.iter().enumerate().filter(|(index, _)| *index != dropped) {
                screen.take(events_frame(json!([event, {"type": "new_kind"}])).unwrap());
            }
            let differs = screen.difference(&truth).is_some() || screen.questions.contains_key(&QuestionId(2));
            assert_eq!(differs, dropped < events.len(), "without event {dropped}");
        }
    }

    #[test]
    fn a_broken_frame_is_an_error() {
        assert!(events_frame(json!([{"type": "question"}])).is_err());
    }
}
