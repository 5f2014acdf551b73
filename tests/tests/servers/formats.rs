//! What each released format stored must open whole. `examples/make_fixture.rs` makes the fixtures.

use std::fs::File;
use std::path::Path;

use flate2::read::GzDecoder;
use plenum_tests::*;

fn unpack(format: &Path, into: &Path) {
    let files = std::fs::read_dir(format).unwrap().map(|entry| entry.unwrap().path());
    for packed in files.filter(|path| path.extension().is_some_and(|extension| extension == "gz")) {
        let mut unpacked = File::create(into.join(packed.file_stem().unwrap())).unwrap();
        std::io::copy(&mut GzDecoder::new(File::open(packed).unwrap()), &mut unpacked).unwrap();
    }
}

async fn assert_whole(plenum: &deployment::Server, expected: &Path) {
    let expected: Value = serde_json::from_slice(&std::fs::read(expected).unwrap()).unwrap();
    let member = |role: &str| Member::new(&plenum.client(), &text(&expected["id"]), &expected[role]);
    let mut export = member("owner").get("/export").await;
    assert_eq!(
        export["session"]["expires_at"].take().as_str().map(|time| &time[..4]),
        Some("2100")
    );
    assert_eq!(export, expected["export"]);
    assert_eq!(member("participant").get("").await["mine"], expected["mine"]);
    member("moderator").get("/audience").await;
    assert_eq!(member("revoked").outcome("GET", Value::Null).await, "401 link_revoked");
    assert!(
        plenum
            .operate(&["queue"])
            .await
            .contains(&format!(" {} ", expected["backlog"]))
    );

    let retry = member("participant")
        .request("POST /questions", json!({"text": "Asked under a key"}))
        .key("k")
        .send()
        .await;
    assert_eq!(retry.unwrap()["id"], "1");
    let join = json!({"code": expected["code"], "passcode": "open sesame"});
    plenum
        .client()
        .request(Method::POST, "/v1/join")
        .json(&join)
        .send()
        .await
        .unwrap();
    assert_eq!(member("owner").ask("And today").await, expected["next_id"]);
}

#[tokio::test]
async fn every_formats_fixtures_open_whole() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    for format in (1..=plenum_proto::format::LATEST).map(|format| fixtures.join(format!("format-{format}"))) {
        let folder = tempfile::tempdir().unwrap();
        unpack(&format, folder.path());
        let server = redis::Server::start(&["--appendonly", "no", "--dir", folder.path().to_str().unwrap()]).await;
        assert_whole(
            &AllInOne::start(&["--redis", &server.url()]).await.server,
            &format.join("redis.json"),
        )
        .await;
        assert_whole(
            &AllInOne::start_in(folder, |command| command).await.server,
            &format.join("embedded.json"),
        )
        .await;
    }
}
