//! Bounds the exports that are on their way to clients. One that is not read holds a stream's window of the link.

use std::sync::Arc;

use parking_lot::Mutex;
use plenum_api::{ErrorCode, Problem};
use plenum_ops::Token;

const MOST: usize = 64;
const MOST_OF_A_SESSION: usize = 12;
const MOST_OF_A_CALLER: usize = 4;

#[derive(Default)]
pub(crate) struct Exports(Mutex<Vec<Token>>);

/// Held until the client has the whole export, or is gone.
pub(crate) struct ExportShare {
    exports: Arc<Exports>,
    token: Token,
}

impl Exports {
    pub(crate) fn share_for(self: &Arc<Self>, token: Token) -> Result<ExportShare, Problem> {
        let mut running = self.0.lock();
        let of_session = running.iter().filter(|other| other.session == token.session).count();
        let of_caller = running.iter().filter(|other| **other == token).count();
        if running.len() >= MOST || of_session >= MOST_OF_A_SESSION || of_caller >= MOST_OF_A_CALLER {
            return Err(ErrorCode::Overloaded.because("Too many exports are running. Try again in a moment."));
        }
        running.push(token);
        Ok(ExportShare {
            exports: self.clone(),
            token,
        })
    }
}

impl Drop for ExportShare {
    fn drop(&mut self) {
        let mut running = self.exports.0.lock();
        if let Some(position) = running.iter().position(|other| *other == self.token) {
            running.swap_remove(position);
        }
    }
}
