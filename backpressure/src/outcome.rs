//! What became of one try at a job, and how an HTTP answer reads as one.

use std::time::{Duration, SystemTime};

/// The result of handling a job once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The job is done.
    Success,
    /// The dependency failed. The same job may succeed later.
    Failure {
        /// What the failure says about the dependency.
        cause: Cause,
        /// How long the dependency asked to be left alone.
        retry_after: Option<Duration>,
    },
    /// The job itself is at fault. This spends an attempt and never slows the worker.
    BadMessage,
}

/// The kinds of dependency failure, which differ in how far the job can be to blame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The dependency refused the load. This never spends an attempt.
    Throttled,
    /// The dependency is down or silent. This spends an attempt only between successes of other jobs.
    Unavailable,
    /// The dependency broke on this job. This spends an attempt unless other jobs are failing too.
    Error,
}

impl Outcome {
    /// No answer came: a refused or broken connection, or a timeout.
    pub const UNREACHABLE: Self = Self::failure(Cause::Unavailable);

    /// A dependency failure without a `Retry-After`.
    pub const fn failure(cause: Cause) -> Self {
        Self::Failure {
            cause,
            retry_after: None,
        }
    }

    /// Reads an HTTP status and the value of `Retry-After`, in seconds or as a date. A malformed value is ignored.
    ///
    /// Redirects, 401, 403, 404, 405, 407 and 410 are [`Cause::Error`]: they usually mean a wrong URL or credential,
    /// which fails every job and should not empty the queue into the dead letters.
    ///
    /// ```
    /// use backpressure::{Cause, Outcome};
    /// use std::time::Duration;
    ///
    /// let retry_after = Some(Duration::from_secs(7));
    /// assert_eq!(Outcome::from_http(429, Some("7")), Outcome::Failure { cause: Cause::Throttled, retry_after });
    /// assert_eq!(Outcome::from_http(422, None), Outcome::BadMessage);
    /// ```
    pub fn from_http(status: u16, retry_after: Option<&str>) -> Self {
        let cause = match status {
            200..=299 => return Self::Success,
            429 => Cause::Throttled,
            408 | 425 | 502..=504 => Cause::Unavailable,
            401 | 403..=405 | 407 | 410 => Cause::Error,
            400..=499 => return Self::BadMessage,
            _ => Cause::Error,
        };
        Self::Failure {
            cause,
            retry_after: retry_after.and_then(parse_retry_after),
        }
    }

    pub(crate) fn retry_after(self) -> Duration {
        match self {
            Self::Failure {
                retry_after: Some(wait),
                ..
            } => wait,
            _ => Duration::ZERO,
        }
    }
}

fn parse_retry_after(value: &str) -> Option<Duration> {
    let value = value.trim();
    if !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Duration::from_secs(value.parse().unwrap_or(u64::MAX)));
    }
    let date = httpdate::parse_http_date(value).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statuses_read_as_outcomes() {
        let cases: [(&[u16], Outcome); 5] = [
            (&[200, 204, 299], Outcome::Success),
            (&[400, 409, 413, 422], Outcome::BadMessage),
            (&[429], Outcome::failure(Cause::Throttled)),
            (&[408, 502, 503, 504], Outcome::UNREACHABLE),
            (&[0, 101, 301, 401, 404, 410, 500, 999], Outcome::failure(Cause::Error)),
        ];
        for (statuses, expected) in cases {
            for &status in statuses {
                assert_eq!(Outcome::from_http(status, None), expected, "{status}");
            }
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(parse_retry_after(" 120 "), Some(Duration::from_secs(120)));
        assert_eq!(
            parse_retry_after("99999999999999999999999"),
            Some(Duration::from_secs(u64::MAX))
        );
        assert_eq!(parse_retry_after("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!((3500..=3600).contains(&parse_retry_after(&in_an_hour).unwrap().as_secs()));
        for malformed in ["", "-1", "+1", "1.5", "soon", "１"] {
            assert_eq!(parse_retry_after(malformed), None, "{malformed:?}");
        }
    }
}
