//! A client of one stream, which keeps what a page would show and every frame that it was sent.

use std::collections::BTreeMap;

use plenum_api::QuestionId;
use plenum_api::frames::{Event, ServerFrame};
use plenum_client::{Socket, SocketError};

use crate::{Member, PATIENCE, Value, json, list, text};

/// A [`plenum_api::Screen`] spelled as JSON, which is how tests compare it with answers.
#[derive(Clone, Debug, Default)]
pub struct Screen {
    pub folded: plenum_api::Screen,
    pub cursor: Option<String>,
    pub session: Value,
    pub questions: BTreeMap<String, Value>,
    pub polls: BTreeMap<String, Value>,
    pub audience: Value,
    pub mine: Value,
    pub error: Value,
    pub frames: Vec<Value>,
}

pub struct Viewer {
    pub screen: Screen,
    source: Source,
}

enum Source {
    WebSocket(Box<Socket>),
    Sse(reqwest::Response, Vec<u8>),
}

pub fn by_id(items: &Value) -> BTreeMap<String, Value> {
    list(items)
        .iter()
        .map(|item| (text(&item["id"]), item.clone()))
        .collect()
}

impl Screen {
    pub fn take(&mut self, frame: Value) {
        let typed = serde_json::from_value(frame.clone()).unwrap_or_else(|error| panic!("{error}: {frame}"));
        match &typed {
            ServerFrame::Snapshot { state, .. } => {
                let named = state.questions.iter().map(|question| question.id).collect();
                self.questions.clear();
                self.fold(typed, named);
            }
            ServerFrame::Events { events, .. } => {
                let named = events.iter().flat_map(questions_named_by).collect();
                self.fold(typed, named);
            }
            ServerFrame::Error { .. } => self.error = frame.clone(),
            _ => {}
        }
        self.frames.push(frame);
    }

    /// Only the `named` questions are spelled again, since a screen may hold thousands.
    fn fold(&mut self, frame: ServerFrame<'static>, named: Vec<QuestionId>) {
        self.folded.take(frame);
        let folded = &self.folded;
        for id in named {
            match folded.questions.get(&id) {
                Some(question) => self.questions.insert(id.to_string(), json!(question)),
                None => self.questions.remove(&id.to_string()),
            };
        }
        self.cursor = folded.cursor.map(|cursor| cursor.to_string());
        self.session = json!(folded.session);
        self.polls = folded
            .polls
            .iter()
            .map(|(id, poll)| (id.to_string(), json!(poll)))
            .collect();
        self.audience = json!(folded.audience);
        self.mine = json!(folded.mine);
    }

    /// Whether it holds all the questions of `state`, as they are there.
    pub fn shows(&self, state: &Value) -> bool {
        by_id(&state["questions"])
            .iter()
            .all(|(id, question)| self.questions.get(id) == Some(question))
    }

    /// Whether any frame has held these bytes.
    pub fn was_sent(&self, needle: &str) -> bool {
        self.frames.iter().any(|frame| frame.to_string().contains(needle))
    }

    pub fn events(&self, kind: &str) -> Vec<&Value> {
        let events = self
            .frames
            .iter()
            .filter_map(|frame| frame["events"].as_array())
            .flatten();
        events.filter(|event| event["type"] == kind).collect()
    }
}

impl Viewer {
    /// Resumes from what `screen` holds, if one is given.
    pub async fn open(member: &Member, screen: Option<Screen>) -> Self {
        let (mut socket, screen) = (member.client.socket().await.unwrap(), screen.unwrap_or_default());
        socket.subscribe(&member.token, screen.cursor.as_deref()).await.unwrap();
        Self::started(Source::WebSocket(Box::new(socket)), screen).await
    }

    pub async fn open_sse(member: &Member, screen: Option<Screen>) -> Self {
        let screen = screen.unwrap_or_default();
        let request = screen
            .cursor
            .iter()
            .fold(member.request("GET /events", Value::Null), |it, id| {
                it.header("last-event-id", id)
            });
        Self::started(Source::Sse(request.response().await.unwrap(), Vec::new()), screen).await
    }

    async fn started(source: Source, screen: Screen) -> Self {
        let mut viewer = Self {
            screen: Screen {
                frames: Vec::new(),
                ..screen
            },
            source,
        };
        viewer
            .until("the first frame comes", |screen| !screen.frames.is_empty())
            .await;
        viewer
    }

    /// Takes one frame. The error is the close code, or 0 for a stream that only ended.
    pub async fn read(&mut self) -> Result<(), u16> {
        let frame = match &mut self.source {
            Source::WebSocket(socket) => socket
                .next()
                .await
                .map_err(|error| if let SocketError::Closed(code) = error { code } else { 0 })?,
            Source::Sse(response, unread) => loop {
                let Some(end) = unread.windows(2).position(|pair| pair == b"\n\n") else {
                    unread.extend(response.chunk().await.ok().flatten().ok_or(0u16)?);
                    continue;
                };
                let event = String::from_utf8(unread.drain(..end + 2).collect()).unwrap();
                let field = |name| event.lines().find_map(|line| line.strip_prefix(name));
                if let Some(data) = field("data: ") {
                    let frame: Value = serde_json::from_str(data).unwrap();
                    assert_eq!(field("id: "), frame["cursor"].as_str());
                    break frame;
                }
            },
        };
        self.screen.take(frame);
        Ok(())
    }

    pub async fn until(&mut self, what: &str, condition: impl Fn(&Screen) -> bool) {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        while !condition(&self.screen) {
            let read = tokio::time::timeout_at(deadline, self.read()).await;
            assert_eq!(
                read,
                Ok(Ok(())),
                "waited until {what}; the last frame was {:.600}",
                json_of(self.screen.frames.last())
            );
        }
    }

    pub async fn until_shown(&mut self, question: &str) {
        self.until("the question is shown", |screen| {
            screen.questions.contains_key(question)
        })
        .await;
    }

    pub async fn until_active(&mut self, active: usize) {
        self.until(&format!("{active} are active"), |screen| {
            screen.audience["active"] == active
        })
        .await;
    }
}

fn questions_named_by(event: &Event) -> Vec<QuestionId> {
    match event {
        Event::Question { question } => vec![question.id],
        Event::Removed { id } => vec![*id],
        Event::Votes { votes } => votes.keys().copied().collect(),
        _ => Vec::new(),
    }
}

fn json_of(frame: Option<&Value>) -> String {
    frame.map(Value::to_string).unwrap_or_default()
}
