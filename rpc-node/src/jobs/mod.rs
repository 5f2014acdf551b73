//! Background work: webhooks and screening. Each has a queue and, on every node, a worker that slows itself when its
//! dependency fails.

mod endpoint;
mod handler;
mod kinds;
mod metrics;
mod planner;
mod queue;
mod screening;
mod webhooks;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use backpressure::{RetryPolicy, Worker};
use plenum_ops::{Admin, Occasionally, secrets};
use reqwest::Url;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::endpoint::Endpoint;
use self::handler::JobHandler;
pub(crate) use self::kinds::JobKind;
use self::metrics::{Observed, Watched};
pub(crate) use self::planner::Planner;
use self::queue::StoreQueue;
use crate::room::Rooms;

/// A receiver that breaks on Friday evening is often not mended before the next day.
const SHORTEST_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Background work")]
pub(crate) struct JobOptions {
    /// Post signed events to this URL; needs PLENUM_WEBHOOK_SECRET
    #[arg(long, env = "PLENUM_WEBHOOK_URL", value_name = "URL", value_parser = http_url, hide_env_values = true)]
    webhook_url: Option<Url>,
    /// The most webhooks in flight from this node
    #[arg(long, env = "PLENUM_WEBHOOK_CONCURRENCY", value_name = "N", default_value = "16")]
    webhook_concurrency: NonZeroUsize,
    /// Hold each new question until the classifier at this URL has judged it
    #[arg(long, env = "PLENUM_SCREENING_URL", value_name = "URL", value_parser = http_url, hide_env_values = true)]
    screening_url: Option<Url>,
    /// The most questions with the classifier from this node
    #[arg(long, env = "PLENUM_SCREENING_CONCURRENCY", value_name = "N", default_value = "16")]
    screening_concurrency: NonZeroUsize,
    /// Jobs that may wait in a queue (on Redis, in each of its 256 partitions); more are dropped and counted
    #[arg(long, env = "PLENUM_MAX_BACKLOG", value_name = "N", default_value_t = 100_000)]
    max_backlog: u64,
}

impl JobOptions {
    /// Webhooks need a secret. Screening uses one if it is set.
    pub(crate) fn read_secret(&self) -> anyhow::Result<Option<String>> {
        match (&self.webhook_url, &self.screening_url) {
            (Some(_), _) => secrets::required(secrets::WEBHOOK).map(Some),
            (None, Some(_)) => secrets::optional(secrets::WEBHOOK),
            (None, None) => Ok(None),
        }
    }
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("give a whole URL, starting with http:// or https://")
}

/// Starts the workers. They finish the jobs that they hold once `stop` is cancelled.
pub(crate) fn start(
    options: &JobOptions,
    secret: Option<&str>,
    planner: &Planner,
    rooms: &Arc<Rooms>,
    admin: &Admin,
    stop: &CancellationToken,
) -> anyhow::Result<JoinSet<()>> {
    let mut tasks = JoinSet::new();
    let mut watched = Vec::new();
    for kind in JobKind::ALL {
        let (Some(url), concurrency) = kind.destination(options) else {
            continue;
        };
        let observed = Arc::<Observed>::default();
        let queue = StoreQueue {
            queue: kind.queue(),
            store: rooms.store.clone(),
            doorbell: planner.doorbell(kind),
        };
        let handler = JobHandler {
            kind,
            endpoint: Endpoint::new(url, secret)?,
            rooms: rooms.clone(),
            observed: observed.clone(),
            warnings: Occasionally::default(),
        };
        let policy = RetryPolicy {
            min_age: SHORTEST_LIFE,
            ..RetryPolicy::default()
        };
        let worker = Worker::new(queue.clone(), handler, concurrency.get()).with_retry_policy(policy);
        watched.push(Watched {
            kind,
            stats: worker.stats(),
            observed: observed.clone(),
        });
        tasks.spawn(worker.run(stop.clone().cancelled_owned()));
        let surveying = stop.clone().run_until_cancelled_owned(queue.survey_for_ever(observed));
        tasks.spawn(async { _ = surveying.await });
    }
    metrics::report(admin, watched);
    Ok(tasks)
}
