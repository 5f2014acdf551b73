//! Moments, as clients read them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A moment, written as RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub Timestamp);

impl Time {
    pub fn from_ms(ms: i64) -> Self {
        Self(Timestamp::from_millisecond(ms).unwrap_or_default())
    }

    pub fn from_us(us: i64) -> Self {
        Self(Timestamp::from_microsecond(us).unwrap_or_default())
    }

    pub fn to_the_second(ms: i64) -> Self {
        Self::from_ms(ms - ms.rem_euclid(1000))
    }
}

/// Milliseconds since the Unix epoch.
pub fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}
