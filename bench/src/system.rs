//! The systems under test, as named on the command line.

use std::str::FromStr;

use anyhow::{bail, ensure};

pub(crate) const DEFAULTS: &str = "plenum bun bun-batch nchan socketio nats";

#[derive(Clone, Debug, Default)]
pub(crate) struct System {
    pub(crate) name: String,
    /// `None` is Plenum.
    pub(crate) peer: Option<Peer>,
    pub(crate) store: Store,
    pub(crate) tls: bool,
    pub(crate) sse: bool,
    pub(crate) unpinned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Peer {
    Bun,
    BatchingBun,
    Nchan,
    SocketIo,
    Nats,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Store {
    #[default]
    Redis,
    Cluster,
    Embedded,
}

impl FromStr for System {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        let mut parts = name.split('+');
        let peer = match parts.next().unwrap_or_default() {
            "plenum" => None,
            "bun" => Some(Peer::Bun),
            "bun-batch" => Some(Peer::BatchingBun),
            "nchan" => Some(Peer::Nchan),
            "socketio" => Some(Peer::SocketIo),
            "nats" => Some(Peer::Nats),
            other => bail!("{other:?} is none of: {DEFAULTS}"),
        };
        let mut system = Self {
            name: name.to_owned(),
            peer,
            ..Self::default()
        };
        for variant in parts {
            ensure!(
                peer.is_none() || variant == "unpinned",
                "a peer's only variant is +unpinned"
            );
            match variant {
                "embedded" | "cluster" if system.store != Store::Redis => bail!("choose one store"),
                "embedded" => system.store = Store::Embedded,
                "cluster" => system.store = Store::Cluster,
                "tls" => system.tls = true,
                "sse" => system.sse = true,
                "unpinned" => system.unpinned = true,
                other => bail!("+{other} is none of +embedded, +cluster, +tls, +sse and +unpinned"),
            }
        }
        Ok(system)
    }
}
