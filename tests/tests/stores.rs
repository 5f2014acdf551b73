//! One suite for every store: SQLite on disk and in memory, one Redis server, and a Redis cluster.

use std::time::Duration;

use clap::Parser;
use futures_util::future::join_all;
use plenum_api::{Cursor, QuestionId, SessionCode, SessionId, Verdict, now_ms};
use plenum_proto::format;
use plenum_proto::log::Job;
use plenum_rpc_node::store::Log as _;
use plenum_rpc_node::store::*;
use plenum_tests::redis::Redis;
use plenum_tests::{pause, until, within};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const HOUR: Duration = Duration::from_secs(3600);
const WEBHOOKS: Queue = Queue("webhooks");
const SCREENING: Queue = Queue("screening");

/// A session's log as one writer believes it to be.
#[derive(Clone)]
struct Log<'a> {
    store: &'a dyn Store,
    session: SessionId,
    code: SessionCode,
    tail: Cursor,
    ttl: Duration,
}

impl<'a> Log<'a> {
    fn new(store: &'a dyn Store) -> Self {
        let session = SessionId(rand::random());
        Self {
            store,
            session,
            code: SessionCode::random(session, &mut rand::rng()),
            tail: Cursor::default(),
            ttl: HOUR,
        }
    }

    /// How many jobs were dropped; nothing on a conflict.
    async fn try_append(&mut self, entry: &[u8], jobs: Vec<(Queue, Job)>) -> Option<u64> {
        let Self {
            session,
            code,
            tail: after,
            ttl,
            ..
        } = *self;
        let id = after.next(&mut rand::rng());
        let append = Append {
            session,
            code,
            after,
            id,
            entry: entry.to_vec(),
            ttl,
            jobs,
            max_backlog: 3,
        };
        let Appended::Stored { dropped, .. } = self.store.append(append).await.unwrap() else {
            return None;
        };
        self.tail = id;
        Some(dropped)
    }

    async fn append(&mut self, entry: &[u8]) -> Cursor {
        self.try_append(entry, Vec::new()).await.unwrap();
        self.tail
    }

    async fn entries_after(&self, mut after: Cursor) -> Result<Vec<Vec<u8>>, Read> {
        let mut all = Vec::new();
        loop {
            let read = self.store.read(self.session, after).await.unwrap();
            let Read::Page(Page { entries, more, .. }) = read else {
                return Err(read);
            };
            after = entries.last().map_or(after, |(id, _)| *id);
            all.extend(entries.into_iter().map(|(_, entry)| entry));
            if !more {
                return Ok(all);
            }
        }
    }

    fn jobs(&self, queue: Queue, count: usize) -> Vec<(Queue, Job)> {
        let job = Job {
            format: format::JOB,
            created_ms: now_ms(),
            session: self.session.0,
            body: "a body".into(),
            ..Job::default()
        };
        (0..count)
            .map(|number| {
                (
                    queue,
                    Job {
                        id: format!("{}{number}", job_id_prefix(self.session)),
                        ..job.clone()
                    },
                )
            })
            .collect()
    }
}

async fn only_one_of_racing_appends_lands(store: &dyn Store) {
    let mut log = Log::new(store);
    for _ in 0..2 {
        let rivals = join_all((0..8u8).map(async |number| {
            let mut rival = log.clone();
            rival.try_append(&[number, 0, 255], Vec::new()).await.map(|_| rival)
        }));
        let mut winners: Vec<_> = rivals.await.into_iter().flatten().collect();
        assert_eq!(winners.len(), 1);
        log = winners.remove(0);
    }
    let rewritten = Cursor {
        nonce: log.tail.nonce ^ 1,
        ..log.tail
    };
    assert_eq!(
        Log {
            tail: rewritten,
            ..log.clone()
        }
        .try_append(b"x", Vec::new())
        .await,
        None
    );
    assert_eq!(log.entries_after(rewritten).await, Err(Read::Diverged));
    assert_eq!(log.entries_after(Cursor::default()).await.unwrap().len(), 2);
    let same_code = Log {
        session: SessionId(log.session.0 ^ 256),
        tail: Cursor::default(),
        ..log.clone()
    };
    assert_eq!(same_code.clone().try_append(b"x", Vec::new()).await, None);
    assert_eq!(store.find(log.code).await.unwrap(), Some(log.session));
}

async fn a_long_log_is_read_in_pages(store: &dyn Store) {
    let mut log = Log::new(store);
    let entries: Vec<_> = (0..600usize)
        .map(|number| vec![number as u8; if number < 4 { 700_000 } else { 3 }])
        .collect();
    for entry in &entries {
        log.append(entry).await;
    }
    assert!(log.entries_after(Cursor::default()).await.unwrap() == entries);
    assert_eq!(log.entries_after(log.tail).await, Ok(Vec::new()));
}

async fn a_snapshot_replaces_the_start_of_the_log(store: &dyn Store) {
    let mut log = Log::new(store);
    let ids = [
        log.append(b"a").await,
        log.append(b"b").await,
        log.append(b"c").await,
        log.append(b"d").await,
    ];
    assert_eq!(store.snapshot(log.session).await.unwrap(), None);
    let snapshot = |marker, chunks| Snapshot {
        marker,
        chunks: vec![vec![0, marker.sequence as u8]; chunks],
    };
    // The last two are older than the one in force, and of another history.
    for (marker, chunks) in [
        (ids[1], 3),
        (ids[2], 2),
        (ids[0], 1),
        (ids[2].next(&mut rand::rng()), 1),
    ] {
        store
            .save_snapshot(log.session, snapshot(marker, chunks))
            .await
            .unwrap();
    }
    assert_eq!(store.snapshot(log.session).await.unwrap(), Some(snapshot(ids[2], 2)));
    assert_eq!(log.entries_after(ids[2]).await, Ok(vec![b"d".to_vec()]));
    for trimmed in [Cursor::default(), ids[1]] {
        assert_eq!(log.entries_after(trimmed).await, Err(Read::Diverged));
    }
}

async fn an_expired_or_erased_session_is_missing(store: &dyn Store) {
    for erased in [false, true] {
        let mut log = Log::new(store);
        let marker = log.append(b"a").await;
        store
            .save_snapshot(
                log.session,
                Snapshot {
                    marker,
                    chunks: vec![vec![1]],
                },
            )
            .await
            .unwrap();
        if erased {
            store.erase(log.session, Some(log.code), &[]).await.unwrap();
        } else {
            log.ttl = Duration::from_millis(300);
            log.append(b"b").await;
        }
        until("it is missing", async || {
            log.entries_after(marker).await == Err(Read::Missing)
        })
        .await;
        let traces = async || {
            (
                store.find(log.code).await.unwrap(),
                store.snapshot(log.session).await.unwrap(),
            )
        };
        within(Duration::from_secs(1), "no trace is left", async || {
            traces().await == (None, None)
        })
        .await;
        assert_eq!(log.try_append(b"c", Vec::new()).await, None);
    }
}

async fn presence_is_a_set_that_lapses(store: &dyn Store) {
    let session = SessionId(rand::random());
    store.mark_present(session, (0..3000).collect(), HOUR).await.unwrap();
    pause(4000).await;
    store.mark_present(session, vec![1, u64::MAX], HOUR).await.unwrap();
    assert_eq!(store.present(session).await.unwrap().len(), 3001);
    until("the first lapse", async || {
        store.present(session).await.unwrap().len() == 2
    })
    .await;
}

async fn a_job_is_retried_buried_and_redriven(store: &dyn Store) {
    let (mut log, queue) = (Log::new(store), WEBHOOKS);
    let claim = async || {
        store.survey(queue).await.unwrap();
        store.claim(queue, 10).await.unwrap()
    };
    let counts = async || {
        store
            .survey(queue)
            .await
            .map(|backlog| (backlog.jobs, backlog.dead))
            .unwrap()
    };
    let mut stale = log.clone();
    assert_eq!(log.try_append(b"a", log.jobs(queue, 5)).await, Some(2));
    assert_eq!(stale.try_append(b"a", log.jobs(queue, 1)).await, None);
    let mut held = [store.claim(queue, 2).await.unwrap(), claim().await].concat();
    assert_eq!((held.len(), claim().await.len(), counts().await), (3, 0, (3, 0)));

    held[1].job.spent = 4;
    for (job, next) in held
        .iter()
        .zip([Next::Nowhere, Next::Retry(Duration::from_secs(2)), Next::Dead])
    {
        for _ in 0..2 {
            store.settle(queue, job.clone(), next).await.unwrap();
        }
    }
    assert_eq!((claim().await.len(), counts().await), (0, (1, 1)));
    let mut retried = Vec::new();
    until("the retry is due", async || {
        !retried.insert_mut(0, claim().await).is_empty()
    })
    .await;
    assert_eq!(retried[0][0].job, held[1].job);

    let dead = store.dead_letters(queue, 10).await.unwrap().remove(0);
    store.settle(queue, dead, Next::Retry(Duration::ZERO)).await.unwrap();
    for job in [retried.remove(0), claim().await].concat() {
        store.settle(queue, job, Next::Nowhere).await.unwrap();
    }
    assert_eq!(store.survey(queue).await.unwrap(), Backlog::default());
}

async fn an_abandoned_job_is_claimed_again(store: &dyn Store) {
    let (mut log, queue) = (Log::new(store), SCREENING);
    log.try_append(b"a", log.jobs(queue, 1)).await.unwrap();
    assert_eq!(store.claim(queue, 1).await.unwrap().len(), 1);
    let reclaimed = async || store.survey(queue).await.is_ok() && store.claim(queue, 1).await.unwrap().len() == 1;
    assert!(within(Duration::from_secs(30), "its lease runs out", reclaimed).await > Duration::from_secs(10));
}

async fn an_import_is_whole_listed_and_overwrites_nothing(store: &dyn Store) {
    let mut log = Log::new(store);
    log.tail = Cursor { sequence: 2, nonce: 7 };
    let snapshot = Snapshot {
        marker: log.tail,
        chunks: vec![vec![1], vec![2]],
    };
    let import = async |session| {
        let import = Import {
            session,
            code: log.code,
            ttl: HOUR,
            snapshot: snapshot.clone(),
        };
        store.import(import).await.unwrap()
    };
    let racing = tokio::join!(import(log.session), import(log.session));
    assert!(matches!(
        racing,
        (Imported::Stored, Imported::Exists) | (Imported::Exists, Imported::Stored)
    ));
    assert_eq!(import(SessionId(log.session.0 ^ 256)).await, Imported::CodeTaken);
    assert_eq!(log.entries_after(Cursor::default()).await, Err(Read::Diverged));
    log.append(b"a").await;
    assert_eq!(log.entries_after(snapshot.marker).await, Ok(vec![b"a".to_vec()]));
    assert_eq!(store.snapshot(log.session).await.unwrap(), Some(snapshot));
    assert_eq!(store.find(log.code).await.unwrap(), Some(log.session));

    let mut listed = Vec::new();
    let mut next_page = Some(String::new());
    while let Some(page) = next_page {
        let page = store.list(&page).await.unwrap().unwrap();
        listed.extend(page.sessions);
        next_page = page.next_page;
    }
    assert!(listed.contains(&log.session));
}

async fn a_verdict_waits_until_it_is_cleared(store: &dyn Store) {
    let mut log = Log::new(store);
    log.append(b"a").await;
    for (id, verdict) in [(1, Verdict::Allow), (2, Verdict::Hide)] {
        store.leave_verdict(log.session, QuestionId(id), verdict).await.unwrap();
    }
    store.clear_verdicts(log.session, vec![QuestionId(1)]).await.unwrap();
    let Read::Page(page) = store.read(log.session, log.tail).await.unwrap() else {
        panic!("the session is gone");
    };
    assert_eq!(page.verdicts, [(QuestionId(2), Verdict::Hide)]);
}

async fn suite(store: &dyn Store) {
    tokio::join!(
        only_one_of_racing_appends_lands(store),
        a_long_log_is_read_in_pages(store),
        a_snapshot_replaces_the_start_of_the_log(store),
        an_expired_or_erased_session_is_missing(store),
        an_import_is_whole_listed_and_overwrites_nothing(store),
        a_verdict_waits_until_it_is_cleared(store),
        presence_is_a_set_that_lapses(store),
        a_job_is_retried_buried_and_redriven(store),
        an_abandoned_job_is_claimed_again(store),
    );
}

async fn connect(redis: &Redis) -> RedisStore {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        redis: RedisOptions,
    }
    RedisStore::connect(&Flags::parse_from(["test", "--redis", &redis.urls()]).redis)
        .await
        .unwrap()
}

#[tokio::test]
async fn sqlite_on_disk() {
    let folder = tempfile::tempdir().unwrap();
    suite(&EmbeddedStore::open(folder.path()).unwrap()).await;
}

/// SQLite's `secure_delete` alone leaves some of about one session in ten.
#[tokio::test]
async fn erased_text_leaves_the_pages_that_it_once_shared_with_other_sessions() {
    let folder = tempfile::tempdir().unwrap();
    let store = EmbeddedStore::open(folder.path()).unwrap();
    let logs = join_all((0..1000).map(async |number| {
        let mut rng = StdRng::seed_from_u64(number);
        let word = if number % 5 == 0 { "<erased>" } else { "<kept>" };
        let mut log = Log::new(&store);
        for _ in 0..rng.random_range(10..50) {
            log.append(word.repeat(rng.random_range(2..30)).as_bytes()).await;
        }
        log
    }))
    .await;
    let is_stored = |text: &str| {
        let files = std::fs::read_dir(folder.path()).unwrap();
        let mut contents = files.map(|file| std::fs::read(file.unwrap().path()).unwrap());
        contents.any(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    };
    assert!(is_stored("<erased>"));
    for log in logs.iter().step_by(5) {
        store.erase(log.session, None, &[]).await.unwrap();
    }
    until("no file holds their text", async || !is_stored("<erased>")).await;
    for mut log in logs.into_iter().skip(1).step_by(5) {
        log.append(b"<kept>").await;
        let entries = log.entries_after(Cursor::default()).await.unwrap();
        assert_eq!(entries.len() as u64, log.tail.sequence);
    }
    assert!(!is_stored("<erased>"));
}

#[tokio::test]
async fn sqlite_in_memory() {
    suite(&EmbeddedStore::in_memory().unwrap()).await;
}

#[tokio::test]
async fn one_redis_server() {
    let redis = Redis::single().await;
    suite(&connect(&redis).await).await;
}

#[tokio::test]
async fn a_redis_cluster() {
    let redis = Redis::cluster().await;
    suite(&connect(&redis).await).await;
}

#[tokio::test]
async fn a_node_that_follows_a_session_hears_of_anothers_append() {
    let redis = Redis::cluster().await;
    let (writer, follower) = (connect(&redis).await, connect(&redis).await);
    let (mut log, mut bells) = (Log::new(&writer), follower.bells());
    log.append(b"a").await;
    follower.read(log.session, log.tail).await.unwrap();
    until("the bell rings", async || {
        log.append(b"b").await;
        std::iter::from_fn(|| bells.try_recv().ok()).any(|bell| bell == Bell::Session(log.session))
    })
    .await;
}
