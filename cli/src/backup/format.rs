//! A backup's file. Numbers are big-endian.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 8 | `PLENUMBK` |
//! | 4 | the format's number |
//! | any | one gzip stream of records: a session's id (8), its body's length (8), and the body |
//! | 32 | the SHA-256 of all before it |
//!
//! A later format must keep the first two rows and the last, which tell it from a damaged file.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use plenum_api::SessionId;

use super::checksum::{self, Checksummed};

const MAGIC: [u8; 8] = *b"PLENUMBK";
const FORMAT: u32 = 1;
const HEADER_LENGTH: u64 = (MAGIC.len() + size_of::<u32>()) as u64;

#[derive(Debug, thiserror::Error)]
pub(super) enum Unreadable {
    #[error("it is damaged, or is no backup of Plenum")]
    Foreign,
    #[error("it is damaged: it was cut short, or changed after it was written")]
    Damaged,
    #[error("it is in format {0}, and this release reads format {FORMAT}; restore it with the release that made it")]
    OtherFormat(u32),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub(super) struct Writer<W: Write>(GzEncoder<Checksummed<W>>);

pub(super) struct Reader<R>(BufReader<GzDecoder<Take<R>>>);

/// A file that was read to its end and found whole.
pub(super) struct Verified<R> {
    pub(super) sessions: u64,
    pub(super) reader: Reader<R>,
}

impl<W: Write> Writer<W> {
    pub(super) fn new(out: W) -> io::Result<Self> {
        let mut out = Checksummed::new(out);
        out.write_all(&MAGIC)?;
        out.write_all(&FORMAT.to_be_bytes())?;
        Ok(Self(GzEncoder::new(out, Compression::default())))
    }

    pub(super) fn add(&mut self, session: SessionId, length: u64, body: impl Read) -> io::Result<()> {
        self.0.write_all(&session.0.to_be_bytes())?;
        self.0.write_all(&length.to_be_bytes())?;
        copy_exactly(length, body, &mut self.0)
    }

    pub(super) fn finish(self) -> io::Result<W> {
        self.0.finish()?.finish()
    }
}

pub(super) fn verify<R: Read + Seek>(mut file: R) -> Result<Verified<R>, Unreadable> {
    let length = file.seek(SeekFrom::End(0))?;
    let Some(compressed) = length.checked_sub(HEADER_LENGTH + checksum::LENGTH as u64) else {
        return Err(Unreadable::Foreign);
    };
    file.rewind()?;
    if read_array(&mut file)? != MAGIC {
        return Err(Unreadable::Foreign);
    }
    let format = u32::from_be_bytes(read_array(&mut file)?);
    file.rewind()?;
    // The checksum comes first, since the format's number may be what was damaged.
    if !checksum::matches(&mut file, HEADER_LENGTH + compressed)? {
        return Err(Unreadable::Damaged);
    }
    if format != FORMAT {
        return Err(Unreadable::OtherFormat(format));
    }
    let sessions = Reader::new(&mut file, compressed)?.count();
    Ok(Verified {
        sessions: sessions.map_err(|_| Unreadable::Damaged)?,
        reader: Reader::new(file, compressed)?,
    })
}

impl<R: Read + Seek> Reader<R> {
    /// Copies the next session's body to `body`.
    pub(super) fn next(&mut self, body: &mut impl Write) -> io::Result<Option<SessionId>> {
        if self.0.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let session = SessionId(u64::from_be_bytes(read_array(&mut self.0)?));
        let length = u64::from_be_bytes(read_array(&mut self.0)?);
        copy_exactly(length, &mut self.0, body)?;
        Ok(Some(session))
    }

    fn new(mut file: R, compressed: u64) -> io::Result<Self> {
        file.seek(SeekFrom::Start(HEADER_LENGTH))?;
        Ok(Self(BufReader::new(GzDecoder::new(file.take(compressed)))))
    }

    fn count(mut self) -> io::Result<u64> {
        let mut sessions = 0;
        while self.next(&mut io::sink())?.is_some() {
            sessions += 1;
        }
        Ok(sessions)
    }
}

fn read_array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn copy_exactly(length: u64, input: impl Read, out: &mut impl Write) -> io::Result<()> {
    if io::copy(&mut input.take(length), out)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    type Sessions = Vec<(SessionId, Vec<u8>)>;

    fn sessions(lengths: &[usize]) -> Sessions {
        let mut rng = StdRng::seed_from_u64(1);
        let session = |&length: &usize| {
            let body = (0..length).map(|_| rng.random()).collect();
            (SessionId(rng.random()), body)
        };
        lengths.iter().map(session).collect()
    }

    fn write(sessions: &Sessions) -> Vec<u8> {
        let mut writer = Writer::new(Vec::new()).unwrap();
        for (id, body) in sessions {
            writer.add(*id, body.len() as u64, &body[..]).unwrap();
        }
        writer.finish().unwrap()
    }

    fn read(file: &[u8]) -> Result<Sessions, Unreadable> {
        let mut verified = verify(Cursor::new(file))?;
        let mut sessions = Vec::new();
        let mut body = Vec::new();
        while let Some(id) = verified.reader.next(&mut body).unwrap() {
            sessions.push((id, std::mem::take(&mut body)));
        }
        assert_eq!(sessions.len() as u64, verified.sessions);
        Ok(sessions)
    }

    /// A file with a true checksum, whatever its records hold.
    fn sealed(format: u32, records: &[u8]) -> Vec<u8> {
        let mut out = Checksummed::new(Vec::new());
        out.write_all(b"PLENUMBK").unwrap();
        out.write_all(&format.to_be_bytes()).unwrap();
        let mut gzip = GzEncoder::new(out, Compression::fast());
        gzip.write_all(records).unwrap();
        gzip.finish().unwrap().finish().unwrap()
    }

    #[track_caller]
    fn assert_damaged(file: &[u8]) {
        let refusal = read(file).unwrap_err().to_string();
        assert!(refusal.contains("damaged"), "{refusal}");
    }

    #[test]
    fn what_is_written_is_read() {
        for lengths in [&[][..], &[0], &[1, 200_000, 0, 17]] {
            let sessions = sessions(lengths);
            assert!(read(&write(&sessions)).unwrap() == sessions);
        }
    }

    #[test]
    fn format_1_keeps_its_layout() {
        let file = sealed(1, b"\0\0\0\0\0\0\0\x07\0\0\0\0\0\0\0\x02hi");
        assert_eq!(read(&file).unwrap(), [(SessionId(7), b"hi".to_vec())]);
    }

    #[test]
    fn every_truncation_and_an_addition_are_refused() {
        let mut file = write(&sessions(&[100, 0, 300]));
        for length in 0..file.len() {
            assert_damaged(&file[..length]);
        }
        file.push(0);
        assert_damaged(&file);
    }

    #[test]
    fn every_changed_byte_is_refused() {
        let file = write(&sessions(&[100, 0, 300]));
        let mut rng = StdRng::seed_from_u64(2);
        for place in 0..file.len() {
            let mut changed = file.clone();
            changed[place] ^= rng.random_range(1..=u8::MAX);
            assert_damaged(&changed);
        }
    }

    #[test]
    fn a_record_that_overstates_its_length_is_refused() {
        assert_damaged(&sealed(1, &[0xff; 20]));
        assert_damaged(&sealed(1, &[0; 12]));
    }

    #[test]
    fn a_later_format_is_refused_by_name() {
        let refusal = read(&sealed(2, b"anything")).unwrap_err().to_string();
        assert!(
            refusal.contains("format 2") && !refusal.contains("damaged"),
            "{refusal}"
        );
    }
}
