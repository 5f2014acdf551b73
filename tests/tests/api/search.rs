use plenum_tests::*;

use crate::Site;

crate::on_both!(a_search_ignores_case_accents_width_and_vowel_marks);

async fn a_search_ignores_case_accents_width_and_vowel_marks(site: &Site) {
    let session = site.session(json!({})).await;
    let member = session.join().await;
    let cases = [
        ("Hauptstraße", "hauptstrasse"),
        ("GROSSE Frage", "große"),
        ("كَتَبَ", "كتب"),
        ("درس", "دَرَسَ"),
        ("שָׁלוֹם", "שלום"),
        ("Łódź", "lodz"),
        ("ΟΔΌΣ", "οδος"),
        ("İstanbul", "istanbul"),
        ("Ｗｉｆｉ", "wifi"),
        ("What’s next?", "what's"),
        // These two are different words, so their mark is no accent.
        ("パス", "ﾊﾟｽ"),
        ("バス", "バス"),
    ];
    for (question, _) in cases {
        session.owner.ask(question).await;
    }
    for (question, search) in cases {
        for reader in [&member, &session.owner] {
            let page = reader.get(&format!("/questions?search={search}")).await;
            let found: Vec<_> = list(&page["questions"]).iter().map(|found| &found["text"]).collect();
            assert_eq!(found, [question], "{search}");
        }
    }
}
