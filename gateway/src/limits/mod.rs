//! What each caller may ask of this gateway, and what the gateway sheds when all of them together ask too much.

mod allowances;
mod backlogs;
mod connections;
mod exports;
mod guesses;
mod limiter;
mod pressure;
mod sockets;

pub(crate) use self::allowances::Allowances;
pub(crate) use self::backlogs::Reader;
pub(crate) use self::connections::{Connection, Connections, InUse};
pub(crate) use self::exports::Exports;
pub(crate) use self::guesses::{Guesser, Secret};
pub(crate) use self::limiter::Limiter;
pub(crate) use self::pressure::{Pressure, Priority};
pub(crate) use self::sockets::{IdentityShare, Place, Sockets};
