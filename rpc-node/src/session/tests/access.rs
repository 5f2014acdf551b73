use plenum_api::ErrorCode;
use plenum_proto::Configure;
use plenum_proto::command::Action;

use crate::session::testing::{Bench, participant};

#[test]
fn a_passcode_is_the_same_however_a_keyboard_spells_it() {
    let mut bench = Bench::new(1, &[]);
    let protect = Configure {
        passcode: Some("Café 12".into()),
        ..Configure::default()
    };
    bench.staff("", Action::Configure(protect));
    for (typed, outcome) in [
        ("", Err(ErrorCode::PasscodeRequired)),
        ("cafe 12", Err(ErrorCode::WrongPasscode)),
        (" Cafe\u{301}\u{a0}１２\u{200e}", Ok(0)),
    ] {
        assert_eq!(bench.join(participant(1), typed), outcome);
    }
    let lock = Configure {
        locked: Some(true),
        ..Configure::default()
    };
    bench.staff("", Action::Configure(lock));
    assert_eq!(bench.join(participant(0), ""), Ok(0));
    assert_eq!(bench.join(participant(2), "Café 12"), Err(ErrorCode::JoiningLocked));
}
