use plenum_tests::*;

#[tokio::test]
async fn an_export_prints_no_control_character_to_a_terminal() {
    let plenum = AllInOne::start(&[]).await;
    let words = "a\u{1b}[2Jb\u{0}c\u{7f}\u{9b}d";
    let session = Session::create(&[plenum.server.client()], json!({"title": words})).await;
    session
        .owner
        .ok("POST /questions", json!({"text": words, "name": words}))
        .await;
    session
        .owner
        .ok("POST /polls", json!({"prompt": words, "options": [words, "b"]}))
        .await;
    for format in ["csv", "json"] {
        let printed = plenum
            .server
            .operate(&["session", "export", &session.id, "--format", format])
            .await;
        let is_control = |character: char| character.is_control() && !"\t\r\n".contains(character);
        assert!(!printed.contains(is_control), "{printed:?}");
        assert!(printed.contains("a[2Jbcd"), "{printed:?}");
    }
}
