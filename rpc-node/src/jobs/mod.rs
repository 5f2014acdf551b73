//! Background work: webhooks and screening. Each has a queue and, on every node, a worker that slows itself when its
//! dependency fails.

mod metrics;
mod planner;
mod queue;
mod screening;
mod webhooks;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use backpressure::{Handler, Outcome, Worker};
use plenum_ops::{Admin, trace};
use plenum_proto::log::Job;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{RequestBuilder, Response, Url};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub(crate) use planner::Planner;

use crate::room::Rooms;
use crate::store::Queue;
use metrics::QueueMetrics;
use queue::{Claimed, StoreQueue};

/// Well inside a job's lease, with time left for a verdict to be stored.
const TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The most of an answer that is read.
const ANSWER_BYTES: usize = 64 << 10;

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
    pub(crate) fn needs_webhook_secret(&self) -> bool {
        self.webhook_url.is_some()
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
    webhook_secret: Option<&str>,
    rooms: &Arc<Rooms>,
    admin: &Admin,
    stop: &CancellationToken,
) -> anyhow::Result<JoinSet<()>> {
    let mut workers = Workers {
        tasks: JoinSet::new(),
        metrics: QueueMetrics::default(),
        rooms,
        stop,
    };
    if let Some(url) = &options.webhook_url {
        let handler = webhooks::Webhooks::new(Endpoint::new(url)?, webhook_secret.unwrap_or_default())?;
        workers.add(Queue::Webhooks, handler, options.webhook_concurrency);
    }
    if let Some(url) = &options.screening_url {
        let handler = screening::Screening {
            endpoint: Endpoint::new(url)?,
            rooms: rooms.clone(),
        };
        workers.add(Queue::Screening, handler, options.screening_concurrency);
    }
    workers.metrics.report(admin);
    Ok(workers.tasks)
}

struct Workers<'a> {
    tasks: JoinSet<()>,
    metrics: QueueMetrics,
    rooms: &'a Arc<Rooms>,
    stop: &'a CancellationToken,
}

impl Workers<'_> {
    fn add(&mut self, queue: Queue, handler: impl Handler<Claimed>, concurrency: NonZeroUsize) {
        let jobs = StoreQueue {
            queue,
            store: self.rooms.store.clone(),
            doorbell: self.rooms.planner.doorbell(queue),
        };
        let worker = Worker::new(jobs.clone(), handler, concurrency.get());
        let backlog = self.metrics.watch(queue, worker.stats());
        self.tasks.spawn(worker.run(self.stop.clone().cancelled_owned()));
        let stop = self.stop.clone();
        self.tasks
            .spawn(async move { _ = stop.run_until_cancelled(jobs.survey_for_ever(backlog)).await });
    }
}

/// A URL that the operator chose. It is called directly, and a redirect is a failure.
struct Endpoint {
    client: reqwest::Client,
    url: Url,
}

impl Endpoint {
    fn new(url: &Url) -> reqwest::Result<Self> {
        let client = reqwest::Client::builder()
            .user_agent(concat!("Plenum/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT);
        Ok(Self {
            client: client.build()?,
            url: url.clone(),
        })
    }

    /// The answer's body after a success, or else what the failure means.
    async fn post(
        &self,
        body: String,
        headers: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Vec<u8>, Outcome> {
        let mut request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .body(body);
        let traceparent = trace::traceparent(&tracing::Span::current());
        if !traceparent.is_empty() {
            request = request.header(trace::HEADER, traceparent);
        }
        let response = headers(request).send().await.map_err(|error| {
            tracing::debug!(error = %error.without_url(), "a job's request failed");
            Outcome::UNREACHABLE
        })?;
        let retry_after = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok());
        let outcome = Outcome::from_http(response.status().as_u16(), retry_after);
        // Read even after a failure, so that the connection can be used again.
        let answer = read_some(response).await;
        if outcome == Outcome::Success {
            Ok(answer)
        } else {
            Err(outcome)
        }
    }
}

async fn read_some(mut response: Response) -> Vec<u8> {
    let mut answer = Vec::new();
    while answer.len() < ANSWER_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        answer.extend(chunk);
    }
    answer
}

fn span(name: &'static str, job: &Job) -> tracing::Span {
    trace::follow(
        tracing::info_span!(target: trace::TARGET, "job", otel.name = name, job.id),
        &job.trace,
    )
}
