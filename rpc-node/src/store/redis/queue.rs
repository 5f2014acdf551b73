//! A job queue spread over the partitions, so that a job is enqueued in its session's slot.
//!
//! In each, a stream with a consumer group holds the jobs that are ready or claimed, and sorted sets hold the delayed
//! ones, every job's age, and the dead letters.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use plenum_proto::SessionId;
use prost::Message;

use super::router::{Fence, Router};
use super::scripts::{SCRIPTS, queue_keys};
use crate::store::{Backlog, DEAD_LETTER_LIFETIME, Held, LEASE, Next, Place, Queue, Stored, decode_job, millis};

pub(super) struct Partitioned {
    queue: Queue,
    router: Arc<Router>,
    /// The partitions that may have work, in the order to try them.
    hints: Mutex<VecDeque<u8>>,
}

impl Partitioned {
    pub(super) fn new(queue: Queue, router: Arc<Router>) -> Self {
        Self {
            queue,
            router,
            hints: Mutex::default(),
        }
    }

    pub(super) fn hint(&self, partition: u8) {
        let mut hints = self.hints.lock();
        if !hints.contains(&partition) {
            hints.push_back(partition);
        }
    }

    /// Shares `max` among the partitions in turn, so that one busy session does not hold up the rest.
    pub(super) async fn claim(&self, max: usize) -> Stored<Vec<Held>> {
        loop {
            let partitions: Vec<_> = {
                let mut hints = self.hints.lock();
                let count = hints.len().min(max);
                hints.drain(..count).collect()
            };
            let claims = partitions
                .iter()
                .map(|&partition| self.claim_from(partition, max / partitions.len()));
            let claimed = some_succeeded(join_all(claims).await)?.concat();
            if !claimed.is_empty() || partitions.is_empty() {
                return Ok(claimed);
            }
        }
    }

    /// Fenced, or a webhook could announce an event that a failover then loses.
    async fn claim_from(&self, partition: u8, max: usize) -> Stored<Vec<Held>> {
        let command = || {
            SCRIPTS
                .claim
                .with_keys(&queue_keys(partition, self.queue)[..2])
                .arg(max)
                .arg(millis(LEASE))
                .take()
        };
        let claimed: Vec<(String, Vec<u8>)> = self.router.call(partition, Fence::Read, command).await?;
        if claimed.len() == max {
            self.hint(partition);
        }
        claimed
            .into_iter()
            .map(|(id, job)| {
                Ok(Held {
                    job: decode_job(&job)?,
                    place: Place::Claimed(id),
                })
            })
            .collect()
    }

    /// Needs no fence: if a failover undoes it, the job is only delivered once more.
    pub(super) async fn settle(&self, Held { job, place }: Held, next: Next) -> Stored<()> {
        let partition = SessionId(job.session).partition();
        let (from, place) = match &place {
            Place::Claimed(id) => ("claimed", id),
            Place::Dead(id) => ("dead", id),
        };
        let (to, after, bytes) = match next {
            Next::Nowhere => ("nowhere", 0, Vec::new()),
            Next::Retry(delay) => ("retry", millis(delay), job.encode_to_vec()),
            Next::Dead => ("dead", millis(DEAD_LETTER_LIFETIME), job.encode_to_vec()),
        };
        let command = || {
            let mut call = SCRIPTS.settle.with_keys(&queue_keys(partition, self.queue));
            call.arg(from)
                .arg(place)
                .arg(&job.id)
                .arg(&bytes)
                .arg(job.created_ms)
                .arg(to)
                .arg(after);
            call
        };
        self.router.call(partition, Fence::None, command).await
    }

    /// The backlog, and up to `max_dead` dead letters. A shard that is down is left out, so the others' work goes on.
    pub(super) async fn survey(&self, max_dead: usize) -> Stored<(Backlog, Vec<Held>)> {
        let survey = |partition| async move {
            let command = || {
                SCRIPTS
                    .survey
                    .with_keys(&queue_keys(partition, self.queue))
                    .arg(max_dead)
                    .take()
            };
            let found: (u64, Option<i64>, u64, Vec<Vec<u8>>) =
                self.router.call(partition, Fence::None, command).await?;
            if found.0 > 0 {
                self.hint(partition);
            }
            Ok(found)
        };
        let (mut backlog, mut letters) = (Backlog::default(), Vec::new());
        for (jobs, oldest_ms, dead, listed) in some_succeeded(join_all((0..=u8::MAX).map(survey)).await)? {
            backlog.jobs += jobs;
            backlog.dead += dead;
            backlog.oldest_ms = backlog.oldest_ms.into_iter().chain(oldest_ms).min();
            for bytes in listed.iter().take(max_dead - letters.len()) {
                let job = decode_job(bytes)?;
                letters.push(Held {
                    place: Place::Dead(job.id.clone()),
                    job,
                });
            }
        }
        Ok((backlog, letters))
    }
}

/// Fails only if all did.
fn some_succeeded<T>(results: Vec<Stored<T>>) -> Stored<Vec<T>> {
    if results.iter().any(Result::is_ok) {
        Ok(results.into_iter().flatten().collect())
    } else {
        results.into_iter().collect()
    }
}
