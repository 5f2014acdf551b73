//! Damage to the data file costs the session that it hit, and no other.

use plenum_tests::*;

use crate::support::commands::{backup, restore};
use crate::support::files::{places_of, the_file_holding};
use crate::support::servers::{restart, stop};
use crate::support::sessions::{detail, exported_texts};

const PAGE: usize = 4096;
/// The first byte of a page that leads to other pages, and so belongs to no one session.
const BRANCH_PAGE: u8 = 2;
/// Enough that the middle ones share their pages with no other session.
const QUESTIONS: usize = 60;

struct Scene {
    plenum: AllInOne,
    damaged: Session,
    others: [Session; 2],
}

fn zero_its_page(file: &mut [u8], place: usize) {
    file[place - place % PAGE..][..PAGE].fill(0);
}

fn change_one_byte(file: &mut [u8], place: usize) {
    file[place] = b'M';
}

/// `damage` is given each place at which one stored question stands.
async fn started_after(damage: fn(&mut [u8], usize)) -> Scene {
    let mut plenum = AllInOne::start(&[]).await;
    let marker = |number: usize| format!("marker-{number:02}");
    let earlier = plenum.server.session().await;
    earlier.owner.ask("Unharmed").await;
    let damaged = plenum.server.session().await;
    for number in 0..QUESTIONS {
        damaged.owner.ask(&(marker(number) + &" padding".repeat(60))).await;
    }
    let later = plenum.server.session().await;
    later.owner.ask("Unharmed").await;
    stop(&mut plenum.server).await;

    let file = the_file_holding("Unharmed", plenum.folder.path());
    let mut bytes = std::fs::read(&file).unwrap();
    let is_in_leaf = |place: &usize| bytes[place - place % PAGE] != BRANCH_PAGE;
    let places = (QUESTIONS / 2..QUESTIONS)
        .map(|number| places_of(&marker(number), &bytes))
        .find(|places| !places.is_empty() && places.iter().all(is_in_leaf));
    for place in places.unwrap() {
        damage(&mut bytes, place);
    }
    std::fs::write(&file, bytes).unwrap();
    restart(&mut plenum.server).await;
    Scene {
        plenum,
        damaged,
        others: [earlier, later],
    }
}

async fn assert_only_one_fails(scene: &Scene) {
    let (server, id) = (&scene.plenum.server, &scene.damaged.id);
    for (line, body) in [("GET", Value::Null), ("POST /questions", json!({"text": "Why?"}))] {
        let answer = scene.damaged.owner.request(line, body).send().await;
        assert_eq!(outcome(&answer), "503 session_damaged");
        assert!(detail(&answer.unwrap_err()).contains(id));
    }
    until("the log names it", async || server.process.log().contains(id)).await;
    until("the health says so", async || {
        server.health().await.1["status"] == "degraded"
    })
    .await;
    for other in &scene.others {
        other.owner.ask("And after").await;
        assert_eq!(exported_texts(&other.owner).await[0], "Unharmed");
    }
}

async fn check(damage: fn(&mut [u8], usize)) {
    let mut scene = started_after(damage).await;
    assert_only_one_fails(&scene).await;
    restart(&mut scene.plenum.server).await;
    assert_only_one_fails(&scene).await;

    let server = &mut scene.plenum.server;
    server.operate(&["session", "erase", &scene.damaged.id]).await;
    let erased = &scene.damaged.owner;
    assert_eq!(erased.outcome("GET", Value::Null).await, "404 session_not_found");
    restart(server).await;
    assert_eq!(erased.outcome("GET", Value::Null).await, "404 session_not_found");
    for other in &scene.others {
        assert_eq!(other.exported().await.len(), 3);
    }
    server.session().await.owner.ask("A new one").await;
}

#[tokio::test]
async fn a_zeroed_page_fails_one_session_by_name() {
    check(zero_its_page).await;
}

#[tokio::test]
async fn a_changed_byte_fails_one_session_by_name() {
    check(change_one_byte).await;
}

#[tokio::test]
async fn a_backup_names_a_damaged_session_and_holds_the_rest() {
    for damage in [change_one_byte, zero_its_page] {
        let scene = started_after(damage).await;
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("backup");
        let finished = backup(&file, &scene.plenum.server.url()).await;
        assert!(finished.assert_code(3).stderr.contains(&scene.damaged.id));

        let target = AllInOne::start(&[]).await;
        restore(&file, &target.server.url()).await.assert_code(0);
        for other in &scene.others {
            let owner = other.owner.through(&target.server.client());
            assert_eq!(exported_texts(&owner).await, ["Unharmed"]);
        }
        let lost = scene.damaged.owner.through(&target.server.client());
        assert_eq!(lost.outcome("GET", Value::Null).await, "404 session_not_found");
    }
}
