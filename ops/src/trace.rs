//! Carries a trace across the link and the queue, as a W3C `traceparent`. With no collector, spans cost nothing.

use std::collections::HashMap;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// The `tracing` target of spans that are meant for the collector.
pub const TARGET: &str = "otlp";
pub const HEADER: &str = "traceparent";

/// Makes `span` a child of the span that `traceparent` names.
pub fn follow(span: Span, traceparent: &str) -> Span {
    if !span.is_disabled() && !traceparent.is_empty() {
        let carrier = HashMap::from([(HEADER.to_owned(), traceparent.to_owned())]);
        // It fails only for a span that has begun, which then stays a root.
        let _ = span.set_parent(TraceContextPropagator::new().extract(&carrier));
    }
    span
}

/// The name of `span` for another process; empty when nothing is traced.
pub fn traceparent(span: &Span) -> String {
    if span.is_disabled() {
        return String::new();
    }
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(&span.context(), &mut carrier);
    carrier.remove(HEADER).unwrap_or_default()
}
