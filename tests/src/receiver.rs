//! An HTTP server that records what it is sent: a webhook receiver, a classifier or a trace collector.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::Value;

#[derive(Clone)]
pub struct Received {
    pub at: Instant,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// What it was answered.
    pub status: u16,
}

type Policy = Box<dyn FnMut(&Received) -> (u16, Duration) + Send>;

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<(Policy, Vec<Received>)>>,
    _task: AbortOnDropHandle<()>,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn id(&self) -> String {
        self.headers["webhook-id"].to_str().unwrap().to_owned()
    }
}

impl Receiver {
    pub async fn answering(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new((
            Box::new(move |_: &Received| (status, Duration::ZERO)) as Policy,
            Vec::new(),
        )));
        let served = state.clone();
        let app = axum::Router::new().fallback(async move |headers: HeaderMap, body: Bytes| {
            let received = Received {
                at: Instant::now(),
                headers,
                body,
                status: 0,
            };
            let (status, delay) = served.lock().0(&received);
            served.lock().1.push(Received { status, ..received });
            tokio::time::sleep(delay).await;
            (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")])
        });
        let task = tokio::spawn(async move { axum::serve(listener, app).await.unwrap() });
        Self {
            url,
            state,
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// `policy` gives each request's status, and how long to take over it.
    pub fn answer(&self, policy: impl FnMut(&Received) -> (u16, Duration) + Send + 'static) {
        self.state.lock().0 = Box::new(policy);
    }

    pub fn received(&self) -> Vec<Received> {
        self.state.lock().1.clone()
    }

    /// The ids of the webhooks that it has accepted.
    pub fn accepted(&self) -> std::collections::HashSet<String> {
        self.state
            .lock()
            .1
            .iter()
            .filter(|received| received.status < 300)
            .map(Received::id)
            .collect()
    }
}
