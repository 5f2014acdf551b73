//! HTTP requests over keep-alive connections, spread across gateways and retried as a careful client would.

use std::{
    cell::{Cell, RefCell},
    io::{self, Write},
    rc::Rc,
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use plenum_api::text::printable;
use serde::de::DeserializeOwned;
use tokio::{
    sync::Semaphore,
    time::{sleep, timeout},
};

use super::{Endpoint, Stream, response::Head};
use crate::clock::{self, Micros};

/// How long a gateway that failed is passed over, so that a dead one doesn't delay its share of every request.
const SHUN: Micros = 1_000_000;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);

/// One request. An empty `token` or `body` is left out.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub token: &'a str,
    pub body: &'a str,
    /// Whether all attempts carry one `Idempotency-Key`.
    pub keyed: bool,
}

/// A final answer, of any status.
pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    /// When its head arrived.
    pub began: Micros,
    retry_after: Option<Duration>,
}

/// At most a fixed number of requests in flight; the rest wait their turn.
pub struct Pool {
    endpoints: Rc<[Endpoint]>,
    lanes: Vec<Lane>,
    turn: Cell<usize>,
    permits: Semaphore,
    idle_per_lane: usize,
    patience: Duration,
    answers: Cell<u64>,
    retries: Cell<u64>,
    queued: Cell<u64>,
}

#[derive(Default)]
struct Lane {
    idle: RefCell<Vec<Stream>>,
    shunned_until: Cell<Micros>,
}

impl<'a> Request<'a> {
    /// A request with no body and no key.
    pub fn new(method: &'a str, path: &'a str, token: &'a str) -> Self {
        Self {
            method,
            path,
            token,
            body: "",
            keyed: false,
        }
    }

    /// Adds a JSON body, and a key that makes retries safe.
    pub fn json(self, body: &'a str) -> Self {
        Self {
            body,
            keyed: true,
            ..self
        }
    }

    fn encode(&self, endpoint: &Endpoint, key: Option<u64>) -> io::Result<Vec<u8>> {
        let Self {
            method,
            path,
            token,
            body,
            ..
        } = self;
        let mut wire = Vec::with_capacity(256 + token.len() + body.len());
        write!(
            wire,
            "{method} {}{path} HTTP/1.1\r\nHost: {}\r\n",
            endpoint.prefix, endpoint.authority
        )?;
        if !token.is_empty() {
            write!(wire, "Authorization: Bearer {token}\r\n")?;
        }
        if let Some(key) = key {
            write!(wire, "Idempotency-Key: {key:016x}\r\n")?;
        }
        if !body.is_empty() {
            write!(wire, "Content-Type: application/json\r\n")?;
        }
        write!(wire, "Content-Length: {}\r\n\r\n{body}", body.len())?;
        Ok(wire)
    }
}

impl Response {
    /// Makes any status but 2xx an error that quotes the server's reason.
    pub fn success(self) -> anyhow::Result<Self> {
        if (200..300).contains(&self.status) {
            Ok(self)
        } else {
            Err(self.refusal())
        }
    }

    /// The body of a success.
    pub fn json<T: DeserializeOwned>(self) -> anyhow::Result<T> {
        serde_json::from_slice(&self.success()?.body).context("the answer is not the JSON that Plenum sends")
    }

    fn refusal(&self) -> anyhow::Error {
        let problem: serde_json::Value = serde_json::from_slice(&self.body).unwrap_or_default();
        anyhow!(
            "status {}: {}",
            self.status,
            printable(problem["detail"].as_str().unwrap_or("no reason given"))
        )
    }
}

impl Pool {
    /// A request is given up `patience` after it was made.
    pub fn new(endpoints: Rc<[Endpoint]>, connections: usize, patience: Duration) -> Self {
        Self {
            lanes: endpoints.iter().map(|_| Lane::default()).collect(),
            idle_per_lane: connections.div_ceil(endpoints.len()),
            endpoints,
            turn: Cell::new(0),
            permits: Semaphore::new(connections),
            patience,
            answers: Cell::new(0),
            retries: Cell::new(0),
            queued: Cell::new(0),
        }
    }

    /// Sends a request, and again after a lost connection, a 429 or a 502 to 504.
    pub async fn send(&self, request: Request<'_>) -> anyhow::Result<Response> {
        let deadline = clock::now() + clock::micros(self.patience);
        let key = request.keyed.then(rand::random);
        let mut failures = 0;
        loop {
            let attempt = self.attempt(&request, key, deadline).await;
            if attempt.as_ref().is_ok_and(|answer| !matches!(answer.status, 502..=504)) {
                self.answers.update(|answers| answers + 1);
            }
            let (failure, asked_pause) = match attempt {
                Ok(answer) if matches!(answer.status, 429 | 502..=504) => (answer.refusal(), answer.retry_after),
                Ok(answer) => return Ok(answer),
                Err(error) => (error.into(), None),
            };
            let pause = asked_pause.unwrap_or_default() + Duration::from_millis(50 * failures.min(10));
            if clock::now().saturating_add(clock::micros(pause)) >= deadline {
                bail!("gave up after {} attempts: {failure}", failures + 1);
            }
            failures += 1;
            self.retries.update(|retries| retries + 1);
            sleep(pause.mul_f64(rand::random_range(1.0..1.2))).await;
        }
    }

    /// Closes the connections that are not in use.
    pub fn close_idle(&self) {
        self.lanes.iter().for_each(|lane| lane.idle.borrow_mut().clear());
    }

    /// How many answers have come, other than those that say that the server is down.
    pub(crate) fn answers(&self) -> u64 {
        self.answers.get()
    }

    /// The retries, and the attempts that had to wait for a connection, since the last call.
    pub(crate) fn take_counts(&self) -> (u64, u64) {
        (self.retries.take(), self.queued.take())
    }

    async fn attempt(&self, request: &Request<'_>, key: Option<u64>, deadline: Micros) -> io::Result<Response> {
        self.queued
            .update(|queued| queued + u64::from(self.permits.available_permits() == 0));
        let _permit = self.permits.acquire().await.map_err(io::Error::other)?;
        let Some(left) = deadline.checked_sub(clock::now()) else {
            return Err(io::Error::other("no connection came free in time"));
        };
        let (lane, endpoint) = self.next_lane();
        let exchange = async {
            let idle = lane.idle.borrow_mut().pop();
            let mut stream = match idle {
                Some(stream) => stream,
                None => Box::pin(endpoint.dial()).await?,
            };
            stream.write(&request.encode(endpoint, key)?).await?;
            let mut head = Head::read(&mut stream).await?;
            let began = clock::now();
            let body = head.read_body(&mut stream).await?;
            if head.keep_alive && lane.idle.borrow().len() < self.idle_per_lane {
                lane.idle.borrow_mut().push(stream);
            }
            Ok(Response {
                status: head.status,
                body,
                began,
                retry_after: head.retry_after,
            })
        };
        let outcome = timeout(ATTEMPT_TIMEOUT.min(Duration::from_micros(left)), exchange).await;
        outcome
            .unwrap_or_else(|_| Err(io::Error::other("no answer in time")))
            .inspect_err(|_| {
                // Whatever ended this connection has most likely ended its neighbours.
                lane.idle.borrow_mut().clear();
                lane.shunned_until.set(clock::now() + SHUN);
            })
    }

    fn next_lane(&self) -> (&Lane, &Endpoint) {
        let (count, now) = (self.lanes.len(), clock::now());
        let next = (self.turn.get() + 1) % count;
        let mut in_turn = (next..next + count).map(|index| index % count);
        let index = in_turn
            .find(|&index| self.lanes[index].shunned_until.get() <= now)
            .unwrap_or(next);
        self.turn.set(index);
        (&self.lanes[index], &self.endpoints[index])
    }
}
