//! A question's text starts with its number in its session, such as `~0000042`, so that a reader finds every question
//! in a message by searching for one rare byte.

use memchr::memchr_iter;

/// A question's number in its session, in the order sent.
pub type Marker = usize;

const DIGITS: usize = 7;
const FILLER: &str = "-Could you say more about how this plan changes what our team works on next year, and why now?";

/// The text of question `marker`, of `length` bytes.
pub fn text(marker: Marker, length: usize) -> String {
    let mut text = format!("~{marker:0DIGITS$}");
    while text.len() < length {
        text.push_str(&FILLER[..FILLER.len().min(length - text.len())]);
    }
    // The server trims a space at the end.
    if text.ends_with(' ') {
        text.pop();
        text.push('?');
    }
    text
}

/// The marker that `text` starts with.
#[inline]
pub fn parse(text: &[u8]) -> Option<Marker> {
    let digits: &[u8; DIGITS] = text.strip_prefix(b"~")?.first_chunk()?;
    let number = || {
        digits
            .iter()
            .fold(0, |number, digit| number * 10 + usize::from(digit - b'0'))
    };
    digits.iter().all(u8::is_ascii_digit).then(number)
}

/// Every marker in a message, with its offset.
pub(super) fn scan(message: &[u8]) -> impl Iterator<Item = (usize, Marker)> {
    memchr_iter(b'~', message).filter_map(|offset| Some((offset, parse(&message[offset..])?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_has_its_length_and_its_marker() {
        for length in 8..=500 {
            let text = text(42, length);
            assert_eq!(text.trim().len(), length);
            assert_eq!(scan(format!("~x {text} ~12").as_bytes()).collect::<Vec<_>>(), [(3, 42)]);
        }
    }
}
