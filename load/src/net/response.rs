//! An HTTP/1.1 response's head, and the framing of its body.

use std::{io, time::Duration};

use memchr::memchr;

use super::{Remainder, Stream, invalid};

pub(super) struct Head {
    pub(super) status: u16,
    pub(super) body: Body,
    pub(super) keep_alive: bool,
    pub(super) retry_after: Option<Duration>,
    pub(super) websocket_accept: Option<String>,
    /// What arrived after the head, still framed.
    pub(super) rest: Vec<u8>,
}

impl Head {
    pub(super) async fn read(stream: &mut Stream) -> io::Result<Self> {
        let (mut head, mut remainder) = (None, Remainder::default());
        loop {
            let mut parse = |bytes: &[u8]| {
                head = Self::parse(bytes)?;
                Ok(if head.is_some() { bytes.len() } else { 0 })
            };
            stream.read(|bytes| remainder.feed(bytes, &mut parse)).await?;
            if let Some(head) = head {
                return Ok(head);
            }
        }
    }

    fn parse(bytes: &[u8]) -> io::Result<Option<Self>> {
        let mut headers = [httparse::EMPTY_HEADER; 48];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(length) = response.parse(bytes).map_err(invalid)? else {
            return Ok(None);
        };
        let header = |name: &str| {
            let header = response
                .headers
                .iter()
                .find(|header| header.name.eq_ignore_ascii_case(name))?;
            str::from_utf8(header.value).ok()
        };
        let status = response.code.unwrap_or_default();
        let body = match header("content-length") {
            _ if status == 204 => Body::Sized(0),
            _ if header("transfer-encoding").is_some() => Body::Chunked(Chunks::default()),
            Some(length) => Body::Sized(length.parse().map_err(invalid)?),
            None => Body::UntilClosed,
        };
        let closes = header("connection").is_some_and(|value| value.eq_ignore_ascii_case("close"));
        Ok(Some(Self {
            status,
            keep_alive: !closes && !matches!(body, Body::UntilClosed),
            body,
            retry_after: header("retry-after")
                .and_then(|seconds| seconds.parse().ok())
                .map(Duration::from_secs),
            websocket_accept: header("sec-websocket-accept").map(str::to_owned),
            rest: bytes[length..].to_vec(),
        }))
    }

    pub(super) async fn read_body(&mut self, stream: &mut Stream) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        let mut keep = |bytes: &[u8]| {
            content.extend_from_slice(bytes);
            Ok(())
        };
        self.body.feed(&self.rest, &mut keep)?;
        while !self.body.is_complete() {
            match stream.read(|bytes| self.body.feed(bytes, &mut keep)).await {
                Err(end) if end.kind() == io::ErrorKind::UnexpectedEof && matches!(self.body, Body::UntilClosed) => {
                    break;
                }
                other => other?,
            }
        }
        Ok(content)
    }
}

pub(super) enum Body {
    /// This many bytes are still to come.
    Sized(usize),
    Chunked(Chunks),
    UntilClosed,
}

impl Body {
    /// Strips the framing from `bytes`, and gives what they hold to `content`.
    pub(super) fn feed(&mut self, bytes: &[u8], mut content: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        match self {
            Self::Sized(left) => {
                *left = left
                    .checked_sub(bytes.len())
                    .ok_or_else(|| invalid("a body is longer than it says"))?;
                content(bytes)
            }
            Self::Chunked(chunks) => chunks.feed(bytes, content),
            Self::UntilClosed => content(bytes),
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        matches!(self, Self::Sized(0) | Self::Chunked(Chunks { complete: true, .. }))
    }
}

#[derive(Default)]
pub(super) struct Chunks {
    left_in_chunk: usize,
    line: Vec<u8>,
    past_last: bool,
    complete: bool,
}

impl Chunks {
    fn feed(&mut self, mut bytes: &[u8], mut content: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        while !bytes.is_empty() {
            if self.left_in_chunk > 0 {
                let data;
                (data, bytes) = bytes.split_at(self.left_in_chunk.min(bytes.len()));
                self.left_in_chunk -= data.len();
                content(data)?;
                continue;
            }
            let line;
            (line, bytes) = bytes.split_at(memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1));
            self.line.extend_from_slice(line);
            if line.ends_with(b"\n") {
                self.end_line()?;
            }
        }
        Ok(())
    }

    fn end_line(&mut self) -> io::Result<()> {
        if self.line == b"\r\n" {
            self.complete = self.past_last;
        } else if !self.past_last {
            let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&self.line) else {
                return Err(invalid("a chunk has no size"));
            };
            self.left_in_chunk = size as usize;
            self.past_last = size == 0;
        }
        self.line.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunked_body_is_the_same_however_it_is_split() {
        let wire = b"5\r\nhello\r\nb;x=1\r\n, \r\nplenum!\r\n0\r\ntrailer: 1\r\n\r\n";
        for size in 1..=wire.len() {
            let (mut body, mut content) = (Body::Chunked(Chunks::default()), Vec::new());
            for piece in wire.chunks(size) {
                assert!(!body.is_complete());
                body.feed(piece, |bytes| io::Write::write_all(&mut content, bytes))
                    .unwrap();
            }
            assert!(body.is_complete());
            assert_eq!(content, b"hello, \r\nplenum!");
        }
    }

    #[test]
    fn a_refusal_says_when_to_retry() {
        let wire = b"HTTP/1.1 503 Busy\r\nRetry-After: 2\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}";
        assert!(Head::parse(&wire[..30]).unwrap().is_none());
        let head = Head::parse(wire).unwrap().unwrap();
        assert_eq!(
            (head.status, head.retry_after, head.keep_alive),
            (503, Some(Duration::from_secs(2)), false)
        );
        assert_eq!(head.rest, b"{}");
    }
}
