//! Job queues spread over the partitions, so that a job is enqueued in its session's slot.
//!
//! In each, a stream with a consumer group holds the jobs that are ready or claimed, and sorted sets hold the delayed
//! ones, every job's age, and the dead letters.

use std::collections::{HashMap, VecDeque};

use async_trait::async_trait;
use futures_util::future::join_all;
use parking_lot::Mutex;
use plenum_api::SessionId;
use prost::Message;

use super::RedisStore;
use super::router::Fence;
use super::scripts::{SCRIPTS, queue_keys};
use crate::store::*;

/// A job that is being retried can slip past one pass, but hardly past this many.
const MOST_ERASING_PASSES: usize = 5;

/// For each queue, the partitions that may have work, in the order to try them.
#[derive(Default)]
pub(super) struct Hints(Mutex<HashMap<Queue, VecDeque<u8>>>);

/// What one partition holds of a queue: its jobs, the oldest one's time, its dead letters, and the first of those.
type Survey = (u64, Option<i64>, u64, Vec<Vec<u8>>);

impl Hints {
    pub(super) fn add(&self, queue: Queue, partition: u8) {
        let mut hints = self.0.lock();
        let partitions = hints.entry(queue).or_default();
        if !partitions.contains(&partition) {
            partitions.push_back(partition);
        }
    }

    fn take(&self, queue: Queue, max: usize) -> Vec<u8> {
        let mut hints = self.0.lock();
        let partitions = hints.entry(queue).or_default();
        partitions.drain(..max.min(partitions.len())).collect()
    }
}

#[async_trait]
impl Queues for RedisStore {
    /// Shares `max` among the partitions in turn, so that one busy session does not hold up the rest.
    async fn claim(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        loop {
            let partitions = self.hints.take(queue, max);
            let claims = partitions
                .iter()
                .map(|&partition| self.claim_from(queue, partition, max / partitions.len()));
            let claimed = some_succeeded(join_all(claims).await)?.concat();
            if !claimed.is_empty() || partitions.is_empty() {
                return Ok(claimed);
            }
        }
    }

    /// Needs no fence: if a failover undoes it, the job is only delivered once more.
    async fn settle(&self, queue: Queue, Held { job, place }: Held, next: Next) -> Stored<()> {
        let partition = SessionId(job.session).partition();
        let (from, place) = match &place {
            Place::Claimed(entry) => ("claimed", entry.as_str()),
            Place::Dead => ("dead", ""),
        };
        let (to, after_ms, bytes) = match next {
            Next::Nowhere => ("nowhere", 0, Vec::new()),
            Next::Retry(delay) => ("retry", millis(delay), job.encode_to_vec()),
            Next::Dead => ("dead", millis(DEAD_LETTER_LIFETIME), job.encode_to_vec()),
        };
        let command = || {
            let mut call = SCRIPTS.settle.with_keys(&queue_keys(partition, queue));
            call.arg(from).arg(place);
            call.arg(&job.id).arg(&bytes).arg(job.created_ms);
            call.arg(to).arg(after_ms);
            call
        };
        self.router.call(partition, Fence::None, command).await
    }

    async fn survey(&self, queue: Queue) -> Stored<Backlog> {
        let mut backlog = Backlog::default();
        for (jobs, oldest_ms, dead, _) in self.survey_all(queue, 0).await? {
            backlog.jobs += jobs;
            backlog.dead += dead;
            backlog.oldest_ms = backlog.oldest_ms.into_iter().chain(oldest_ms).min();
        }
        Ok(backlog)
    }

    async fn dead_letters(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        let surveys = self.survey_all(queue, max).await?;
        let letters = surveys.iter().flat_map(|(.., letters)| letters).take(max);
        let held = letters.map(|bytes| {
            decode_job(bytes).map(|job| Held {
                job,
                place: Place::Dead,
            })
        });
        held.collect()
    }
}

impl RedisStore {
    /// Fenced, or a webhook could announce an event that a failover then loses.
    async fn claim_from(&self, queue: Queue, partition: u8, max: usize) -> Stored<Vec<Held>> {
        let keys = queue_keys(partition, queue);
        let command = || SCRIPTS.claim.with_keys(&keys[..2]).arg(max).arg(millis(LEASE)).take();
        let claimed: Vec<(String, Vec<u8>)> = self.router.call(partition, Fence::Read, command).await?;
        if claimed.len() == max {
            self.hints.add(queue, partition);
        }
        let held = claimed.into_iter().map(|(entry, bytes)| {
            Ok(Held {
                job: decode_job(&bytes)?,
                place: Place::Claimed(entry),
            })
        });
        held.collect()
    }

    /// A shard that is down is left out, so that the others' work goes on.
    async fn survey_all(&self, queue: Queue, max_dead: usize) -> Stored<Vec<Survey>> {
        let survey = |partition| async move {
            let command = || {
                SCRIPTS
                    .survey
                    .with_keys(&queue_keys(partition, queue))
                    .arg(max_dead)
                    .take()
            };
            let found @ (jobs, ..): Survey = self.router.call(partition, Fence::None, command).await?;
            if jobs > 0 {
                self.hints.add(queue, partition);
            }
            Ok(found)
        };
        some_succeeded(join_all((0..=u8::MAX).map(survey)).await)
    }

    pub(super) async fn forget_jobs(&self, session: SessionId, queues: &[Queue]) -> Stored<()> {
        for queue in queues {
            for _ in 0..MOST_ERASING_PASSES {
                if self.scan_for_jobs(session, *queue, "ages").await? == 0 {
                    break;
                }
                self.scan_for_jobs(session, *queue, "later").await?;
                self.scan_for_jobs(session, *queue, "ready").await?;
            }
            self.scan_for_jobs(session, *queue, "dead").await?;
        }
        Ok(())
    }

    /// A page at a time, since a full queue would hold up its whole shard. Returns how many were found.
    async fn scan_for_jobs(&self, session: SessionId, queue: Queue, part: &str) -> Stored<u64> {
        let keys = queue_keys(session.partition(), queue);
        let mut page = "0".to_owned();
        let mut total = 0;
        loop {
            let command = || {
                SCRIPTS
                    .forget_jobs
                    .with_keys(&keys)
                    .arg(job_id_prefix(session))
                    .arg(part)
                    .arg(&page)
                    .take()
            };
            let (next, found): (String, u64) = self.router.call(session.partition(), Fence::None, command).await?;
            total += found;
            if next == "0" {
                return Ok(total);
            }
            page = next;
        }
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
