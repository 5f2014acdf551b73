//! Keeps a topic subscribed to some node. When that node dies, drains or has a better, the topic goes on from its
//! cursor on another, and its sockets notice nothing. Events do not pass through this task.

use std::sync::Arc;
use std::time::Duration;

use plenum_api::{ErrorCode, now_ms};
use plenum_proto::Nothing;
use plenum_proto::link::upstream::Kind;
use tokio::time::Instant;

use super::Hub;
use super::topic::{Dismissal, Topic};
use crate::fleet::{Link, Placement};

/// Each session looks for a better home this often, at its own moment, so a new node fills gradually. The moment goes
/// by the wall clock, so that all gateways and views of a session move together.
const REBALANCE_MS: u64 = 10_000;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(1);

enum Parting {
    Deserted,
    Move,
    Dismissed(Dismissal),
}

pub(super) async fn run(hub: Arc<Hub>, topic: Arc<Topic>) {
    let mut declined = Vec::new();
    let mut failures = 0;
    while !hub.retire(&topic, || topic.is_empty()) {
        let mut changes = hub.fleet.changes();
        if let Some(Placement { link, insist }) = hub.fleet.place(topic.session, &declined) {
            topic.attach(&link, hub.fleet.next_id(), insist);
            let attached = Instant::now();
            let parting = stay(&hub, &topic, &link).await;
            if attached.elapsed() > LONGEST_RETRY {
                failures = 0;
            }
            topic.detach();
            match parting {
                Parting::Dismissed(Dismissal::Declined) => declined.push(link.node),
                _ => declined.clear(),
            }
            match parting {
                Parting::Dismissed(Dismissal::Ended(problem)) if !problem.code.is_transient() => {
                    hub.retire(&topic, || true);
                    return topic.end(problem);
                }
                Parting::Dismissed(Dismissal::Ended(_)) => {}
                _ => continue,
            }
        }
        // Those who are watching wait for as long as it takes. Newcomers have nothing on screen, so they are told.
        let problem = ErrorCode::Unavailable.because("The session can't be reached just now. Try again in a moment.");
        topic.expel(&topic.home(), &problem, |subscriber| {
            subscriber
                .entering_since()
                .is_some_and(|since| since.elapsed() > hub.patience)
        });
        failures += 1;
        let pause = plenum_ops::backoff(failures, FIRST_RETRY..=LONGEST_RETRY, &mut rand::rng());
        // A node that comes or recovers ends the pause.
        let _ = tokio::time::timeout(pause, changes.changed()).await;
    }
}

async fn stay(hub: &Hub, topic: &Topic, link: &Link) -> Parting {
    let mut changes = hub.fleet.changes();
    let mut review = next_review(topic);
    loop {
        // A broken link leaves the fleet's list, which wakes this task.
        if !changes
            .borrow_and_update()
            .iter()
            .any(|listed| std::ptr::eq(&**listed, link))
            || hub.fleet.best_readiness().is_some_and(|best| best < link.readiness())
        {
            return Parting::Move;
        }
        if topic.is_empty() {
            return Parting::Deserted;
        }
        let now = Instant::now();
        if now >= review {
            if hub.fleet.has_better_home(topic.session, link) {
                return Parting::Move;
            }
            topic.buffer.write().trim(now.into_std());
            review = next_review(topic);
        }
        let mut wake = review;
        {
            let mut home = topic.home();
            if let Some(dismissal) = home.dismissal.take() {
                return Parting::Dismissed(dismissal);
            }
            match home
                .next_snapshot
                .map(Instant::from_std)
                .filter(|allowed| *allowed > now)
            {
                _ if !home.wants_snapshot => {}
                Some(allowed) => wake = wake.min(allowed),
                None => {
                    home.wants_snapshot = false;
                    home.awaits_snapshot = true;
                    home.send(Kind::Refresh(Nothing {}));
                }
            }
        }
        tokio::select! {
            () = topic.attention.notified() => {}
            _ = changes.changed() => {}
            () = tokio::time::sleep_until(wake) => {}
        }
    }
}

fn next_review(topic: &Topic) -> Instant {
    let into_period = (now_ms() as u64 + topic.session.0 % REBALANCE_MS) % REBALANCE_MS;
    Instant::now() + Duration::from_millis(REBALANCE_MS - into_period)
}
