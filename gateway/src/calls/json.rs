//! Reads a body or a frame, and says what is wrong with a bad one.

use plenum_api::{ErrorCode, Problem};
use serde::de::DeserializeOwned;

pub(crate) fn parse_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Problem> {
    // Windows tools save JSON with a byte-order mark.
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(ErrorCode::Malformed.because("Expected a JSON object, in UTF-8."));
    }
    serde_json::from_slice(json).map_err(|error| {
        if !error.is_data() {
            return ErrorCode::Malformed.because(format!("This is not valid JSON: {error}."));
        }
        // Again, slowly, to name the field.
        let named = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        let cause = named.err().map_or(error.to_string(), |named| named.to_string());
        ErrorCode::Invalid.because(format!("A field is not valid: {cause}."))
    })
}
