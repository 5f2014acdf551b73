//! A run's result, for a terminal, for a program and for a browser.

mod html;
pub mod plot;

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use crate::{
    Scenario,
    crowd::{Counts, Latency, Measure, Outcome, Second},
    scenario::Plan,
};

const COLUMNS: [&str; 6] = ["count", "p50 ms", "p90 ms", "p99 ms", "p99.9 ms", "max ms"];

/// What a run found. Its `Display` is the summary for a terminal.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub passed: bool,
    pub plan: Plan,
    /// What only this scenario measures, each named with its unit.
    pub figures: BTreeMap<&'static str, f64>,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Report {
    fn heading(&self) -> String {
        let Plan {
            scenario,
            audience,
            sessions,
            rate,
            ..
        } = self.plan;
        let actions = match scenario {
            Scenario::VoteStorm => "votes",
            Scenario::Poll => "answers",
            _ => "questions",
        };
        let (audience, rate, seconds) = (number(audience as f64), number(rate), self.outcome.seconds);
        let sessions = if sessions == 1 {
            "1 session".to_owned()
        } else {
            format!("{sessions} sessions")
        };
        format!("{scenario}: an audience of {audience} in {sessions}, {rate} {actions} a second, {seconds:.1} s")
    }

    fn verdict(&self) -> String {
        let counts = self
            .outcome
            .faults
            .counts()
            .map(|(name, count)| format!("{} {name}", number(count as f64)));
        format!(
            "{}: {}",
            if self.passed { "PASSED" } else { "FAILED" },
            counts.join(", ")
        )
    }

    fn notes(&self) -> Vec<String> {
        let Outcome {
            counts,
            own_cpu,
            own_limit,
            faults,
            ..
        } = &self.outcome;
        let Counts {
            bytes_received,
            reconnects,
            snapshots_instead,
            skipped,
            retries,
            queued,
        } = *counts;
        let figures = self
            .figures
            .iter()
            .map(|(name, value)| format!("{}: {}", name.replace('_', " "), number(*value)));
        let counted = [
            (reconnects, "reconnects"),
            (snapshots_instead, "snapshots came in place of events"),
            (
                skipped,
                "deliveries were skipped by a snapshot: the question was beyond its bounds, or removed",
            ),
            (retries, "requests were retried"),
            (queued, "requests waited for a free connection (see --connections)"),
        ];
        let counted = counted.into_iter().filter(|(count, _)| *count > 0);
        let own = match own_limit {
            Some(reason) => format!("The simulator was itself a limit: {reason}. The server may be faster than this."),
            None => format!("The simulator kept up, on {:.0}% of one core.", own_cpu * 100.0),
        };
        figures
            .chain([format!("{} MB received", number(bytes_received as f64 / 1e6))])
            .chain(counted.map(|(count, what)| format!("{} {what}", number(count as f64))))
            .chain([own])
            .chain(faults.examples.iter().map(|example| format!("Fault: {example}")))
            .collect()
    }

    fn rows(&self) -> impl Iterator<Item = (&'static str, [String; 6])> {
        self.outcome.latency.iter().map(|(measure, latency)| {
            let Latency {
                count,
                p50_ms,
                p90_ms,
                p99_ms,
                p999_ms,
                max_ms,
            } = *latency;
            (
                measure.label(),
                [count as f64, p50_ms, p90_ms, p99_ms, p999_ms, max_ms].map(number),
            )
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.heading())?;
        for (label, cells) in [("", COLUMNS.map(str::to_owned))].into_iter().chain(self.rows()) {
            writeln!(f, "{label:<22}{}", cells.map(|cell| format!("{cell:>12}")).concat())?;
        }
        write!(f, "\n{}\n\n{}", self.notes().join("\n"), self.verdict())
    }
}

/// One line of live progress.
pub(crate) fn progress(second: &Second) -> String {
    let active = second
        .latency
        .iter()
        .filter(|(measure, latency)| **measure != Measure::OwnDelay && latency.count > 0);
    let parts = active.take(2).map(|(measure, latency)| {
        format!(
            "; {} × {}, p99 {} ms",
            measure.label(),
            number(latency.count as f64),
            number(latency.p99_ms)
        )
    });
    format!(
        "{:>4.0} s  {} connected{}",
        second.at_seconds,
        number(second.connected as f64),
        parts.collect::<String>()
    )
}

/// A figure as a person reads it: thousands set apart, and decimals only where they matter.
pub fn number(value: f64) -> String {
    if value < 100.0 {
        let text = if value < 10.0 {
            format!("{value:.2}")
        } else {
            format!("{value:.1}")
        };
        return text.trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    let mut text = format!("{value:.0}");
    (1..text.len())
        .rev()
        .skip(2)
        .step_by(3)
        .for_each(|at| text.insert(at, ','));
    text
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{Fault, Faults};

    #[test]
    fn numbers_are_easy_to_read() {
        let texts = [0.0, 0.256, 10.0, 12.34, 99.99, 100.4, 1000.0, 1_234_567.0].map(number);
        assert_eq!(texts, ["0", "0.26", "10", "12.3", "100", "100", "1,000", "1,234,567"]);
    }

    #[test]
    fn a_fault_shows_in_every_form_and_stays_text() {
        let mut faults = Faults::default();
        faults.add(Fault::Lost, || "<script>".to_owned());
        let (counts, latency, timeline) = Default::default();
        let outcome = Outcome {
            seconds: 1.0,
            faults,
            counts,
            latency,
            own_cpu: 0.1,
            own_limit: None,
            timeline,
        };
        let plan = Plan::new(Scenario::Keynote, 10, 1, None, None).unwrap();
        let report = Report {
            passed: false,
            plan,
            figures: BTreeMap::new(),
            outcome,
        };
        assert!(report.to_string().contains("FAILED: 1 lost"));
        assert_eq!(serde_json::to_value(&report).unwrap()["faults"]["lost"], 1);
        assert!(report.html().contains("&lt;script&gt;") && !report.html().contains("<script>"));
    }
}
