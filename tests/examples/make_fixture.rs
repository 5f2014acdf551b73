//! Stores one session with a bit of everything in each store, for later releases to open. Run it once for a new format:
//!
//! ```sh
//! cargo build --workspace && cargo run -p plenum-tests --example make_fixture
//! ```
//!
//! It needs `faketime`'s library. The server runs in the year 2100, so that the session does not expire.

use std::path::Path;

use plenum_tests::receiver::Receiver;
use plenum_tests::redis::Redis;
use plenum_tests::*;

#[tokio::main]
async fn main() {
    let target =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/format-{}", plenum_proto::format::LATEST));
    std::fs::create_dir(&target).expect("a format's fixtures are made once, and never changed");
    let (redis, receiver) = (Redis::single().await, Receiver::answering(503).await);
    for (name, flags) in [
        ("embedded", vec![]),
        ("redis", vec!["--redis".to_owned(), redis.urls()]),
    ] {
        let mut plenum = AllInOne::start_in(tempfile::tempdir().unwrap(), |command| {
            command
                .env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketime.so.1")
                .env("DONT_FAKE_MONOTONIC", "1");
            command
                .env("FAKETIME", "@2100-01-01 09:00:00")
                .env("PLENUM_WEBHOOK_SECRET", deployment::WEBHOOK_SECRET);
            command
                .args(flags)
                .args(["--webhook-url", &receiver.url, "--max-backlog", "7"])
        })
        .await;
        std::fs::write(
            target.join(format!("{name}.json")),
            format!("{:#}\n", fill(&plenum).await),
        )
        .unwrap();
        plenum.server.process.signal("TERM");
        plenum.server.process.exit_within(PATIENCE).await;
        if name == "embedded" {
            pack(&plenum.folder.path().join("plenum.sqlite"), &target);
        }
    }
    let server = &redis.servers[0];
    redis
        .keys()
        .iter()
        .for_each(|key| server.run(&format!("PERSIST {key}")));
    server.run::<()>("SAVE");
    pack(&server.folder.path().join("dump.rdb"), &target);
}

async fn fill(plenum: &AllInOne) -> Value {
    let session = Session::create(&[plenum.server.client()], json!({"passcode": "open sesame"})).await;
    let join = async || {
        session
            .join_with(json!({"code": session.made["code"], "passcode": "open sesame"}))
            .await
            .unwrap()
    };
    let (owner, participant, other) = (&session.owner, join().await, join().await);
    let (moderator, (revoked, link)) = (session.link("moderator").await.0, session.link("projector").await);
    participant
        .request("POST /questions", json!({"text": "Asked under a key"}))
        .key("k")
        .send()
        .await
        .unwrap();
    // Once before the snapshot and once after, so that it and the log both hold every kind of event.
    for round in 0..2 {
        owner.does("DELETE /mutes").await;
        let named = text(
            &other
                .ok("POST /questions", json!({"text": "Zgłoszenia?", "name": "Ana"}))
                .await["id"],
        );
        let duplicate = participant.ask("The same").await;
        participant.does(&format!("PUT /questions/{duplicate}/vote")).await;
        owner
            .ok(&format!("POST /questions/{named}/merge"), json!({"from": [duplicate]}))
            .await;
        owner
            .ok(
                &format!("PATCH /questions/{named}"),
                json!({"status": "answered", "reply": "Yes."}),
            )
            .await;
        for action in ["highlight", "mute"] {
            owner.does(&format!("PUT /questions/{named}/{action}")).await;
        }
        let poll = owner
            .ok(
                "POST /polls",
                json!({"prompt": "Which?", "options": ["a", "b"], "multiple": true, "open": true}),
            )
            .await;
        participant
            .ok(
                &format!("PUT /polls/{}/answer", text(&poll["id"])),
                json!({"choices": [0, 1]}),
            )
            .await;
        withdraw_remove_and_undo(&session, &other, &join().await, &named).await;
        if round == 0 {
            while plenum.server.metric("node_snapshots_total").await == 0.0 {
                owner
                    .does(&format!("DELETE /questions/{}", owner.ask(&"👨‍👩‍👧‍👦".repeat(500)).await))
                    .await;
                pause(400).await;
            }
        }
    }
    owner.does(&format!("DELETE /links/{link}")).await;
    owner.ok("PATCH", json!({"moderation": true})).await;
    let last = u32::from_str_radix(&participant.ask("Pending").await, 36).unwrap();
    let mut export = owner.get("/export").await;
    export["session"]["expires_at"].take();
    json!({
        "id": session.id, "code": session.made["code"], "export": export, "mine": participant.get("").await["mine"],
        "owner": owner.token, "participant": participant.token, "moderator": moderator.token, "revoked": revoked.token,
        "backlog": 7, "next_id": plenum_api::QuestionId(last + 1),
    })
}

async fn withdraw_remove_and_undo(session: &Session, author: &Member, newcomer: &Member, answered: &str) {
    let owner = &session.owner;
    let kept = newcomer.ask("Kept without its author").await;
    let reply = json!({"reply": "Soon."});
    owner.ok(&format!("PATCH /questions/{kept}"), reply).await;
    newcomer.does(&format!("DELETE /questions/{kept}")).await;

    let hide = owner.request(&format!("PATCH /questions/{kept}"), json!({"status": "hidden"}));
    hide.key(&kept).send().await.unwrap();
    owner.ok("POST /undo", json!({"key": kept})).await;

    let first_spam = owner.ask("Spam").await;
    let join = json!({"code": session.made["code"], "passcode": "open sesame"});
    session.join_with(join).await.unwrap().vote(answered).await;
    author.vote(answered).await;
    let purged = owner
        .ok("POST /purge", json!({"from": first_spam, "joined": true}))
        .await;
    assert_eq!(purged["removed"], 1);
}

fn pack(file: &Path, into: &Path) {
    let packed = std::fs::File::create(into.join(file.file_name().unwrap()).with_added_extension("gz")).unwrap();
    let mut packed = flate2::write::GzEncoder::new(packed, flate2::Compression::best());
    std::io::copy(&mut std::fs::File::open(file).unwrap(), &mut packed).unwrap();
}
