//! A live connection, WebSocket or server-sent events, as a sequence of whole messages.

use std::io::{self, Cursor};

use memchr::memchr_iter;
use tungstenite::{
    handshake::{client::generate_key, derive_accept_key},
    protocol::frame::{
        Frame, FrameHeader,
        coding::{Control, Data, OpCode},
    },
};

use super::{
    Endpoint, Remainder, Stream, coalesce, invalid,
    response::{Body, Head},
};

/// How to open a live connection.
pub enum Opening {
    /// A WebSocket, and the text to send as soon as it is open.
    WebSocket { path: String, greeting: Option<String> },
    /// Server-sent events, resumed if there is a `last_id`.
    Events {
        path: String,
        token: String,
        last_id: Option<String>,
    },
}

pub(crate) struct Feed {
    stream: Stream,
    decoder: Decoder,
    /// What arrived together with the response's head.
    early: Vec<u8>,
}

impl Feed {
    /// A refusal that no retry would change is a `PermissionDenied` error.
    pub(crate) async fn open(endpoint: &Endpoint, opening: Opening) -> io::Result<Self> {
        let key = generate_key();
        let (path, headers) = match &opening {
            Opening::WebSocket { path, .. } => {
                let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13";
                (path, format!("{upgrade}\r\nSec-WebSocket-Key: {key}\r\n"))
            }
            Opening::Events { path, token, last_id } => {
                let resume = last_id
                    .as_ref()
                    .map(|id| format!("Last-Event-ID: {id}\r\n"))
                    .unwrap_or_default();
                (
                    path,
                    format!("Accept: text/event-stream\r\nAuthorization: Bearer {token}\r\n{resume}"),
                )
            }
        };
        let Endpoint { prefix, authority, .. } = endpoint;
        let mut stream = endpoint.dial().await?;
        stream
            .write(format!("GET {prefix}{path} HTTP/1.1\r\nHost: {authority}\r\n{headers}\r\n").as_bytes())
            .await?;
        let head = Head::read(&mut stream).await?;
        let mut decoder = Decoder::default();
        match (opening, head.status) {
            (Opening::WebSocket { greeting, .. }, 101) => {
                if head.websocket_accept != Some(derive_accept_key(key.as_bytes())) {
                    return Err(invalid("the WebSocket handshake has the wrong key"));
                }
                greeting.map_or(Ok(()), |text| decoder.frames.send_text(text))?;
            }
            (Opening::Events { .. }, 200) => decoder.events = Some(head.body),
            (_, status) => {
                let passing = status == 429 || status >= 500;
                let kind = if passing {
                    io::ErrorKind::ResourceBusy
                } else {
                    io::ErrorKind::PermissionDenied
                };
                return Err(io::Error::new(
                    kind,
                    format!("a live stream was answered with status {status}"),
                ));
            }
        }
        Ok(Self {
            stream,
            decoder,
            early: head.rest,
        })
    }

    /// Reads until the connection ends. `arrived` hears the size of each read, before `message` gets what it completes
    /// and may answer.
    pub(crate) async fn listen(
        mut self,
        mut arrived: impl FnMut(usize),
        mut message: impl FnMut(&[u8]) -> io::Result<Option<String>>,
    ) -> io::Result<()> {
        let mut take = |decoder: &mut Decoder, bytes: &[u8]| {
            coalesce::count_read();
            arrived(bytes.len());
            decoder.feed(bytes, &mut message)
        };
        take(&mut self.decoder, &std::mem::take(&mut self.early))?;
        while !self.decoder.events.as_ref().is_some_and(Body::is_complete) {
            if !self.decoder.frames.outgoing.is_empty() {
                self.stream
                    .write(&std::mem::take(&mut self.decoder.frames.outgoing))
                    .await?;
            }
            self.stream.read(|bytes| take(&mut self.decoder, bytes)).await?;
        }
        Ok(())
    }
}

trait OnMessage: FnMut(&[u8]) -> io::Result<Option<String>> {}
impl<F: FnMut(&[u8]) -> io::Result<Option<String>>> OnMessage for F {}

#[derive(Default)]
struct Decoder {
    remainder: Remainder,
    /// The response that carries server-sent events; without one, this is a WebSocket.
    events: Option<Body>,
    frames: Frames,
}

impl Decoder {
    fn feed(&mut self, bytes: &[u8], message: &mut impl OnMessage) -> io::Result<()> {
        match &mut self.events {
            Some(body) => body.feed(bytes, |text| {
                self.remainder.feed(text, |text| data_lines(text, message))
            }),
            None => self.remainder.feed(bytes, |bytes| self.frames.parse(bytes, message)),
        }
    }
}

/// Each `data` line is a whole message, because the frames are compact JSON.
fn data_lines(text: &[u8], message: &mut impl OnMessage) -> io::Result<usize> {
    let mut used = 0;
    for end in memchr_iter(b'\n', text) {
        if let Some(data) = text[used..end].strip_prefix(b"data:") {
            message(data.trim_ascii())?;
        }
        used = end + 1;
    }
    Ok(used)
}

#[derive(Default)]
struct Frames {
    fragments: Vec<u8>,
    outgoing: Vec<u8>,
}

impl Frames {
    fn parse(&mut self, bytes: &[u8], message: &mut impl OnMessage) -> io::Result<usize> {
        let mut rest = bytes;
        loop {
            let mut cursor = Cursor::new(rest);
            let Some((header, length)) = FrameHeader::parse(&mut cursor).map_err(invalid)? else {
                break;
            };
            let Some((payload, after)) = rest[cursor.position() as usize..].split_at_checked(length as usize) else {
                break;
            };
            rest = after;
            let answer = match header.opcode {
                OpCode::Data(_) if header.is_final && self.fragments.is_empty() => message(payload)?,
                OpCode::Data(_) => {
                    self.fragments.extend_from_slice(payload);
                    if header.is_final {
                        message(&std::mem::take(&mut self.fragments))?
                    } else {
                        None
                    }
                }
                OpCode::Control(Control::Ping) => self.send(Frame::pong(payload.to_vec())).map(|()| None)?,
                OpCode::Control(Control::Close) => {
                    let code = payload.first_chunk().map_or(1005, |code| u16::from_be_bytes(*code));
                    return Err(io::Error::other(format!(
                        "the server closed the socket with code {code}"
                    )));
                }
                OpCode::Control(_) => None,
            };
            answer.map_or(Ok(()), |text| self.send_text(text))?;
        }
        Ok(bytes.len() - rest.len())
    }

    fn send_text(&mut self, text: String) -> io::Result<()> {
        self.send(Frame::message(text, OpCode::Data(Data::Text), true))
    }

    fn send(&mut self, mut frame: Frame) -> io::Result<()> {
        frame.header_mut().mask = Some(rand::random());
        frame.format(&mut self.outgoing).map_err(invalid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(decoder: &mut Decoder, wire: &[u8], size: usize) -> io::Result<Vec<String>> {
        let mut messages = Vec::new();
        for piece in wire.chunks(size) {
            decoder.feed(piece, &mut |message: &[u8]| {
                messages.push(String::from_utf8_lossy(message).into_owned());
                Ok(None)
            })?;
        }
        Ok(messages)
    }

    #[test]
    fn frames_survive_any_split_and_a_ping_is_answered() {
        let long = "x".repeat(300);
        let wire = [
            b"\x81\x03one\x01\x01t\x89\x01?\x80\x02wo\x81\x7e\x01\x2c",
            long.as_bytes(),
        ]
        .concat();
        for size in 1..=wire.len() {
            let mut decoder = Decoder::default();
            assert_eq!(decode(&mut decoder, &wire, size).unwrap(), ["one", "two", &long]);
            let pong = &decoder.frames.outgoing;
            assert_eq!((pong.len(), pong[0], pong[1], pong[2] ^ pong[6]), (7, 0x8a, 0x81, b'?'));
        }
    }

    #[test]
    fn a_close_ends_the_feed_with_its_code() {
        let error = decode(&mut Decoder::default(), b"\x88\x02\x03\xf4", 4).unwrap_err();
        assert!(error.to_string().contains("1012"));
    }

    #[test]
    fn events_survive_any_split() {
        let wire = b": hello\n\nid: 1\ndata: {\"a\":1}\n\ndata:{}\r\n\r\n";
        for size in 1..=wire.len() {
            let mut decoder = Decoder {
                events: Some(Body::UntilClosed),
                ..Decoder::default()
            };
            assert_eq!(decode(&mut decoder, wire, size).unwrap(), ["{\"a\":1}", "{}"]);
        }
    }
}
