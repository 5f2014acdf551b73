//! Imports run one way: link, jobs → room → feed → session. The store imports none of them.

use std::fs;
use std::path::Path;

/// Each layer, and the others that it may use.
const LAYERS: [(&str, &[&str]); 6] = [
    ("link", &["jobs", "room", "feed", "session", "store"]),
    ("jobs", &["room", "feed", "session", "store"]),
    ("room", &["feed", "session", "store"]),
    ("feed", &["session"]),
    ("session", &[]),
    ("store", &[]),
];

#[test]
fn imports_run_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (layer, allowed) in LAYERS {
        check_folder(&root.join(layer), 1, &|used| used == layer || allowed.contains(&used));
    }
}

#[test]
fn every_way_of_naming_a_layer_is_seen() {
    for (source, depth, expected) in [
        ("use crate::room::Room;", 1, vec!["room"]),
        (
            "use crate::{\n    feed::{Feed, link},\n    jobs,\n};",
            1,
            vec!["feed", "jobs"],
        ),
        ("super::super::store::decode(bytes)", 2, vec!["store"]),
        ("use super::store::Pretended;", 2, vec![]),
        ("use plenum_proto::link::Update;", 1, vec![]),
    ] {
        assert_eq!(layers_named(source, depth), expected, "{source}");
    }
}

/// `depth` is how many modules lie between the folder's own and the crate's root.
fn check_folder(folder: &Path, depth: usize, is_allowed: &dyn Fn(&str) -> bool) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            check_folder(&path, depth + 1, is_allowed);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let depth = if path.ends_with("mod.rs") { depth } else { depth + 1 };
            for used in layers_named(&fs::read_to_string(&path).unwrap(), depth) {
                assert!(is_allowed(used), "{} uses `{used}`", path.display());
            }
        }
    }
}

fn layers_named(source: &str, depth: usize) -> Vec<&'static str> {
    let source = source.replace(&"super::".repeat(depth), "crate::");
    let mut names = Vec::new();
    for path in source.split("crate::").skip(1) {
        match path.strip_prefix('{') {
            Some(group) => names.extend(items_of(group).into_iter().map(first_word)),
            None => names.push(first_word(path)),
        }
    }
    let layers = LAYERS.into_iter().map(|(layer, _)| layer);
    let mut named: Vec<_> = layers.filter(|layer| names.contains(layer)).collect();
    named.sort_unstable();
    named
}

/// The text from the start of each item of a group in braces, which has been opened.
fn items_of(group: &str) -> Vec<&str> {
    let mut items = vec![group];
    let mut nesting = 0;
    for (index, character) in group.char_indices() {
        match character {
            '{' => nesting += 1,
            '}' if nesting == 0 => break,
            '}' => nesting -= 1,
            ',' if nesting == 0 => items.push(&group[index + 1..]),
            _ => {}
        }
    }
    items
}

fn first_word(text: &str) -> &str {
    let ends_a_word = |character: char| !character.is_alphanumeric() && character != '_';
    text.trim_start().split(ends_a_word).next().unwrap_or_default()
}
