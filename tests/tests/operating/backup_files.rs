//! A backup's file is private, and whole or absent; any other is refused.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use plenum_tests::*;
use tempfile::TempDir;

use crate::support::commands::{backup, finish, plenum, restore};
use crate::support::files::files_in;
use crate::support::sessions::enlarge;
use crate::support::tap::Tap;

#[tokio::test]
async fn only_its_owner_may_read_it() {
    let source = AllInOne::start(&[]).await;
    source.server.session().await;
    let folder = TempDir::new().unwrap();
    let (new, older) = (folder.path().join("new"), folder.path().join("older"));
    std::fs::write(&older, "An older backup").unwrap();
    std::fs::set_permissions(&older, Permissions::from_mode(0o644)).unwrap();
    for file in [new, older] {
        backup(&file, &source.server.url()).await.assert_code(0);
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert_eq!(files_in(folder.path()).len(), 2);
}

#[tokio::test]
async fn a_failed_backup_leaves_no_file_and_keeps_an_older_one() {
    let source = AllInOne::start(&[]).await;
    enlarge(&source.server.session().await.owner, "Large").await;
    let folder = TempDir::new().unwrap();
    let older = folder.path().join("older");
    let meter = Tap::to(source.server.address).await;
    backup(&older, &meter.url()).await.assert_code(0);
    let whole = std::fs::read(&older).unwrap();
    let carried: usize = meter
        .recordings()
        .iter()
        .map(|it| it.sent.len() + it.answered.len())
        .sum();

    for file in [older.clone(), folder.path().join("new")] {
        let failing = Tap::failing_after(carried / 2, source.server.address).await;
        backup(&file, &failing.url()).await.assert_code(1);
        let mut stranger = plenum(&["backup", file.to_str().unwrap()], &source.server.url());
        stranger.env("PLENUM_SECRET", "another-secret-for-tests-of-32-bytes");
        finish(stranger).await.assert_code(1);

        assert_eq!(files_in(folder.path()), std::slice::from_ref(&older));
        assert!(std::fs::read(&older).unwrap() == whole);
    }
}

#[tokio::test]
async fn a_cut_or_changed_file_is_refused_before_anything_is_written() {
    let (source, target) = (AllInOne::start(&[]).await, AllInOne::start(&[]).await);
    let mut owners = Vec::new();
    for _ in 0..5 {
        let session = source.server.session().await;
        session.owner.ask("Why?").await;
        owners.push(session.owner.through(&target.server.client()));
    }
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("backup");
    backup(&file, &source.server.url()).await.assert_code(0);
    let whole = std::fs::read(&file).unwrap();

    for place in [whole.len() / 3, whole.len() * 2 / 3, whole.len() - 1] {
        let mut changed = whole.clone();
        changed[place] ^= 1;
        for bytes in [&whole[..place], &changed] {
            std::fs::write(&file, bytes).unwrap();
            let finished = restore(&file, &target.server.url()).await;
            assert!(finished.assert_code(1).stderr.contains("damaged"), "{finished:?}");
        }
    }
    for owner in &owners {
        assert_eq!(owner.outcome("GET", Value::Null).await, "404 session_not_found");
    }

    std::fs::write(&file, whole).unwrap();
    restore(&file, &target.server.url()).await.assert_code(0);
    for owner in &owners {
        owner.state().await;
    }
}
