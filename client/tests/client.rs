//! The client against small stand-ins for a gateway, on loopback.

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::{SinkExt, StreamExt};
use plenum_api::views::{Question, State};
use plenum_api::{Challenge, Cursor, ErrorCode, PROOF_HEADER, QuestionId, Screen};
use plenum_client::{Client, Method, SocketError};
use serde_json::{Value, json};
use tokio::net::TcpListener;

async fn listen() -> (TcpListener, Client) {
    let listener = TcpListener::bind("127.0.0.1:0")
        .await
        .expect("loopback has a free port");
    let address = listener.local_addr().expect("it is bound");
    let client = Client::new(&format!("http://{address}")).expect("the system has TLS");
    (listener, client)
}

/// A client of a server that wants a proof of this many bits.
async fn challenged(bits: u32) -> Client {
    let answer = async move |headers: HeaderMap| {
        let challenge = Challenge {
            token: "t".into(),
            bits,
            count: 2,
        };
        let proof = headers.get(PROOF_HEADER).and_then(|proof| proof.to_str().ok());
        let numbers = proof.and_then(|proof| proof.strip_prefix("t:"));
        if numbers.is_some_and(|numbers| challenge.is_solved_by(numbers)) {
            return (StatusCode::OK, Json(json!("let in")));
        }
        let problem = json!({"code": "rate_limited", "challenge": challenge});
        (StatusCode::TOO_MANY_REQUESTS, Json(problem))
    };
    let (listener, client) = listen().await;
    tokio::spawn(axum::serve(listener, Router::new().route("/", post(answer))).into_future());
    client
}

#[tokio::test]
async fn a_challenge_is_solved_only_when_that_is_asked_for() {
    let client = challenged(6).await;
    let request = || client.request(Method::POST, "/").json(&json!({}));
    assert_eq!(request().send().await.unwrap_err().code(), Some(ErrorCode::RateLimited));
    assert_eq!(request().solving_challenges().send().await.unwrap(), "let in");
}

#[tokio::test]
async fn an_endless_challenge_is_a_refusal() {
    let request = challenged(64).await.request(Method::POST, "/").solving_challenges();
    assert_eq!(request.send().await.unwrap_err().code(), Some(ErrorCode::RateLimited));
}

#[tokio::test]
async fn a_watcher_resumes_and_keeps_a_screen_until_its_stream_ends() {
    let (listener, client) = listen().await;
    let id = QuestionId(1);
    let state = State {
        questions: vec![Question {
            id,
            ..Question::default()
        }],
        ..State::default()
    };
    let frames = [
        json!({"type": "snapshot", "stream": "s", "cursor": "2-0", "state": state}),
        json!({"type": "events", "stream": "s", "cursor": "3-0", "events": [{"type": "votes", "votes": {"1": 4}}]}),
        json!({"type": "error", "code": "link_revoked", "detail": "Revoked.", "retry": false}),
    ];
    let server = tokio::spawn(async move {
        let (connection, _) = listener.accept().await.unwrap();
        let mut socket = tokio_tungstenite::accept_async(connection).await.unwrap();
        let subscription = socket.next().await.unwrap().unwrap().into_data();
        for frame in frames {
            socket.send(frame.to_string().into()).await.unwrap();
        }
        serde_json::from_slice::<Value>(&subscription).unwrap()
    });
    let earlier = Screen {
        cursor: Cursor::parse("1-0"),
        ..Screen::default()
    };
    let mut watcher = client.as_bearer("token").watch(earlier).await.unwrap();
    assert_eq!(watcher.next().await.unwrap().questions[&id].votes, 0);
    assert_eq!(watcher.next().await.unwrap().questions[&id].votes, 4);
    assert!(matches!(
        watcher.next().await,
        Err(SocketError::Ended { retry: false, .. })
    ));
    assert_eq!(watcher.screen().cursor, Cursor::parse("3-0"));
    assert_eq!(
        server.await.unwrap(),
        json!({"type": "subscribe", "token": "token", "after": "1-0"})
    );
}
