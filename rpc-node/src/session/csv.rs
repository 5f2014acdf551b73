//! CSV in which people's text stays text, whichever separator a spreadsheet is told to use.
//!
//! Excel splits at `;` in much of Europe. It then sees no quotes around a cell, so any separator within one could start
//! a formula. The `csv` crate quotes only for the separator in use, so cells are written here.

use std::fmt::Display;
use std::io::{self, Write};

use plenum_api::text::is_blank;

/// What starts a new cell or row when commas do not separate.
const OTHER_SEPARATORS: [char; 5] = [';', '\t', '|', '\n', '\r'];
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub(super) struct Table<'a> {
    out: &'a mut dyn Write,
    row: String,
}

impl<'a> Table<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> io::Result<Self> {
        // Without the byte-order mark, Excel reads the file in a legacy encoding.
        out.write_all("\u{feff}".as_bytes())?;
        Ok(Self {
            out,
            row: String::new(),
        })
    }

    /// A cell that the server made, such as an id or a count.
    pub(super) fn value(&mut self, value: impl Display) -> &mut Self {
        use std::fmt::Write;
        write!(self.row, "{value},").expect("a String takes every write");
        self
    }

    /// A cell that someone wrote.
    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        let text = if holds_any(text, ['"']) {
            &text.replace('"', "\"\"")
        } else {
            text
        };
        let has_other_separators = holds_any(text, OTHER_SEPARATORS);
        let quote = if has_other_separators || holds_any(text, [',', '"']) {
            "\""
        } else {
            ""
        };
        self.row.push_str(quote);
        if has_other_separators {
            for piece in text.split_inclusive(OTHER_SEPARATORS) {
                self.push_inert(piece);
            }
        } else {
            self.push_inert(text);
        }
        self.row.push_str(quote);
        self.row.push(',');
        self
    }

    pub(super) fn end_row(&mut self) -> io::Result<()> {
        self.row.pop();
        self.row.push_str("\r\n");
        self.out.write_all(self.row.as_bytes())?;
        self.row.clear();
        Ok(())
    }

    fn push_inert(&mut self, piece: &str) {
        let start = piece.trim_start_matches(|character| character == '"' || is_blank(character));
        if start.starts_with(FORMULA_STARTS) {
            self.row.push('\'');
        }
        self.row.push_str(piece);
    }
}

/// For ASCII characters. A search by bytes is several times faster than one by characters.
fn holds_any<const N: usize>(text: &str, characters: [char; N]) -> bool {
    let holds = |wanted: u8| memchr::memchr(wanted, text.as_bytes()).is_some();
    characters.into_iter().any(|character| holds(character as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_separator_starts_a_formula() {
        for (typed, written) in [
            ("1 + 1 = 2", "1 + 1 = 2"),
            ("=A1", "'=A1"),
            ("x;=1+2;", r#""x;'=1+2;""#),
            ("x\t @SUM(1)|+1", "\"x\t' @SUM(1)|'+1\""),
            ("list\n- one", "\"list\n'- one\""),
            (r#"x;"=1""#, r#""x;'""=1""""#),
            ("a, b; c", r#""a, b; c""#),
        ] {
            let mut file = Vec::new();
            Table::new(&mut file).unwrap().text(typed).value(7).end_row().unwrap();
            assert_eq!(String::from_utf8(file).unwrap(), format!("\u{feff}{written},7\r\n"));
        }
    }
}
