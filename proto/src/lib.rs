//! Everything that Plenum puts on a wire: the link's and the log's protobuf messages, the JSON that clients see, ids,
//! tokens and the one table of errors. No rule of a session lives here.

pub mod api;
mod caller;
mod code;
mod cursor;
pub mod frames;
mod ids;
mod problem;
mod spelled;
mod token;
pub mod transport;

pub use code::{SessionCode, is_blank};
pub use generated::*;
pub use ids::{Invite, LinkId, Ordinal, PARTITIONS, SessionId};
pub use link::{Caller, Cursor, View};
pub use problem::{Code, Problem};
pub use token::{Keyring, Token};

mod generated {
    tonic::include_proto!("plenum");

    /// What the stores hold.
    pub mod log {
        /// The version of everything in this module. A reader refuses a later one.
        pub const FORMAT: u32 = 1;

        tonic::include_proto!("plenum.log");
    }

    /// What a gateway and a node say to each other.
    #[allow(clippy::large_enum_variant, reason = "the largest variant is also the commonest")]
    pub mod link {
        tonic::include_proto!("plenum.link");
    }
}

/// Milliseconds since the Unix epoch.
pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
