//! Everything measured in one run, written out as Markdown, JSON and SVG.

use std::{collections::BTreeMap, fs, path::Path};

use plenum_load::{
    clock,
    crowd::{Measure, Outcome},
    report::{
        number,
        plot::{self, Line, Lines},
    },
};
use serde::Serialize;

use crate::{Mode, Settings, rig::Finding, rows::Row, system::System};

#[derive(Serialize)]
pub(crate) struct Results {
    command: String,
    machine: String,
    trial_seconds: u64,
    figures: Vec<Figure>,
    trials: Vec<Trial>,
    pub(crate) errors: Vec<String>,
}

/// One line of the table.
#[derive(Serialize)]
struct Figure {
    row: Option<Row>,
    label: String,
    cells: Vec<(String, Cell)>,
}

#[derive(Serialize, Clone, Default)]
pub(crate) struct Cell {
    pub(crate) value: Option<f64>,
    /// Why there is no value.
    pub(crate) note: Option<&'static str>,
    /// No higher rate was tried.
    pub(crate) at_least: bool,
    /// The load may have been the limit.
    pub(crate) own_limit: bool,
}

#[derive(Serialize)]
struct Trial {
    row: Row,
    system: String,
    is_peer: bool,
    rate: f64,
    held: bool,
    abandoned: bool,
    p99_ms: f64,
    bytes_per_delivery: f64,
    server_cpu: BTreeMap<String, f64>,
    #[serde(flatten)]
    outcome: Outcome,
}

impl Cell {
    pub(crate) fn of(value: f64) -> Self {
        Self {
            value: Some(value),
            ..Self::default()
        }
    }

    pub(crate) fn none(note: &'static str) -> Self {
        Self {
            note: Some(note),
            ..Self::default()
        }
    }

    pub(crate) fn p99(finding: &Finding) -> Self {
        Self {
            own_limit: finding.outcome.own_limit.is_some(),
            ..Self::of(finding.outcome.of(finding.judged).p99_ms)
        }
    }

    fn text(&self) -> String {
        let (before, after) = (
            if self.at_least { "≥ " } else { "" },
            if self.own_limit { " †" } else { "" },
        );
        self.value.map_or(self.note.unwrap_or_default().to_owned(), |value| {
            format!("{before}{}{after}", number(value))
        })
    }
}

impl Results {
    pub(crate) fn new(settings: &Settings) -> Self {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let (cpus, kernel) = (read("/proc/cpuinfo"), read("/proc/sys/kernel/osrelease"));
        let model = cpus
            .lines()
            .find_map(|line| line.strip_prefix("model name")?.split(':').nth(1));
        let cores = cpus.lines().filter(|line| line.starts_with("processor")).count();
        Self {
            command: ["bench/run".to_owned()]
                .into_iter()
                .chain(std::env::args().skip(1))
                .collect::<Vec<_>>()
                .join(" "),
            machine: format!(
                "{}, {cores} cores, Linux {}",
                model.unwrap_or("unknown CPU").trim(),
                kernel.trim()
            ),
            trial_seconds: settings.trial_length().as_secs(),
            figures: Vec::new(),
            trials: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, row: Option<Row>, label: String, column: &str, cell: Cell) {
        if row.is_some() {
            eprintln!("{column}: {label}: {}", cell.text());
        }
        match self.figures.iter_mut().find(|figure| figure.label == label) {
            Some(figure) => figure.cells.push((column.to_owned(), cell)),
            None => self.figures.push(Figure {
                row,
                label,
                cells: vec![(column.to_owned(), cell)],
            }),
        }
        self.figures.sort_by_key(|figure| figure.row);
    }

    pub(crate) fn add_trial(&mut self, row: Row, system: &System, rate: f64, finding: &Finding) {
        let outcome = finding.outcome.clone();
        let trial = Trial {
            row,
            system: system.name.clone(),
            is_peer: system.peer.is_some(),
            rate,
            held: finding.held(),
            abandoned: finding.abandoned,
            p99_ms: outcome.of(finding.judged).p99_ms,
            bytes_per_delivery: outcome.counts.bytes_received as f64 / outcome.of(Measure::Delivery).count as f64,
            server_cpu: finding.server_cpu.clone(),
            outcome,
        };
        eprintln!("{:>5.0} s  {}", clock::seconds_since(0), trial.describe());
        self.trials.push(trial);
    }

    pub(crate) fn note_error(&mut self, system: &str, row: &str, result: anyhow::Result<()>) {
        if let Err(error) = result {
            eprintln!("{}", self.errors.push_mut(format!("{system}, {row}: {error:#}")));
        }
    }

    /// What one question cost Plenum on the wire, at the highest rate that it held to one large session.
    pub(crate) fn plenum_bytes_per_delivery(&self) -> Option<f64> {
        let held = self
            .trials
            .iter()
            .filter(|trial| trial.row == Row::Fanout && trial.held && !trial.is_peer);
        held.max_by(|a, b| a.rate.total_cmp(&b.rate))
            .map(|trial| trial.bytes_per_delivery)
    }

    /// Writes all files, and gives the Markdown.
    pub(crate) fn write(&self, out: &Path, mode: Mode) -> anyhow::Result<String> {
        let (name, markdown) = (if mode == Mode::Wide { "wide" } else { "compare" }, self.markdown(mode));
        fs::create_dir_all(out)?;
        fs::write(out.join(format!("{name}.md")), &markdown)?;
        fs::write(out.join(format!("{name}.json")), serde_json::to_string_pretty(self)?)?;
        for figure in &self.figures {
            let Some(row) = figure.row.filter(|row| *row <= Row::Votes) else {
                continue;
            };
            let bars: Vec<_> = figure
                .cells
                .iter()
                .filter_map(|(name, cell)| Some((name.clone(), cell.value?)))
                .collect();
            let svg = plot::bars(&figure.label, &bars, |name| name.starts_with("plenum"));
            fs::write(out.join(format!("{}.svg", row.name())), svg)?;
            if matches!(row, Row::Fanout | Row::Rooms | Row::Votes) {
                fs::write(out.join(format!("{}-p99.svg", row.name())), self.curves(figure).svg())?;
            }
        }
        Ok(markdown)
    }

    fn markdown(&self, mode: Mode) -> String {
        let mut columns: Vec<&str> = Vec::new();
        for (column, _) in self.figures.iter().flat_map(|figure| &figure.cells) {
            if !columns.contains(&column.as_str()) {
                columns.push(column);
            }
        }
        let padded = self
            .trials
            .iter()
            .find(|trial| trial.row == Row::EqualBytes && trial.held);
        let padded = padded
            .map(|trial| format!(" Equal bytes is {:.0} a question.", trial.bytes_per_delivery))
            .unwrap_or_default();
        let (corner, method) = match mode {
            Mode::Wide => (
                "Sessions × questions × text",
                "Median milliseconds; MB is the memory grown.".to_owned(),
            ),
            Mode::Compare => (
                "Sessions × subscribers",
                format!("Trials of {} s.{padded}", self.trial_seconds),
            ),
        };
        let mut text = format!(
            "| {corner} | {} |\n|---|{}\n",
            columns.join(" | "),
            "--:|".repeat(columns.len())
        );
        for Figure { label, cells, .. } in &self.figures {
            let cell = |column: &&str| {
                cells
                    .iter()
                    .find(|(name, _)| name == column)
                    .map(|(_, cell)| cell.text())
            };
            let cells: Vec<_> = columns.iter().map(|column| cell(column).unwrap_or_default()).collect();
            text += &format!("| {label} | {} |\n", cells.join(" | "));
        }
        let legend = if text.contains('†') {
            " † The load generator may have been the limit."
        } else {
            ""
        };
        text += &format!("\n`{}` on {}. {method}{legend}\n", self.command, self.machine);
        self.errors
            .iter()
            .fold(text, |text, error| format!("{text}\nNot measured: {error}\n"))
    }

    /// The p99 of each trial that ran to its end, against its rate.
    fn curves(&self, figure: &Figure) -> Lines {
        let line = |(system, _): &(String, Cell)| {
            let trials = self
                .trials
                .iter()
                .filter(|trial| Some(trial.row) == figure.row && trial.system == *system);
            let mut points: Vec<_> = trials
                .filter(|trial| !trial.abandoned)
                .map(|trial| (trial.rate, trial.p99_ms))
                .collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            Line {
                name: system.clone(),
                points,
            }
        };
        let title = format!("{}: p99 in ms", figure.label.split(':').next().unwrap_or_default());
        Lines {
            title,
            x_label: "offered a second",
            logarithmic: true,
            lines: figure.cells.iter().map(line).collect(),
        }
    }
}

impl Trial {
    fn describe(&self) -> String {
        let Outcome {
            faults,
            counts,
            own_cpu,
            own_limit,
            ..
        } = &self.outcome;
        let percent = |share: &f64| format!("{:.0}%", share * 100.0);
        let processes: Vec<_> = self
            .server_cpu
            .iter()
            .map(|(name, share)| format!("{name} {}", percent(share)))
            .collect();
        let mut text = format!("{} {}", self.system, self.row.name());
        if self.row <= Row::Votes {
            text += &format!(
                " at {}/s: {}",
                number(self.rate),
                if self.held { "held" } else { "NOT held" }
            );
        }
        let own = format!(
            "{} ({} ms late)",
            percent(own_cpu),
            number(self.outcome.of(Measure::OwnDelay).p99_ms)
        );
        text += &format!(
            ", p99 {} ms; CPU: load {own}, {}",
            number(self.p99_ms),
            processes.join(", ")
        );
        match self.outcome.latency.get(&Measure::Tally) {
            Some(tally) => text += &format!("; tally p99 {} ms", number(tally.p99_ms)),
            None if self.row < Row::Votes => text += &format!("; {:.0} B a delivery", self.bytes_per_delivery),
            None => {}
        }
        let oddities = [
            ("skipped", counts.skipped),
            ("retried", counts.retries),
            ("reconnected", counts.reconnects),
        ];
        for (name, count) in faults
            .counts()
            .into_iter()
            .chain(oddities)
            .filter(|(_, count)| *count > 0)
        {
            text += &format!("; {} {name}", number(count as f64));
        }
        text.extend(faults.examples.first().map(|example| format!(" ({example})")));
        text.extend(
            own_limit
                .as_ref()
                .map(|reason| format!("; the load was a limit: {reason}")),
        );
        text
    }
}
