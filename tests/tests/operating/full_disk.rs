//! A full disk stops writes, and nothing else.

use plenum_tests::deployment::Server;
use plenum_tests::*;

use crate::support::disk::Disk;
use crate::support::servers::{restart, stop};
use crate::support::sessions::{detail, exported_texts, large_question, until_writable};

const MEGABYTES: u64 = 12;

struct Scene {
    server: Server,
    disk: Disk,
    growing: Session,
    kept: Session,
    erased: Session,
}

async fn start() -> Scene {
    let disk = Disk::of_megabytes(MEGABYTES).await;
    let server = disk.spawn(|command| command).ready().await;
    let (kept, erased) = (server.session().await, server.session().await);
    kept.owner.ask("Before").await;
    erased.owner.ask("Before").await;
    Scene {
        growing: server.session().await,
        server,
        disk,
        kept,
        erased,
    }
}

/// Returns how many questions were acknowledged.
async fn ask_until_refused(owner: &Member) -> usize {
    let question = large_question("Filling");
    for acknowledged in 0..(MEGABYTES << 20) as usize / question.len() {
        let answer = owner.request("POST /questions", json!({"text": question}));
        if let Err(error) = answer.send().await {
            assert!(matches!(error, Error::Refused { status: 503, .. }), "{error:?}");
            assert!(detail(&error).contains("disk"), "{error:?}");
            return acknowledged;
        }
    }
    panic!("more was acknowledged than the disk holds");
}

async fn assert_readable(scene: &Scene, acknowledged: usize) {
    assert_eq!(scene.kept.owner.state().await["questions"][0]["text"], "Before");
    assert_eq!(exported_texts(&scene.kept.owner).await, ["Before"]);
    // The outcome of the refused one is unknown.
    let stored = scene.growing.exported().await.len();
    assert!((acknowledged..=acknowledged + 1).contains(&stored), "{stored}");
}

async fn assert_only_writes_fail(scene: &mut Scene) {
    let acknowledged = ask_until_refused(&scene.growing.owner).await;
    assert_readable(scene, acknowledged).await;
    restart(&mut scene.server).await;
    assert_readable(scene, acknowledged).await;
    stop(&mut scene.server).await;
    restart(&mut scene.server).await;
    assert_readable(scene, acknowledged).await;
    let erased = &scene.erased.owner;
    erased.does("DELETE").await;
    assert_eq!(erased.outcome("GET", Value::Null).await, "404 session_not_found");
}

#[tokio::test]
async fn a_disk_that_plenum_filled_is_freed_by_erasing() {
    let mut scene = start().await;
    assert_only_writes_fail(&mut scene).await;
    scene.server.operate(&["session", "erase", &scene.growing.id]).await;
    until_writable(&scene.kept.owner).await;
    scene.kept.owner.ask(&large_question("After")).await;
}

#[tokio::test]
async fn a_disk_that_another_file_filled_takes_writes_once_that_is_gone() {
    let mut scene = start().await;
    scene.disk.fill_leaving(0);
    assert_only_writes_fail(&mut scene).await;
    scene.disk.make_room();
    until_writable(&scene.growing.owner).await;
    scene.growing.owner.ask(&large_question("After")).await;
}
