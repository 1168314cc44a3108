//! A token bucket that admits whole frames.

use std::time::Duration;

/// How much unused rate is kept. It must cover a flush that comes late, and it is all that a saturated session can
/// exceed its rate by.
const BURST_SECS: f64 = 0.15;

/// Any credit admits a whole frame, and time repays the debt. The rate is given with each call, so it can change.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bucket {
    credit: f64,
    /// `None` until the first use, when it is full.
    filled: Option<Duration>,
}

impl Bucket {
    /// How many bytes may be started at `now`.
    #[inline]
    pub fn credit(&mut self, bytes_per_sec: f64, now: Duration) -> usize {
        let elapsed = self.filled.replace(now).map_or(BURST_SECS, |then| now.saturating_sub(then).as_secs_f64());
        self.credit = (self.credit + elapsed * bytes_per_sec).min(BURST_SECS * bytes_per_sec);
        self.credit.ceil() as usize
    }

    /// Charges for bytes that were sent.
    #[inline]
    pub fn spend(&mut self, bytes: usize) {
        self.credit -= bytes as f64;
    }
}
