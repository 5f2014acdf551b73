//! Where logs and traces go.

use std::io::IsTerminal;

use anyhow::Context;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::WithExportConfig;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{Sampler, SdkTracerProvider, SpanData, SpanExporter};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use crate::Occasionally;

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Logs and traces")]
pub struct TelemetryOptions {
    /// How log lines are written to standard error
    #[arg(long, env = "PLENUM_LOG_FORMAT", value_enum, default_value = "text")]
    log_format: LogFormat,
    /// The least severe lines to log: error, warn, info, or debug for one a request
    #[arg(long, env = "PLENUM_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
    /// Send traces to this OTLP/HTTP collector, such as http://localhost:4318
    #[arg(long, env = "PLENUM_OTLP_ENDPOINT", value_name = "URL")]
    otlp_endpoint: Option<String>,
    /// The share of requests to trace, from 0 to 1
    #[arg(long, env = "PLENUM_TRACE_RATIO", value_name = "RATIO", default_value_t = 1.0)]
    trace_ratio: f64,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// Sends the last spans when dropped.
pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl TelemetryOptions {
    pub(crate) fn install(&self, service: &'static str) -> anyhow::Result<Telemetry> {
        let lines = fmt::layer().with_writer(std::io::stderr).with_target(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        // Libraries log whole frames at their lower levels, and those hold tokens and questions.
        let ours = Targets::new()
            .with_default(self.log_level.min(LevelFilter::ERROR))
            .with_targets(["plenum", "discovery", "backpressure"].map(|target| (target, self.log_level)))
            .with_target(crate::trace::TARGET, LevelFilter::OFF);
        let provider = self
            .otlp_endpoint
            .as_deref()
            .map(|endpoint| self.provider(service, endpoint))
            .transpose()?;
        let spans = provider.as_ref().map(|provider| {
            tracing_opentelemetry::layer()
                .with_tracer(provider.tracer(service))
                .with_filter(Targets::new().with_target(crate::trace::TARGET, LevelFilter::INFO))
        });
        // A layer's own filter does not stop a span from being made, which this one does.
        let wanted = ours
            .clone()
            .with_target(crate::trace::TARGET, provider.as_ref().map(|_| tracing::Level::INFO));
        tracing_subscriber::registry()
            .with(lines.with_filter(ours))
            .with(spans)
            .with(wanted)
            .try_init()?;
        Ok(Telemetry(provider))
    }

    fn provider(&self, service: &'static str, endpoint: &str) -> anyhow::Result<SdkTracerProvider> {
        let exporter = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_endpoint(format!("{}/v1/traces", endpoint.trim_end_matches('/')))
            .build()
            .context("--otlp-endpoint must be a URL such as http://localhost:4318")?;
        Ok(SdkTracerProvider::builder()
            .with_batch_exporter(Watched {
                exporter,
                warnings: Occasionally::default(),
            })
            .with_sampler(Sampler::ParentBased(Box::new(Sampler::TraceIdRatioBased(
                self.trace_ratio,
            ))))
            .with_resource(Resource::builder().with_service_name(service).build())
            .build())
    }
}

/// Warns when the collector does not take what it is sent.
#[derive(Debug)]
struct Watched {
    exporter: opentelemetry_otlp::SpanExporter,
    warnings: Occasionally,
}

impl SpanExporter for Watched {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let outcome = self.exporter.export(batch).await;
        if let Err(error) = &outcome
            && self.warnings.is_due()
        {
            tracing::warn!(%error, "could not send traces to --otlp-endpoint");
        }
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.take().map(|provider| provider.shutdown()) {
            tracing::warn!(%error, "could not send the last traces");
        }
    }
}
