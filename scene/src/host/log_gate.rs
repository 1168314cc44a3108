//! Keeps a repeating event from flooding the log.

use std::time::Duration;

/// Lets one line through each second.
#[derive(Debug, Default)]
pub struct LogGate {
    opens: Duration,
    suppressed: u64,
}

impl LogGate {
    /// If a line may be written now, how many were held back since the last one.
    pub fn admit(&mut self, now: Duration) -> Option<u64> {
        if now < self.opens {
            self.suppressed += 1;
            return None;
        }
        self.opens = now + Duration::from_secs(1);
        Some(std::mem::take(&mut self.suppressed))
    }
}
