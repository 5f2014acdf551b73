//! A data folder whose sessions would not be served is never passed over in silence.

use std::fs::File;

use plenum_tests::redis::Redis;
use plenum_tests::*;
use tempfile::TempDir;

use crate::support::files::the_file_holding;
use crate::support::servers::{assert_refuses, quietly, spawn_in, stop, until_warned};

async fn used_folder() -> TempDir {
    let mut plenum = AllInOne::start(&[]).await;
    plenum.server.session().await.owner.ask("marker-stored").await;
    stop(&mut plenum.server).await;
    plenum.folder
}

#[tokio::test]
async fn an_emptied_data_file_is_refused_at_every_start() {
    let folder = used_folder().await;
    File::create(the_file_holding("marker-stored", folder.path())).unwrap();
    for _ in 0..2 {
        assert_refuses(spawn_in(folder.path(), quietly), "is empty").await;
    }
}

#[tokio::test]
async fn an_emptied_format_1_file_is_refused_at_every_start() {
    let folder = TempDir::new().unwrap();
    File::create(folder.path().join("plenum.redb")).unwrap();
    for _ in 0..2 {
        assert_refuses(spawn_in(folder.path(), quietly), "is empty").await;
    }
}

#[tokio::test]
async fn a_used_folder_with_redis_is_told_how_to_move_its_sessions() {
    let redis = Redis::single().await;
    let flags = ["--redis", &redis.urls()];
    let used = AllInOne::start_in(used_folder().await, |command| command.args(flags)).await;
    until_warned(&used.server, &["plenum backup", "plenum restore"]).await;
    let unused = AllInOne::start(&flags).await;
    assert!(!unused.server.process.log().contains("plenum backup"));
}
