//! How large a session may be, and how long it lasts.

use plenum_api::{ErrorCode, Problem};

const DAY: u32 = 24 * 60 * 60;
pub(super) const LONGEST_TTL: u32 = 400 * DAY;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Limits of a session")]
#[group(id = "session-limits")]
pub(crate) struct Limits {
    /// How long a session outlives its last change, unless it says otherwise; 400 days at most
    #[arg(long, env = "PLENUM_DEFAULT_TTL_SECONDS", value_name = "SECONDS", default_value_t = 30 * DAY)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(LONGEST_TTL)))]
    pub(super) default_ttl_seconds: u32,
    /// Characters in a question or a reply
    #[arg(long, env = "PLENUM_MAX_TEXT_CHARS", value_name = "N", default_value_t = 500)]
    pub(super) max_text_chars: usize,
    /// Bytes in a question or a reply; shorter texts get as many for each character
    #[arg(long, env = "PLENUM_MAX_TEXT_BYTES", value_name = "N", default_value_t = 16 << 10)]
    pub(super) max_text_bytes: usize,
    /// Characters in a name
    #[arg(long, env = "PLENUM_MAX_NAME_CHARS", value_name = "N", default_value_t = 80)]
    pub(super) max_name_chars: usize,
    /// Characters in a title, a passcode, or a poll's prompt or option
    #[arg(long, env = "PLENUM_MAX_TITLE_CHARS", value_name = "N", default_value_t = 200)]
    pub(super) max_title_chars: usize,
    /// Participants in a session
    #[arg(long, env = "PLENUM_MAX_PARTICIPANTS", value_name = "N", default_value_t = 200_000)]
    pub(super) max_participants: usize,
    /// Questions in a session; staff may add 1,000 more
    #[arg(long, env = "PLENUM_MAX_QUESTIONS", value_name = "N", default_value_t = 100_000)]
    max_questions: usize,
    /// Bytes of questions, names and replies in a session; staff may add 8 MiB more
    #[arg(long, env = "PLENUM_MAX_SESSION_BYTES", value_name = "N", default_value_t = 64 << 20)]
    max_session_bytes: usize,
    /// Votes in a session
    #[arg(long, env = "PLENUM_MAX_VOTES", value_name = "N", default_value_t = 5_000_000)]
    pub(super) max_votes: usize,
    /// Polls in a session
    #[arg(long, env = "PLENUM_MAX_POLLS", value_name = "N", default_value_t = 100)]
    pub(super) max_polls: usize,
    /// Links in a session
    #[arg(long, env = "PLENUM_MAX_LINKS", value_name = "N", default_value_t = 1000)]
    pub(super) max_links: usize,
    /// Idempotency keys kept for each caller
    #[arg(long, env = "PLENUM_MAX_IDEMPOTENCY_KEYS", value_name = "N", default_value_t = 1000)]
    pub(super) max_idempotency_keys: usize,
    /// Idempotency keys kept for a session's audience, and as many for its staff
    #[arg(long, env = "PLENUM_MAX_SESSION_KEYS", value_name = "N", default_value_t = 30_000)]
    pub(super) max_session_keys: usize,
}

/// Room that the audience can't fill, so that a flood never shuts staff out.
const STAFF_QUESTIONS: usize = 1000;
const STAFF_BYTES: usize = 8 << 20;

impl Limits {
    pub(super) fn ensure_room_for_questions(&self, count: usize, is_staff: bool) -> Result<(), Problem> {
        let reserve = if is_staff { STAFF_QUESTIONS } else { 0 };
        ensure_room(count, self.max_questions.saturating_add(reserve), "questions")
    }

    pub(super) fn ensure_room_for_text(&self, bytes: usize, is_staff: bool) -> Result<(), Problem> {
        let reserve = if is_staff { STAFF_BYTES } else { 0 };
        ensure_room(bytes, self.max_session_bytes.saturating_add(reserve), "bytes of text")
    }
}

/// `held` is how many there would be.
pub(super) fn ensure_room(held: usize, limit: usize, what: &str) -> Result<(), Problem> {
    if held > limit {
        return Err(ErrorCode::SessionFull.because(format!("This session has reached its limit of {limit} {what}.")));
    }
    Ok(())
}
