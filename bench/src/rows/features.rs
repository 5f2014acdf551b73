//! The rows for what only Plenum does.

use std::time::Duration;

use anyhow::{Context, ensure};
use plenum_load::{
    Scenario, clock,
    crowd::{Measure, Schedule, side_by_side},
    plenum::Stage,
    report::number,
    scenario::{self, Plan},
};
use tokio::join;

use super::Row;
use crate::{
    Settings,
    results::{Cell, Results},
    rig::{self, Finding, with_cpu},
    servers::Servers,
    system::System,
};

const AT_ONCE: f64 = 1e9;
const LIVE_RATE: f64 = 200.0;

type Figures = Vec<(String, Cell)>;

struct Feature<'a> {
    settings: &'a Settings,
    system: &'a System,
    row: Row,
    servers: Servers,
    stage: Stage,
}

pub(super) async fn measure(
    settings: &Settings,
    system: &System,
    row: Row,
    results: &mut Results,
) -> anyhow::Result<()> {
    let (servers, stage) = rig::start_stage(settings, system).await?;
    let feature = Feature {
        settings,
        system,
        row,
        servers,
        stage,
    };
    let figures = if row == Row::Export {
        feature.export(results).await
    } else {
        feature.scenario(results).await
    };
    feature.stage.crowd.dismiss();
    figures?
        .into_iter()
        .for_each(|(label, cell)| results.add(Some(row), label, &system.name, cell));
    Ok(())
}

impl Feature<'_> {
    async fn scenario(&self, results: &mut Results) -> anyhow::Result<Figures> {
        let Settings { audience, rate, .. } = *self.settings;
        let (scenario, seconds, rate, judged) = match self.row {
            Row::Join => (Scenario::JoinStorm, 1, None, Measure::Join),
            Row::Poll => (Scenario::Poll, 600, rate.or(Some(AT_ONCE)), Measure::Answer),
            _ => (
                Scenario::ReconnectStorm,
                self.settings.seconds.unwrap_or(6),
                rate,
                Measure::CatchUp,
            ),
        };
        let plan = Plan::new(scenario, audience as usize, seconds, None, rate)?;
        let sessions = self.stage.open_sessions(1).await?;
        let (report, server_cpu) = with_cpu(&self.servers, scenario::play(&self.stage, plan, &sessions, &|_| {})).await;
        let report = report?;
        let finding = self.keep(
            plan.rate,
            Finding {
                outcome: report.outcome,
                server_cpu,
                judged,
                abandoned: false,
            },
            results,
        )?;
        let figure = |name| {
            report
                .figures
                .get(name)
                .copied()
                .with_context(|| format!("the run has no {name}"))
        };
        let outcome = &finding.outcome;
        let figures = match self.row {
            Row::Join => vec![(
                "join and hold a snapshot of 200 questions, s",
                figure("all_joined_seconds")?,
            )],
            Row::Poll => vec![
                ("answer a poll, s", figure("all_answered_seconds")?),
                (
                    "answer a poll: projector after the last answer, ms",
                    figure("projector_lag_ms")?,
                ),
            ],
            _ => {
                let delivered = outcome.of(Measure::Delivery).count as f64;
                vec![
                    (
                        "are cut: delivered, %",
                        100.0 * delivered / (delivered + outcome.counts.skipped as f64),
                    ),
                    (
                        "are cut: slowest from redial to caught up, ms",
                        outcome.of(judged).max_ms,
                    ),
                ]
            }
        };
        let cell = |value| Cell {
            own_limit: outcome.own_limit.is_some(),
            ..Cell::of(value)
        };
        Ok(figures
            .into_iter()
            .map(|(what, value)| (format!("{} {what}", number(audience.into())), cell(value)))
            .collect())
    }

    async fn export(&self, results: &mut Results) -> anyhow::Result<Figures> {
        let (stage, crowd) = (&self.stage, &self.stage.crowd);
        let questions = self.settings.audience.min(10_000) as usize * 10;
        let sessions = stage.open_sessions(2).await?;
        let (large, presenter) = (&sessions[0], sessions[0].presenter());
        stage
            .fill(
                &side_by_side(200, 64, async |_| stage.join(large).await).await?,
                questions,
            )
            .await?;
        let live = stage.seat(&sessions[1..], 100).await?;
        let title = format!("export {} questions", number(questions as f64));
        let mut figures = Figures::new();
        for format in [None, Some("json"), Some("csv")] {
            let export = async {
                let due = clock::now();
                let timed = match format {
                    Some(format) => {
                        let response = stage
                            .call(&presenter, "GET", &format!("/export?format={format}"), "")
                            .await;
                        Some((response, due, clock::seconds_since(due)))
                    }
                    None => {
                        tokio::time::sleep(Duration::from_secs(1)).await;
                        None
                    }
                };
                crowd.stop();
                timed
            };
            let (mut exported, mut server_cpu) = (None, Default::default());
            let asks = stage.ask_in_turn(&live, Schedule::lasting(Duration::from_secs(60), LIVE_RATE));
            let actions =
                async { (exported, server_cpu) = with_cpu(&self.servers, async { join!(asks, export).1 }).await };
            let outcome = crowd.measure(actions, stage.verify(), |_| {}).await;
            let finding = Finding {
                outcome,
                server_cpu,
                judged: Measure::Delivery,
                abandoned: false,
            };
            let delay = Cell::p99(&self.keep(LIVE_RATE, finding, results)?);
            let (Some(format), Some((response, due, seconds))) = (format, exported) else {
                figures.push((format!("{title}: a live session's p99 before, ms"), delay));
                continue;
            };
            let response = response?.success()?;
            // Each text starts with one of these.
            let held = response.body.iter().filter(|&&byte| byte == b'~').count();
            ensure!(
                held >= questions,
                "the {format} export holds {held} of {questions} questions"
            );
            figures.extend([
                (format!("{title} as {format}, s"), Cell::of(seconds)),
                (
                    format!("{title} as {format}: answer begins, ms"),
                    Cell::of((response.began - due) as f64 / 1e3),
                ),
                (format!("{title} as {format}: a live session's p99, ms"), delay),
            ]);
        }
        Ok(figures)
    }

    /// Records a trial, whose figures count only if its checks passed.
    fn keep(&self, rate: f64, finding: Finding, results: &mut Results) -> anyhow::Result<Finding> {
        results.add_trial(self.row, self.system, rate, &finding);
        ensure!(finding.outcome.faults.is_clean(), "{:?}", finding.outcome.faults);
        Ok(finding)
    }
}
