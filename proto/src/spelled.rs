//! Reads the JSON spelling of fields that protobuf holds as numbers.

use serde::{Deserialize, Deserializer};

pub(crate) fn named<'de, D: Deserializer<'de>, E: Deserialize<'de> + Into<i32>>(input: D) -> Result<i32, D::Error> {
    E::deserialize(input).map(Into::into)
}

pub(crate) fn maybe_named<'de, D, E>(input: D) -> Result<Option<i32>, D::Error>
where
    D: Deserializer<'de>,
    E: Deserialize<'de> + Into<i32>,
{
    Ok(Option::<E>::deserialize(input)?.map(Into::into))
}

pub(crate) fn time_ms<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    jiff::Timestamp::deserialize(input).map(jiff::Timestamp::as_millisecond)
}
