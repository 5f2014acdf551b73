//! A TCP relay that can be cut, so that bytes vanish and neither end is told.

use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

pub struct Relay {
    pub address: SocketAddr,
    cut: watch::Sender<bool>,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    pub async fn to(target: SocketAddr) -> Self {
        let (listener, (cut, is_cut)) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::channel(false));
        let address = listener.local_addr().unwrap();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut near, _)) = listener.accept().await {
                let mut is_cut = is_cut.clone();
                connections.spawn(async move {
                    let Ok(mut far) = TcpStream::connect(target).await else {
                        return;
                    };
                    let _ = (near.set_nodelay(true), far.set_nodelay(true));
                    tokio::select! {
                        biased;
                        _ = is_cut.wait_for(|cut| *cut) => {}
                        _ = tokio::io::copy_bidirectional(&mut near, &mut far) => return,
                    }
                    std::future::pending().await
                });
            }
        });
        Self {
            address,
            cut,
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// Connections that meet a cut stay dead, even after it is mended.
    pub fn set_cut(&self, cut: bool) {
        self.cut.send_replace(cut);
    }
}
