use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_csv_file_holds_no_formula_under_any_separator,
    a_csv_cell_stays_whole_where_other_separators_apply_too,
);

/// The file of questions and the file of polls, after `words` was put in every text of both.
async fn tables(site: &Site, words: &str) -> Vec<String> {
    let owner = site.session(json!({})).await.owner;
    let asked = owner.ok("POST /questions", json!({"text": words, "name": words})).await;
    owner.set_reply(&text(&asked["id"]), words).await;
    owner
        .ok("POST /polls", json!({"prompt": words, "options": [words, "b"]}))
        .await;
    let mut files = Vec::new();
    for line in ["GET /export?format=csv", "GET /export?format=csv&table=polls"] {
        let response = owner.request(line, Value::Null).response().await.unwrap();
        files.push(response.text().await.unwrap());
    }
    files
}

fn cells(file: &str, separator: u8) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .flexible(true)
        .from_reader(file.as_bytes());
    let mut cells = Vec::new();
    for row in reader.records() {
        cells.extend(row.unwrap().iter().map(str::to_owned));
    }
    cells
}

async fn a_csv_file_holds_no_formula_under_any_separator(site: &Site) {
    for (typed, exported) in [
        ("x;=1+2;", "x;'=1+2;"),
        ("x\t+1\t", "x\t'+1"),
        ("x|@SUM(1)|y", "x|'@SUM(1)|y"),
        ("x\n-2+3", "x\n'-2+3"),
        ("=1;=2", "'=1;'=2"),
        ("x; =1+2", ""),
        ("x;\"=1+2\";", ""),
    ] {
        for file in tables(site, typed).await {
            for separator in *b",;\t|" {
                for cell in cells(&file, separator) {
                    let runs = cell.trim_start().starts_with(['=', '+', '-', '@']);
                    assert!(!runs, "{cell:?} is a cell under {:?}", char::from(separator));
                }
            }
            assert!(
                exported.is_empty() || cells(&file, b',').contains(&exported.into()),
                "{file}"
            );
        }
    }
}

async fn a_csv_cell_stays_whole_where_other_separators_apply_too(site: &Site) {
    for typed in ["one;two", "one\ttwo"] {
        for file in tables(site, typed).await {
            let quoted = file.matches(&format!("\"{typed}\"")).count();
            assert_eq!(quoted, 3, "{file}");
        }
    }
}
