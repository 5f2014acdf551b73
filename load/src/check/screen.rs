//! The check that runs on a sample of sockets: parse every frame, keep what a page would show, and compare that with
//! the server's own state at the end.

use std::collections::HashMap;

use serde::Deserialize;

#[derive(Deserialize, Clone, Debug, PartialEq)]
pub(crate) struct Question {
    pub(crate) id: String,
    pub(crate) text: String,
    pub(crate) votes: u32,
    pub(crate) status: String,
    pub(crate) reply: Option<String>,
}

#[derive(Deserialize, Clone, Debug, PartialEq)]
pub(crate) struct Poll {
    pub(crate) id: String,
    status: String,
    pub(crate) results: Option<Results>,
}

#[derive(Deserialize, Clone, Debug, PartialEq)]
pub(crate) struct Results {
    pub(crate) counts: Vec<u64>,
    pub(crate) voters: u64,
}

#[derive(Deserialize, Clone, Debug, Default, PartialEq)]
struct Settings {
    highlighted: Option<String>,
    ended: bool,
}

#[derive(Deserialize, Clone, Debug, Default, PartialEq)]
struct Audience {
    joined: u64,
}

/// What one role may see of a session.
#[derive(Deserialize)]
pub(crate) struct State {
    session: Settings,
    questions: Vec<Question>,
    polls: Vec<Poll>,
    audience: Audience,
}

#[derive(Deserialize)]
struct Frame {
    state: Option<State>,
    #[serde(default)]
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    Question {
        question: Question,
    },
    Removed {
        id: String,
    },
    Votes {
        votes: HashMap<String, u32>,
    },
    Audience(Audience),
    Session {
        session: Settings,
    },
    Poll {
        poll: Poll,
    },
    PollRemoved {
        id: String,
    },
    #[serde(other)]
    Other,
}

/// What one viewer's page shows.
#[derive(Default)]
pub(crate) struct Screen {
    settings: Settings,
    audience: Audience,
    questions: HashMap<String, Question>,
    polls: HashMap<String, Poll>,
}

/// A change on a screen whose delay is worth timing.
pub(crate) enum Shown<'a> {
    /// The question now has more votes than it had `before`.
    Votes {
        question: &'a Question,
        before: u32,
    },
    Poll(&'a Poll),
}

impl Screen {
    /// Applies a frame, or the answer to `GET S`.
    pub(crate) fn apply(&mut self, frame: &[u8], mut shown: impl FnMut(Shown<'_>)) -> serde_json::Result<()> {
        let Frame { state, mut events } = serde_json::from_slice(frame)?;
        if let Some(State {
            session,
            questions,
            polls,
            audience,
        }) = state
        {
            let questions = questions
                .into_iter()
                .map(|question| (question.id.clone(), question))
                .collect();
            *self = Self {
                settings: session,
                audience,
                questions,
                polls: HashMap::new(),
            };
            events.extend(polls.into_iter().map(|poll| Event::Poll { poll }));
        }
        for event in events {
            match event {
                Event::Question { question } => drop(self.questions.insert(question.id.clone(), question)),
                Event::Removed { id } => drop(self.questions.remove(&id)),
                Event::Votes { votes } => {
                    for (id, votes) in votes {
                        let Some(question) = self.questions.get_mut(&id) else {
                            continue;
                        };
                        let before = std::mem::replace(&mut question.votes, votes);
                        shown(Shown::Votes { question, before });
                    }
                }
                Event::Audience(audience) => self.audience = audience,
                Event::Session { session } => self.settings = session,
                Event::Poll { poll } => {
                    shown(Shown::Poll(&poll));
                    self.polls.insert(poll.id.clone(), poll);
                }
                Event::PollRemoved { id } => drop(self.polls.remove(&id)),
                Event::Other => {}
            }
        }
        Ok(())
    }

    /// The first way in which this screen differs from `truth`, or still shows a question that is `gone`. It may hold
    /// more than `truth`, which is bounded.
    pub(crate) fn difference(&self, truth: &State, gone: impl Fn(&Question) -> bool) -> Option<String> {
        if let Some(question) = truth.questions.iter().find(|q| self.questions.get(&q.id) != Some(q)) {
            let brief = |question: &Question| format!("{} with {} votes", question.status, question.votes);
            let held = self.questions.get(&question.id).map_or("missing".to_owned(), brief);
            return Some(format!(
                "question {} is {held}, and on the server {}",
                question.id,
                brief(question)
            ));
        }
        if let Some(question) = self.questions.values().find(|question| gone(question)) {
            return Some(format!("question {} was removed but is still shown", question.id));
        }
        if self.polls.len() != truth.polls.len() || truth.polls.iter().any(|p| self.polls.get(&p.id) != Some(p)) {
            return Some(format!(
                "the polls are {:?}, and on the server {:?}",
                self.polls.values(),
                truth.polls
            ));
        }
        let (held, wanted) = ((&self.settings, &self.audience), (&truth.session, &truth.audience));
        (held != wanted).then(|| format!("the session is {held:?}, and on the server {wanted:?}"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn question(id: &str, votes: u32) -> Value {
        json!({"id": id, "text": "?", "votes": votes, "status": "visible"})
    }

    fn state(questions: &[Value], polls: &[Value], joined: u64) -> Value {
        json!({"session": {"ended": false}, "questions": questions, "polls": polls, "audience": {"joined": joined}})
    }

    #[test]
    fn a_screen_converges_only_with_every_event() {
        let poll = json!({"id": "1", "status": "open", "results": {"counts": [1, 0], "voters": 1}});
        let events = [
            json!({"type": "question", "question": question("3", 0)}),
            json!({"type": "votes", "votes": {"1": 4, "unknown": 1}}),
            json!({"type": "removed", "id": "2"}),
            json!({"type": "poll", "poll": poll}),
            json!({"type": "audience", "active": 1, "joined": 2}),
        ];
        let truth = serde_json::from_value(state(&[question("1", 4), question("3", 0)], &[poll], 2)).unwrap();
        for dropped in 0..=events.len() {
            let mut screen = Screen::default();
            let mut apply = |frame: Value| screen.apply(frame.to_string().as_bytes(), |_| {}).unwrap();
            apply(json!({"state": state(&[question("1", 0), question("2", 0)], &[], 1)}));
            for (_, event) in events.iter().enumerate().filter(|(index, _)| *index != dropped) {
                apply(json!({"events": [event, {"type": "new_kind"}]}));
            }
            let difference = screen.difference(&truth, |question| question.id == "2");
            assert_eq!(
                difference.is_some(),
                dropped < events.len(),
                "without event {dropped}: {difference:?}"
            );
        }
    }

    #[test]
    fn a_broken_frame_is_an_error() {
        assert!(
            Screen::default()
                .apply(br#"{"events":[{"type":"question"}]}"#, |_| {})
                .is_err()
        );
    }
}
