//! The rows of the comparison.

mod features;
mod rates;

use clap::ValueEnum;
use serde::Serialize;

use crate::{
    Settings,
    results::Results,
    rig::Shape,
    system::{Peer, System},
};

const CLASS_SIZE: usize = 20;

#[derive(ValueEnum, Serialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Row {
    /// One large session: questions a second held
    Fanout,
    /// The same, with the peers' events as large as Plenum's
    EqualBytes,
    /// One large session: p99 at 200 questions a second
    P99,
    /// Sessions of 20: questions a second held
    Rooms,
    /// Memory for each idle subscriber
    Memory,
    /// 100 sockets: p99 at one question a second
    Latency,
    /// Plenum only: votes a second held
    Votes,
    /// Plenum only: everyone joins at once
    Join,
    /// Plenum only: every socket is cut at once
    Reconnect,
    /// Plenum only: everyone answers a poll at once
    Poll,
    /// Plenum only: an export of 100,000 questions beside a live session
    Export,
}

impl Row {
    pub(crate) fn name(self) -> String {
        self.to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }

    /// Where a search starts. A poor guess only costs trials.
    fn first_guess(self, system: &System, audience: usize) -> f64 {
        let (fanout, rooms) = match system.peer {
            None => (1_600.0, 9_000.0),
            Some(Peer::Bun) => (330.0, 7_500.0),
            Some(Peer::BatchingBun) => (2_800.0, 7_500.0),
            Some(Peer::Nchan) => (13.0, 4_400.0),
            Some(Peer::SocketIo) => (6.0, 2_600.0),
            Some(Peer::Nats) => (10.0, 3_800.0),
        };
        let fanout = f64::min(fanout * 10_000.0 / audience as f64, rooms);
        match self {
            Self::Rooms => rooms,
            Self::Votes => audience as f64 * 2.0,
            Self::EqualBytes if fanout > 100.0 => fanout * 0.8,
            _ => fanout,
        }
    }
}

/// Measures the chosen rows on one system. Rows of one shape share its processes and sockets.
pub(crate) async fn measure(settings: &Settings, system: &System, results: &mut Results) {
    let audience = settings.audience as usize;
    let one = Shape {
        sessions: 1,
        audience,
        votes: false,
    };
    let classes = audience / CLASS_SIZE;
    let groups: [(Shape, &[Row]); 4] = [
        (one, &[Row::Memory, Row::Fanout, Row::P99, Row::EqualBytes]),
        (
            Shape {
                sessions: classes,
                audience: classes * CLASS_SIZE,
                ..one
            },
            &[Row::Rooms],
        ),
        (Shape { audience: 100, ..one }, &[Row::Latency]),
        (Shape { votes: true, ..one }, &[Row::Votes]),
    ];
    let wanted = |row: &&Row| settings.rows.contains(row) && (system.peer.is_none() || **row < Row::Votes);
    for (shape, rows) in groups {
        let mut series = rates::Series::new(settings, system, shape);
        for &row in rows.iter().filter(wanted) {
            let measured = series.measure(row, results).await;
            results.note_error(&system.name, &row.name(), measured);
        }
    }
    for &row in [Row::Join, Row::Reconnect, Row::Poll, Row::Export]
        .iter()
        .filter(wanted)
    {
        let measured = features::measure(settings, system, row, results).await;
        results.note_error(&system.name, &row.name(), measured);
    }
}
