//! Client connections that cost less than the server they load: every socket reads into one shared buffer and keeps
//! only an unfinished message of its own. Knows nothing of Plenum.

pub(crate) mod coalesce;
mod endpoint;
mod feed;
mod pool;
mod response;

use std::{cell::RefCell, future::poll_fn, io, pin::Pin, task::ready};

pub use endpoint::Endpoint;
pub(crate) use feed::Feed;
pub use feed::Opening;
pub use pool::{Pool, Request, Response};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};

trait Duplex: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Duplex for T {}

/// A TCP or TLS connection.
pub(crate) struct Stream(Box<dyn Duplex>);

thread_local! {
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; 256 * 1024]);
}

impl Stream {
    /// Lends the next bytes to `take`. The end of the stream is an `UnexpectedEof` error.
    async fn read(&mut self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        poll_fn(|context| {
            SCRATCH.with_borrow_mut(|scratch| {
                let mut buffer = ReadBuf::new(scratch);
                ready!(Pin::new(&mut self.0).poll_read(context, &mut buffer))?;
                match buffer.filled() {
                    [] => Err(io::Error::new(
                        io::ErrorKind::UnexpectedEof,
                        "the server closed the connection",
                    )),
                    bytes => take(bytes),
                }
                .into()
            })
        })
        .await
    }

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes).await?;
        self.0.flush().await
    }
}

/// The start of a message whose end has not arrived. Holds no memory between messages.
#[derive(Default)]
struct Remainder(Vec<u8>);

impl Remainder {
    /// Gives `parse` all unused bytes, and keeps those after the count that it returns.
    fn feed(&mut self, bytes: &[u8], parse: impl FnOnce(&[u8]) -> io::Result<usize>) -> io::Result<()> {
        if self.0.is_empty() {
            self.0.extend_from_slice(&bytes[parse(bytes)?..]);
            return Ok(());
        }
        self.0.extend_from_slice(bytes);
        match parse(&self.0)? {
            0 => {}
            used => self.0 = self.0[used..].to_vec(),
        }
        Ok(())
    }
}

fn invalid(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error)
}
