//! One session's backup: its id, the entries of its snapshot, each after its length, and then a length of 0.

use std::io::{self, Write};
use std::time::Duration;

use plenum_api::operator::{RestoreOutcome, Restored};
use plenum_api::{Cursor, ErrorCode, Problem, SessionId, json, now_ms};
use plenum_proto::link::BackupPiece;
use plenum_proto::link::reply::Content;
use tonic::Streaming;

use crate::room::Rooms;
use crate::session::{Limits, Session};
use crate::store::{Import, Imported, Snapshot, StoreError, decode_entry};

/// Several times a session that has reached every default limit.
const MOST_BYTES: usize = 2 << 30;

pub(super) fn write(session: &Session, mut out: impl Write) -> io::Result<()> {
    out.write_all(&session.id.0.to_be_bytes())?;
    for chunk in session.snapshot().chain([Vec::new()]) {
        out.write_all(&(chunk.len() as u32).to_be_bytes())?;
        out.write_all(&chunk)?;
    }
    out.flush()
}

pub(super) async fn restore(rooms: &Rooms, mut pieces: Streaming<BackupPiece>) -> Result<Content, Problem> {
    let mut id = SessionId::default();
    let mut bytes = Vec::new();
    while let Some(piece) = pieces.message().await.map_err(|_| damaged())? {
        id = SessionId(piece.session);
        bytes.extend(piece.bytes);
        if bytes.len() > MOST_BYTES {
            return Err(ErrorCode::TooLarge.because("A session's backup may be 2 GiB at most."));
        }
    }
    let shared = rooms.shared.clone();
    let reading = tokio::task::spawn_blocking(move || read(id, &bytes, &shared.limits));
    let outcome = match reading.await.map_err(|_| damaged())?? {
        None => RestoreOutcome::Expired,
        Some(import) => match rooms.store.import(import).await.map_err(|error| error.to_problem(id))? {
            Imported::Stored => RestoreOutcome::Restored,
            Imported::Exists => RestoreOutcome::Exists,
            Imported::CodeTaken => return Err(ErrorCode::Conflict.because("Another session has this one's code.")),
        },
    };
    Ok(Content::Body(json::to_bytes(&Restored { outcome }).into()))
}

/// Builds the session, which checks the backup. `None` if its time has run out.
fn read(id: SessionId, bytes: &[u8], limits: &Limits) -> Result<Option<Import>, Problem> {
    let chunks = bytes
        .strip_prefix(&id.0.to_be_bytes())
        .and_then(split)
        .ok_or_else(damaged)?;
    // A new nonce, so that no client resumes into this history from the one that it was taken from.
    let marker = Cursor {
        sequence: 2,
        nonce: rand::random(),
    };
    let mut session = Session::new(id);
    for chunk in &chunks {
        let entry = decode_entry(chunk).map_err(|error| match error {
            StoreError::Refused(_) => ErrorCode::Invalid.because("This backup needs a later release of Plenum."),
            _ => damaged(),
        })?;
        session.apply_entry(marker, entry, limits);
    }
    if !session.exists() {
        return Err(damaged());
    }
    let left_ms = session.expires_ms().saturating_sub(now_ms());
    Ok((left_ms > 0).then(|| Import {
        session: id,
        code: session.code,
        ttl: Duration::from_millis(left_ms as u64),
        snapshot: Snapshot { marker, chunks },
    }))
}

fn split(mut bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut chunks = Vec::new();
    loop {
        let (length, rest) = bytes.split_first_chunk()?;
        let (chunk, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        if chunk.is_empty() {
            return rest.is_empty().then_some(chunks);
        }
        chunks.push(chunk.to_vec());
        bytes = rest;
    }
}

fn damaged() -> Problem {
    ErrorCode::Invalid.because("This backup is damaged or cut short, or is of another session.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::testing::Bench;

    #[test]
    fn only_a_whole_backup_is_read() {
        let mut bench = Bench::new(3, &[]);
        bench.now_ms = now_ms();
        bench.commit(&[]);
        let mut bytes = Vec::new();
        write(&bench.session, &mut bytes).unwrap();
        assert!(read(SessionId(bench.session.id.0 ^ 256), &bytes, &bench.limits).is_err());
        let read = |bytes| read(bench.session.id, bytes, &bench.limits);
        assert_eq!(read(&bytes).unwrap().unwrap().code, bench.session.code);
        assert!((0..bytes.len()).all(|length| read(&bytes[..length]).is_err()));
    }
}
