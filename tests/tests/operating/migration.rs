//! A format 1 folder is moved into the present format once, whatever interrupts that.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use plenum_tests::deployment::Server;
use plenum_tests::*;
use redb::{Database, ReadableTable, TableDefinition};
use tempfile::TempDir;

use crate::support::disk::Disk;
use crate::support::files::files_holding;
use crate::support::servers::{assert_refuses, quietly, restart, spawn_in, stop};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1");
const OLD: &str = "plenum.redb";
const UNFINISHED: &str = "plenum.sqlite.new";
const NEW: &str = "plenum.sqlite";

// Format 1's tables.
const HEADS: TableDefinition<u64, (u64, u32, u32, i64)> = TableDefinition::new("heads");
const LOGS: TableDefinition<(u64, u64), (u32, &[u8])> = TableDefinition::new("logs");
const SNAPSHOTS: TableDefinition<(u64, u64), (u64, u32, &[u8])> = TableDefinition::new("snapshots");
const CODES: TableDefinition<u32, u64> = TableDefinition::new("codes");
const EXPIRIES: TableDefinition<(i64, u64), ()> = TableDefinition::new("expiries");

/// Unpacks the fixture, and stores its session this many times more. Returns the ids of the copies.
fn format_1_folder(folder: &Path, copies: u32) -> Vec<u64> {
    let mut packed = flate2::read::GzDecoder::new(File::open(format!("{FIXTURES}/{OLD}.gz")).unwrap());
    std::io::copy(&mut packed, &mut File::create(folder.join(OLD)).unwrap()).unwrap();
    let database = Database::open(folder.join(OLD)).unwrap();
    let transaction = database.begin_write().unwrap();
    let ids = copy_session(&transaction, copies).unwrap();
    transaction.commit().unwrap();
    ids
}

fn copy_session(transaction: &redb::WriteTransaction, copies: u32) -> Result<Vec<u64>, redb::Error> {
    let mut heads = transaction.open_table(HEADS)?;
    let mut logs = transaction.open_table(LOGS)?;
    let mut snapshots = transaction.open_table(SNAPSHOTS)?;
    let mut codes = transaction.open_table(CODES)?;
    let mut expiries = transaction.open_table(EXPIRIES)?;

    let (original, head) = heads.first()?.map(|(id, head)| (id.value(), head.value())).unwrap();
    let (tail, tail_nonce, code, expires_ms) = head;
    let mut entries = Vec::new();
    for row in logs.iter()? {
        let (key, value) = row?;
        let (nonce, entry) = value.value();
        entries.push((key.value().1, nonce, entry.to_vec()));
    }
    let mut chunks = Vec::new();
    for row in snapshots.iter()? {
        let (_, value) = row?;
        let (marker, nonce, chunk) = value.value();
        chunks.push((marker, nonce, chunk.to_vec()));
    }

    let mut ids = Vec::new();
    for copy in 1..=copies {
        let id = original + u64::from(copy);
        heads.insert(id, (tail, tail_nonce, code + copy, expires_ms))?;
        codes.insert(code + copy, id)?;
        expiries.insert((expires_ms, id), ())?;
        for (sequence, nonce, entry) in &entries {
            logs.insert((id, *sequence), (*nonce, &entry[..]))?;
        }
        for ((marker, nonce, chunk), index) in chunks.iter().zip(0..) {
            snapshots.insert((id, index), (*marker, *nonce, &chunk[..]))?;
        }
        ids.push(id);
    }
    Ok(ids)
}

fn expected() -> Value {
    serde_json::from_slice(&std::fs::read(format!("{FIXTURES}/embedded.json")).unwrap()).unwrap()
}

fn member(server: &Server, role: &str) -> Member {
    let expected = expected();
    Member::new(&server.client(), &text(&expected["id"]), &expected[role])
}

/// Checks the fixture's session and jobs, and a sample of the copies that has the last in it.
async fn assert_whole(server: &Server, copies: &[u64]) {
    let expected = expected();
    let texts = |export: &Value| -> Vec<_> { list(&export["questions"]).iter().map(|it| text(&it["text"])).collect() };
    let export = member(server, "owner").get("/export?format=json").await;
    assert_eq!(texts(&export), texts(&expected["export"]));
    let mine = &member(server, "participant").get("").await["mine"];
    assert_eq!(mine["voted"], expected["mine"]["voted"]);
    let queues = server.operate(&["queue"]).await;
    assert!(queues.contains(&format!(" {} ", expected["backlog"])), "{queues}");

    let original = server.operate(&["session", "export", &text(&expected["code"])]).await;
    for id in copies.iter().rev().step_by(copies.len() / 8 + 1) {
        let id = format!("{id:016x}");
        assert_eq!(server.operate(&["session", "export", &id]).await, original);
    }
}

/// The old file must hold no text, and be of no use to the release that wrote it.
fn assert_moved(folder: &Path) {
    assert!(folder.join(NEW).exists() && !folder.join(UNFINISHED).exists());
    assert!(!files_holding("Asked under a key", folder).contains(&folder.join(OLD)));
    assert!(Database::create(folder.join(OLD)).is_err());
}

#[tokio::test]
async fn a_folder_is_moved_once_and_keeps_later_writes() {
    let folder = TempDir::new().unwrap();
    format_1_folder(folder.path(), 0);
    let mut server = spawn_in(folder.path(), |command| command).ready().await;
    assert_whole(&server, &[]).await;
    assert_moved(folder.path());

    let owner = member(&server, "owner");
    let id = owner.ask("After the move").await;
    stop(&mut server).await;
    restart(&mut server).await;
    assert_eq!(owner.get(&format!("/questions/{id}")).await["text"], "After the move");
}

/// Looks more often than `until` does, to catch a short moment.
fn kill_when(server: &mut Server, what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "waited until {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
    server.process.kill();
}

#[tokio::test]
async fn kills_in_the_middle_lose_nothing() {
    let folder = TempDir::new().unwrap();
    let copies = format_1_folder(folder.path(), 150);
    let exists = |name| folder.path().join(name).exists();
    let mut server = spawn_in(folder.path(), |command| command);
    kill_when(&mut server, "the move begins", || exists(UNFINISHED));
    assert!(!exists(NEW), "the move was over too soon: make more copies");

    // Ever later, and at last just as the new file takes its name.
    let mut allowed = Duration::from_millis(40);
    while !exists(NEW) {
        server.process.restart();
        let started = Instant::now();
        kill_when(&mut server, "the move ends", || {
            exists(NEW) || started.elapsed() > allowed
        });
        allowed *= 2;
    }
    restart(&mut server).await;
    assert_whole(&server, &copies).await;
    assert_moved(folder.path());
}

#[tokio::test]
async fn a_full_disk_refuses_the_start_and_loses_nothing() {
    let disk = Disk::of_megabytes(64).await;
    let copies = format_1_folder(&disk.data_folder(), 20);
    // No room to begin, and then too little to finish.
    for free_bytes in [0, 512 << 10] {
        disk.fill_leaving(free_bytes);
        assert_refuses(disk.spawn(quietly), "disk").await;
        disk.make_room();
    }
    let server = disk.spawn(|command| command).ready().await;
    assert_whole(&server, &copies).await;
    assert_moved(&disk.data_folder());
}
