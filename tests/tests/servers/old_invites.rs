use std::fs::File;

use plenum_tests::*;

/// What release 0.1 showed for the session in its fixture. It may be on a printed slide.
const INVITE: &str = "XkMZz06J5TIwEgm8V3r5jIgXbGtvGa-N";

#[tokio::test]
async fn an_invite_of_the_first_release_still_joins() {
    let folder = tempfile::tempdir().unwrap();
    let packed = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1/plenum.redb.gz")).unwrap();
    let mut unpacked = File::create(folder.path().join("plenum.redb")).unwrap();
    std::io::copy(&mut flate2::read::GzDecoder::new(packed), &mut unpacked).unwrap();
    let plenum = AllInOne::start_in(folder, |command| command).await;

    let join = plenum.server.client().request(Method::POST, "/v1/join");
    let joined = join
        .json(&json!({"invite": INVITE, "passcode": "open sesame"}))
        .send()
        .await;
    assert_eq!(outcome(&joined), "ok");
}
