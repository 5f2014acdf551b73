//! Runs the Autobahn suite against the production socket code, with a conversation that echoes.

use std::sync::Arc;
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};

use super::handshake;
use super::websocket::{Closing, Conversation, WebSocket};
use crate::fanout::{Framing, Outlet};
use crate::limits::{Connections, Sockets};
use crate::transport::Transport;

/// The suite's largest message.
const MAX_FRAME: usize = 16 << 20;

struct Echo;

impl Conversation for Echo {
    fn hear(&mut self, message: Message, outlet: &Arc<Outlet>) -> Result<(), Closing> {
        let frame = if let Message::Text(text) = &message {
            Framing::WebSocket.wrap(None, text.len(), |out| out.extend_from_slice(text.as_bytes()))
        } else {
            let mut binary = Vec::new();
            Frame::message(message.into_data(), OpCode::Data(Data::Binary), true)
                .format(&mut binary)
                .unwrap();
            binary.into()
        };
        outlet.send_control(&frame);
        Ok(())
    }

    fn has_begun(&self) -> bool {
        true
    }

    fn catch_up(&mut self) {}

    fn end(&mut self) {}
}

async fn echo_for_ever(listener: TcpListener) {
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).unwrap();
        let transport = Transport::Plain(stream);
        let service = service_fn(async |request: hyper::Request<hyper::body::Incoming>| {
            let response = handshake::accept::<String>(request.headers()).map_err(|_| "no handshake")?;
            let upgrade = hyper::upgrade::on(request);
            tokio::spawn(async move {
                let connection = Connections::new(1).try_open().unwrap();
                let mut socket = WebSocket::take_over(upgrade, connection, MAX_FRAME).await.unwrap();
                socket
                    .serve(&mut Echo, &Sockets::new(1, 1), Duration::from_secs(60))
                    .await;
            });
            Ok::<_, &str>(response)
        });
        tokio::spawn(
            hyper::server::conn::http1::Builder::new()
                .serve_connection(TokioIo::new(transport), service)
                .with_upgrades(),
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_autobahn_suite_passes_but_for_compression() {
    let wstest = std::env::var("WSTEST").expect("WSTEST names the suite's program; `tests/run --long` installs it");
    let (listener, folder) = (
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let servers = [json!({"agent": "plenum", "url": format!("ws://{}", listener.local_addr().unwrap())})];
    let spec = json!({"outdir": ".", "servers": servers, "cases": ["*"], "exclude-cases": ["12.*", "13.*"]});
    std::fs::write(folder.path().join("spec.json"), spec.to_string()).unwrap();
    tokio::spawn(echo_for_ever(listener));

    let mut suite = tokio::process::Command::new(wstest);
    let output = suite
        .args(["-m", "fuzzingclient", "-s", "spec.json"])
        .current_dir(&folder)
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&std::fs::read(folder.path().join("index.json")).unwrap()).unwrap();
    let cases = report["plenum"].as_object().unwrap();
    let passed = |outcome: &Value| ["OK", "NON-STRICT", "INFORMATIONAL"].contains(&outcome.as_str().unwrap());
    let failed: Vec<_> = cases
        .iter()
        .filter(|(_, case)| !passed(&case["behavior"]) || !passed(&case["behaviorClose"]))
        .collect();
    println!("{} cases, {} failed", cases.len(), failed.len());
    assert!(cases.len() > 290 && failed.is_empty(), "{failed:?}");
}
