//! What people type: which texts are accepted, and when two are the same.

use std::borrow::Cow;

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use icu_properties::props::{EastAsianWidth, GeneralCategory, GeneralCategoryGroup, QuotationMark, Script};
use icu_properties::{CodePointMapData, CodePointSetData};
use itertools::Itertools;
use plenum_api::text::{is_blank, printable};
use plenum_api::{ErrorCode, Problem};
use unicode_segmentation::UnicodeSegmentation;

use super::Limits;

/// The tallest real stack, a Tibetan syllable, has 8 marks.
const MOST_MARKS: usize = 10;
/// The longest emoji has 10 code points. This stops stacks that are built of joiners or jamo in place of marks.
const MOST_CODE_POINTS: usize = 20;
/// Fully pointed and chanted Hebrew has under 3.
const MOST_MARKS_ON_AVERAGE: usize = 4;
const ARABIC_TATWEEL: char = '\u{640}';
/// These tell パ from バ, so they are no accents.
const KANA_VOICING: [char; 2] = ['\u{3099}', '\u{309a}'];

impl Limits {
    /// `typed` as it is stored, or `None` if it shows nothing.
    pub(super) fn optional_text(&self, what: &str, typed: &str, max_chars: usize) -> Result<Option<String>, Problem> {
        let cleaned = printable(typed);
        let text = cleaned.trim();
        self.ensure_short(what, text, max_chars)?;
        if !text
            .chars()
            .any(|character| !is_blank(character) && !is_mark(character))
        {
            return Ok(None);
        }
        ensure_unstacked(what, text)?;
        Ok(Some(text.to_owned()))
    }

    pub(super) fn text(&self, what: &str, typed: &str, max_chars: usize) -> Result<String, Problem> {
        let text = self.optional_text(what, typed, max_chars)?;
        text.ok_or_else(|| ErrorCode::Invalid.because(format!("{what} is empty.")))
    }

    pub(super) fn ensure_short(&self, what: &str, text: &str, max_chars: usize) -> Result<(), Problem> {
        // A character is at least a byte, so most texts need no counting.
        if text.len() > max_chars {
            let chars = text.graphemes(true).count();
            if chars > max_chars {
                return Err(
                    ErrorCode::Invalid.because(format!("{what} may have {max_chars} characters, and has {chars}."))
                );
            }
        }
        let max_bytes = self.max_text_bytes * max_chars / self.max_text_chars.max(1);
        if text.len() > max_bytes {
            return Err(
                ErrorCode::Invalid.because(format!("{what} may take {max_bytes} bytes, and takes {}.", text.len()))
            );
        }
        Ok(())
    }
}

/// A stored text as it is shown. Format 1 kept control characters.
pub(super) fn from_store(text: String) -> String {
    match printable(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(cleaned) => cleaned,
    }
}

fn is_mark(character: char) -> bool {
    GeneralCategoryGroup::Mark.contains(CodePointMapData::<GeneralCategory>::new().get(character))
}

fn ensure_unstacked(what: &str, text: &str) -> Result<(), Problem> {
    if text.is_ascii() {
        return Ok(());
    }
    let refusal = || ErrorCode::Invalid.because(format!("{what} has too many combining marks on its letters."));
    let mut all_marks = 0;
    let mut allowed = MOST_MARKS;
    for character in text.graphemes(true) {
        let marks = character.chars().filter(|point| is_mark(*point)).count();
        if marks > MOST_MARKS || character.chars().count() > MOST_CODE_POINTS {
            return Err(refusal());
        }
        all_marks += marks;
        allowed += MOST_MARKS_ON_AVERAGE;
    }
    if all_marks > allowed { Err(refusal()) } else { Ok(()) }
}

/// Equal for texts that differ only in case, width, Unicode form, spacing or invisible marks. Accents and superscripts
/// still count, so `má` is not `ma`, nor `2³` `23`.
pub(super) fn identity(text: &str) -> String {
    let mut narrowed = String::new();
    for character in text
        .chars()
        .filter(|character| character.is_whitespace() || !is_blank(*character))
    {
        match CodePointMapData::<EastAsianWidth>::new().get(character) {
            EastAsianWidth::Fullwidth | EastAsianWidth::Halfwidth => {
                narrowed.extend(DecomposingNormalizer::new_nfkd().normalize_iter(std::iter::once(character)));
            }
            _ => narrowed.push(character),
        }
    }
    let decomposed = DecomposingNormalizer::new_nfd().normalize(&narrowed);
    CaseMapper::new().fold_string(&decomposed).split_whitespace().join(" ")
}

/// Appends `text` as a search compares it: without case, width, accents or the marks that writers may leave out.
pub(super) fn fold_for_search(text: &str, out: &mut String) {
    if text.is_ascii() {
        return push_lowercase(text, out);
    }
    // Most words of most languages that are written in Latin letters need no tables.
    for word in text.split_inclusive(' ') {
        if word.is_ascii() {
            push_lowercase(word, out);
            continue;
        }
        let decomposed = DecomposingNormalizer::new_nfkd().normalize(word);
        let mut bare = String::with_capacity(decomposed.len());
        for character in CaseMapper::new().fold_string(&decomposed).chars() {
            push_bare(character, &mut bare);
        }
        // Composed again, so that part of a Hangul syllable or of a voiced kana matches nothing.
        out.push_str(&ComposingNormalizer::new_nfc().normalize(&bare));
    }
}

fn push_lowercase(ascii: &str, out: &mut String) {
    let start = out.len();
    out.push_str(ascii);
    out[start..].make_ascii_lowercase();
}

fn push_bare(character: char, out: &mut String) {
    if character.is_ascii() {
        return out.push(character);
    }
    let script = CodePointMapData::<Script>::new().get(character);
    // Other scripts' marks are part of their words.
    let is_optional_mark = is_mark(character)
        && matches!(script, Script::Inherited | Script::Arabic | Script::Hebrew)
        && !KANA_VOICING.contains(&character);
    if is_optional_mark || character == ARABIC_TATWEEL || is_blank(character) && !character.is_whitespace() {
        return;
    }
    // Letters such as ł and ø have no decomposition, but people type them without the stroke.
    if script == Script::Latin || CodePointSetData::new::<QuotationMark>().contains(character) {
        push_lowercase(any_ascii::any_ascii_char(character), out);
    } else {
        out.push(character);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(search: &str, text: &str) -> bool {
        let [search, text] = [search, text].map(|text| {
            let mut folded = String::new();
            fold_for_search(text, &mut folded);
            folded
        });
        text.contains(&search)
    }

    #[test]
    fn a_search_finds_what_is_spelled_more_fully() {
        for (search, text) in [
            ("hauptstrasse", "Hauptstraße"),
            ("STRAẞE", "strasse"),
            ("كتب", "كَتَبَ"),
            ("احمد", "أحمـــد"),
            ("שלום", "שָׁלוֹם"),
            ("lodz", "Łódź"),
            ("oeuvre", "Œuvre"),
            ("istanbul", "İSTANBUL"),
            ("what's", "What’s"),
            ("οδος", "ΟΔΌΣ"),
            ("ﾊﾟｽ", "パス"),
            ("silbe", "Sil\u{ad}be"),
        ] {
            assert!(finds(search, text) && finds(text, search), "{search}");
        }
    }

    #[test]
    fn a_search_keeps_the_marks_that_make_another_word() {
        for (search, text) in [("パス", "バス"), ("ハ", "バ"), ("하", "한"), ("कम", "काम")] {
            assert!(!finds(search, text), "{search}");
        }
    }

    #[test]
    fn texts_are_the_same_only_if_a_reader_would_say_so() {
        for (one, other) in [
            ("Tea", " tea "),
            ("Ｔｅａ", "T\u{200b}EA"),
            ("café au", "cafe\u{301}\u{a0} au"),
        ] {
            assert_eq!(identity(one), identity(other));
        }
        for (one, other) in [("má", "ma"), ("2³", "23"), ("C", "C#")] {
            assert_ne!(identity(one), identity(other));
        }
    }

    #[test]
    fn real_scripts_and_emoji_are_under_the_bound_on_marks() {
        for text in ["ཧྐྵྨླྺྼྻྂ", "בְּרֵאשִׁ֖ית", "र्त्स्न्य", "ကြောင့်", "👩🏽‍❤️‍💋‍👨🏿", "🏴󠁧󠁢󠁷󠁬󠁳󠁿", "Việt"]
        {
            assert_eq!(ensure_unstacked("It", text), Ok(()), "{text}");
        }
        let stacked = |mark: &str, count| format!("a{}", mark.repeat(count));
        for text in [
            stacked("\u{301}", 11),
            stacked("\u{301}", 6).repeat(20),
            stacked("\u{e0061}", 30),
        ] {
            assert!(ensure_unstacked("It", &text).is_err());
        }
    }
}
