//! The nine digits that people type to join.

use std::fmt;

use icu_properties::props::{Dash, GeneralCategory, QuotationMark};
use icu_properties::{CodePointMapData, CodePointSetData};
use rand::{Rng, RngExt};

use crate::text::is_blank;
use crate::{ErrorCode, PARTITIONS, Problem, SessionId};

const DIGITS: usize = 9;
const CODES: u32 = 10u32.pow(DIGITS as u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, utoipa::ToSchema)]
#[schema(value_type = String)]
pub struct SessionCode(pub u32);

impl SessionCode {
    /// A code in its session's partition, so that one atomic step can store both. Partitions are random and divide
    /// the codes evenly, so every code is as likely as any other.
    pub fn random(session: SessionId, rng: &mut impl Rng) -> Self {
        let partitions = PARTITIONS as u32;
        Self(rng.random_range(0..CODES / partitions) * partitions + u32::from(session.partition()))
    }

    pub fn partition(self) -> u8 {
        self.0 as u8
    }

    /// Reads a code however it was typed or pasted.
    pub fn parse(typed: &str) -> Result<Self, Problem> {
        let mut code = 0;
        let mut count = 0;
        for character in typed.chars() {
            if let Some(digit) = digit(character) {
                code = code % (CODES / 10) * 10 + digit;
                count += 1;
            } else if !is_separator(character) {
                return Err(
                    ErrorCode::Invalid.because(format!("A code holds only digits, and “{character}” is not one."))
                );
            }
        }
        if count != DIGITS {
            return Err(ErrorCode::Invalid.because(format!("A code has {DIGITS} digits, and this one has {count}.")));
        }
        Ok(Self(code))
    }
}

impl fmt::Display for SessionCode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:0DIGITS$}", self.0)
    }
}

/// Unicode keeps each script's digits together, from zero up, so a digit's value is its place in its run.
fn digit(character: char) -> Option<u32> {
    let categories = CodePointMapData::<GeneralCategory>::new();
    let is_digit = |point: &u32| categories.get32(*point) == GeneralCategory::DecimalNumber;
    let run = (0..=u32::from(character)).rev().take_while(is_digit).count() as u32;
    run.checked_sub(1).map(|place| place % 10)
}

fn is_separator(character: char) -> bool {
    is_blank(character)
        // "ー" is what the dash key types in a Japanese input method.
        || ".,·#_ーｰ".contains(character)
        || CodePointSetData::new::<Dash>().contains(character)
        || CodePointSetData::new::<QuotationMark>().contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_however_it_was_typed() {
        for typed in [
            "012345678",
            " 012 345 678 ",
            "٠١٢٣٤٥٦٧٨",
            "۰۱۲-۳۴۵-۶۷۸",
            "０１２ー３４５　６７８",
            "०१२३४५६७८",
            "𝟘𝟙𝟚𝟛𝟜𝟝𝟞𝟟𝟠",
            "\u{202a}012\u{a0}345\u{200b}–678\u{202c}\r\n",
            "\u{feff}#012.345−678",
        ] {
            assert_eq!(
                SessionCode::parse(typed).map(|code| code.to_string()),
                Ok("012345678".into()),
                "{typed}"
            );
        }
    }

    #[test]
    fn a_bad_code_is_told_why() {
        for (typed, cause) in [
            ("01234567", "has 8"),
            ("99999999999", "has 11"),
            ("O12345678", "“O”"),
            ("", "has 0"),
        ] {
            assert!(SessionCode::parse(typed).unwrap_err().detail.contains(cause), "{typed}");
        }
    }

    #[test]
    fn a_code_shares_its_sessions_partition() {
        for session in (0..1000).map(SessionId) {
            let code = SessionCode::random(session, &mut rand::rng());
            assert_eq!(code.partition(), session.partition());
            assert_eq!(SessionCode::parse(&code.to_string()), Ok(code));
        }
    }
}
