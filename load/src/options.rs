//! The command line of `plenum load`.

use std::{fmt, path::PathBuf};

use clap::{ValueEnum, builder::BoolishValueParser, value_parser};
use serde::Serialize;

/// What to rehearse, and where.
#[derive(clap::Args, Clone, Debug)]
pub struct Options {
    /// The gateway's address; several, separated by commas, share the audience
    #[arg(
        long,
        env = "PLENUM_URL",
        value_delimiter = ',',
        default_value = "http://127.0.0.1:8080"
    )]
    pub url: Vec<String>,
    /// What the audience does
    #[arg(long, env = "PLENUM_SCENARIO", value_enum, default_value_t = Scenario::Keynote)]
    pub scenario: Scenario,
    /// Participants, over all sessions
    #[arg(long, env = "PLENUM_AUDIENCE", default_value_t = 500, value_parser = value_parser!(u32).range(1..=200_000))]
    pub audience: u32,
    /// How long the audience acts, after it has joined
    #[arg(long, env = "PLENUM_SECONDS", default_value_t = 30, value_parser = value_parser!(u32).range(1..=3600))]
    pub seconds: u32,
    /// Questions a second; votes in vote-storm, answers in poll [default: within a server's default limits]
    #[arg(long, env = "PLENUM_RATE", value_parser = parse_rate)]
    pub rate: Option<f64>,
    /// Sessions that share the audience [default: 1, or one for every 20 people in classrooms]
    #[arg(long, env = "PLENUM_SESSIONS", value_parser = value_parser!(u32).range(1..))]
    pub sessions: Option<u32>,
    /// How the audience receives live updates
    #[arg(long, env = "PLENUM_TRANSPORT", value_enum, default_value_t = Transport::Ws)]
    pub transport: Transport,
    /// The most HTTP requests in flight, each on a keep-alive connection
    #[arg(long, env = "PLENUM_CONNECTIONS", default_value_t = 512, value_parser = value_parser!(u16).range(1..))]
    pub connections: u16,
    /// Trust the certificates in this PEM file in place of the system's
    #[arg(long, env = "PLENUM_CA_CERT", value_name = "FILE")]
    pub ca_cert: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, env = "PLENUM_JSON", value_parser = BoolishValueParser::new())]
    pub json: bool,
    /// Also write a self-contained HTML report, with plots
    #[arg(long, env = "PLENUM_REPORT", value_name = "FILE.html")]
    pub report: Option<PathBuf>,
}

/// What the audience does.
#[derive(ValueEnum, Serialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Scenario {
    /// One large session asks questions
    Keynote,
    /// Many small sessions ask questions
    Classrooms,
    /// Everyone votes while everyone watches
    VoteStorm,
    /// Everyone joins a busy session in the same instant
    JoinStorm,
    /// Every socket is cut every 15 seconds
    ReconnectStorm,
    /// The audience has plain HTTP only, and refreshes every 3 seconds
    Polling,
    /// A talk: people come, ask, vote, react and leave while a presenter moderates
    Event,
    /// Everyone answers a poll that a projector shows
    Poll,
}

/// How live updates travel.
#[derive(ValueEnum, Serialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    /// WebSocket
    Ws,
    /// Server-sent events
    Sse,
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// Reads a number of actions a second from a command line.
pub fn parse_rate(text: &str) -> Result<f64, String> {
    let rate = text.parse().ok().filter(|rate| (0.01..=1e6).contains(rate));
    rate.ok_or_else(|| "give a number from 0.01 to 1000000".to_owned())
}
