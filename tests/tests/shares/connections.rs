//! At the limit on open files, idle connections make way.

use std::process::Command;

use plenum_tests::deployment::Server;
use plenum_tests::process::program;
use plenum_tests::*;
use tokio::io::AsyncReadExt;

use crate::alone;
use crate::scene::Scene;
use crate::stalled::{UPGRADE, connect, state_request};

const FILES: usize = 300;

/// No timeout comes to its rescue.
async fn scene_of_few_files() -> Scene {
    let mut limited = Command::new("prlimit");
    limited
        .arg(format!("--nofile={FILES}:{FILES}"))
        .arg(program("plenum").get_program());
    let flags = ["--in-memory", "--read-timeout", "70", "--subscribe-timeout", "70"];
    Scene::on(Server::spawn_with(limited, |command| command.args(flags))).await
}

/// Holds more connections than the server has files, each of which has sent this and nothing more.
async fn assert_makes_way(scene: Scene, sent: &str) {
    let mut bystanders = scene.bystanders().await;
    let newcomers = [scene.troubled.join().await, scene.other.join().await];
    let mut idle = Vec::new();
    for _ in 0..FILES + 100 {
        idle.push(connect(scene.server.address, sent).await);
        pause(1).await;
    }

    for locked in [true, false].repeat(10) {
        let on_a_new_connection = scene.troubled.owner.through(&scene.server.client());
        assert_eq!(
            on_a_new_connection.outcome("PATCH", json!({"locked": locked})).await,
            "ok"
        );
    }
    for newcomer in newcomers {
        let viewer = newcomer.through(&scene.server.client()).watch().await;
        assert_eq!(viewer.screen.error, Value::Null);
    }
    let oldest = tokio::time::timeout(PATIENCE, idle[0].read_to_end(&mut Vec::new())).await;
    assert!(oldest.is_ok(), "the oldest connection is still open");
    bystanders.assert_served().await;
}

async fn assert_strangers_make_way(sent: &str) {
    let _alone = alone().await;
    assert_makes_way(scene_of_few_files().await, sent).await;
}

#[tokio::test]
async fn silent_strangers_make_way() {
    assert_strangers_make_way("").await;
}

#[tokio::test]
async fn strangers_with_half_a_header_make_way() {
    assert_strangers_make_way("GET / HTTP/1.1\r\nhost").await;
}

#[tokio::test]
async fn strangers_with_half_a_body_make_way() {
    assert_strangers_make_way("POST /v1/join HTTP/1.1\r\nhost: x\r\ncontent-length: 9\r\n\r\n{").await;
}

#[tokio::test]
async fn strangers_who_keep_a_connection_alive_make_way() {
    assert_strangers_make_way("GET /healthz HTTP/1.1\r\nhost: x\r\nauthorization: Bearer made-up\r\n\r\n").await;
}

#[tokio::test]
async fn sockets_that_never_subscribe_make_way() {
    assert_strangers_make_way(UPGRADE).await;
}

#[tokio::test]
async fn a_participants_idle_connections_make_way() {
    let _alone = alone().await;
    let scene = scene_of_few_files().await;
    let request = state_request(&scene.troubled.join().await);
    assert_makes_way(scene, &request).await;
}
