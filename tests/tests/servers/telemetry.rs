use std::collections::HashMap;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use plenum_tests::deployment::{Server, WEBHOOK_SECRET};
use plenum_tests::receiver::Receiver;
use plenum_tests::redis::Redis;
use plenum_tests::*;
use prost::Message;

fn spans(collector: &Receiver) -> Vec<Span> {
    let requests = collector
        .received()
        .into_iter()
        .map(|request| ExportTraceServiceRequest::decode(request.body).unwrap());
    requests
        .flat_map(|request| request.resource_spans)
        .flat_map(|it| it.scope_spans)
        .flat_map(|it| it.spans)
        .collect()
}

#[tokio::test]
async fn one_trace_follows_a_question_and_no_telemetry_holds_its_text_or_token() {
    let (redis, collector, webhooks) = (
        Redis::single().await,
        Receiver::answering(200).await,
        Receiver::answering(204).await,
    );
    let telemetry = [
        "--otlp-endpoint",
        &collector.url,
        "--log-level",
        "trace",
        "--log-format",
        "json",
    ];
    let node = Server::spawn("plenum-rpc-node", |command| {
        command
            .args(["--redis", &redis.urls(), "--webhook-url", &webhooks.url])
            .args(telemetry)
            .env("PLENUM_WEBHOOK_SECRET", WEBHOOK_SECRET)
    });
    let node = node.ready().await;
    let gateway = Server::gateway(&node.address.to_string(), &telemetry).await;
    let session = Session::create(&[gateway.client()], json!({"title": "marker-title"})).await;
    let member = session.join().await;
    let _streams = [member.watch().await, Viewer::open_sse(&member, None).await];
    let asked = member
        .request(
            "POST /questions",
            json!({"text": "marker-question", "name": "marker-name"}),
        )
        .response()
        .await
        .unwrap();
    let request_id = asked.headers()["x-request-id"].to_str().unwrap();
    member.get("/questions?search=marker-search").await;
    member
        .outcome("POST /questions", json!({"text": ["marker-refused"]}))
        .await;
    member
        .outcome(&format!("GET /marker-path/{}", member.token), Value::Null)
        .await;

    let ancestry = |name: &str| {
        let spans = spans(&collector);
        let by_id: HashMap<_, _> = spans.iter().map(|span| (&span.span_id, span)).collect();
        let webhook = spans.iter().find(|span| span.name == "webhook")?;
        let first = spans
            .iter()
            .find(|span| span.name == name && span.trace_id == webhook.trace_id);
        Some(
            std::iter::successors(first, |span| by_id.get(&span.parent_span_id).copied())
                .map(|span| &*span.name)
                .collect::<Vec<_>>()
                .join(" < "),
        )
    };
    for chain in ["webhook < command < request", "store < command < request"] {
        until(chain, async || {
            ancestry(chain.split(' ').next().unwrap()).as_deref() == Some(chain)
        })
        .await;
    }
    assert!(webhooks.received()[0].headers.contains_key("traceparent"));

    let mut everything = format!("{:?}", spans(&collector));
    for server in [&gateway, &node] {
        let log = server.process.log();
        assert!(log.contains(request_id) && log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
        everything += &[log, server.admin("/metrics").await.1, server.admin("/status").await.1].concat();
    }
    for secret in [
        "marker-",
        &member.token,
        &session.owner.token,
        &text(&session.made["invite"]),
        deployment::API_KEY,
    ] {
        assert!(!everything.contains(secret), "{secret}");
    }
}
