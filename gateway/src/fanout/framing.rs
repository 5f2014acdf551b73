//! Wraps a JSON frame for the wire. This is all that differs between a WebSocket and server-sent events.

use std::io::Write;

use bytes::Bytes;
use plenum_api::frames::ServerFrame;
use plenum_api::{Cursor, json};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};

/// A server's frames are not masked.
const LONGEST_HEADER: usize = 10;
/// The JSON around a list of events, with its stream and cursor.
const ENVELOPE: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Framing {
    WebSocket,
    Sse,
}

impl Framing {
    pub(crate) fn frame(self, frame: &ServerFrame) -> Bytes {
        self.wrap(None, 0, |out| json::write(out, frame))
    }

    /// `write` appends the JSON, of about `bytes` plus its envelope.
    pub(crate) fn wrap(self, cursor: Option<Cursor>, bytes: usize, write: impl FnOnce(&mut Vec<u8>)) -> Bytes {
        let mut out = Vec::with_capacity(bytes + ENVELOPE);
        if self == Self::Sse {
            if let Some(cursor) = cursor {
                writeln!(out, "id: {cursor}").expect("a Vec takes every write");
            }
            out.extend_from_slice(b"data: ");
            write(&mut out);
            out.extend_from_slice(b"\n\n");
            return out.into();
        }
        // The header depends on the length, so room is left for it and the rest is skipped.
        out.resize(LONGEST_HEADER, 0);
        write(&mut out);
        let header = FrameHeader {
            opcode: OpCode::Data(Data::Text),
            ..FrameHeader::default()
        };
        let length = (out.len() - LONGEST_HEADER) as u64;
        let start = LONGEST_HEADER - header.len(length);
        header
            .format(length, &mut &mut out[start..])
            .expect("the header fits the room left for it");
        Bytes::from(out).slice(start..)
    }
}
