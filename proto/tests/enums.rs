//! The .proto files and `plenum_api` must give each word the same number, since stores and tokens hold the numbers.

use plenum_api::*;

macro_rules! spelling {
    ($name:expr, $number:expr; $($kind:ident),*) => {
        match $name {
            $(stringify!($kind) => $kind::try_from($number).ok().map(|word| json::to_text(&word)),)*
            other => panic!("{other} is not listed here"),
        }
    };
}

fn spelling(name: &str, number: i32) -> Option<String> {
    spelling!(name, number; Role, LinkRole, View, Status, PollStatus, BulkAction, Sort, Reaction, Verdict, ExportFormat, ExportTable)
}

#[test]
fn each_word_has_one_number() {
    let files = protox::compile(["enums.proto"], ["proto"]).unwrap();
    for declared in &files.file[0].enum_type {
        for value in &declared.value {
            let word = value.name().rsplit('_').next().unwrap().to_lowercase();
            assert_eq!(spelling(declared.name(), value.number()), Some(format!("\"{word}\"")));
        }
        assert_eq!(spelling(declared.name(), declared.value.len() as i32), None);
    }
}
