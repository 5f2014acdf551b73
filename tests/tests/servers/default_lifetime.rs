use plenum_tests::*;

#[tokio::test]
async fn the_operator_sets_the_default_lifetime() {
    let plenum = AllInOne::start(&["--default-ttl-seconds", "3600"]).await;
    for (settings, expected) in [(json!({}), 3600), (json!({"ttl_seconds": 7200}), 7200)] {
        let session = Session::create(&[plenum.server.client()], settings).await;
        assert_eq!(session.owner.state().await["session"]["ttl_seconds"], expected);
    }
}
