//! Throws arbitrary and nearly right text at everything that this crate parses. `PROPTEST_CASES` asks for more.

use plenum_api::frames::ClientFrame;
use plenum_api::{Cursor, Invite, LinkId, QuestionId, SessionCode, SessionId};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn nearly_valid() -> impl Strategy<Value = String> {
    prop_oneof![
        any::<String>(),
        "[0-9a-zA-Z+_-]{0,46}",
        "[0-9a-f]{15,17}",
        "[+0-9]{0,21}-[+0-9]{0,11}",
        r"[\p{N}\p{Pd}\s]{7,14}"
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_parses_has_one_spelling(text in nearly_valid()) {
        let respelled = [
            QuestionId::parse(&text).map(|id| id.to_string()),
            SessionId::parse(&text).map(|id| id.to_string()),
            LinkId::parse(&text).map(|id| id.to_string()),
            Invite::parse(&text).map(|invite| invite.to_string()),
        ];
        prop_assert!(respelled.into_iter().flatten().all(|spelling| spelling == text.trim()));
        prop_assert!(Cursor::parse(&text).is_none_or(|cursor| Cursor::parse(&cursor.to_string()) == Some(cursor)));
        prop_assert!(SessionCode::parse(&text).map_or(true, |code| code.to_string().len() == 9));
    }

    #[test]
    fn a_code_is_read_in_any_mix_of_scripts_and_spacing(
        digits in prop::collection::vec((0..10u32, 0..6usize, "[ \u{a0}\u{200b}\u{200e}\u{2013}\t.-]{0,2}"), 9),
    ) {
        let zeros = ['0', '٠', '۰', '०', '０', '𝟬'];
        let typed: String = digits.iter().map(|(digit, script, gap)| format!("{}{gap}", char::from_u32(zeros[*script] as u32 + digit).unwrap())).collect();
        prop_assert_eq!(SessionCode::parse(&typed), Ok(SessionCode(digits.iter().fold(0, |code, (digit, ..)| code * 10 + digit))));
    }

    #[test]
    fn a_damaged_frame_is_refused_or_read_as_json_reads_it(edits in prop::collection::vec((0..60usize, any::<u8>()), 0..4)) {
        let mut frame = br#"{"type":"subscribe","token":"abc","after":"1-2","ref":"\u00e9"}"#.to_vec();
        edits.into_iter().for_each(|(at, byte)| frame[at] = byte);
        if let Ok(ClientFrame::Subscribe { token, .. }) = serde_json::from_slice(&frame) {
            prop_assert_eq!(&serde_json::from_slice::<serde_json::Value>(&frame).unwrap()["token"], &token);
        }
    }
}
