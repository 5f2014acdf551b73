//! Whether the wall clock can be trusted to delete by. A session that looks expired is hidden at once, but after a jump
//! its rows wait, in case the clock comes back.

use std::time::{Duration, Instant};

/// Less than this is drift, or a busy machine.
const SMALLEST_JUMP: Duration = Duration::from_secs(1);
const SHORTEST_DOUBT: Duration = Duration::from_secs(10);
/// Time enough for a machine that started with a wrong clock to correct it.
const LONGEST_DOUBT: Duration = Duration::from_secs(10 * 60);

pub(super) struct Clock {
    last_wall_ms: i64,
    last_seen: Instant,
    doubted_until: Instant,
}

impl Clock {
    /// `wall_ms` is a time that is known to have been right. After a stop, any later one is a jump from that.
    pub(super) fn new(wall_ms: i64, now: Instant) -> Self {
        Self {
            last_wall_ms: wall_ms,
            last_seen: now,
            doubted_until: now,
        }
    }

    /// A jump is doubted for as long as it was, within bounds.
    pub(super) fn trusts(&mut self, wall_ms: i64, now: Instant) -> bool {
        let by_the_wall = Duration::from_millis(wall_ms.saturating_sub(self.last_wall_ms).max(0) as u64);
        let jump = by_the_wall.saturating_sub(now - self.last_seen);
        if jump >= SMALLEST_JUMP {
            self.doubted_until = self.doubted_until.max(now + jump.clamp(SHORTEST_DOUBT, LONGEST_DOUBT));
        }
        self.last_wall_ms = wall_ms;
        self.last_seen = now;
        now >= self.doubted_until
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_forward_is_believed_only_once_it_has_lasted() {
        const YEAR: i64 = 365 * 24 * 60 * 60;
        let start = Instant::now();
        let mut clock = Clock::new(0, start);
        let mut trusts = |wall: i64, elapsed| clock.trusts(wall * 1000, start + Duration::from_secs(elapsed));
        assert!(trusts(100, 100));
        assert!(!trusts(YEAR, 101));
        assert!(!trusts(YEAR + 599, 700));
        assert!(trusts(YEAR + 600, 701));
        assert!(trusts(702, 702));
    }
}
