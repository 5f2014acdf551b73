//! Connections whose client does not read.

use std::net::SocketAddr;
use std::time::Duration;

use plenum_tests::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::{Instant, timeout_at};

pub const UPGRADE: &str = "GET /v1/ws HTTP/1.1\r\nhost: x\r\nconnection: upgrade\r\nupgrade: websocket\r\n\
    sec-websocket-version: 13\r\nsec-websocket-key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";

/// How long a test gives the server to start on a batch of large answers. One that paces them may use it all.
const TIME_TO_ANSWER: Duration = Duration::from_secs(4);

/// Holds its connections open until it is dropped.
pub struct Stalled {
    server: SocketAddr,
    connections: Vec<TcpStream>,
    deadline: Instant,
}

impl Stalled {
    pub fn at(server: SocketAddr) -> Self {
        Self {
            server,
            connections: Vec::new(),
            deadline: Instant::now() + TIME_TO_ANSWER,
        }
    }

    pub async fn read_state(&mut self, member: &Member) {
        let connection = connect(self.server, &state_request(member)).await;
        self.hold(connection).await;
    }

    pub async fn export(&mut self, member: &Member) {
        let request = state_request(member).replace(" HTTP/1.1", "/export HTTP/1.1");
        let connection = connect(self.server, &request).await;
        self.hold(connection).await;
    }

    pub async fn subscribe(&mut self, member: &Member) {
        let mut connection = connect(self.server, UPGRADE).await;
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(connection.read_u8().await.unwrap());
        }
        // A busy gateway may refuse a new socket.
        if head.starts_with(b"HTTP/1.1 101") {
            let subscribe = json!({"type": "subscribe", "token": member.token});
            connection.write_all(&text_frame(&subscribe)).await.unwrap();
            self.hold(connection).await;
        }
    }

    async fn hold(&mut self, connection: TcpStream) {
        let _ = timeout_at(self.deadline, connection.peek(&mut [0])).await;
        self.connections.push(connection);
    }
}

pub fn state_request(member: &Member) -> String {
    let Member { session, token, .. } = member;
    format!("GET /v1/sessions/{session} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\n\r\n")
}

/// Its window is small, so that what it does not read stays with the server, and not in the kernel.
pub async fn connect(server: SocketAddr, sent: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(2048).unwrap();
    let mut connection = socket.connect(server).await.unwrap();
    // The server may have closed it already.
    let _ = connection.write_all(sent.as_bytes()).await;
    connection
}

/// A client's frame, under a mask of zeros.
fn text_frame(frame: &Value) -> Vec<u8> {
    const FINAL_TEXT: u8 = 0x81;
    const MASKED: u8 = 0x80;
    let payload = frame.to_string();
    let mut bytes = vec![FINAL_TEXT];
    match u16::try_from(payload.len()).unwrap() {
        short @ ..126 => bytes.push(MASKED | short as u8),
        long => {
            bytes.push(MASKED | 126);
            bytes.extend(long.to_be_bytes());
        }
    }
    bytes.extend([0; 4]);
    bytes.extend(payload.as_bytes());
    bytes
}
