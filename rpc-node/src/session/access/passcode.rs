//! The passcode, of which only a keyed hash is kept.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use icu_normalizer::ComposingNormalizer;
use plenum_api::text::is_invisible;
use plenum_api::{ErrorCode, Problem};

use crate::session::{Limits, Session};

impl Session {
    pub(super) fn check_passcode(&self, typed: &str, limits: &Limits) -> Result<(), Problem> {
        let expected = &self.settings.passcode_hash;
        if expected.is_empty() {
            return Ok(());
        }
        let hash = passcode_hash(typed, &self.invite, limits)?;
        if hash.is_empty() {
            return Err(ErrorCode::PasscodeRequired.because("This session needs a passcode."));
        }
        verify_slices_are_equal(&hash, expected)
            .map_err(|_| ErrorCode::WrongPasscode.because("That is not this session's passcode."))
    }
}

/// Empty for no passcode. Keyboards spell the same letters in several ways, so the text is normalized first. Stored
/// hashes depend on every step.
pub(in crate::session) fn passcode_hash(typed: &str, salt: &[u8], limits: &Limits) -> Result<Vec<u8>, Problem> {
    let typed = typed.trim();
    limits.ensure_short("The passcode", typed, limits.max_title_chars)?;
    if typed.chars().all(is_invisible) {
        return Ok(Vec::new());
    }
    let mut passcode = ComposingNormalizer::new_nfkc().normalize(typed).into_owned();
    passcode.retain(|character| character == ' ' || !is_invisible(character));
    let key = hmac::Key::new(hmac::HMAC_SHA256, salt);
    Ok(hmac::sign(&key, passcode.trim().as_bytes()).as_ref().to_vec())
}
