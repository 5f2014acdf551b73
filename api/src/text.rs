//! Which characters show nothing, and which may not be passed on.

use std::borrow::Cow;

use icu_properties::props::{DefaultIgnorableCodePoint, GeneralCategory};
use icu_properties::{CodePointMapData, CodePointSetData};

/// Unicode counts these as symbols or letters, yet fonts draw nothing for them: the empty Braille cell, the object
/// placeholder, the null notehead, and the Egyptian and Khitan blanks.
const EMPTY_GLYPHS: [char; 6] = [
    '\u{2800}',
    '\u{fffc}',
    '\u{1d159}',
    '\u{13441}',
    '\u{13442}',
    '\u{16fe4}',
];

/// Whether Unicode says that a character is a space, or has no shape. Stored hashes of passcodes depend on this.
pub fn is_invisible(character: char) -> bool {
    character.is_whitespace()
        || character.is_control()
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
        || CodePointMapData::<GeneralCategory>::new().get(character) == GeneralCategory::Format
}

/// Whether a character shows nothing.
pub fn is_blank(character: char) -> bool {
    is_invisible(character) || EMPTY_GLYPHS.contains(&character)
}

/// `text` without the control characters that a terminal would obey. Tabs and line breaks stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    // In UTF-8, every control character above ASCII starts with 0xc2.
    let may_be_control = |byte: u8| byte < 0x20 || byte == 0x7f || byte == 0xc2;
    if !text.bytes().fold(false, |found, byte| found | may_be_control(byte)) {
        return text.into();
    }
    let mut kept = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\t' | '\n' => kept.push(character),
            '\r' if characters.peek() == Some(&'\n') => kept.push(character),
            // Word processors and old systems break lines with these.
            '\r' | '\u{b}' | '\u{c}' | '\u{85}' => kept.push('\n'),
            _ if character.is_control() => {}
            _ => kept.push(character),
        }
    }
    kept.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_go_and_line_breaks_stay() {
        for (typed, kept) in [
            ("a\u{1b}[2J\0b\u{7f}\u{9b}c", "a[2Jbc"),
            ("one\r\ntwo\n\tthree", "one\r\ntwo\n\tthree"),
            ("over\rwritten\u{b}", "over\nwritten\n"),
            ("£5 ¿", "£5 ¿"),
        ] {
            assert_eq!(printable(typed), kept);
        }
    }
}
