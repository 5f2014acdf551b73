use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_text_that_shows_nothing_is_empty,
    control_characters_are_dropped_from_every_text,
    combining_marks_are_bounded_in_every_text,
    real_scripts_and_emoji_stay_within_the_bound_on_marks,
);

/// The requests that put this where a text is required.
fn required_places(words: &str) -> [(&'static str, Value); 4] {
    [
        ("POST /questions", json!({"text": words})),
        ("POST /polls", json!({"prompt": words, "options": ["a", "b"]})),
        ("POST /polls", json!({"prompt": "Which?", "options": ["a", words]})),
        ("PATCH", json!({"title": words})),
    ]
}

fn marked(marks: usize) -> String {
    format!("x{}", "\u{301}".repeat(marks))
}

async fn a_text_that_shows_nothing_is_empty(site: &Site) {
    let owner = site.session(json!({})).await.owner;
    for blank in [
        "\u{2800}",
        "\u{2800} \u{200b}\u{2800}",
        "\u{3164}",
        "\u{ffa0}",
        "\u{0}\u{1b}",
    ] {
        for (line, body) in required_places(blank) {
            assert_eq!(owner.outcome(line, body.clone()).await, "422 invalid", "{body}");
        }
        let asked = owner
            .ok("POST /questions", json!({"text": "Why?", "name": blank}))
            .await;
        assert_eq!(asked["name"], Value::Null, "{blank:?}");
        let id = text(&asked["id"]);
        owner.set_reply(&id, "Because.").await;
        owner.set_reply(&id, blank).await;
        assert_eq!(owner.question(&id).await["reply"], Value::Null, "{blank:?}");
    }
    let braille = "⠓⠊\u{2800}⠁⠇⠇";
    assert_eq!(owner.question(&owner.ask(braille).await).await["text"], braille);
}

async fn control_characters_are_dropped_from_every_text(site: &Site) {
    let sent = "a\u{1b}[2Jb\u{0}c\u{7}\u{8}d\u{7f}\u{9b}e";
    let stored = "a[2Jbcde";
    let owner = site.session(json!({"title": sent})).await.owner;
    let asked = owner.ok("POST /questions", json!({"text": sent, "name": sent})).await;
    owner.set_reply(&text(&asked["id"]), sent).await;
    owner
        .ok("POST /polls", json!({"prompt": sent, "options": [sent, "b"]}))
        .await;
    owner.ask("One\ttwo\nthree").await;

    let export = owner.get("/export?format=json").await;
    for place in [
        "/session/title",
        "/questions/0/text",
        "/questions/0/name",
        "/questions/0/reply",
        "/polls/0/prompt",
        "/polls/0/options/0",
    ] {
        assert_eq!(export.pointer(place).unwrap(), stored, "{place}");
    }
    assert_eq!(export["questions"][1]["text"], "One\ttwo\nthree");
}

async fn combining_marks_are_bounded_in_every_text(site: &Site) {
    let owner = site.session(json!({})).await.owner;
    let reply = format!("PATCH /questions/{}", owner.ask("Why?").await);
    for (words, expected) in [
        (format!("A sentence with {}", marked(10)), "ok"),
        (format!("A sentence with {}", marked(11)), "422 invalid"),
        (format!("A sentence with x{}", "\u{20dd}".repeat(11)), "422 invalid"),
        // Dropping the control character would join the two runs.
        (
            format!("A sentence with {}\u{0}{}", marked(6), "\u{301}".repeat(6)),
            "422 invalid",
        ),
        (marked(4).repeat(40), "ok"),
        (marked(5).repeat(40), "422 invalid"),
    ] {
        let optional_places = [
            ("POST /questions", json!({"text": "Why?", "name": words})),
            (&reply, json!({"reply": words})),
        ];
        for (line, body) in optional_places.into_iter().chain(required_places(&words)) {
            assert_eq!(owner.outcome(line, body.clone()).await, expected, "{body}");
        }
    }
}

async fn real_scripts_and_emoji_stay_within_the_bound_on_marks(site: &Site) {
    let owner = site.session(json!({})).await.owner;
    for words in [
        "Tie\u{302}\u{301}ng Vie\u{323}\u{302}t",
        "ที่นี่",
        "स्त्री",
        "ကျော်",
        "བསྒྲུབས་ཧྐྵྨླྺྼྻྂ་",
        "בְּרֵאשִׁ֖ית",
        "مُحَمَّدٌ",
        "1️⃣",
        "👩🏽‍❤️‍💋‍👨🏿",
        "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    ] {
        let asked = owner.ok("POST /questions", json!({"text": words, "name": words})).await;
        assert_eq!(asked["text"], words);
        assert_eq!(asked["name"], words);
    }
}
