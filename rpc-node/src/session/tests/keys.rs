use plenum_api::ErrorCode;
use plenum_proto::log::event::Kind;
use plenum_proto::{Caller, Key};

use crate::session::Request;
use crate::session::testing::{Bench, ask, participant, seeds};

fn keyed_ask(caller: Caller, high: u64, made: bool, text: &str) -> Request {
    Request {
        key: Some(Key { high, low: 0, made }),
        ..Request::new(caller, "", ask(text))
    }
}

#[test]
fn a_callers_last_keys_are_kept_whatever_others_send() {
    let mut bench = Bench::new(2, &["--max-idempotency-keys", "3"]);
    let mut replayed = |caller, key, made| {
        let request = keyed_ask(participant(caller), key, made, "Why?");
        bench.send(request).unwrap().replayed
    };
    for key in 0..4 {
        assert!(!replayed(0, key, false) && !replayed(0, key, true) && !replayed(1, key, false));
    }
    let newest_first = [3, 2, 1, 0].map(|key| replayed(0, key, false));
    assert_eq!(newest_first, [true, true, true, false]);
    let another_body = keyed_ask(participant(1), 3, false, "How?");
    assert_eq!(bench.send(another_body), Err(ErrorCode::KeyReused));
}

#[test]
fn a_gateways_key_is_kept_for_a_minute() {
    let mut bench = Bench::new(1, &[]);
    for (later_ms, replayed) in [(0, false), (59_000, true), (2_000, false)] {
        bench.now_ms += later_ms;
        bench.commit(&[]);
        let decision = bench.send(keyed_ask(participant(0), 1, true, "Why?")).unwrap();
        assert_eq!(decision.replayed, replayed);
    }
}

#[test]
fn a_sessions_keys_stay_within_its_bound() {
    const BOUND: usize = 25;
    for (seed, mut rng) in seeds(10) {
        let mut bench = Bench::new(6, &["--max-session-keys", &BOUND.to_string()]);
        let mut most_of_staff = 0;
        let mut most_of_audience = 0;
        for _ in 0..500 {
            bench.now_ms += 100;
            bench.commit(&[bench.random_request(false, &mut rng)]);
            let keys = &bench.session.keys;
            assert_eq!(keys.len(), keys.as_events().count(), "seed {seed}");
            let callers = keys.as_events().filter_map(|event| match event {
                Kind::KeyUsed(used) if !used.key?.made => Some(used.caller),
                _ => None,
            });
            let (staff, audience): (Vec<_>, Vec<_>) = callers.partition(|caller| *caller == bench.owner.subject);
            most_of_staff = most_of_staff.max(staff.len());
            most_of_audience = most_of_audience.max(audience.len());
        }
        assert_eq!((most_of_staff, most_of_audience), (BOUND, BOUND), "seed {seed}");
    }
}
