//! Proof of work, which lets people in from an address that has made too many wrong guesses.

use aws_lc_rs::digest;
use serde::{Deserialize, Serialize};

/// The request header that carries a proof.
pub const PROOF_HEADER: &str = "plenum-proof";

/// Find `count` rising numbers N for which the SHA-256 of `TOKEN:N` starts with `bits` zero bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Challenge {
    pub token: String,
    pub bits: u32,
    /// Many small searches take a more even time than one large one.
    pub count: u32,
}

impl Challenge {
    /// The value for [`PROOF_HEADER`].
    pub fn solve(&self) -> String {
        let found = (0..).filter(|number| self.fits(*number)).take(self.count as usize);
        let numbers: Vec<_> = found.map(|number| number.to_string()).collect();
        format!("{}:{}", self.token, numbers.join(","))
    }

    /// `numbers` is what follows the colon in a proof.
    pub fn is_solved_by(&self, numbers: &str) -> bool {
        let Ok(numbers) = numbers.split(',').map(str::parse).collect::<Result<Vec<u64>, _>>() else {
            return false;
        };
        numbers.len() == self.count as usize
            && numbers.is_sorted_by(|earlier, later| earlier < later)
            && numbers.iter().all(|number| self.fits(*number))
    }

    fn fits(&self, number: u64) -> bool {
        let hash = digest::digest(&digest::SHA256, format!("{}:{number}", self.token).as_bytes());
        let start = hash.as_ref().first_chunk().expect("a digest has 32 bytes");
        u32::from_be_bytes(*start).leading_zeros() >= self.bits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_work_for_this_token_is_a_proof() {
        let challenge = |token: &str| Challenge {
            token: token.into(),
            bits: 8,
            count: 2,
        };
        let proof = challenge("a").solve();
        let numbers = proof.strip_prefix("a:").unwrap();
        let (first, _) = numbers.split_once(',').unwrap();
        assert!(challenge("a").is_solved_by(numbers));
        assert!(!challenge("b").is_solved_by(numbers));
        for short in ["", first, &format!("{first},{first}")] {
            assert!(!challenge("a").is_solved_by(short));
        }
    }
}
