//! Requests that concern no one session: finding a code, and an operator's view of the queues.

use futures_util::future::try_join_all;
use plenum_proto::api::{Changed, DeadLetter, DeadLetters, QueueList, QueueSummary, Time, to_json};
use plenum_proto::link::Errand;
use plenum_proto::link::errand::Kind;
use plenum_proto::link::reply::Answer;
use plenum_proto::{Code, Problem, SessionCode, SessionId, now_ms};

use crate::store::{Backlog, Next, Queue, Store, StoreError, Stored};

/// How many dead letters one request lists, redrives or purges.
const DEAD_LETTERS: usize = 1000;

pub(crate) async fn run(store: &dyn Store, errand: Errand) -> Result<Answer, Problem> {
    let queue = || {
        let named = Queue::ALL.into_iter().find(|queue| queue.name() == errand.queue);
        named.ok_or_else(|| Code::NotFound.because("The queues are `webhooks` and `screening`."))
    };
    let json = match errand.kind {
        Some(Kind::FindCode(code)) => {
            let found = store.find(SessionCode(code)).await.map_err(unavailable)?;
            return found
                .map(|session| Answer::Found(session.0))
                .ok_or_else(Problem::wrong_code);
        }
        Some(Kind::ShowQueues(_)) => show(store).await,
        Some(Kind::ListDead(_)) => list(store, queue()?).await,
        Some(Kind::RedriveDead(_)) => clear(store, queue()?, Next::Retry(Default::default())).await,
        Some(Kind::PurgeDead(_)) => clear(store, queue()?, Next::Nowhere).await,
        None => return Err(Code::Unavailable.because("This request needs a newer node.")),
    };
    json.map(|json| Answer::Body(json.into())).map_err(unavailable)
}

pub(crate) fn summary(queue: Queue, backlog: Backlog) -> QueueSummary {
    let oldest_seconds = backlog
        .oldest_ms
        .map_or(0, |oldest| (now_ms() - oldest).max(0) as u64 / 1000);
    QueueSummary {
        name: queue.name(),
        backlog: backlog.jobs,
        oldest_seconds,
        dead: backlog.dead,
    }
}

async fn show(store: &dyn Store) -> Stored<Vec<u8>> {
    let surveys =
        Queue::ALL.map(|queue| async move { Ok::<_, StoreError>(summary(queue, store.survey(queue).await?)) });
    Ok(to_json(&QueueList {
        queues: try_join_all(surveys).await?,
    }))
}

async fn list(store: &dyn Store, queue: Queue) -> Stored<Vec<u8>> {
    let jobs = store
        .dead_letters(queue, DEAD_LETTERS)
        .await?
        .into_iter()
        .map(|held| DeadLetter {
            id: held.job.id,
            session_id: SessionId(held.job.session),
            created_at: Time::from_ms(held.job.created_ms),
            body: held.job.body,
        });
    Ok(to_json(&DeadLetters { jobs: jobs.collect() }))
}

/// A redriven job starts afresh, under the same id.
async fn clear(store: &dyn Store, queue: Queue, next: Next) -> Stored<Vec<u8>> {
    let settled = store
        .dead_letters(queue, DEAD_LETTERS)
        .await?
        .into_iter()
        .map(|mut held| {
            (held.job.created_ms, held.job.spent, held.job.excused) = (now_ms(), 0, 0);
            store.settle(queue, held, next)
        });
    Ok(to_json(&Changed {
        changed: try_join_all(settled).await?.len() as u64,
    }))
}

fn unavailable(error: StoreError) -> Problem {
    tracing::debug!(%error, "the store failed an errand");
    Code::Unavailable.because("The store did not answer. Try again in a moment.")
}
