//! A session's share of the node's searches: one at a time for its audience, and one for its staff.

use plenum_api::{ErrorCode, Problem};
use tokio::time::Instant;

use super::fair_queue::FairQueue;
use crate::room::Call;
use crate::room::io::Chore;
use crate::session::{Session, Visibility};

/// For one caller. Someone who types sends a few before the first is answered.
const MOST_WAITING: usize = 4;

/// For each visibility.
#[derive(Default)]
pub(super) struct Searches([Line; 2]);

#[derive(Default)]
struct Line {
    is_running: bool,
    waiting: FairQueue<Box<Call>>,
}

impl Searches {
    pub(super) fn push(&mut self, call: Call) {
        let caller = call.request.caller;
        let waiting = &mut self.0[Visibility::of_caller(caller) as usize].waiting;
        if waiting.count_of(caller) >= MOST_WAITING {
            return call.refuse(too_many());
        }
        waiting.push(caller, Box::new(call));
    }

    pub(super) fn start_next(&mut self, session: &Session, now: Instant, chores: &mut Vec<Chore>) {
        for line in &mut self.0 {
            while !line.is_running
                && let Some(call) = line.waiting.pop()
            {
                if call.is_overdue(now) {
                    call.refuse(too_many());
                } else {
                    line.is_running = true;
                    chores.push(Chore::Search(call, session.clone()));
                }
            }
        }
    }

    pub(super) fn note_finished(&mut self, visibility: Visibility) {
        self.0[visibility as usize].is_running = false;
    }

    pub(super) fn is_busy(&self) -> bool {
        self.0.iter().any(|line| line.is_running)
    }

    pub(super) fn into_calls(self) -> impl Iterator<Item = Call> {
        self.0
            .into_iter()
            .flat_map(|line| line.waiting.into_items())
            .map(|call| *call)
    }
}

fn too_many() -> Problem {
    ErrorCode::Overloaded.because("Too many searches are running. Try again in a moment.")
}
