//! Plenum as its users meet it: sessions, the people in them, what they do, and the checks at the end.

mod actions;
mod dialect;
mod sample;
mod verify;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

pub(crate) use actions::Ballot;
use anyhow::Context;
use dialect::Subscription;
use sample::Sample;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::{
    Transport,
    check::store::Asked,
    clock::Micros,
    crowd::{Crowd, Room, SET_UP_WIDTH, Viewer, side_by_side},
    net::Request,
};

/// The length of a typical question, in bytes.
pub const TEXT_LENGTH: usize = 121;
/// Counted from a session's last change, so that one which could not be erased still goes away.
const TTL_SECONDS: u32 = 7200;
const PROBE_EVERY: Duration = Duration::from_millis(500);

/// A deployment of Plenum, with the sessions that the simulator made on it.
pub struct Stage {
    pub crowd: Rc<Crowd>,
    api_key: String,
    transport: Transport,
    sessions: RefCell<Vec<Rc<Session>>>,
    samples: RefCell<Vec<(Rc<Sample>, Rc<Viewer>)>>,
    /// The length of the questions asked from now on.
    pub text_length: Cell<usize>,
}

/// A session that the simulator owns.
pub struct Session {
    /// `/v1/sessions/ID`.
    pub path: String,
    pub owner: Rc<str>,
    invite: String,
    number: usize,
    room: Room,
    /// Indexed by marker.
    asked: RefCell<Vec<Asked>>,
    /// When each vote for each of those was due, acknowledged or not.
    votes_due: RefCell<Vec<Vec<Micros>>>,
}

/// Someone with a token.
#[derive(Clone)]
pub struct Person {
    pub session: Rc<Session>,
    pub token: Rc<str>,
}

#[derive(Deserialize)]
struct Granted {
    token: Rc<str>,
}

impl Session {
    /// Its owner.
    pub fn presenter(self: &Rc<Self>) -> Person {
        Person {
            session: self.clone(),
            token: self.owner.clone(),
        }
    }

    /// The id of a question, once the server has acknowledged it.
    pub fn question_id(&self, marker: usize) -> Option<String> {
        let id = self.asked.borrow().get(marker)?.id?;
        Some(id.to_string())
    }

    pub(crate) fn questions_sent(&self) -> usize {
        self.asked.borrow().len()
    }
}

impl Stage {
    /// Sends nothing yet.
    pub fn new(crowd: Rc<Crowd>, api_key: String, transport: Transport) -> Self {
        let (sessions, samples) = Default::default();
        Self {
            crowd,
            api_key,
            transport,
            sessions,
            samples,
            text_length: Cell::new(TEXT_LENGTH),
        }
    }

    /// Creates sessions, which [`Stage::erase`] removes.
    pub async fn open_sessions(&self, count: usize) -> anyhow::Result<Vec<Rc<Session>>> {
        #[derive(Deserialize)]
        struct Created {
            id: String,
            invite: String,
            token: Rc<str>,
        }
        let create = async |index: usize| {
            let body = json!({"title": format!("Load test {}", index + 1), "ttl_seconds": TTL_SECONDS}).to_string();
            let request = Request::new("POST", "/v1/sessions", &self.api_key).json(&body);
            let Created { id, invite, token } = self.crowd.http.send(request).await?.json()?;
            let (path, number) = (format!("/v1/sessions/{id}"), self.crowd.open_room());
            let room = self.crowd.room(number);
            let session = Rc::new(Session {
                path,
                owner: token,
                invite,
                number,
                room,
                asked: RefCell::default(),
                votes_due: RefCell::default(),
            });
            self.sessions.borrow_mut().push(session.clone());
            Ok(session)
        };
        side_by_side(count, SET_UP_WIDTH, create)
            .await
            .context("cannot create a session")
    }

    /// Disconnects everyone and erases every session.
    pub async fn erase(&self) -> anyhow::Result<()> {
        self.crowd.dismiss();
        let sessions = self.sessions.take();
        let erase = async |index: usize| {
            let Session { path, owner, .. } = &*sessions[index];
            let response = self.crowd.http.send(Request::new("DELETE", path, owner)).await?;
            // A retry finds the session already gone.
            if response.status == 404 {
                Ok(())
            } else {
                response.success().map(drop)
            }
        };
        let erased = side_by_side(sessions.len(), SET_UP_WIDTH, erase).await;
        erased
            .map(drop)
            .context("cannot erase the sessions; they expire by themselves in two hours")
    }

    /// Ends once no gateway has answered anything for `silence`. It asks meanwhile, so that a live server has cause to.
    pub(crate) async fn outage(&self, silence: Duration) {
        let http = &self.crowd.http;
        loop {
            let answers = http.answers();
            let _ = timeout(silence, http.send(Request::new("GET", "/readyz", ""))).await;
            if http.answers() == answers {
                return;
            }
            sleep(PROBE_EVERY).await;
        }
    }

    /// Joins a session as a new participant.
    pub async fn join(&self, session: &Rc<Session>) -> anyhow::Result<Person> {
        let body = json!({"invite": session.invite}).to_string();
        let request = Request {
            body: &body,
            ..Request::new("POST", "/v1/join", "")
        };
        let Granted { token } = self.crowd.http.send(request).await?.json().context("cannot join")?;
        Ok(Person {
            session: session.clone(),
            token,
        })
    }

    /// Joins `count` people, dealt out over `sessions`, and opens a live stream for each.
    pub async fn seat(&self, sessions: &[Rc<Session>], count: usize) -> anyhow::Result<Vec<Person>> {
        let seat = async |index: usize| {
            let person = self.join(&sessions[index % sessions.len()]).await?;
            self.watch(&person, Crowd::is_sampled(index, count)).await?;
            Ok(person)
        };
        side_by_side(count, SET_UP_WIDTH, seat).await
    }

    /// Opens a live stream, and waits for its snapshot. A `sampled` one is parsed in full and checked at the end.
    pub async fn watch(&self, person: &Person, sampled: bool) -> anyhow::Result<Rc<Viewer>> {
        let (viewer, _) = self.viewer(person, sampled);
        viewer.connect(&self.crowd).await?;
        Ok(viewer)
    }

    /// Makes a projector link and watches through it.
    pub(crate) async fn project(&self, session: &Rc<Session>) -> anyhow::Result<Rc<Sample>> {
        let path = format!("{}/links", session.path);
        let request = Request::new("POST", &path, &session.owner).json(r#"{"role":"projector"}"#);
        let Granted { token } = self
            .crowd
            .http
            .send(request)
            .await?
            .json()
            .context("cannot make a projector link")?;
        let (viewer, sample) = self.viewer(
            &Person {
                session: session.clone(),
                token,
            },
            true,
        );
        viewer.connect(&self.crowd).await?;
        sample.context("a projector is always sampled")
    }

    /// Adds a viewer who has no connection yet.
    pub(crate) fn viewer(&self, person: &Person, sampled: bool) -> (Rc<Viewer>, Option<Rc<Sample>>) {
        let Person { session, token } = person.clone();
        let sample = sampled.then(|| Sample::new(person.clone()));
        let (number, transport) = (session.number, self.transport);
        let subscription = Subscription {
            session,
            token,
            transport,
            cursor: Vec::new(),
            sample: sample.clone(),
        };
        let viewer = self.crowd.admit(number, Box::new(subscription));
        self.samples
            .borrow_mut()
            .extend(sample.clone().map(|sample| (sample, viewer.clone())));
        (viewer, sample)
    }
}
