//! One session's bytes on their way, kept so that a transfer can start again. A large one waits in a nameless file.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use plenum_client::Body;
use tempfile::SpooledTempFile;

const MOST_IN_MEMORY: usize = 1 << 20;
const PIECE: u64 = 64 << 10;

pub(super) struct Spool {
    /// Shared, because a request that failed may hold its reader for a while yet.
    bytes: Arc<Mutex<SpooledTempFile>>,
    length: u64,
}

struct Reader {
    bytes: Arc<Mutex<SpooledTempFile>>,
    position: u64,
}

impl Spool {
    pub(super) fn new(folder: &Path) -> Self {
        let bytes = SpooledTempFile::new_in(MOST_IN_MEMORY, folder);
        Self {
            bytes: Arc::new(Mutex::new(bytes)),
            length: 0,
        }
    }

    pub(super) fn length(&self) -> u64 {
        self.length
    }

    /// Reads from the start.
    pub(super) fn reader(&self) -> impl Read + use<> {
        Reader {
            bytes: self.bytes.clone(),
            position: 0,
        }
    }

    pub(super) fn body(&self) -> Body {
        let mut reader = self.reader();
        let pieces = std::iter::from_fn(move || next_piece(&mut reader).transpose());
        Body::wrap_stream(futures_util::stream::iter(pieces))
    }
}

impl Write for Spool {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        let mut bytes = self.bytes.lock();
        bytes.seek(SeekFrom::Start(self.length))?;
        let written = bytes.write(piece)?;
        self.length += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.bytes.lock().flush()
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut bytes = self.bytes.lock();
        bytes.seek(SeekFrom::Start(self.position))?;
        let read = bytes.read(buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}

fn next_piece(reader: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut piece = Vec::new();
    let read = reader.take(PIECE).read_to_end(&mut piece)?;
    Ok((read > 0).then_some(piece))
}
