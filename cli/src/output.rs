//! Writes users' text so that a terminal obeys none of it, whichever release stored or served it.

use std::io::{self, Write};

use plenum_api::text::printable;
use serde::Serialize;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Csv,
    Json,
}

/// Passes on a file that arrives in pieces, which may end in the middle of a character.
pub(crate) struct Printer<W> {
    out: W,
    format: Format,
    held: Vec<u8>,
}

/// Prints a value as one line of JSON.
pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string(value)?;
    writeln!(io::stdout(), "{}", escape_controls(&json))
}

impl<W: Write> Printer<W> {
    pub(crate) fn new(out: W, format: Format) -> Self {
        Self {
            out,
            format,
            held: Vec::new(),
        }
    }

    pub(crate) fn print(&mut self, piece: &[u8]) -> io::Result<()> {
        self.held.extend_from_slice(piece);
        // A carriage return waits for the line feed that may follow it.
        let is_safe_end = |byte: &u8| byte.is_ascii() && *byte != b'\r';
        match self.held.iter().rposition(is_safe_end) {
            Some(last) => self.release(last + 1),
            None => Ok(()),
        }
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.release(self.held.len())?;
        self.out.flush()
    }

    fn release(&mut self, length: usize) -> io::Result<()> {
        let text = String::from_utf8_lossy(&self.held[..length]);
        let safe = match self.format {
            Format::Csv => mark_controls(&text),
            Format::Json => escape_controls(&text),
        };
        self.out.write_all(safe.as_bytes())?;
        self.held.drain(..length);
        Ok(())
    }
}

/// JSON may hold DEL and the controls above ASCII as they are. Escaped, they mean the same and do nothing.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character.is_control() && !matches!(character, '\t' | '\n') {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// The server has already quoted the cells and guarded their formulas. Dropping a control character now could uncover
/// a formula, and making it a line break could split a row, so a mark takes its place.
fn mark_controls(csv: &str) -> String {
    let is_stray = |character: char| character.is_control() && !matches!(character, '\t' | '\r' | '\n');
    printable(&csv.replace(is_stray, "\u{fffd}")).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that every size of piece gives the same.
    #[track_caller]
    fn check(format: Format, file: &str, expected: &str) {
        for size in 1..=file.len() {
            let mut out = Vec::new();
            let mut printer = Printer::new(&mut out, format);
            for piece in file.as_bytes().chunks(size) {
                printer.print(piece).unwrap();
            }
            printer.finish().unwrap();
            assert_eq!(String::from_utf8(out).unwrap(), expected, "in pieces of {size}");
        }
    }

    #[test]
    fn a_clean_file_is_unchanged() {
        let file = "\u{feff}id,text\r\n1,\"£5\n\t日本語\"\r\n2,é";
        check(Format::Csv, file, file);
    }

    #[test]
    fn a_csv_file_loses_its_controls_and_keeps_its_cells() {
        let file = "\u{1b}=1,a\0\u{85}b,\"c\rd\"\r\n";
        check(Format::Csv, file, "\u{fffd}=1,a\u{fffd}\u{fffd}b,\"c\nd\"\r\n");
    }

    #[test]
    fn a_json_file_loses_its_controls_and_keeps_its_meaning() {
        check(
            Format::Json,
            "[\"a\u{7f}\u{85}\u{9b}\"]\n",
            "[\"a\\u007f\\u0085\\u009b\"]\n",
        );
    }
}
