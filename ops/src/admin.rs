//! The admin listener: health, readiness, status and metrics. Each part of a process reports its own.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use serde_json::{Value, json};

/// How well one part of a process can serve.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(tag = "status", content = "reason", rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// It serves, with a weaker promise.
    Degraded(String),
    Unready(String),
}

/// Gives a part's health and the details for `/status`. It also refreshes gauges, since it runs before each scrape.
type Report = Box<dyn Fn() -> (Health, Value) + Send>;

#[derive(Clone)]
pub struct Admin {
    registry: Arc<Mutex<Registry>>,
    parts: Arc<Mutex<Vec<(&'static str, Report)>>>,
    tasks: Gauge,
}

impl Default for Admin {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("plenum");
        let tasks = Gauge::default();
        registry.register("tasks", "Asynchronous tasks alive in this process", tasks.clone());
        Self {
            registry: Arc::new(Mutex::new(registry)),
            parts: Arc::default(),
            tasks,
        }
    }
}

impl Admin {
    /// Registers a metric as `plenum_<name>`, and hands it back.
    pub fn metric<M: prometheus_client::registry::Metric + Clone>(&self, name: &str, help: &str, metric: M) -> M {
        lock(&self.registry).register(name, help, metric.clone());
        metric
    }

    pub fn report(&self, part: &'static str, report: impl Fn() -> (Health, Value) + Send + 'static) {
        lock(&self.parts).push((part, Box::new(report)));
    }

    /// `/healthz` and `/readyz` for a public listener. They give no reason, which may hold addresses and a store's errors.
    pub fn public_probes<S>(&self) -> Router<S> {
        Router::new()
            .route("/healthz", get(healthz))
            .route("/readyz", get(public_readyz))
            .with_state(self.clone())
    }

    pub(crate) fn router(&self) -> Router {
        Router::new()
            .route("/healthz", get(healthz))
            .route("/readyz", get(readyz))
            .route("/metrics", get(metrics))
            .route("/status", get(status))
            .with_state(self.clone())
    }

    /// The worst health among the parts, and each part's details.
    pub fn survey(&self) -> (Health, Value) {
        let parts = lock(&self.parts);
        let mut worst = if parts.is_empty() {
            Health::Unready("starting".into())
        } else {
            Health::Ok
        };
        let mut details = json!({"version": env!("CARGO_PKG_VERSION")});
        for (part, report) in parts.iter() {
            let (health, detail) = report();
            details[part] = detail;
            if matches!(
                (&worst, &health),
                (Health::Ok, _) | (Health::Degraded(_), Health::Unready(_))
            ) {
                worst = health;
            }
        }
        (worst, details)
    }
}

/// Buckets from half a millisecond to ten seconds.
pub fn latency_histogram() -> Histogram {
    Histogram::new([
        0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0,
    ])
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    // A report that panicked has changed nothing, and must not end all later ones.
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn healthz() -> impl IntoResponse {
    Json(json!({"status": "alive"}))
}

async fn readyz(State(admin): State<Admin>) -> Response {
    let (health, _) = admin.survey();
    readiness(&health, json!(health))
}

async fn public_readyz(State(admin): State<Admin>) -> Response {
    let (health, _) = admin.survey();
    readiness(&health, json!({"status": json!(health)["status"]}))
}

fn readiness(health: &Health, body: Value) -> Response {
    if matches!(health, Health::Unready(_)) {
        return (
            StatusCode::SERVICE_UNAVAILABLE,
            [(header::RETRY_AFTER, "1")],
            Json(body),
        )
            .into_response();
    }
    Json(body).into_response()
}

async fn status(State(admin): State<Admin>) -> impl IntoResponse {
    let (health, mut details) = admin.survey();
    details["health"] = json!(health);
    ([(header::CONTENT_TYPE, "application/json")], format!("{details:#}\n"))
}

async fn metrics(State(admin): State<Admin>) -> impl IntoResponse {
    admin.survey();
    admin
        .tasks
        .set(tokio::runtime::Handle::current().metrics().num_alive_tasks() as i64);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &lock(&admin.registry)).expect("a String takes every write");
    (
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    )
}
