//! The size of the audience, by the minute.

use imbl::OrdMap;
use plenum_api::Time;
use plenum_api::answers::AudienceSample;
use plenum_api::views::Audience;
use plenum_proto::log::Sample;
use plenum_proto::log::event::Kind;

use crate::session::Session;

const MINUTE_MS: i64 = 60_000;
const MOST_SAMPLES: usize = 24 * 60;

/// By the start of the minute.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::session) struct Samples(OrdMap<i64, Audience>);

impl Session {
    /// An event that records this minute's audience, if it is the largest so far. It rides on an entry that is being
    /// stored anyway, because one of its own would keep an unused session from expiring.
    pub(crate) fn sample(&self, active: u32) -> Option<Kind> {
        let minute = self.changed_ms - self.changed_ms.rem_euclid(MINUTE_MS);
        let last = self.samples.0.get(&minute);
        let audience = Audience {
            active: active.max(last.map_or(0, |last| last.active)),
            joined: self.joined(),
        };
        (last != Some(&audience)).then(|| sampled(minute, audience))
    }
}

impl Samples {
    pub(in crate::session) fn add(&mut self, Sample { at_ms, active, joined }: Sample) {
        self.0.insert(at_ms, Audience { active, joined });
        if self.0.len() > MOST_SAMPLES
            && let Some(&(oldest, _)) = self.0.get_min()
        {
            self.0.remove(&oldest);
        }
    }

    pub(in crate::session) fn views(&self) -> Vec<AudienceSample> {
        let views = self.0.iter().map(|(minute, audience)| AudienceSample {
            at: Time::from_ms(*minute),
            active: audience.active,
            joined: audience.joined,
        });
        views.collect()
    }

    pub(in crate::session) fn as_events(&self) -> impl Iterator<Item = Kind> {
        self.0.iter().map(|(minute, audience)| sampled(*minute, *audience))
    }
}

fn sampled(at_ms: i64, Audience { active, joined }: Audience) -> Kind {
    Kind::Sampled(Sample { at_ms, active, joined })
}
