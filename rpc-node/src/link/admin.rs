//! Requests that no room serves: finding and listing sessions, and an operator's view of the queues.

use futures_util::future::try_join_all;
use plenum_api::answers::Changed;
use plenum_api::operator::{DeadLetter, DeadLetters, QueueList};
use plenum_api::{ErrorCode, Problem, SessionCode, SessionId, Time, json, now_ms};
use plenum_proto::link::AdminRequest;
use plenum_proto::link::admin_request::Kind;
use plenum_proto::link::reply::Content;
use serde::Serialize;

use crate::jobs::JobKind;
use crate::store::{Next, Queue, Queues, Store, StoreError, Stored};

/// How many dead letters one request lists, redrives or purges.
const DEAD_LETTERS: usize = 1000;

pub(super) async fn run(store: &dyn Store, request: AdminRequest) -> Result<Content, Problem> {
    let queue = || JobKind::named(&request.queue).map(JobKind::queue);
    match &request.kind {
        Some(Kind::FindCode(code)) => {
            let found = store.find(SessionCode(*code)).await.map_err(unavailable)?;
            found
                .map(|session| Content::Found(session.0))
                .ok_or_else(Problem::wrong_code)
        }
        Some(Kind::ListSessions(page)) => match store.list(page).await.transpose() {
            Some(page) => body(page),
            None => Err(ErrorCode::Conflict.because("This page is no longer valid. Start again from the first.")),
        },
        Some(Kind::ShowQueues(_)) => body(show(store).await),
        Some(Kind::ListDead(_)) => body(list(store, queue()?).await),
        Some(Kind::RedriveDead(_)) => body(clear(store, queue()?, Next::Retry(Default::default())).await),
        Some(Kind::PurgeDead(_)) => body(clear(store, queue()?, Next::Nowhere).await),
        // A backup is a download.
        Some(Kind::BackUp(_)) | None => Err(super::needs_newer_node()),
    }
}

async fn show(store: &dyn Queues) -> Stored<QueueList> {
    let summary = async |kind: JobKind| store.survey(kind.queue()).await.map(|backlog| kind.summary(backlog));
    let queues = try_join_all(JobKind::ALL.map(summary)).await?;
    Ok(QueueList { queues })
}

async fn list(store: &dyn Queues, queue: Queue) -> Stored<DeadLetters> {
    let dead = store.dead_letters(queue, DEAD_LETTERS).await?;
    let jobs = dead.into_iter().map(|held| DeadLetter {
        id: held.job.id,
        session_id: SessionId(held.job.session),
        created_at: Time::from_ms(held.job.created_ms),
        body: held.job.body,
        last_failure: held.job.last_failure,
    });
    Ok(DeadLetters { jobs: jobs.collect() })
}

/// A redriven job starts afresh, under the same id.
async fn clear(store: &dyn Queues, queue: Queue, next: Next) -> Stored<Changed> {
    let dead = store.dead_letters(queue, DEAD_LETTERS).await?;
    let settling = dead.into_iter().map(|mut held| {
        held.job.created_ms = now_ms();
        held.job.spent = 0;
        held.job.excused = 0;
        store.settle(queue, held, next)
    });
    let changed = try_join_all(settling).await?.len() as u64;
    Ok(Changed { changed })
}

fn body(answer: Stored<impl Serialize>) -> Result<Content, Problem> {
    Ok(Content::Body(json::to_bytes(&answer.map_err(unavailable)?).into()))
}

fn unavailable(error: StoreError) -> Problem {
    tracing::debug!(%error, "the store failed an admin request");
    ErrorCode::Unavailable.because("The store did not answer. Try again in a moment.")
}
