//! What Plenum's clients see, as serde types that go both ways. No rule of a session lives here.

pub mod answers;
mod challenge;
pub mod check;
mod code;
mod enums;
pub mod frames;
mod ids;
pub mod json;
pub mod operator;
mod problem;
pub mod requests;
mod screen;
pub mod text;
mod time;
pub mod views;

pub use challenge::{Challenge, PROOF_HEADER};
pub use code::SessionCode;
pub use enums::*;
pub use ids::{Cursor, Invite, LinkId, PARTITIONS, PollId, QuestionId, SessionId};
pub use problem::{ErrorCode, Problem, ProblemDetails};
pub use screen::Screen;
pub use time::{Time, now_ms};
