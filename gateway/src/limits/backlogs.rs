//! One budget for all that clients have not yet taken: frames that wait for a socket, and large answers.
//!
//! Past the budget, or a session's share of it, connections that hold it up are closed. Their clients resume.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use plenum_api::SessionId;
use plenum_proto::Subject;

use super::Connection;

const BUDGET: usize = 256 << 20;
const SESSION_SHARE: usize = 32 << 20;
/// Less than this is about what a connection costs anyway.
const SMALLEST_COUNTED: usize = 4 << 10;

/// Whose backlog it is.
#[derive(Clone, Copy)]
pub(crate) struct Reader {
    pub(crate) session: SessionId,
    pub(crate) subject: Subject,
}

#[derive(Default)]
pub(super) struct Backlogs(Mutex<Ledger>);

#[derive(Default)]
struct Ledger {
    serial: u64,
    bytes: usize,
    sessions: HashMap<SessionId, Account>,
}

#[derive(Default)]
struct Account {
    bytes: usize,
    /// The oldest first.
    holds: BTreeMap<u64, Hold>,
    /// How many holds share each frame, by its address. A frame that a whole hall waits for counts once.
    sharers: HashMap<usize, usize>,
}

struct Hold {
    subject: Subject,
    connection: Weak<Connection>,
    address: usize,
    bytes: usize,
}

/// Counts until the last of it has been written or dropped.
struct Counted {
    bytes: Bytes,
    backlogs: Arc<Backlogs>,
    session: SessionId,
    serial: u64,
}

impl Connection {
    /// Returns the same bytes, which now count against the budget.
    pub(crate) fn hold(self: &Arc<Self>, reader: Reader, bytes: Bytes) -> Bytes {
        if bytes.len() < SMALLEST_COUNTED {
            return bytes;
        }
        let backlogs = self.connections.backlogs.clone();
        let hold = Hold {
            subject: reader.subject,
            connection: Arc::downgrade(self),
            address: bytes.as_ptr().addr(),
            bytes: bytes.len(),
        };
        let mut ledger = backlogs.0.lock();
        let serial = ledger.add(reader.session, hold);
        let evicted = ledger.make_room(reader, serial);
        drop(ledger);
        for connection in evicted.iter().filter_map(Weak::upgrade) {
            connection.close();
        }
        Bytes::from_owner(Counted {
            bytes,
            backlogs,
            session: reader.session,
            serial,
        })
    }
}

impl Ledger {
    fn add(&mut self, session: SessionId, hold: Hold) -> u64 {
        let account = self.sessions.entry(session).or_default();
        let sharers = account.sharers.entry(hold.address).or_default();
        *sharers += 1;
        if *sharers == 1 {
            account.bytes += hold.bytes;
            self.bytes += hold.bytes;
        }
        self.serial += 1;
        account.holds.insert(self.serial, hold);
        self.serial
    }

    fn remove(&mut self, session: SessionId, serial: u64) -> Option<Hold> {
        let account = self.sessions.get_mut(&session)?;
        let hold = account.holds.remove(&serial)?;
        if let Entry::Occupied(mut sharers) = account.sharers.entry(hold.address) {
            *sharers.get_mut() -= 1;
            if *sharers.get() == 0 {
                sharers.remove();
                account.bytes -= hold.bytes;
                self.bytes -= hold.bytes;
            }
        }
        if account.holds.is_empty() {
            self.sessions.remove(&session);
        }
        Some(hold)
    }

    /// Returns the connections to close. The `newest` hold stays, however large it is.
    fn make_room(&mut self, reader: Reader, newest: u64) -> Vec<Weak<Connection>> {
        let mut evicted = Vec::new();
        while let Some(session) = self.session_to_shrink(reader.session)
            && let Some(serial) = self.sessions[&session].least_deserving(reader.subject, newest)
        {
            evicted.extend(self.remove(session, serial).map(|hold| hold.connection));
        }
        evicted
    }

    fn session_to_shrink(&self, growing: SessionId) -> Option<SessionId> {
        if self.sessions.get(&growing)?.bytes > SESSION_SHARE {
            return Some(growing);
        }
        let accounts = (self.bytes > BUDGET).then_some(&self.sessions)?;
        accounts
            .iter()
            .max_by_key(|(_, account)| account.bytes)
            .map(|(id, _)| *id)
    }
}

impl Account {
    /// The oldest hold of whoever is adding another; or else the oldest that frees something; or else the oldest.
    fn least_deserving(&self, adding: Subject, newest: u64) -> Option<u64> {
        let newest = self
            .holds
            .get(&newest)
            .map(|hold| (hold.address, hold.connection.as_ptr()));
        let is_older = |hold: &Hold| {
            newest.is_none_or(|(address, connection)| hold.address != address && hold.connection.as_ptr() != connection)
        };
        let oldest = |is_chosen: &dyn Fn(&Hold) -> bool| {
            let mut holds = self.holds.iter();
            holds
                .find(|(_, hold)| is_older(hold) && is_chosen(hold))
                .map(|(serial, _)| *serial)
        };
        oldest(&|hold| hold.subject == adding)
            .or_else(|| oldest(&|hold| self.sharers[&hold.address] == 1))
            .or_else(|| oldest(&|_| true))
    }
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.backlogs.0.lock().remove(self.session, self.serial);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::Connections;

    const FRAME: usize = SESSION_SHARE / 4;

    struct Stalled {
        connection: Arc<Connection>,
        _held: Bytes,
    }

    fn stall(connections: &Arc<Connections>, session: u64, subject: u64, frame: &Bytes) -> Stalled {
        let connection = connections.try_open().unwrap();
        let reader = Reader {
            session: SessionId(session),
            subject: Subject(subject),
        };
        let _held = connection.hold(reader, frame.clone());
        Stalled { connection, _held }
    }

    fn new_frame() -> Bytes {
        vec![0; FRAME].into()
    }

    fn closed(stalled: &[Stalled]) -> Vec<usize> {
        (0..stalled.len())
            .filter(|index| stalled[*index].connection.is_closed())
            .collect()
    }

    #[test]
    fn a_frame_that_many_wait_for_counts_once() {
        let connections = Connections::new(100);
        let frame = new_frame();
        let hall: Vec<_> = (0..100)
            .map(|subject| stall(&connections, 1, subject, &frame))
            .collect();
        assert_eq!(closed(&hall), [0; 0]);
        drop(hall);
        assert_eq!(connections.backlogs.0.lock().bytes, 0);
    }

    #[test]
    fn past_a_sessions_share_the_greedy_lose_their_own_connections() {
        let connections = Connections::new(100);
        let readers = [(2, 9), (1, 7), (1, 8), (1, 8), (1, 8), (1, 8), (1, 8)];
        let stalled = readers.map(|(session, subject)| stall(&connections, session, subject, &new_frame()));
        assert_eq!(closed(&stalled), [2, 3]);
    }

    #[test]
    fn past_the_budget_the_largest_session_pays() {
        let connections = Connections::new(100);
        let sessions = [0, 1, 1].into_iter().chain(2..(BUDGET / FRAME) as u64);
        let stalled: Vec<_> = sessions.map(|id| stall(&connections, id, id, &new_frame())).collect();
        assert_eq!(closed(&stalled), [1]);
    }
}
