//! What `plenum backup` takes from a running deployment, `plenum restore` gives to another.

use std::time::Duration;

use plenum_tests::deployment::{Server, UNLIMITED};
use plenum_tests::redis::Redis;
use plenum_tests::traffic::Traffic;
use plenum_tests::*;
use tempfile::TempDir;

use crate::support::commands::{backup, restore};
use crate::support::servers::restart;
use crate::support::sessions::{enlarge, exported_texts};

const PASSCODE: &str = "open sesame";

/// A session with a bit of everything.
struct Talk {
    session: Session,
    participant: Member,
    moderator: Member,
    revoked: Member,
    asked_under_a_key: String,
}

async fn ask_under_a_key(member: &Member) -> String {
    let request = member.request("POST /questions", json!({"text": "Asked under a key"}));
    text(&request.key("k").send().await.unwrap()["id"])
}

impl Talk {
    async fn on(server: &Server) -> Self {
        let session = Session::create(&[server.client()], json!({"passcode": PASSCODE})).await;
        let credentials = json!({"code": session.made["code"], "passcode": PASSCODE});
        let participant = session.join_with(credentials).await.unwrap();
        let asked_under_a_key = ask_under_a_key(&participant).await;
        let voted = session.owner.ask("Zgłoszenia?").await;
        participant.does(&format!("PUT /questions/{voted}/vote")).await;
        let poll = json!({"prompt": "Which?", "options": ["a", "b"], "open": true});
        let poll = text(&session.owner.ok("POST /polls", poll).await["id"]);
        let answer = format!("PUT /polls/{poll}/answer");
        participant.ok(&answer, json!({"choices": [1]})).await;
        let (moderator, _) = session.link("moderator").await;
        let (revoked, link) = session.link("projector").await;
        session.owner.does(&format!("DELETE /links/{link}")).await;
        Self {
            session,
            participant,
            moderator,
            revoked,
            asked_under_a_key,
        }
    }

    /// What a restore must not change.
    async fn contents(&self, server: &Server) -> Value {
        let client = server.client();
        json!({
            "export": self.session.owner.through(&client).get("/export?format=json").await,
            "mine": self.participant.through(&client).get("").await["mine"],
        })
    }

    async fn assert_usable(&self, server: &Server) {
        let client = server.client();
        for way_in in ["code", "invite"] {
            for (passcode, expected) in [(PASSCODE, "ok"), ("wrong", "403 wrong_passcode")] {
                let credentials = json!({way_in: self.session.made[way_in], "passcode": passcode});
                let joined = client.request(Method::POST, "/v1/join").json(&credentials);
                assert_eq!(outcome(&joined.send().await), expected, "{way_in}");
            }
        }
        let participant = self.participant.through(&client);
        assert_eq!(ask_under_a_key(&participant).await, self.asked_under_a_key);
        let mut viewer = self.moderator.through(&client).watch().await;
        viewer.until_shown(&participant.ask("And here?").await).await;
        let revoked = self.revoked.through(&client);
        assert_eq!(revoked.outcome("GET", Value::Null).await, "401 link_revoked");
    }
}

async fn copy(source: &Server, target: &Server) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("backup");
    for finished in [backup(&file, &source.url()).await, restore(&file, &target.url()).await] {
        assert!(!finished.assert_code(0).stderr.is_empty(), "it shows no progress");
    }
}

#[tokio::test]
async fn sessions_move_whole_between_any_two_stores() {
    let laptop = AllInOne::start(&[]).await;
    let talk = Talk::on(&laptop.server).await;
    let large = laptop.server.session().await;
    enlarge(&large.owner, "Large").await;
    let large_export = large.owner.get("/export?format=json").await;
    // Enough to fall on every shard.
    let mut small = Vec::new();
    for _ in 0..20 {
        small.push(laptop.server.session().await);
    }
    let check = async |source: &Server, target: &Server| {
        let before = talk.contents(source).await;
        copy(source, target).await;
        assert_eq!(talk.contents(target).await, before);
        talk.assert_usable(target).await;
        let large = large.owner.through(&target.client());
        assert!(large.get("/export?format=json").await == large_export);
        for session in &small {
            session.owner.through(&target.client()).state().await;
        }
    };

    let mut second_laptop = AllInOne::start(&[]).await;
    check(&laptop.server, &second_laptop.server).await;
    restart(&mut second_laptop.server).await;
    let single = Fleet::start(Redis::single().await, 1, 1, &[]).await;
    check(&second_laptop.server, &single.gateways[0]).await;
    let cluster = Fleet::start(Redis::cluster().await, 1, 2, &[]).await;
    check(&single.gateways[0], &cluster.gateways[0]).await;
    check(&cluster.gateways[0], &AllInOne::start(&[]).await.server).await;
}

#[tokio::test]
async fn a_restore_never_overwrites_and_can_be_run_again() {
    let redis = Redis::single().await;
    for flags in [&[][..], &["--redis", &redis.urls()]] {
        let plenum = AllInOne::start(flags).await;
        let (changed, erased) = (plenum.server.session().await, plenum.server.session().await);
        changed.owner.ask("Before").await;
        erased.owner.ask("Before").await;
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("backup");
        backup(&file, &plenum.server.url()).await.assert_code(0);
        changed.owner.ask("After").await;
        erased.owner.does("DELETE").await;

        for _ in 0..2 {
            restore(&file, &plenum.server.url()).await.assert_code(0);
            assert_eq!(exported_texts(&changed.owner).await, ["Before", "After"]);
            assert_eq!(exported_texts(&erased.owner).await, ["Before"]);
        }
    }
}

#[tokio::test]
async fn a_backup_under_writes_holds_all_that_was_acknowledged_before_it() {
    let redis = Redis::single().await;
    for flags in [&[][..], &["--redis", &redis.urls()]] {
        let source = AllInOne::start(&[UNLIMITED, flags].concat()).await;
        let target = AllInOne::start(&[]).await;
        let traffic = Traffic::start(&[source.server.client()], Duration::from_millis(20)).await;
        let owner = traffic.session.owner.clone();
        traffic.flows(20).await;
        let before = exported_texts(&owner).await;
        copy(&source.server, &target.server).await;
        traffic.flows(5).await;
        assert!(traffic.finish().await.closes.is_empty());

        let restored = exported_texts(&owner.through(&target.server.client())).await;
        assert!(restored.starts_with(&before));
        assert!(exported_texts(&owner).await.starts_with(&restored));
    }
}
