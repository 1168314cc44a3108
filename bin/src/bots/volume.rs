//! How much the bots may say, so that a default server carries it.

use std::time::Duration;

use mapbound::client::bot::SetupError;

const RATE_MAX: f64 = 10.0;
const CLIENT_BYTES_PER_SEC_MAX: f64 = 300e3;
const DELIVERIES_PER_SEC_MAX: f64 = 10e6;
const SENDS_PER_SEC_MAX: f64 = 30e3;

/// The frame header, opcode and sender's number in front of each delivered payload.
const SAID_OVERHEAD_BYTES: usize = 10;

/// The most SAYs a second from each bot that keep within all the limits above.
pub(super) fn say_rate_max(players: usize, maps: usize, payload_bytes: usize) -> f64 {
    let crowd = players.div_ceil(maps) as f64;
    let players = players as f64;
    RATE_MAX
        .min(CLIENT_BYTES_PER_SEC_MAX / (crowd * (payload_bytes + SAID_OVERHEAD_BYTES) as f64))
        .min(DELIVERIES_PER_SEC_MAX / (crowd * players))
        .min(SENDS_PER_SEC_MAX / players)
}

/// The time between beats at `--rate`.
pub(super) fn period(rate: f64) -> Result<Duration, SetupError> {
    let period = Duration::try_from_secs_f64(rate.recip()).ok().filter(|period| !period.is_zero());
    period.ok_or_else(|| format!("--rate must be above 0 and at most 1e9, not {rate}").into())
}

#[cfg(test)]
mod tests {
    use super::say_rate_max;

    #[test]
    fn the_default_rate_is_the_highest_that_a_default_server_carries() {
        for (players, maps, payload) in [(1, 1, 16), (1000, 1, 16), (2001, 4, 16), (15_000, 4, 16), (50, 1, 5000)] {
            let rate = say_rate_max(players, maps, payload);
            let crowds = (0..maps).map(|map| (map..players).step_by(maps).count() as f64);
            let deliveries: f64 = crowds.clone().map(|crowd| crowd * crowd * rate).sum();
            let client_bytes = crowds.fold(0.0, f64::max) * rate * (payload + 10) as f64;
            let load = (deliveries / 10e6).max(client_bytes / 300e3).max(rate / 10.0);
            assert!((0.99..1.000_001).contains(&load), "{players} players on {maps} maps: {load}");
        }
    }
}
