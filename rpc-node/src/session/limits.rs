//! How large a session and its texts may be.

use plenum_proto::{Code, Problem};
use unicode_segmentation::UnicodeSegmentation;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Limits of a session")]
#[group(id = "session-limits")]
pub(crate) struct Limits {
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
    /// Questions in a session
    #[arg(long, env = "PLENUM_MAX_QUESTIONS", value_name = "N", default_value_t = 100_000)]
    pub(super) max_questions: usize,
    /// Bytes of questions, names and replies in a session
    #[arg(long, env = "PLENUM_MAX_SESSION_BYTES", value_name = "N", default_value_t = 64 << 20)]
    pub(super) max_session_bytes: usize,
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
    pub(crate) max_idempotency_keys: usize,
}

impl Limits {
    /// `text` without the white space at its ends, or `None` if it shows nothing.
    pub(super) fn optional_text(&self, what: &str, text: &str, max_chars: usize) -> Result<Option<String>, Problem> {
        let text = text.trim();
        let max_bytes = self.max_text_bytes * max_chars / self.max_text_chars.max(1);
        // A character is at least a byte, so most texts need no counting.
        if text.len() > max_chars {
            let chars = text.graphemes(true).count();
            if chars > max_chars {
                return Err(Code::Invalid.because(format!("{what} may have {max_chars} characters, and has {chars}.")));
            }
        }
        if text.len() > max_bytes {
            return Err(Code::Invalid.because(format!("{what} may take {max_bytes} bytes, and takes {}.", text.len())));
        }
        Ok(text
            .chars()
            .any(|character| !plenum_proto::is_blank(character))
            .then(|| text.to_owned()))
    }

    pub(super) fn text(&self, what: &str, text: &str, max_chars: usize) -> Result<String, Problem> {
        self.optional_text(what, text, max_chars)?
            .ok_or_else(|| Code::Invalid.because(format!("{what} is empty.")))
    }
}
