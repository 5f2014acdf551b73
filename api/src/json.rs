//! Encodes this crate's types, which can't fail.

use serde::Serialize;

pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(256);
    write(&mut json, value);
    json
}

pub fn to_text(value: &impl Serialize) -> String {
    String::from_utf8(to_bytes(value)).expect("JSON is UTF-8")
}

pub fn write(out: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(out, value).expect("client types have only string keys, and a Vec takes every write");
}
