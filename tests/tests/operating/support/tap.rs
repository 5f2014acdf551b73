//! A TCP relay that records what crosses it, and whose target can be changed as a name's can.

use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

pub struct Tap {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
    _task: AbortOnDropHandle<()>,
}

/// One connection's bytes.
#[derive(Clone, Default)]
pub struct Recording {
    pub sent: Vec<u8>,
    pub answered: Vec<u8>,
}

struct State {
    target: SocketAddr,
    recordings: Vec<Recording>,
    bytes_left: usize,
}

impl Tap {
    pub async fn to(target: SocketAddr) -> Self {
        Self::failing_after(usize::MAX, target).await
    }

    /// Hangs up on everyone once it has carried this many bytes in all.
    pub async fn failing_after(bytes: usize, target: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let state = Arc::new(Mutex::new(State {
            target,
            recordings: Vec::new(),
            bytes_left: bytes,
        }));
        let shared = state.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((near, _)) = listener.accept().await {
                connections.spawn(carry(near, shared.clone()));
            }
        });
        Self {
            address,
            state,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Open connections stay where they are.
    pub fn point_at(&self, target: SocketAddr) {
        self.state.lock().target = target;
    }

    pub fn recordings(&self) -> Vec<Recording> {
        self.state.lock().recordings.clone()
    }
}

async fn carry(mut near: TcpStream, state: Arc<Mutex<State>>) -> std::io::Result<()> {
    let target = state.lock().target;
    let mut far = TcpStream::connect(target).await?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    let index = {
        let recordings = &mut state.lock().recordings;
        recordings.push(Recording::default());
        recordings.len() - 1
    };
    let (from_near, to_near) = near.split();
    let (from_far, to_far) = far.split();
    tokio::select! {
        ended = copy(from_near, to_far, &state, |all| &mut all[index].sent) => ended,
        ended = copy(from_far, to_near, &state, |all| &mut all[index].answered) => ended,
    }
}

async fn copy(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    state: &Mutex<State>,
    tape: impl Fn(&mut [Recording]) -> &mut Vec<u8>,
) -> std::io::Result<()> {
    let mut buffer = vec![0; 16 << 10];
    loop {
        let read = from.read(&mut buffer).await?;
        let bytes = {
            let mut state = state.lock();
            let bytes = &buffer[..read.min(state.bytes_left)];
            state.bytes_left -= bytes.len();
            tape(&mut state.recordings).extend(bytes);
            bytes
        };
        to.write_all(bytes).await?;
        if read == 0 || bytes.len() < read {
            return Ok(());
        }
    }
}
