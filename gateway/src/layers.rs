//! Imports run one way between the gateway's parts.

use std::path::Path;

/// Each may use only those after it.
const LAYERS: [&str; 11] = [
    "status",
    "edge",
    "http",
    "socket",
    "calls",
    "fanout",
    "fleet",
    "limits",
    "transport",
    "metrics",
    "options",
];

fn sources(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn no_import_runs_back_up() {
    for (index, layer) in LAYERS.iter().enumerate() {
        let text = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer));
        for rest in text.split("crate::").skip(1) {
            let used = rest.split(|letter: char| !letter.is_alphabetic()).next().unwrap();
            assert!(LAYERS[index..].contains(&used), "{layer} uses `crate::{used}`");
        }
    }
}
