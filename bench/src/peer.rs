//! How to subscribe and publish on each peer.

use std::{cell::Cell, rc::Rc};

use plenum_load::{
    check::{Fault, marker},
    clock::Micros,
    crowd::{Crowd, Dialect, Heard, Measure, SET_UP_WIDTH, Schedule, side_by_side},
    net::{Opening, Request},
    plenum::TEXT_LENGTH,
};
use tokio::{io::AsyncWriteExt, net::TcpStream, sync::Mutex};

use crate::system::Peer;

const WRAPPING: usize = r#"{"type":"question","text":""}"#.len();
/// The same text as Plenum's questions have, with nothing else of a question.
pub(crate) const BARE_EVENT: usize = TEXT_LENGTH + WRAPPING;

/// Sends events to a peer's rooms.
pub(crate) struct Publisher {
    crowd: Rc<Crowd>,
    rooms: usize,
    /// NATS takes events on a stream of its own, unacknowledged; the others take them over HTTP.
    nats: Option<Mutex<TcpStream>>,
    pub(crate) event_bytes: Cell<usize>,
}

impl Publisher {
    /// Subscribes `audience` viewers, dealt out over `rooms`.
    pub(crate) async fn seat(
        peer: Peer,
        crowd: Rc<Crowd>,
        backend: &str,
        rooms: usize,
        audience: usize,
    ) -> anyhow::Result<Self> {
        for _ in 0..rooms {
            crowd.open_room();
        }
        let subscribe = async |index: usize| {
            let (room, sampled) = (index % rooms, Crowd::is_sampled(index, audience));
            crowd
                .admit(room, Box::new(Subscriber { peer, room, sampled }))
                .connect(&crowd)
                .await
        };
        side_by_side(audience, SET_UP_WIDTH, subscribe).await?;
        let mut nats = None;
        if peer == Peer::Nats {
            let mut stream = TcpStream::connect(backend).await?;
            stream.set_nodelay(true)?;
            stream.write_all(NATS_CONNECT.as_bytes()).await?;
            nats = Some(Mutex::new(stream));
        }
        Ok(Self {
            crowd,
            rooms,
            nats,
            event_bytes: Cell::new(BARE_EVENT),
        })
    }

    /// Publishes to each room in turn, on schedule.
    pub(crate) async fn publish_in_turn(&self, schedule: Schedule) {
        let publish = async |index: usize, due| {
            self.crowd
                .conclude(Measure::Ask, due, self.publish(index % self.rooms, due).await);
        };
        self.crowd.pace(schedule, publish).await;
    }

    async fn publish(&self, room: usize, due: Micros) -> anyhow::Result<()> {
        let ledger = self.crowd.room(room);
        let marker = ledger.borrow_mut().open(due);
        let text = marker::text(marker, self.event_bytes.get() - WRAPPING);
        let event = format!(r#"{{"type":"question","text":"{text}"}}"#);
        if let Some(stream) = &self.nats {
            stream
                .lock()
                .await
                .write_all(format!("PUB r.{room} {}\r\n{event}\r\n", event.len()).as_bytes())
                .await?;
        } else {
            let path = format!("/pub/{room}");
            self.crowd
                .http
                .send(Request {
                    body: &event,
                    ..Request::new("POST", &path, "")
                })
                .await?
                .success()?;
        }
        ledger.borrow_mut().accept(marker, None);
        Ok(())
    }
}

const NATS_CONNECT: &str = "CONNECT {\"verbose\":false}\r\n";

struct Subscriber {
    peer: Peer,
    room: usize,
    sampled: bool,
}

impl Dialect for Subscriber {
    fn opening(&self) -> Opening {
        let room = self.room;
        let (path, greeting) = match self.peer {
            Peer::Bun | Peer::BatchingBun | Peer::Nchan => (format!("/sub/{room}"), None),
            Peer::SocketIo => ("/socket.io/?EIO=4&transport=websocket".to_owned(), None),
            // The answer to the PING proves that the SUB before it stands.
            Peer::Nats => (
                "/".to_owned(),
                Some(format!("{NATS_CONNECT}SUB r.{room} 1\r\nPING\r\n")),
            ),
        };
        Opening::WebSocket { path, greeting }
    }

    fn hear(&mut self, message: &[u8], crowd: &Crowd) -> Heard {
        let payload = match (self.peer, message) {
            (Peer::SocketIo, [b'0', ..]) => return Heard::Reply(format!(r#"40{{"room":"{}"}}"#, self.room)),
            (Peer::SocketIo, b"2") => return Heard::Reply("3".to_owned()),
            (Peer::SocketIo, [b'4', b'0' | b'2', payload @ ..]) => payload,
            (Peer::Nats, b"PING\r\n") => return Heard::Reply("PONG\r\n".to_owned()),
            (Peer::Nats, _) if message.starts_with(b"INFO") && !message.ends_with(b"PONG\r\n") => return Heard::Other,
            _ => message,
        };
        if self.sampled {
            // A NATS message holds lines of protocol between its events.
            let lines = payload.split(|&byte| byte == b'\n');
            for json in lines.filter(|line| self.peer != Peer::Nats || line.starts_with(b"{")) {
                if let Err(error) = serde_json::from_slice::<serde_json::Value>(json) {
                    crowd.fault(Fault::Diverged, || format!("an event cannot be read: {error}"));
                }
            }
        }
        Heard::Events
    }

    fn subscribed_on_open(&self) -> bool {
        !matches!(self.peer, Peer::SocketIo | Peer::Nats)
    }
}
