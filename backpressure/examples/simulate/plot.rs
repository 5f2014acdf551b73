//! Draws every strategy through a quota and then an outage, as small charts on one scale.

use crate::{
    engine::simulate,
    record::Record,
    rows::{QUOTA, over_quota, quota},
    strategy::Strategy,
    world::{Fault, Quota, World},
};

const SECONDS: usize = 1500;
const QUOTA_SPAN: (f64, f64) = (120.0, 720.0);
const OUTAGE_SPAN: (f64, f64) = (960.0, 1260.0);
const BIN_SECONDS: usize = 5;
const TOP_RATE: f64 = 1400.0;
const WIDTH: f64 = 270.0;
const HEIGHT: f64 = 140.0;
const SUCCESS_COLOR: &str = "#2b6cb0";
const FAILURE_COLOR: &str = "#ed8936";

pub(crate) fn svg(seed: u64) -> String {
    let world = World {
        quota: Some(Quota {
            during: QUOTA_SPAN.0..QUOTA_SPAN.1,
            ..quota(429)
        }),
        faults: vec![Fault {
            during: OUTAGE_SPAN.0..OUTAGE_SPAN.1,
            ratio: 1.0,
            status: 503,
            fifth: None,
        }],
        ..over_quota(SECONDS, 0.5)
    };
    let strategies = [Strategy::Backpressure].into_iter().chain(Strategy::RIVALS).enumerate();
    let charts: String = strategies
        .map(|(place, strategy)| chart(place, strategy, &simulate(&world, strategy, 10, seed)))
        .collect();
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 990 470" font-family="sans-serif" font-size="12" fill="#222">
<title>Requests a second of six strategies through a quota and an outage</title>
<rect width="990" height="470" fill="#fff"/>
<text x="50" y="26" font-size="15">Requests a second from 10 workers: <tspan fill="{SUCCESS_COLOR}" font-weight="bold">succeeded</tspan> and, stacked on top, <tspan fill="{FAILURE_COLOR}" font-weight="bold">failed</tspan></text>
{charts}</svg>
"##
    )
}

fn chart(place: usize, strategy: Strategy, record: &Record) -> String {
    let (left, top) = (50 + place % 3 * 320, 75 + place / 3 * 205);
    let mut parts = vec![
        format!(r#"<g transform="translate({left} {top})">"#),
        format!(r#"<text y="-10" font-weight="bold">{}</text>"#, strategy.name()),
        label(
            WIDTH,
            -10.0,
            "end",
            &format!("{:.1}% failed", record.failure_percent(0..SECONDS)),
        ),
    ];
    for (name, (start, end)) in [
        (format!("quota of {QUOTA:.0}"), QUOTA_SPAN),
        ("outage".into(), OUTAGE_SPAN),
    ] {
        parts.push(format!(
            r##"<path d="M{:.1} 0H{:.1}V{HEIGHT}H{0:.1}z" fill="#eee"/>"##,
            x(start),
            x(end)
        ));
        parts.push(label(x(start.midpoint(end)), 13.0, "middle", &name));
    }
    parts.push(area(FAILURE_COLOR, |start| record.requests(start..start + BIN_SECONDS)));
    parts.push(area(SUCCESS_COLOR, |start| {
        record.successes(start..start + BIN_SECONDS)
    }));
    parts.push(format!(
        r##"<path d="M0 0V{HEIGHT}H{WIDTH}" fill="none" stroke="#888"/>"##
    ));
    parts.extend([0.0, 500.0, 1000.0].map(|rate| label(-5.0, y(rate) + 4.0, "end", &rate.to_string())));
    parts.extend(
        [0.0, 10.0, 20.0].map(|minute| label(x(60.0 * minute), HEIGHT + 16.0, "middle", &format!("{minute} min"))),
    );
    parts.join("\n") + "\n</g>\n"
}

fn area(color: &str, count_from: impl Fn(usize) -> f64) -> String {
    let step = |start| {
        format!(
            "V{:.1}H{:.1}",
            y(count_from(start) / BIN_SECONDS as f64),
            x((start + BIN_SECONDS) as f64)
        )
    };
    let steps: String = (0..SECONDS).step_by(BIN_SECONDS).map(step).collect();
    format!(r#"<path d="M0 {HEIGHT}{steps}V{HEIGHT}z" fill="{color}"/>"#)
}

fn label(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
}

fn x(second: f64) -> f64 {
    WIDTH * second / SECONDS as f64
}

fn y(rate: f64) -> f64 {
    HEIGHT * (1.0 - rate / TOP_RATE)
}
