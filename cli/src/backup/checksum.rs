//! The SHA-256 that ends a backup's file, and covers every byte before it.

use std::io::{self, Read, Write};

use aws_lc_rs::digest;

pub(super) const LENGTH: usize = digest::SHA256_OUTPUT_LEN;

/// Hashes what is written through it.
pub(super) struct Checksummed<W> {
    out: W,
    hash: digest::Context,
}

impl<W: Write> Checksummed<W> {
    pub(super) fn new(out: W) -> Self {
        Self {
            out,
            hash: digest::Context::new(&digest::SHA256),
        }
    }

    /// Writes the checksum.
    pub(super) fn finish(mut self) -> io::Result<W> {
        self.out.write_all(self.hash.finish().as_ref())?;
        Ok(self.out)
    }
}

impl<W: Write> Write for Checksummed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.hash.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Whether the next `covered` bytes are followed by their checksum.
pub(super) fn matches(input: &mut impl Read, covered: u64) -> io::Result<bool> {
    let mut hashed = Checksummed::new(io::sink());
    io::copy(&mut input.take(covered), &mut hashed)?;
    let mut stated = [0; LENGTH];
    input.read_exact(&mut stated)?;
    Ok(hashed.hash.finish().as_ref() == stated)
}
