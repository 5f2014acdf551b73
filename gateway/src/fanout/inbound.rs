//! What a topic does with each message from its node. This runs on the link's reader, so it only notes work for the lanes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use plenum_proto::Subject;
use plenum_proto::link::Update;
use plenum_proto::link::downstream::Kind;

use super::lane::{Notice, Stamp};
use super::topic::{Dismissal, Home, Topic};
use crate::fleet::StreamSink;

/// Snapshots are asked for no faster than this, so a storm of joins shares them.
const SNAPSHOT_BYTES_PER_SECOND: f64 = 10e6;

impl StreamSink for Topic {
    fn receive(self: Arc<Self>, id: u64, message: Kind) {
        let mut home = self.home();
        if home.stream.as_ref().is_some_and(|(_, current)| *current == id) {
            self.take(&mut home, message, Instant::now());
        }
    }
}

impl Topic {
    pub(super) fn take(self: &Arc<Self>, home: &mut Home, message: Kind, now: Instant) {
        match message {
            Kind::Update(update) => self.take_update(&update, now),
            Kind::Reset(cursor) => {
                self.buffer.write().reset(cursor.into());
                self.schedule_pass(Stamp {
                    arrived: now,
                    asked: None,
                });
            }
            Kind::Snapshot(snapshot) => self.take_snapshot(home, &snapshot.state, now),
            Kind::Admit(admit) => {
                let subject = Subject(admit.subject);
                self.notify(self.lane_index(subject), Notice::Admit(subject, admit.mine[..].into()));
            }
            Kind::Expel(expel) => {
                self.expel_subject(home, Subject(expel.subject), &expel.failure.unwrap_or_default().into());
            }
            Kind::Declined(_) => self.dismiss(home, Dismissal::Declined),
            Kind::Ended(failure) => self.dismiss(home, Dismissal::Ended(failure.into())),
            Kind::Status(_) | Kind::Reply(_) => {}
        }
    }

    fn take_update(self: &Arc<Self>, update: &Update, now: Instant) {
        if !self.buffer.write().push(update, now) {
            return;
        }
        let ago = Duration::from_micros(update.asked_us_ago.into());
        let asked = now.checked_sub(ago).filter(|_| !ago.is_zero());
        self.schedule_pass(Stamp { arrived: now, asked });
    }

    fn take_snapshot(self: &Arc<Self>, home: &mut Home, state: &[u8], now: Instant) {
        home.awaits_snapshot = false;
        home.next_snapshot = Some(now + Duration::from_secs_f64(state.len() as f64 / SNAPSHOT_BYTES_PER_SECOND));
        self.buffer.write().set_snapshot(Bytes::copy_from_slice(state), now);
        for lane in 0..self.lanes.len() {
            self.notify(lane, Notice::SnapshotArrived);
        }
    }

    fn dismiss(&self, home: &mut Home, dismissal: Dismissal) {
        home.dismissal = Some(dismissal);
        self.attention.notify_one();
    }
}
