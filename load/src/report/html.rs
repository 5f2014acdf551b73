//! The report as one HTML file that needs nothing else.

use super::{
    COLUMNS, Report, escape,
    plot::{Line, Lines},
};
use crate::crowd::{Latency, Measure, Second};

const STYLE: &str = "
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2330; background: #fff; max-width: 760px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.3rem }
.verdict { padding: .7rem 1rem; border-radius: 6px; font-weight: 600; color: #fff; background: #b3261e }
.passed { background: #1b6e3c }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .5rem; text-align: right; border-bottom: 1px solid #dde1e8 }
th:first-child { text-align: left }
svg { width: 100%; height: auto; margin-top: 1.5rem }
";

impl Report {
    pub(crate) fn html(&self) -> String {
        let (heading, verdict) = (escape(&self.heading()), escape(&self.verdict()));
        let class = if self.passed { "passed" } else { "failed" };
        let columns = COLUMNS.map(|column| format!("<th>{column}</th>")).concat();
        let row =
            |(label, cells): (_, [String; 6])| format!("<tr><th>{label}</th><td>{}</td></tr>", cells.join("</td><td>"));
        let rows: String = self.rows().map(row).collect();
        let notes: String = self
            .notes()
            .iter()
            .map(|note| format!("<li>{}</li>", escape(note)))
            .collect();
        let plots = self.plots().map(|plot| plot.svg()).concat();
        format!(
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n<title>{heading}</title>\n<style>{STYLE}</style>\n\
             <h1>{heading}</h1>\n<p class=\"verdict {class}\">{verdict}</p>\n\
             <table><tr><th>From when it was due</th>{columns}</tr>{rows}</table>\n<ul>{notes}</ul>\n{plots}</html>\n"
        )
    }

    fn plots(&self) -> [Lines; 4] {
        let line = |name: &str, value: &dyn Fn(&Second) -> Option<f64>| Line {
            name: name.to_owned(),
            points: self
                .outcome
                .timeline
                .iter()
                .filter_map(|second| Some((second.at_seconds, value(second)?)))
                .collect(),
        };
        let by_measure = |value: fn(&Latency) -> f64| {
            let measures = self
                .outcome
                .latency
                .keys()
                .filter(|measure| **measure != Measure::OwnDelay);
            let of = |measure: &Measure| {
                line(measure.label(), &|second| {
                    second.latency.get(measure).filter(|some| some.count > 0).map(value)
                })
            };
            measures.map(of).collect()
        };
        let plot = |title: &str, logarithmic, lines| Lines {
            title: title.to_owned(),
            x_label: "seconds",
            logarithmic,
            lines,
        };
        [
            plot("p99 in each second, ms", true, by_measure(|latency| latency.p99_ms)),
            plot(
                "Completed in each second",
                true,
                by_measure(|latency| latency.count as f64),
            ),
            plot(
                "Live streams",
                false,
                vec![line("connected", &|second| Some(second.connected as f64))],
            ),
            plot(
                "The simulator's CPU, % of one core",
                false,
                vec![line("used", &|second| Some(second.own_cpu * 100.0))],
            ),
        ]
    }
}
