//! The rows that offer a steady rate to a seated audience.

use std::time::Duration;

use anyhow::ensure;
use plenum_load::{crowd::Schedule, report::number};

use super::Row;
use crate::{
    Settings,
    peer::BARE_EVENT,
    results::{Cell, Results},
    rig::{Finding, HELD, Rig, Shape},
    search::Search,
    system::System,
};

/// The size of a `question` event with a typical text, for when Plenum itself is not in the run to be weighed.
const QUESTION_EVENT: usize = 250;
const FRAME_HEADER: usize = 4;
const P99_RATE: f64 = 200.0;
const WARM_UP: Duration = Duration::from_millis(700);
/// Long enough for presence and counts to stop moving.
const IDLE: Duration = Duration::from_secs(2);

/// Trials on one system and shape. They share a rig, until one leaves it with a backlog.
pub(super) struct Series<'a> {
    settings: &'a Settings,
    system: &'a System,
    shape: Shape,
    rig: Option<Rig>,
    warm: bool,
    event_bytes: usize,
    /// The result of the `fanout` row, if it ran.
    fanout: Option<Cell>,
}

impl<'a> Series<'a> {
    pub(super) fn new(settings: &'a Settings, system: &'a System, shape: Shape) -> Self {
        Self {
            settings,
            system,
            shape,
            rig: None,
            warm: false,
            event_bytes: BARE_EVENT,
            fanout: None,
        }
    }

    pub(super) async fn measure(&mut self, row: Row, results: &mut Results) -> anyhow::Result<()> {
        let size = format!(
            "{} × {}",
            self.shape.sessions,
            number((self.shape.audience / self.shape.sessions) as f64)
        );
        let length = self.settings.trial_length();
        let (label, cell) = match row {
            Row::Memory => ("bytes per idle subscriber".to_owned(), self.memory().await?),
            Row::P99 | Row::Latency => {
                let (rate, length) = if row == Row::P99 {
                    (P99_RATE, length)
                } else {
                    (1.0, length * 2)
                };
                let rate = self.settings.rate.unwrap_or(rate);
                (
                    format!("p99 at {}/s, ms", number(rate)),
                    self.p99(row, rate, length, results).await?,
                )
            }
            Row::Votes => ("votes/s held".to_owned(), self.search(row, results).await?),
            Row::EqualBytes => (
                "questions/s held, equal bytes".to_owned(),
                self.equal_bytes(results).await?,
            ),
            _ => ("questions/s held".to_owned(), self.search(row, results).await?),
        };
        if row == Row::Fanout {
            self.fanout = Some(cell.clone());
        }
        results.add(Some(row), format!("{size}: {label}"), &self.system.name, cell);
        Ok(())
    }

    async fn memory(&mut self) -> anyhow::Result<Cell> {
        let rig = self.take_rig().await?;
        tokio::time::sleep(IDLE).await;
        let each = (rig.servers.memory_bytes() - rig.empty_bytes) / self.shape.audience as f64;
        self.rig = Some(rig);
        Ok(Cell::of(each))
    }

    async fn p99(&mut self, row: Row, rate: f64, length: Duration, results: &mut Results) -> anyhow::Result<Cell> {
        // Many times its capacity would only bury a system for a long time.
        if self
            .fanout
            .as_ref()
            .and_then(|cell| cell.value)
            .is_some_and(|held| held * 3.0 < rate)
        {
            return Ok(Cell::none("not held"));
        }
        let finding = self
            .trial(row, Schedule::lasting(length, rate), HELD * 4, results)
            .await?;
        Ok(if finding.is_complete() {
            Cell::p99(&finding)
        } else {
            Cell::none("not held")
        })
    }

    async fn equal_bytes(&mut self, results: &mut Results) -> anyhow::Result<Cell> {
        if self.system.peer.is_none() {
            return match self.fanout.clone() {
                Some(same) => Ok(same),
                None => self.search(Row::Fanout, results).await,
            };
        }
        let weighed = results
            .plenum_bytes_per_delivery()
            .map(|bytes| bytes as usize - FRAME_HEADER);
        self.event_bytes = weighed.unwrap_or(QUESTION_EVENT).max(BARE_EVENT);
        self.search(Row::EqualBytes, results).await
    }

    async fn search(&mut self, row: Row, results: &mut Results) -> anyhow::Result<Cell> {
        let Settings { rate: fixed, quick, .. } = *self.settings;
        let guess = row.first_guess(self.system, self.shape.audience);
        let mut search = Search::new(guess, if quick { 1.35 } else { 1.1 });
        let mut own_limit = false;
        while let Some(rate) = fixed.or_else(|| search.next_rate()) {
            let finding = self
                .trial(
                    row,
                    Schedule::lasting(self.settings.trial_length(), rate),
                    HELD,
                    results,
                )
                .await?;
            search.record(rate, finding.held());
            // What matters is why the next rate up failed.
            if !finding.held() {
                own_limit = finding.outcome.own_limit.is_some();
            }
            if fixed.is_some() {
                break;
            }
        }
        let Some(held) = search.held else {
            return Ok(Cell::none("not held"));
        };
        Ok(Cell {
            own_limit,
            at_least: search.failed().is_none(),
            ..Cell::of(held)
        })
    }

    async fn trial(
        &mut self,
        row: Row,
        schedule: Schedule,
        give_up_at: Duration,
        results: &mut Results,
    ) -> anyhow::Result<Finding> {
        self.rig.take_if(|rig| !rig.has_room_for(schedule));
        let rig = self.take_rig().await?;
        rig.set_event_bytes(self.event_bytes);
        if !std::mem::replace(&mut self.warm, true) {
            // Compilers warm up, connections open, and every room sees its first event.
            let rate = if self.shape.audience > 100 {
                schedule.per_second
            } else {
                100.0
            };
            rig.trial(Schedule::lasting(WARM_UP, rate), Some(HELD)).await;
        }
        ensure!(
            rig.has_room_for(schedule),
            "the audience has too few votes to cast; shorten the trial"
        );
        let profiling = self.settings.rate.is_some();
        if profiling {
            eprintln!("{}: starting, on {}", self.system.name, rig.servers.describe());
        }
        let finding = rig.trial(schedule, (!profiling).then_some(give_up_at)).await;
        results.add_trial(row, self.system, schedule.per_second, &finding);
        self.rig = finding.outcome.faults.is_clean().then_some(rig);
        Ok(finding)
    }

    async fn take_rig(&mut self) -> anyhow::Result<Rig> {
        if let Some(rig) = self.rig.take() {
            return Ok(rig);
        }
        self.warm = false;
        Rig::start(self.settings, self.system, self.shape).await
    }
}
